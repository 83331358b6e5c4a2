"""Degenerate sets, collinear columns, hard cases, and badly scaled data."""

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import hadamard
from sklearn.linear_model import LinearRegression

from stabkit import (
    RBF,
    KernelClass,
    LinearClass,
    NumericalWarning,
    RidgeClass,
    model_class_reliance,
    population_class_reliance,
    reliance_table,
)
from stabkit.reliance import search
from tests.reliance import precise
from tests.reliance.oracle import (
    check_witnesses,
    each_class,
    ends,
    load,
    losses,
    reliances_found,
    sample,
)


@pytest.mark.parametrize("model_class", each_class())
@pytest.mark.parametrize("epsilon", [0, 1e-300, 1e-15, 1e-13, 1e-10])
def test_the_range_closes_on_the_best_model(model_class, epsilon):
    X, y = sample()
    result = model_class_reliance(model_class, X, y, 0, epsilon=epsilon)
    e_orig, e_switch = losses(result.best_model.predict, X, y, [0])
    assert result.least_loss == pytest.approx(e_orig, rel=1e-10)
    assert ends(result) == pytest.approx(
        [e_switch / e_orig] * 4, rel=1e-10 + 10 * epsilon**0.5
    )
    check_witnesses(result, model_class, X, y, [0])


@pytest.mark.parametrize("epsilon", [0, 1e-14])
def test_best_models_can_differ_when_a_column_is_copied(epsilon):
    X, y = sample(d=1)
    slope, intercept = np.polyfit(X[:, 0], y, 1)
    X, shares = X[:, [0, 0]], np.linspace(-1, 2, 301)
    # b = slope * (share, 1 - share) meets the limit for a share from -1 to 2.
    pairs = [
        losses(lambda X, s=s: slope * X @ [s, 1 - s] + intercept, X, y, [0])
        for s in shares
    ]
    ratios = [e_switch / e_orig for e_orig, e_switch in pairs]
    result = model_class_reliance(RidgeClass(5 * slope**2), X, y, 0, epsilon=epsilon)
    assert ends(result) == pytest.approx(
        [min(ratios)] * 2 + [max(ratios)] * 2, rel=1e-4
    )


def test_a_norm_limit_of_zero_leaves_constants():
    X, y = sample()
    for model_class in (RidgeClass(0), KernelClass(RBF(1), X[:4], 0, y.mean())):
        result = model_class_reliance(model_class, X, y, 0, epsilon=1)
        assert ends(result) == [1, 1, 1, 1]
        assert result.least_loss == pytest.approx(y.var())


@pytest.mark.parametrize("kind", [LinearClass, lambda free: RidgeClass(9, None, free)])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("d", [1, 3])
def test_no_model_relies_on_a_constant(kind, intercept, d):
    X, y = sample(d=d)
    X[:, 0] = 0.1
    result = model_class_reliance(kind(intercept), X, y, 0, epsilon=0.5)
    assert ends(result) == pytest.approx([1] * 4, abs=1e-12)


def test_the_reference_sets_the_loss_limit():
    X, y = sample()
    frame = pd.DataFrame(X, columns=list("abc"))
    fit = LinearRegression().fit(frame, y)
    best = model_class_reliance(LinearClass(), frame, y, "a", epsilon=0, reference=fit)
    e_orig, e_switch = losses(lambda X: X @ fit.coef_ + fit.intercept_, X, y, [0])
    assert ends(best) == pytest.approx([e_switch / e_orig] * 4, rel=1e-6)
    outside = model_class_reliance(
        LinearClass(), frame, y, "a", epsilon=0.1, reference=lambda X: X["a"] ** 2
    )
    assert outside.max_loss == pytest.approx(np.mean((y - X[:, 0] ** 2) ** 2) + 0.1)
    with pytest.raises(ValueError, match="empty.*least loss possible"):
        model_class_reliance(RidgeClass(1e-3), frame, y, "a", epsilon=0, reference=fit)


def test_an_empty_set_gives_the_least_loss():
    case, arguments = load("mcr-linear")
    with pytest.raises(ValueError, match=f"empty.*{case['least_loss']:.7f}"[:-1]):
        model_class_reliance(*arguments, max_loss=0.5)


def test_a_class_that_interpolates_is_refused():
    X, y = sample(n=6, d=9)
    for model_class in (LinearClass(), RidgeClass(1e6), KernelClass(RBF(3), X, 1e6, 0)):
        with pytest.raises(ValueError, match="interpolates"):
            model_class_reliance(model_class, X, y, 0, epsilon=0.1)
    X, _ = sample()
    for y in (X @ [1, 2, 3], np.full(len(X), 0.1)):
        with pytest.raises(ValueError, match="interpolates"):
            model_class_reliance(LinearClass(), X, y, 0, epsilon=0.1)


def unbeaten(model_class, X, y, group, **limit):
    result = model_class_reliance(model_class, X, y, group, **limit)
    check_witnesses(result, model_class, X, y, group)
    found = reliances_found(
        model_class, X, y, group, result.max_loss, np.random.default_rng(0)
    )
    assert [result.lower.value, result.upper.value] == pytest.approx(
        [min(found), max(found)], rel=1e-6
    )
    return result


def test_a_norm_limit_copes_with_more_columns_than_rows():
    unbeaten(RidgeClass(0.5), *sample(n=6, d=9), [0, 1], epsilon=0.3)


@pytest.mark.parametrize(
    "model_class", [LinearClass(), RidgeClass(0.3), RidgeClass(50)]
)
def test_a_hard_case_with_no_gap(model_class):
    # y is orthogonal to X, and two pairs of columns are alike, so minimisers tie.
    H = hadamard(8).astype(float)
    X = np.column_stack([H[:, 1:3], H[:, 1:3] + 2 * H[:, 3:5]])
    result = unbeaten(model_class, X, H[:, 5], [0, 1], epsilon=0.4)
    for end in (result.lower, result.upper):
        assert end.bound == pytest.approx(end.value, rel=1e-7)


def test_a_copied_column_makes_only_its_own_upper_ends_infinite():
    X, y = sample()
    frame = pd.DataFrame(X, columns=list("abc")).assign(copy=3 * X[:, 0] + 1)
    with pytest.warns(
        NumericalWarning, match=r"\['a', 'copy'\].*group.*Ridge"
    ) as caught:
        table = reliance_table(LinearClass(), frame, y, epsilon=0.2)
    assert len(caught) == 1
    assert [table[name].upper.bound for name in ("a", "copy")] == [np.inf] * 2
    check_witnesses(table["a"], LinearClass(), frame.to_numpy(), y, [0])
    loose = model_class_reliance(RidgeClass(1e3), frame, y, "a", epsilon=0.2)
    assert ends(table["a"])[:2] == pytest.approx(ends(loose)[:2], rel=1e-8)
    clean = reliance_table(LinearClass(), X, y, epsilon=0.2)
    assert ends(table["b"]) == pytest.approx(ends(clean[1]))
    both = model_class_reliance(LinearClass(), frame, y, ["a", "copy"], epsilon=0.2)
    assert ends(both) == pytest.approx(ends(clean[0]))


@pytest.mark.parametrize("intercept", [True, False])
def test_one_dummy_of_a_full_set_is_infinite_if_something_supplies_the_sum(intercept):
    X, y = sample()
    X = np.column_stack([np.eye(3)[np.arange(30) % 3], X])
    if not intercept:
        unbeaten(LinearClass(False), X, y, [0], epsilon=0.1)
        X = np.column_stack([X, np.ones(30)])
    with pytest.warns(NumericalWarning, match=r"\[0, 1, 2\] are collinear"):
        result = model_class_reliance(LinearClass(intercept), X, y, 0, epsilon=0.1)
    assert result.upper.bound == np.inf
    check_witnesses(result, LinearClass(intercept), X, y, [0])


def test_a_singular_population_covariance():
    cov = [[1, 1, 1], [1, 1, 1], [1, 1, 2]]
    with pytest.warns(NumericalWarning, match="collinear"):
        result = population_class_reliance(LinearClass(), cov, 0, epsilon=0)
    assert (result.lower.value, result.upper.bound) == pytest.approx((1, np.inf))


def test_columns_that_differ_only_in_their_last_digits_warn():
    X, y = sample()
    X[:, 1] = X[:, 2] + 1e-12 * X[:, 1]
    with pytest.warns(NumericalWarning, match="last digits|nearly interpolates"):
        model_class_reliance(LinearClass(), X, y, 0, epsilon=0.1)


def awkward(kind):
    X, y = sample(n=10, d=4)
    if kind == "units":
        X *= [1, 1e7, 1e-7, 1e3]
    elif kind == "timestamps":
        X[:, 1] = 1.7e9 + 1e6 * X[:, 1]
    elif kind == "nearly collinear":
        X[:, 1] = X[:, 0] + 1e-7 * X[:, 1]
    else:
        y = X @ [1, 2, 3, 4] + 1e-6 * y
    return X, y


@pytest.mark.parametrize("kind", ["units", "timestamps", "nearly collinear", "quiet"])
@pytest.mark.parametrize("model_class", [LinearClass(), RidgeClass(40)])
def test_awkward_data_against_high_precision(kind, model_class):
    X, y = awkward(kind)
    least = model_class_reliance(model_class, X, y, 0, epsilon=0).least_loss
    result = model_class_reliance(model_class, X, y, 0, epsilon=least / 2)
    orig, switch = precise.quadratics(X, y, [0], intercept=True)
    limit = getattr(model_class, "max_squared_norm", 1e40)
    assert least == pytest.approx(
        precise.minimum(orig, switch, (1, 0), limit), rel=1e-7, abs=0
    )
    for end, upper in ((result.lower, False), (result.upper, True)):
        e_orig, e_switch = (precise.evaluate(A, end.model.coef) for A in (orig, switch))
        assert e_orig <= result.max_loss * (1 + 1e-7)
        assert end.value == pytest.approx(e_switch / e_orig, rel=1e-6)
        g = min(end.steps, key=lambda step: abs(step.bound - end.bound)).g
        h = precise.minimum(orig, switch, (1, g) if upper else (g, 1), limit)
        share = h / (result.max_loss if h >= 0 else least)
        assert end.bound == pytest.approx(
            (share - 1) / g if upper else share - g, rel=1e-6
        )


@pytest.mark.parametrize("name", ["gap-1", "mcr-ridge", "mcr-linear"])
def test_steps_use_the_source_s_g_and_h_and_every_solve_is_counted(name, monkeypatch):
    case, (model_class, X, y, group) = load(name)
    calls, solve = [], search.minimise_in_ball
    monkeypatch.setattr(
        search, "minimise_in_ball", lambda *a, **k: calls.append(1) or solve(*a, **k)
    )
    result = model_class_reliance(model_class, X, y, group, max_loss=case["max_loss"])
    limit = getattr(model_class, "max_squared_norm", 1e40)
    assert result.lower.solves + result.upper.solves == len(calls) + 2 * (limit < 1e40)
    orig, switch = precise.quadratics(X, y, group, model_class.intercept)
    steps = [(step, (step.g, 1)) for step in result.lower.steps]
    steps += [(step, (1, step.g)) for step in result.upper.steps]
    for step, weights in steps:
        assert step.h == pytest.approx(
            precise.minimum(orig, switch, weights, limit), abs=1e-9
        )
        assert step.h == pytest.approx(
            np.dot(weights, (step.e_orig, step.e_switch)), abs=1e-9
        )
