import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from stabkit import RBF, random_fourier_features

X = np.random.default_rng(0).standard_normal((12, 2))


@pytest.mark.parametrize("bandwidth", [0.5, 3.0])
def test_fourier_features_approximate_the_rbf_kernel(bandwidth):
    F = random_fourier_features(X, 40_000, bandwidth=bandwidth, rng=0)(X)
    # Each entry is a mean of 40,000 terms of variance at most 1.
    assert_allclose(F @ F.T, RBF(bandwidth)(X, X), atol=5 / 200)


def test_fourier_maps_are_exact_in_size_reusable_and_nested():
    small, large = (random_fourier_features(X, m, bandwidth=1, rng=0) for m in (1, 7))
    assert (small(X).shape, large(X).shape) == ((12, 1), (12, 7))
    assert_allclose(large(X[3:5]), large(X)[3:5])
    assert_array_equal(large.frequencies[:1], small.frequencies)
    assert_array_equal(large.phases[:1], small.phases)
