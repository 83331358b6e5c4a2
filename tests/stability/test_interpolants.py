import numpy as np
import pytest
from numpy.testing import assert_allclose

from stabkit import (
    RBF,
    Laplace,
    Linear,
    NumericalWarning,
    Polynomial,
    fit_kernel,
    other_interpolant,
)

KERNELS = [RBF(1.5), Laplace(2.0), Linear(), Polynomial(2), Polynomial(6, 9.0)]


def sample(n=6, d=9):
    rng = np.random.default_rng(0)
    return (rng.standard_normal(shape) for shape in [(n, d), n, (4, d)])


@pytest.mark.parametrize("kernel", KERNELS)
def test_other_interpolant_against_its_definition(kernel):
    X, y, centres = sample()
    amounts, new = np.array([1.0, -2.0, 0.5, 3.0]), centres + 0.1
    f = other_interpolant(X, y, kernel, centres, amounts)
    points = np.vstack([X, centres])
    least = np.r_[np.linalg.solve(kernel(X, X), y), 0 * amounts]
    added = np.r_[-np.linalg.solve(kernel(X, X), kernel(X, centres) @ amounts), amounts]
    K, total = kernel(points, points), least + added
    assert_allclose(f.predict(X), y, rtol=1e-6)
    assert_allclose(f.predict(new), kernel(new, points) @ total)
    assert_allclose([f.distance**2, f.norm**2], [added @ K @ added, total @ K @ total])


def test_other_linear_interpolant_adds_a_null_vector():
    X, y, (v, *_) = sample()
    inverse = np.linalg.pinv(X)
    f = other_interpolant(X, y, Linear(), [v], [1.0])
    assert_allclose(f.weights, inverse @ y + v - inverse @ X @ v)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_centre_on_the_sample_adds_nothing(kernel):
    X, y, new = sample()
    f = other_interpolant(X, y, kernel, X[:1], [2.0])
    assert f.distance == 0
    assert_allclose(f.predict(new), fit_kernel(X, y, kernel).predict(new), atol=1e-7)


def test_a_kernel_that_is_indefinite_only_with_the_centres_is_refused():
    def kernel(A, B):
        return np.where(A == B.T, 1.0, 2.0)

    with pytest.raises(ValueError, match="not positive semidefinite on centres"):
        other_interpolant([0], [1], kernel, [1], [1])


def test_a_centre_almost_on_the_sample_warns():
    # The true distance is 1e9 times the 1e-9 between the two bumps.
    with pytest.warns(NumericalWarning, match="nearly cancels"):
        other_interpolant([0], [1], RBF(1.0), [1e-9], [1e9])
