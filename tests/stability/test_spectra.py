import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from stabkit import (
    RBF,
    Linear,
    NumericalWarning,
    Polynomial,
    kernel_spectrum,
    marchenko_pastur,
)

X = np.random.default_rng(0).standard_normal((12, 2))


@pytest.mark.parametrize(
    "kernel, rank", [(RBF(1.0), 11), (Linear(), 2), (Polynomial(2), 6)]
)
def test_spectrum_matches_numpy(kernel, rank):
    rows = X[[*range(11), 0]]
    expected = np.linalg.eigvalsh(kernel(rows, rows))[::-1]
    spectrum = kernel_spectrum(rows, kernel)
    assert spectrum.rank == rank
    assert_allclose(spectrum.eigenvalues, expected, atol=1e-12)
    assert_allclose(spectrum.condition_number, expected[0] / expected[rank - 1])


def test_a_linear_spectrum_reaches_below_the_rounding_of_its_matrix():
    rows = np.linalg.qr(X)[0] * [1, 1e-12]
    assert_allclose(kernel_spectrum(rows, Linear()).condition_number, 1e24)


def test_lost_rank_warns():
    with pytest.warns(NumericalWarning, match="lost rank"):
        kernel_spectrum(np.linspace(0, 1, 30), RBF(1.0))


@pytest.mark.parametrize("shape", [(200, 800), (800, 200)])
def test_marchenko_pastur_predicts_a_gaussian_matrix(shape):
    s = np.linalg.svd(np.random.default_rng(0).standard_normal(shape))[1]
    predicted = list(vars(marchenko_pastur(*shape)).values())
    assert_allclose(predicted, [s[-1], s[0], 1 / s[-1], s[0] / s[-1]], rtol=0.05)


def test_marchenko_pastur_is_infinite_for_a_square_matrix():
    assert marchenko_pastur(5, 5).condition_number == math.inf
