import numpy as np
import pytest
from numpy.testing import assert_allclose

from stabkit import RBF
from stabkit._numerics.inverse import (
    CholeskyInverse,
    SpectralInverse,
    WithRepeats,
    factor,
)
from stabkit.stability.fit import kernel_matrix
from tests.oracles.awkward import noise

PARTS = "root_diagonal_of_GKG", "diagonal_of_H", "one_less_H", "diagonal_of_HH"


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("general", [False, True], ids=["plain", "weights, intercept"])
@pytest.mark.parametrize("ridge", [0.0, 1e-3, 10.0])
def test_the_fast_route_serves_ordinary_data_and_agrees(ridge, general, repeats):
    (X, y), weights = noise(200, 50), np.linspace(0.1, 3, 200)
    if repeats:
        X[[7, 150]], X[30] = X[3], X[199]
    K = kernel_matrix(RBF(7.0), X, 200, weights if general else None, intercept=general)
    fast, sure, y = factor(K, ridge), SpectralInverse(K, ridge), K.scaled(y)
    assert type(fast) is (WithRepeats if repeats and not ridge else CholeskyInverse)
    assert_allclose(
        fast.solve(y) / fast.diagonal, sure.solve(y) / sure.diagonal, rtol=1e-7
    )
    for part in PARTS:
        assert_allclose(getattr(fast, part), getattr(sure, part), rtol=1e-7)
