import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import stabkit
from stabkit import (
    RBF,
    Laplace,
    Linear,
    Polynomial,
    fit_kernel,
    leave_one_out,
    stability_bounds,
)
from tests.oracles.awkward import noise

KERNELS = [RBF(1.5), Laplace(2.0), Linear(), Polynomial(2)]


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("ridge", [0.0, 0.3])
@pytest.mark.parametrize("d", [2, 10])
def test_errors_match_refits(kernel, ridge, d):
    X, y = noise(d=d)
    refits = [
        fit_kernel(np.delete(X, i, 0), np.delete(y, i), kernel, ridge=ridge)
        for i in range(len(y))
    ]
    residuals = y - [fit.predict(X)[i] for i, fit in enumerate(refits)]
    training = y - fit_kernel(X, y, kernel, ridge=ridge).predict(X)
    loo = leave_one_out(X, y, kernel, ridge=ridge)
    assert_allclose(loo.residuals, residuals)
    assert_allclose(loo.mse, np.mean(residuals**2))
    assert_allclose(loo.cv_loo, np.mean(residuals**2 - training**2))


@pytest.mark.parametrize("ridge", [1e12, 1e200])
def test_a_huge_ridge_has_a_closed_form(ridge):
    X, y = noise()
    loo = leave_one_out(X, y, RBF(3.0), ridge=ridge)
    assert_allclose(loo.residuals, y)
    assert_allclose(loo.distances, np.abs(y) / ridge)
    assert_allclose(loo.cv_loo, 2 * np.mean(y**2) / ridge)


@pytest.mark.parametrize("kernel", [Linear(), Linear().__call__])
@pytest.mark.parametrize("ridge", [0.0, 1.0])
def test_a_zero_matrix_predicts_zero(kernel, ridge):
    X, y = np.zeros((3, 2)), [1.0, 2.0, 3.0]
    loo = leave_one_out(X, y, kernel, ridge=ridge)
    assert_allclose([loo.residuals, loo.distances], [y, [0, 0, 0]])
    assert not fit_kernel(X, y, kernel, ridge=ridge).predict([[1, 1]]).any()
    assert not stability_bounds(X, y, kernel).valid


@pytest.mark.parametrize("function", [fit_kernel, leave_one_out, stability_bounds])
def test_a_tall_linear_problem_needs_no_n_by_n_matrix(function):
    X, y = noise(50_000, 4)
    X[1:, 0] = 0  # A row of leverage 1 takes the costliest branch.
    tracemalloc.start()
    function(X, y, Linear())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * X.nbytes


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("ridge", [0.0, 0.3])
@pytest.mark.parametrize("seed", range(4))
def test_row_order_rotation_and_the_scale_of_y(kernel, ridge, seed):
    X, y = noise(d=3 + 3 * seed, seed=seed)
    X[seed] = X[0]
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(y))
    rotation = np.linalg.qr(rng.standard_normal((X.shape[1],) * 2))[0]
    rotated = np.array([row @ rotation for row in X[order]])
    before = leave_one_out(X, y, kernel, ridge=ridge)
    after = leave_one_out(rotated, -1e9 * y[order], kernel, ridge=ridge)
    assert_allclose(after.residuals, -1e9 * before.residuals[order])
    assert_allclose(after.distances, 1e9 * before.distances[order])


def test_tall_linear_residuals_ignore_the_units_of_columns():
    X, y = noise(40, 3)
    assert_allclose(
        leave_one_out(X * [1e-7, 1, 1e7], y, Linear()).residuals,
        leave_one_out(X, y, Linear()).residuals,
    )


CASES = sorted((Path(__file__).parents[1] / "data").glob("loo-*.json"))


def test_the_cases_are_present():
    assert len(CASES) >= 7


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_reference_case(path):
    case = json.loads(path.read_text())
    kernel = getattr(stabkit, case["kernel"].pop("name"))(**case["kernel"])
    loo = stabkit.leave_one_out(case["X"], case["y"], kernel, ridge=case["ridge"])
    assert_allclose(loo.residuals, case["residuals"], rtol=1e-9)
    assert_allclose(loo.distances, case["distances"], rtol=1e-9)
