import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import stabkit as sk
from stabkit import LinearClass, NumericalWarning, RidgeClass, rashomon_set
from tests.oracles.all_pairs import DATA, build, each_class, ends, sample
from tests.oracles.switches import WAYS, Searches, reliance, way
from tests.oracles.tables import LIBRARIES, stores

X, Y = sample()


@pytest.mark.parametrize("path", sorted(DATA.glob("set-*")), ids=lambda path: path.stem)
def test_reference_cases(path):
    case = json.loads(path.read_text())
    good = rashomon_set(
        build(case["model_class"]),
        case["X"],
        case["y"],
        tolerance=case["tolerance"],
        sample_weight=case.get("sample_weight"),
    )
    options = {key: case[key] for key in ("within", "conditional") if key in case}
    assert good.least_loss == pytest.approx(case["least_loss"])
    assert good.max_loss == pytest.approx(case["least_loss"] * (1 + case["tolerance"]))
    for key, found in {
        "reliance": good.reliance(case["group"], **options),
        "compare": good.compare(case["group"], case["other"], **options),
    }.items():
        assert ends(found) == pytest.approx(np.repeat(case[key], 2), rel=1e-6)
    assert_allclose(good.predictions(case["X_new"]).to_frame(), case["predictions"])
    if "coefficients" in case:
        assert_allclose(good.coefficients().to_frame(), case["coefficients"])


@pytest.mark.parametrize("name", WAYS)
@pytest.mark.parametrize("model_class", each_class(), ids=lambda c: type(c).__name__)
def test_each_way_to_switch_against_every_pair(model_class, name):
    w, options = way(name, len(Y))
    good = rashomon_set(model_class, X, Y, tolerance=0.3, sample_weight=w)
    searches = Searches(model_class, X, Y, good.max_loss, w)
    a, b = (searches.cost_over_loss(group, **options) for group in ([2, 0], [0, 1]))

    def measured(model, group):
        loss = np.average((Y - model.predict(X)) ** 2, weights=w)
        assert loss <= good.max_loss * (1 + 1e-9)
        return reliance(model.predict, X, Y, group, w, **options)

    result = good.reliance([2, 0], **options)
    assert ends(result) == pytest.approx(np.repeat(1 + searches.ends(a, 3), 2))
    for end in result.lower, result.upper:
        assert measured(end.model, [2, 0]) == pytest.approx(end.value)

    result = good.compare([2, 0], [0, 1], **options)
    found = searches.ends(lambda z: a(z) - b(z), 3)
    assert ends(result) == pytest.approx(np.repeat(found, 2), rel=1e-6, abs=1e-6)
    for end in result.lower, result.upper:
        difference = measured(end.model, [2, 0]) - measured(end.model, [0, 1])
        assert difference == pytest.approx(end.value)
        assert difference == pytest.approx(end.e_switch / end.e_orig)


def test_the_worked_example_switched_conditionally():
    # A large sample with exactly the population's covariance.
    raw = np.random.default_rng(0).normal(size=(200_000, 3))
    white = np.linalg.qr(raw - raw.mean(axis=0))[0] * np.sqrt(len(raw))
    X = white[:, :2] @ [[1, 0.9], [0, 0.19**0.5]]
    y = X.sum(axis=1) + white[:, 2]
    table = rashomon_set(LinearClass(), X, y, epsilon=0.2).table(conditional=True)
    assert list(table.to_frame().loc[0]) == pytest.approx(
        [1.38, 0.991774, 1.641560], rel=1e-5
    )


def test_a_comparison_settles_an_order_that_overlapping_ranges_do_not():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2)) @ [[1, -0.9], [0, 0.4]]
    y = X @ [3.0, 2.5] + rng.normal(size=400)
    good = rashomon_set(LinearClass(), X, y, tolerance=0.05)
    assert good.reliance(0).lower.bound < good.reliance(1).upper.bound
    assert good.compare(0, 1).lower.bound > 0
    assert ends(good.compare(1, 0)) == pytest.approx(-np.flip(ends(good.compare(0, 1))))
    assert repr(good.compare(0, 1)).startswith("Comparison(a=[0], b=[1], lower=")


@pytest.mark.parametrize("model_class", each_class(), ids=lambda c: type(c).__name__)
def test_a_group_against_itself_is_zero(model_class):
    result = rashomon_set(model_class, X, Y, tolerance=0.1).compare(1, 1)
    assert ends(result) == pytest.approx([0] * 4, abs=1e-9)


@pytest.mark.parametrize("model_class", each_class(), ids=lambda c: type(c).__name__)
def test_scaling_weights_changes_nothing_and_zero_drops_a_row(model_class):
    w, options = way("weights within", len(Y))
    w[:4], strata = 0, options["within"]
    strata[0] = 99  # A stratum of one row does not matter if the row is dropped.

    def frame(rows, weights):
        good = rashomon_set(
            model_class,
            X[rows],
            Y[rows],
            tolerance=0.5,
            reference=lambda X: X.sum(axis=1) * 0 + Y.mean(),
            sample_weight=weights[rows],
        )
        table = good.table({"a": 0}, within=strata[rows], resamples=4, level=0.5, rng=0)
        return table.to_frame()

    assert_allclose(frame(slice(None), 1e200 * w), frame(slice(4, None), w), rtol=1e-6)


def test_the_three_limits_agree():
    reference = sk.LinearModel(np.linalg.lstsq(X, Y, rcond=None)[0])
    loss = np.mean((Y - reference.predict(X)) ** 2)
    for limit in (
        {"tolerance": 0.1, "reference": reference},
        {"epsilon": 0.1 * loss, "reference": reference},
        {"max_loss": 1.1 * loss},
    ):
        good = rashomon_set(LinearClass(), X, Y, **limit)
        assert good.max_loss == pytest.approx(1.1 * loss)
    assert np.mean((Y - good.best_model.predict(X)) ** 2) == pytest.approx(
        good.least_loss
    )


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ({}, "exactly one of epsilon.*tolerance.*max_loss"),
        ({"epsilon": 1, "tolerance": 1}, "exactly one"),
        ({"tolerance": -0.1}, "tolerance is -0.1"),
        ({"max_loss": 1e-3}, "empty"),
    ],
)
def test_a_bad_limit_is_refused(limit, message):
    with pytest.raises(ValueError, match=message):
        rashomon_set(LinearClass(), X, Y, **limit)


@pytest.mark.parametrize(
    "model_class", each_class()[::2], ids=lambda c: type(c).__name__
)
@pytest.mark.parametrize("holder", [np.array, pd.DataFrame])
def test_later_changes_to_the_data_do_not_reach_the_set(model_class, holder):
    rows, y, w = holder(X.copy()), Y.copy(), np.linspace(1, 2, len(Y))
    reference = sk.fit_kernel(X, Y, sk.Linear(), ridge=300.0, intercept=True)
    good = rashomon_set(
        model_class, rows, y, tolerance=1, reference=reference, sample_weight=w
    )
    options = {"within": np.arange(30) % 2, "resamples": 4, "level": 0.5, "rng": 0}
    before = good.table(**options).to_frame()
    assert_allclose(rows, X, rtol=0)
    rows[:], y[:], w[:] = 0, 0, 0
    assert good.table(**options).to_frame().equals(before)
    assert pickle.loads(pickle.dumps(good)).table(**options).to_frame().equals(before)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("kernels", [[sk.Linear()], [sk.RBF(1), sk.RBF(2)]], ids=str)
def test_a_whole_analysis_with_a_category_is_that_of_its_columns(library, kernels):
    frame, dummies, y = stores(90)

    def analysis(hold, table, groups):
        train, test = hold(table[:50]), hold(table[50:])
        tuned = sk.tune(train, y[:50], kernels)
        good = rashomon_set(
            tuned.model_class(centres=25),
            test,
            y[50:],
            tolerance=0.1,
            reference=tuned.fit,
        )
        plain = good.table(groups, resamples=4, level=0.5, rng=0)
        conditional = good.table(groups, conditional=True)
        return [
            found.to_frame() for found in (plain, conditional, good.predictions(train))
        ]

    found = analysis(LIBRARIES[library], frame, None)
    expected = analysis(np.asarray, dummies, {"price": 0, "store": [1, 2, 3]})
    assert list(found[0].index) == ["price", "store"]
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs, rtol=1e-5)


def test_a_level_unseen_in_training_is_refused():
    frame, _, y = stores()
    seen = frame.store != 3
    fit = sk.fit_kernel(frame[seen], y[seen], sk.Linear(), intercept=True)
    with pytest.raises(ValueError, match="level 3 in column 'store' of X was not seen"):
        rashomon_set(LinearClass(), frame, y, tolerance=0.1, reference=fit)
    good = rashomon_set(RidgeClass(9.0), frame[seen], y[seen], tolerance=0.1)
    with pytest.raises(ValueError, match="level 3 in column 'store' of X_new"):
        good.predictions(frame)


def test_only_visited_pairs_count_against_the_limit():
    laplace, rbf = each_class()[-1], each_class()[-2]
    good = rashomon_set(laplace, X, Y, tolerance=0.1, max_pairs=420)
    with pytest.raises(ValueError, match="870 pairs.*RBF"):
        good.reliance(0)
    assert good.reliance(0, within=np.arange(30) % 2).upper.value > 0
    good = rashomon_set(rbf, X, Y, tolerance=0.1, max_pairs=0)
    assert good.reliance(0).upper.value > 0
    with pytest.raises(ValueError, match="870 pairs.*conditional"):
        good.reliance(0, conditional=True)


def test_a_reference_that_is_refitted_later_is_noticed():
    from sklearn.linear_model import LinearRegression

    model = LinearRegression().fit(X, Y)
    good = rashomon_set(LinearClass(), X, Y, tolerance=0.1, reference=model)
    model.fit(X[:9], Y[:9])
    with pytest.warns(NumericalWarning, match="reference or X has changed"):
        good.table()


@pytest.mark.parametrize("kernel", [sk.Linear(), sk.RBF(2.0)])
def test_a_tuned_class_knows_the_training_columns_and_levels(kernel):
    frame, dummies, y = stores()
    model_class, seen = sk.tune(frame, y, kernel, [1]).model_class(), frame.store != 1
    with pytest.raises(
        ValueError, match="level 11 in column 'store' of X was not seen"
    ):
        rashomon_set(
            model_class, frame.assign(store=pd.Categorical([11, 2] * 18)), y, epsilon=1
        )
    with pytest.raises(ValueError, match="lacks the columns"):
        rashomon_set(model_class, frame[["price"]], y, epsilon=1)

    # Rows that lack a level can still speak of it, and columns may come in any order.
    good = rashomon_set(
        model_class, frame[seen][["store", "price"]], y[seen], epsilon=1
    )
    plain = rashomon_set(model_class, dummies[seen], y[seen], epsilon=1)
    assert_allclose(good.predictions(frame).upper, plain.predictions(dummies).upper)
    assert ends(good.reliance(1)) == pytest.approx(ends(plain.reliance(0)))
