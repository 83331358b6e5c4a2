import numpy as np
import pytest
from numpy.testing import assert_allclose

from stabkit import (
    Linear,
    NumericalWarning,
    Polynomial,
    leave_one_out,
    random_fourier_features,
)
from stabkit._numerics.kernel_matrix import eigenpairs_from_features
from tests.oracles.refits import refit


@pytest.mark.parametrize("ridge", [1e-12, 1e-3])
def test_features_whose_spectrum_fades_into_rounding(ridge):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-1, 1, 18), rng.standard_normal(18)
    F = random_fourier_features(x, 30, bandwidth=2.0, rng=rng)(x)
    loo = leave_one_out(F, y, Linear(), ridge=ridge)
    assert_allclose(loo.residuals, refit(F, y, Linear(), ridge).residuals, rtol=1e-5)


def test_large_columns_that_cancel_beside_small_ones_are_warned_of():
    # A large column's products with a one-hot set sum to the column itself.
    rng = np.random.default_rng(0)
    units = rng.standard_normal((16, 3)) * [1e-7, 1, 1e7]
    X, y = np.hstack([units, np.eye(3)[np.arange(16) % 3]]), rng.standard_normal(16)
    with pytest.warns(NumericalWarning, match="badly scaled columns"):
        residuals = leave_one_out(X, y, Polynomial(2)).residuals
    exact = refit(X, y, Polynomial(2)).residuals
    assert np.abs(residuals - exact).max() < 0.1 * np.abs(exact).max()


@pytest.mark.parametrize("closeness", [1, 1e-2, 1e-5])
@pytest.mark.parametrize("unit", [1, 1e4])
def test_a_tall_table_keeps_the_digits_of_an_ordinary_svd(closeness, unit):
    F = np.random.default_rng(0).normal(size=(3000, 4))
    F[:, 1] = F[:, 0] + closeness * F[:, 1]
    F[:, 2] *= unit
    pairs = eigenpairs_from_features(F)
    U, s = pairs.vectors, np.sqrt(pairs.values)
    assert_allclose(U.T @ U, np.eye(4), atol=1e-14)
    assert_allclose(s, np.linalg.svd(F, compute_uv=False), rtol=0, atol=2e-15 * s[0])
    assert_allclose(U * s @ pairs.directions.T, F, atol=1e-13 * unit)
