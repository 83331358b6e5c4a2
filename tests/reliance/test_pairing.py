import numpy as np
import pytest

import stabkit as sk
from stabkit import LinearClass, model_reliance, rashomon_set
from stabkit.reliance._engine.pairs import Pairing
from stabkit.reliance._engine.reference import Reference
from stabkit.reliance.switching import Switch
from tests.oracles.all_pairs import sample
from tests.oracles.switches import WAYS, reliance, way

X, Y = sample(n=120)
MODELS = {
    "function": lambda X: np.sin(X[:, 0]) * X[:, 1] + X[:, 2],
    "linear": sk.LinearModel([1, -2, 0.5], 3),
    "rbf": sk.fit_kernel(X[:9], Y[:9], sk.RBF(2.0), ridge=0.1, intercept=True),
    "laplace": sk.fit_kernel(X[:9], Y[:9], sk.Laplace(2.0), ridge=0.1),
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
# Strata of 2, 3, 35 and 80 rows: the last two are summed by the RBF shortcut.
UNEVEN = np.random.default_rng(0).permutation(np.repeat(range(4), [2, 3, 35, 80]))


def by_hand(model, group, w, **options):
    return reliance(getattr(model, "predict", model), X, Y, group, w, **options)


@each_model
@pytest.mark.parametrize("name", WAYS)
@pytest.mark.parametrize("group", [[2, 0], [0, 1, 2]], ids=str)
def test_one_model_against_every_pair(model, name, group):
    w, options = way(name, len(Y))
    found = model_reliance(model, X, Y, group, sample_weight=w, **options)
    assert found.ratio == pytest.approx(by_hand(model, group, w, **options), rel=1e-10)


@pytest.mark.parametrize("strata", [None, UNEVEN], ids=["plain", "within"])
@pytest.mark.parametrize("heaviest", [1, 1e3, 1e15])
@pytest.mark.filterwarnings("ignore:.* worse than the mean of y")
@pytest.mark.filterwarnings("ignore:The reliance on .* but without the rows")
def test_uneven_strata_and_lopsided_weights(strata, heaviest):
    w = way("weights", len(Y))[0]
    w[np.flatnonzero(UNEVEN == 2)[0]] *= heaviest
    options = {"within": strata}
    for model in MODELS.values():
        found = model_reliance(model, X, Y, 0, sample_weight=w, **options)
        assert found.ratio == pytest.approx(by_hand(model, [0], w, **options), rel=1e-9)
    for model_class in (
        sk.RidgeClass(0.01, intercept=False),
        sk.KernelClass(sk.RBF(2.0), X[:9], 0.01, 0.0),
    ):
        good = rashomon_set(model_class, X, Y, tolerance=0.1, sample_weight=w)
        end = good.reliance(0, **options).upper
        assert end.value == pytest.approx(
            by_hand(end.model, [0], w, **options), rel=1e-8
        )


@pytest.mark.parametrize("name", WAYS)
@pytest.mark.filterwarnings("ignore:.* worse than the mean of y")
def test_a_model_that_ignores_the_group_has_reliance_exactly_1(name):
    w, options = way(name, len(Y))
    for model in (lambda X: np.exp(X[:, 1])), sk.LinearModel([0, 1, 2]):
        assert model_reliance(model, X, Y, 0, sample_weight=w, **options).ratio == 1


def test_a_linear_model_s_cost_is_twice_numpy_s_weighted_covariance():
    w = way("weights", len(Y))[0]
    found = model_reliance(MODELS["linear"], X, Y, 0, sample_weight=w)
    cost = 2 * np.cov(X[:, 0], Y - X[:, 1:] @ [-2, 0.5], aweights=w)[0, 1]
    assert found.e_switch - found.e_orig == pytest.approx(cost)


@pytest.mark.parametrize("model", [sk.LinearModel([1, 1]), lambda X: X.sum(axis=1)])
@pytest.mark.filterwarnings("ignore:.* worse than the mean of y")
def test_one_model_s_reliance_below_0_is_refused(model):
    x, y = [[0, 0], [1, 1]], [0, 0]
    with pytest.raises(ValueError, match="-249.*Cap the largest weights.$"):
        model_reliance(model, x, y, 0, sample_weight=[1000, 1])
    strata = {"within": [0, 0, 1, 1], "sample_weight": [6, 1, 6, 1]}
    with pytest.raises(ValueError, match="below 0.*pool the small strata"):
        model_reliance(model, x * 2, y * 2, 0, **strata)
    # A switch that mends every error has a true reliance of 0.
    mended = model_reliance(
        model, [[0.1, 0], [0.7, 0]], [0.7, 0.1], 0, sample_weight=[3, 3]
    )
    assert mended.ratio == pytest.approx(0)


def test_the_reference_s_reliance_below_0_is_refused():
    reference = Reference(
        sk.LinearModel([1, 1]), [[0, 0], [1, 1]], [0, 0], [1000, 1], copy=True
    )
    switch = Switch([0], (0,), Pairing(2, reference.rows.shares))
    with pytest.raises(ValueError, match="-249"):
        reference.reliances([switch])


def test_a_range_that_reaches_below_0_is_refused():
    x, y = [[0.0], [1.0], [0.5]], [0.5, 0.0, 0.5]
    good = rashomon_set(LinearClass(), x, y, epsilon=0.01, sample_weight=[100, 1, 1])
    with pytest.raises(ValueError, match="cannot be below 0"):
        good.reliance(0)


def test_permutations_are_unbiased_with_weights_and_strata():
    w, options = way("weights within", 12)
    arguments = MODELS["function"], X[:12], Y[:12], 2
    options["sample_weight"] = w
    exact, rng = model_reliance(*arguments, **options), np.random.default_rng(0)
    draws = [
        model_reliance(*arguments, permutations=10, rng=rng, **options).e_switch
        for _ in range(200)
    ]
    error = np.std(draws) / np.sqrt(len(draws))
    assert abs(np.mean(draws) - exact.e_switch) < 4 * error
    assert 4 * error < abs(exact.e_switch - exact.e_orig) / 5


def test_a_column_that_is_constant_within_strata_costs_nothing():
    rows = np.column_stack([X, 0.1 * UNEVEN, 0.3 * UNEVEN])
    result = rashomon_set(LinearClass(), rows, Y, tolerance=1).reliance(
        3, within=UNEVEN
    )
    assert (result.lower.bound, result.upper.bound) == (1, 1)
