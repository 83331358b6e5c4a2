import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics import pairwise

from stabkit import RBF, Laplace, Linear, Polynomial
from stabkit.kernels import kernel_matrix


@pytest.mark.parametrize("n, d", [(5, 3), (700, 3), (700, 20)])
def test_kernels_match_scikit_learn(n, d):
    rng = np.random.default_rng(0)
    A, B = rng.standard_normal((n, d)), rng.standard_normal((300, d))
    assert_allclose(RBF(2.0)(A, B), pairwise.rbf_kernel(A, B, gamma=1 / 8))
    assert_allclose(Laplace(2.0)(A, B), Matern(2.0, nu=0.5)(A, B))
    assert_allclose(Linear()(A, B), pairwise.linear_kernel(A, B))
    assert_allclose(
        Polynomial(3, 2.0)(A, B), pairwise.polynomial_kernel(A, B, 3, 1, 2.0)
    )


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


def test_frames_align_by_name():
    A = pd.DataFrame({"a": [1, 2], "b": [3, 5]})
    assert_array_equal(Linear()(A, A[["b", "a"]]), [[10, 17], [17, 29]])


@pytest.mark.parametrize(
    "kind, arguments, name",
    [
        (RBF, [0], "bandwidth"),
        (RBF, [1e-200], "bandwidth"),
        (Laplace, [np.inf], "bandwidth"),
        (Polynomial, [1.5], "degree"),
        (Polynomial, [2, -1], "offset"),
    ],
)
def test_a_bad_parameter_is_named(kind, arguments, name):
    with pytest.raises(ValueError, match=name):
        kind(*arguments)


@pytest.mark.parametrize(
    "kernel, error, message",
    [
        ("rbf", TypeError, "callable"),
        (Linear, TypeError, "callable"),
        (lambda A, B: 1.0, ValueError, "shape"),
        (lambda A, B: np.full((2, 2), np.nan), ValueError, "missing or infinite"),
    ],
)
def test_a_bad_kernel_is_refused(kernel, error, message):
    with pytest.raises(error, match=message):
        kernel_matrix(kernel, np.eye(2), np.eye(2))
