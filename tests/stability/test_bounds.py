import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from stabkit import RBF, Laplace, Linear, Polynomial, leave_one_out, stability_bounds
from tests.oracles.awkward import noise

KERNELS = [RBF(1.5), Laplace(2.0), Linear(), Polynomial(2)]


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("seed", range(5))
def test_bounds_follow_their_formulas_and_hold(kernel, seed):
    X, y = noise(seed=seed)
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
    X, errors = noise(200, 3)
    y = X @ [1.0, -2.0, 0.5]
    assert stability_bounds(X * x_scale, y * y_scale, Linear()).valid
    assert not stability_bounds(
        X * x_scale, (y + 1e-9 * errors) * y_scale, Linear()
    ).valid


def test_repeated_rows_are_valid_only_if_their_targets_agree():
    assert stability_bounds([0, 0, 1], [1, 1, 2], RBF(1.0)).valid
    assert not stability_bounds([0, 0, 1], [1, 1 + 1e-9, 2], RBF(1.0)).valid
