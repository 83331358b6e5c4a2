import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from stabkit import LinearClass, NumericalWarning, RidgeClass, rashomon_set
from tests.oracles.all_pairs import each_class, random_problem, sample
from tests.oracles.switches import Searches
from tests.oracles.tables import LIBRARIES, stores

X, Y = sample()


def both(ranges):
    return np.column_stack([ranges.lower, ranges.upper])


def searched(searches, a, offset=0.0):
    return offset + searches.ends(lambda b: np.append(a @ b, a), 3)


def test_the_linear_class_has_a_closed_form():
    good, new = rashomon_set(LinearClass(), X, Y, epsilon=0.2), sample(1, 3000)[0]
    w = np.linalg.lstsq(np.column_stack([X, np.ones(30)]), Y, rcond=None)[0]
    inverse, x = np.linalg.inv(np.cov(X.T, bias=True)), new - X.mean(axis=0)
    reach = np.sqrt(0.2 * inverse.diagonal())
    assert_allclose(both(good.coefficients()), w[:3, None] + np.outer(reach, [-1, 1]))
    reach = np.sqrt(0.2 * (1 + np.sum(x @ inverse * x, axis=1)))
    expected = (new @ w[:3] + w[3])[:, None] + np.outer(reach, [-1, 1])
    assert_allclose(both(good.predictions(new)), expected)


@pytest.mark.parametrize("seed", range(16))
def test_predictions_against_local_searches(seed):
    model_class, X, y, _, epsilon = random_problem(seed)
    w = np.random.default_rng(seed).lognormal(size=len(y))
    good = rashomon_set(model_class, X, y, epsilon=epsilon, sample_weight=w)
    searches, new = Searches(model_class, X, y, good.max_loss, w), 1.5 * X[:2]
    expected = [searched(searches, a, searches.offset) for a in searches.features(new)]
    assert_allclose(both(good.predictions(new)), expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("penalty", [None, np.diag(np.linspace(1, 3, 9)) + 0.3])
def test_a_wide_ridge_class_moves_where_the_rows_do_not_see(intercept, penalty):
    (X, y), new = sample(n=6, d=9), sample(1, 2, 9)[0]
    model_class = RidgeClass(0.3, penalty, intercept)
    good = rashomon_set(model_class, X, y, tolerance=0.5)
    searches = Searches(model_class, X, y, good.max_loss)
    expected = [searched(searches, a) for a in np.eye(9 + intercept)[:3]]
    assert_allclose(both(good.coefficients())[:3], expected, atol=1e-6)
    expected = [searched(searches, a) for a in searches.features(new)]
    assert_allclose(both(good.predictions(new)), expected, atol=1e-6)


@pytest.mark.parametrize("model_class", each_class(), ids=lambda c: type(c).__name__)
def test_with_no_loss_to_spare_a_range_is_the_best_model_s_value(model_class):
    good = rashomon_set(model_class, X, Y, epsilon=0)
    expected = good.best_model.predict(X)
    assert_allclose(both(good.predictions(X)).T, [expected] * 2, atol=1e-6)


def test_with_no_norm_only_the_intercept_moves():
    good = rashomon_set(RidgeClass(0.0), X, Y, epsilon=0.25)
    assert not both(good.coefficients()).any()
    assert_allclose(both(good.predictions(X[:1])), Y.mean() + np.array([[-0.5, 0.5]]))


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_category_s_coefficients_are_differences_from_its_first_level(library):
    frame, dummies, y = stores()
    table = LIBRARIES[library](frame)
    found = rashomon_set(LinearClass(), table, y, tolerance=0.1)
    dropped = dummies.drop(columns="store_1")
    expected = rashomon_set(LinearClass(), dropped, y, tolerance=0.1)
    pd.testing.assert_frame_equal(
        found.coefficients().to_frame(), expected.coefficients().to_frame()
    )
    assert_allclose(both(found.predictions(table)), both(expected.predictions(dropped)))

    good = rashomon_set(RidgeClass(4.0), table, y, tolerance=0.1)
    searches = Searches(RidgeClass(4.0), dummies.to_numpy(), y, good.max_loss)
    expected = searched(searches, np.array([0.0, -1, 1, 0, 0]))
    assert_allclose(good.coefficients().to_frame().loc["store_2"], expected, rtol=1e-6)


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-9, 0), (3e5, 1.7e9)])
def test_what_collinear_columns_leave_free_is_infinite(unit, origin):
    copied = np.column_stack([X, X[:, 0] * unit + origin, np.full(30, 0.1)])
    good = rashomon_set(LinearClass(), copied, Y, epsilon=0.2)
    plain = rashomon_set(LinearClass(), X, Y, epsilon=0.2)
    with pytest.warns(NumericalWarning, match="3 of the 5 coefficients"):
        found = both(good.coefficients())
    assert_allclose(found[1:3], both(plain.coefficients())[1:])
    assert_allclose(found[[0, 3, 4]], [[-np.inf, np.inf]] * 3)

    assert_allclose(both(good.predictions(copied)), both(plain.predictions(X)))
    copied[0, 3] += 1e-3 * unit
    copied[1, 4] = 0.2
    with pytest.warns(NumericalWarning, match="2 of the 30 predictions"):
        assert np.isinf(good.predictions(copied).upper[:2]).all()


def test_a_kernel_class_has_no_coefficients():
    with pytest.raises(TypeError, match="no coefficient.*predictions"):
        rashomon_set(each_class()[-1], X, Y, epsilon=0.1).coefficients()


def test_labels_are_kept_and_stay_text():
    names = ["<b>", r"$\oops$", "c"]
    frame = pd.DataFrame(X, columns=names, index=range(130, 100, -1))
    good = rashomon_set(LinearClass(), frame, Y, epsilon=0.2)
    coefficients, predictions = (
        good.coefficients(),
        good.predictions(frame[names[::-1]]),
    )
    assert list(coefficients.lower.index) == names
    assert predictions.to_frame().index.equals(frame.index)
    assert_allclose(both(predictions), both(good.predictions(X)))
    assert "&lt;b&gt;" in coefficients._repr_html_() and "<b>" in repr(coefficients)
    assert "the first 20 of 30" in repr(predictions)

    ax = coefficients.plot(Figure().subplots())
    ax.figure.savefig(io.BytesIO(), format="png")
    assert [tick.get_text() for tick in ax.get_yticklabels()] == names
    assert_allclose([line.get_xdata() for line in ax.lines[1:4]], both(coefficients))


def test_many_ranges_are_drawn_in_order():
    ranges = rashomon_set(LinearClass(), X, Y, epsilon=0.2).predictions(
        sample(1, 99)[0]
    )
    (lines,) = ranges.plot(Figure().subplots()).collections
    drawn, expected = np.array(lines.get_segments())[:, :, 0], both(ranges)
    assert_allclose(drawn, expected[expected.sum(axis=1).argsort()])
