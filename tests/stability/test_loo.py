import math
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from stabkit import (
    RBF,
    Laplace,
    Linear,
    Polynomial,
    fit_kernel,
    leave_one_out,
    stability_bounds,
)
from stabkit.stability.deletion import by_cholesky, by_eigenpairs
from stabkit.stability.gram import factorise

KERNELS = [RBF(1.5), Laplace(2.0), Linear(), Polynomial(2)]


def sample(n=8, d=10, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n, d)), rng.standard_normal(n)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("ridge", [0.0, 0.3])
@pytest.mark.parametrize("d", [2, 10])
def test_errors_match_refits(kernel, ridge, d):
    X, y = sample(d=d)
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


@pytest.mark.parametrize("ridge", [0.0, 1e-3, 10.0])
def test_the_fast_route_serves_ordinary_data_and_agrees(ridge):
    (X, y), kernel = sample(300, 50), RBF(7.0)
    general = by_eigenpairs(factorise(X, kernel, 300), X, y, ridge)
    assert_allclose(by_cholesky(X, y, kernel, ridge), general, rtol=1e-8)


@pytest.mark.parametrize("ridge", [1e12, 1e200])
def test_a_huge_ridge_has_a_closed_form(ridge):
    X, y = sample()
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
    X, y = sample(50_000, 4)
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
    X, y = sample(d=3 + 3 * seed, seed=seed)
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
    X, y = sample(40, 3)
    assert_allclose(
        leave_one_out(X * [1e-7, 1, 1e7], y, Linear()).residuals,
        leave_one_out(X, y, Linear()).residuals,
    )


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("seed", range(5))
def test_bounds_follow_their_formulas_and_hold(kernel, seed):
    X, y = sample(seed=seed)
    least, *_, largest = np.linalg.eigvalsh(kernel(X, X))
    sharp = np.linalg.norm(y) / least**0.5
    printed = largest**0.5 / least * (largest / least) * np.linalg.norm(y)
    bounds = stability_bounds(X, y, kernel)
    assert bounds.valid
    assert_allclose(bounds.sharp, sharp)
    assert_allclose(bounds.printed, sharp if kernel == Linear() else printed)
    assert leave_one_out(X, y, kernel).distances.max() <= bounds.sharp


def test_without_an_interpolant_the_printed_formula_is_no_bound():
    problem = [1, 0.01], [0, 1], Linear()
    bounds = stability_bounds(*problem)
    assert (bounds.valid, bounds.sharp) == (False, math.inf)
    assert leave_one_out(*problem).distances.max() > 90 * bounds.printed


@pytest.mark.parametrize("x_scale", [1e-30, 1, 1e30, [1e-7, 1, 1e7]])
@pytest.mark.parametrize("y_scale", [1e-100, 1, 1e100])
def test_valid_ignores_scale(x_scale, y_scale):
    X, noise = sample(200, 3)
    y = X @ [1.0, -2.0, 0.5]
    assert stability_bounds(X * x_scale, y * y_scale, Linear()).valid
    assert not stability_bounds(
        X * x_scale, (y + 1e-9 * noise) * y_scale, Linear()
    ).valid


def test_repeated_rows_are_valid_only_if_their_targets_agree():
    assert stability_bounds([0, 0, 1], [1, 1, 2], RBF(1.0)).valid
    assert not stability_bounds([0, 0, 1], [1, 1 + 1e-9, 2], RBF(1.0)).valid
