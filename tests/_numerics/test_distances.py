import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from stabkit import RBF, Laplace


@pytest.mark.parametrize("d", [2, 12])
@pytest.mark.parametrize("offset", ["none", "all rows", "half the rows", "each row"])
def test_near_rows_and_timestamps_keep_every_digit(d, offset):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, d))
    steps = {"none": 0, "all rows": 1, "half the rows": np.arange(200) % 2}
    X[:, 0] += 1.7e9 * steps.get(offset, rng.uniform(size=200))
    X = np.vstack([X, X + 1e-7 * rng.standard_normal(X.shape)])
    squared = ((X[:, None] - X) ** 2).sum(axis=2)
    for K, expected in [
        (RBF(2.0)(X, X), np.exp(-squared / 8)),
        (Laplace(2.0)(X, X), np.exp(-np.sqrt(squared) / 2)),
    ]:
        assert_allclose(K, expected, rtol=0, atol=2e-15)
        assert_array_equal(K.diagonal(), 1)


def test_rows_too_far_apart_to_square_are_unrelated():
    X = 1e200 * np.random.default_rng(0).standard_normal((300, 10))
    assert_array_equal(RBF(1.0)(X, X), np.eye(300))
