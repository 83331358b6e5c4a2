import numpy as np
import pytest
from scipy.linalg import hadamard

from stabkit import LinearClass, NumericalWarning, RidgeClass, model_class_reliance
from stabkit.reliance import search
from tests.oracles import precise
from tests.oracles.all_pairs import (
    check_witnesses,
    load,
    random_problem,
    reliances_found,
    sample,
    unbeaten,
)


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
@pytest.mark.filterwarnings("ignore:Columns .* are collinear but for their last digits")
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
        search,
        "minimise_in_ball",
        lambda *a, **k: calls.append(1) or solve(*a, **k),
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


@pytest.mark.parametrize("seed", range(40))
def test_no_local_search_beats_a_witness_or_any_step_s_bound(seed):
    *arguments, epsilon = random_problem(seed)
    result = model_class_reliance(*arguments, epsilon=epsilon)
    check_witnesses(result, *arguments)
    found = reliances_found(*arguments, result.max_loss, np.random.default_rng(seed), 5)
    assert result.lower.value <= min(found) * (1 + 1e-7)
    assert result.upper.value >= max(found) * (1 - 1e-7)
    assert all(step.bound <= min(found) * (1 + 1e-10) for step in result.lower.steps)
    assert all(step.bound >= max(found) * (1 - 1e-10) for step in result.upper.steps)


def test_a_model_beyond_the_bound_is_reported(monkeypatch):
    # Digits lost inside a QP1QC cause this, and which are lost depends on the BLAS.
    solve = search.minimise_in_ball

    def inexact(*problem, **options):
        z, multiplier = solve(*problem, **options)
        return 0.9 * z, multiplier

    monkeypatch.setattr(search, "minimise_in_ball", inexact)
    with pytest.warns(NumericalWarning, match="beyond the search's bound"):
        result = model_class_reliance(RidgeClass(1.0), *sample(), 0, epsilon=0.01)
    assert result.lower.bound <= result.lower.value
