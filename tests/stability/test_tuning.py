import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.linear_model import RidgeCV

import stabkit as sk
from stabkit import RBF, Linear, NumericalWarning, tune
from tests.oracles.all_pairs import sample, wavy

RIDGES = np.logspace(-3, 3, 7)


@pytest.mark.parametrize("shape", [(40, 3), (15, 20), (2500, 30)], ids=str)
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.filterwarnings("ignore:The best of the ridges")
def test_against_ridge_cv(shape, intercept, weighted):
    X, y = sample(0, *shape)
    w = np.random.default_rng(0).lognormal(size=len(y)) if weighted else None
    tuned = tune(X, y, Linear(), RIDGES, intercept=intercept, sample_weight=w)
    theirs = RidgeCV(RIDGES, fit_intercept=intercept).fit(X, y, sample_weight=w)
    assert tuned.ridge == theirs.alpha_
    assert tuned.errors.min() * (w.mean() if weighted else 1) == pytest.approx(
        -theirs.best_score_
    )
    assert_allclose(tuned.fit.weights, theirs.coef_, rtol=1e-6)
    assert tuned.fit.intercept == pytest.approx(theirs.intercept_)


@pytest.mark.parametrize("intercept", [True, False])
def test_each_error_is_that_of_leave_one_out(intercept):
    X, y = wavy(40)
    X[1] = X[0]
    w = np.arange(40) % 7 + 1.0
    w[5] = 0
    kernels, ridges = [sk.Laplace(1.0), sk.Polynomial(2), RBF(0.5)], [1, 0, 1e3, 0.01]
    options = {"intercept": intercept, "sample_weight": w}
    tuned = tune(X, y, iter(kernels), ridges, **options)
    expected = np.array(
        [
            [sk.leave_one_out(X, y, k, ridge=ridge, **options).mse for ridge in ridges]
            for k in kernels
        ]
    )
    assert_allclose(tuned.errors, expected)
    k, j = np.unravel_index(expected.argmin(), expected.shape)
    assert (tuned.kernel, tuned.ridge) == (kernels[k], ridges[j])
    fit = sk.fit_kernel(X, y, tuned.kernel, ridge=tuned.ridge, **options)
    assert_allclose(tuned.fit.coef, fit.coef)


@pytest.mark.parametrize("kernel", [Linear(), RBF(1.0)])
def test_the_default_ridges_follow_the_data_s_units(kernel):
    X, y = wavy(80)
    y, plain = y + X[:, 1], None
    for unit, w in ((1, 1), (1e-6, 1), (1e6, 1e9)):
        k = kernel if kernel.linear else RBF(unit)
        tuned = tune(unit * (X + 50), 1e3 + y, k, sample_weight=np.full(80, w))
        plain = plain or tuned
        assert_allclose(tuned.errors, plain.errors, rtol=1e-5)
    finer = tune(X, y, kernel, np.logspace(-5, 5, 200))
    assert plain.errors.min() < 1.005 * finer.errors.min()


def test_a_faint_column_is_not_shrunk_away_by_the_default_ridges():
    X, y = sample()
    best = tune(X * [1e7, 1, 1e-4], y, Linear(), standardise=False).errors.min()
    assert best <= sk.leave_one_out(X, y, Linear(), intercept=True).mse * 1.001


@pytest.mark.parametrize(
    ("kernels", "ridges", "cure"),
    [
        (RBF(1.0), [100, 10, 1000], "smaller ridges"),
        (RBF(1.0), [0.0002, 0.0001], "larger ridges"),
        ([RBF(b) for b in (0.1, 0.05, 0.2)], [1], "wider"),
        ([RBF(b) for b in (5, 10, 20)], [0.1], "narrower"),
        ([RBF(b) for b in (1e-5, 2e-5, 4e-5)], [1], "standardised"),
    ],
)
def test_a_best_value_at_the_edge_warns(kernels, ridges, cure):
    with pytest.warns(NumericalWarning, match=f"edge of their grid.*{cure}"):
        tune(*wavy(80), kernels, ridges)


def test_a_doubtful_ridge_warns():
    with pytest.warns(NumericalWarning, match="ill-conditioned"):
        tune(*wavy(80), RBF(1.5), [1e-14, 0.01, 100])


@pytest.mark.parametrize(
    ("kernels", "ridges", "message"),
    [
        ([], None, "kernels is empty"),
        ("rbf", None, "kernels must be a kernel"),
        (RBF(1.0), [1, -1], "ridges holds -1"),
        (RBF(1.0), [1, np.nan], "missing value in ridges"),
    ],
)
def test_bad_grids_are_refused(kernels, ridges, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tune(*wavy(9), kernels, ridges)


@pytest.mark.parametrize("intercept", [True, False])
def test_the_class_is_built_around_the_fit(intercept):
    X, y = sample()
    tuned = tune(X, y, Linear(), [3], intercept=intercept)
    ridge = tuned.model_class(headroom=3)
    assert (type(ridge), ridge.intercept) == (sk.RidgeClass, intercept)
    assert ridge.max_squared_norm == pytest.approx(3 * np.sum(tuned.fit.weights**2))

    # With no headroom, the fit is the class's best model on its own training rows.
    tuned = tune(X, y, RBF(1.0), [0.1], intercept=intercept)
    expected, rows = tuned.fit.predict(X), X.copy()
    X[:] = 0
    good = sk.rashomon_set(tuned.model_class(headroom=1), rows, y, tolerance=0)
    assert_allclose(good.best_model.predict(rows), expected, atol=1e-6)


def test_the_plot_shows_each_kernel_and_the_best():
    tuned = tune(*wavy(40), [RBF(1.0), sk.Laplace(1.0)], [10, 0.1, 1e-3])
    ax = tuned.plot(Figure().subplots())
    ax.figure.savefig(io.BytesIO(), format="png")
    assert_allclose([line.get_ydata() for line in ax.lines[:2]], tuned.errors[:, ::-1])
    assert_allclose(ax.lines[2].get_xydata(), [[tuned.ridge, tuned.errors.min()]])
