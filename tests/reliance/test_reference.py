"""Answers found elsewhere: the stored cases, the worked example, and local searches."""

import numpy as np
import pytest

from stabkit import LinearClass, model_class_reliance, population_class_reliance
from tests.reliance.oracle import (
    CASES,
    check_witnesses,
    load,
    random_problem,
    reliances_found,
)


def test_every_stored_case_is_found():
    assert len(CASES) == 13


@pytest.mark.parametrize("name", CASES)
def test_stored_case(name):
    case, arguments = load(name)
    result = model_class_reliance(*arguments, max_loss=case["max_loss"])
    assert result.least_loss == pytest.approx(case["least_loss"], rel=1e-6)
    for side, end in (("lower", result.lower), ("upper", result.upper)):
        assert end.value == pytest.approx(case[side], rel=1e-6)
        assert end.bound == pytest.approx(
            case.get(f"search_{side}", case[side]), rel=1e-6
        )
    check_witnesses(result, *arguments)


def worked_example(rho, epsilon):
    cov = [[1, rho, 1 + rho], [rho, 1, 1 + rho], [1 + rho, 1 + rho, 3 + 2 * rho]]
    return population_class_reliance(LinearClass(), cov, 0, epsilon=epsilon)


@pytest.mark.parametrize(
    ("rho", "epsilon", "lower", "upper"),
    [
        (0, 0.2, 1.9213107, 3.4142136),
        (0.5, 0.2, 1.6822414, 3.9661323),
        (0.9, 0.1, 1.1930281, 6.0792006),
        (0.9, 0.2, 0.9921695, 7.3334489),
        (0.99, 0.2, 0.9218325, 29.6548877),
        (0.9, 0, 3, 3),
    ],
)
def test_worked_example(rho, epsilon, lower, upper):
    result = worked_example(rho, epsilon)
    assert [result.lower.value, result.lower.bound] == pytest.approx(
        [lower] * 2, abs=1e-7
    )
    assert [result.upper.value, result.upper.bound] == pytest.approx(
        [upper] * 2, abs=1e-7
    )


def test_worked_example_witnesses():
    result = worked_example(0.9, 0.2)
    assert result.lower.model.coef == pytest.approx([-0.024, 1.897], abs=5e-4)
    assert result.upper.model.coef == pytest.approx([2.001, 0.001], abs=5e-4)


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
