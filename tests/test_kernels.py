import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics import pairwise

import stabkit as sk
from stabkit import RBF, Laplace, Linear, Polynomial, fit_kernel
from tests.oracles.all_pairs import sample, span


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
        fit_kernel(np.eye(2), [0, 1], kernel)


def answers(kernel):
    X, y = sample(n=12)
    fit = fit_kernel(X, y, kernel, ridge=0.1)
    return np.hstack(
        [
            fit.predict(X),
            sk.leave_one_out(X, y, kernel, ridge=0.1).distances,
            sk.stability_bounds(X, y, kernel).printed,
            sk.other_interpolant(X, y, kernel, [[1, 2, 3]], [1]).norm,
            sk.model_reliance(fit, X, y, 0).ratio,
            span(sk.KernelClass(kernel, X[:4], 5, 0), X, y),
        ]
    )


@pytest.mark.parametrize("method", ["__call__", "formula"])
@pytest.mark.parametrize("parent", [Linear(), Polynomial(2), RBF(1.0), Laplace(1.0)])
def test_a_subclass_that_replaces_the_formula_is_its_own_kernel(parent, method):
    def formula(A, B):
        return 3 * Matern(2.0, nu=1.5)(A, B)

    child = type("Child", (type(parent),), {method: lambda _, A, B: formula(A, B)})
    kernel = child(**vars(parent))
    assert_allclose(answers(kernel), answers(formula))
    with pytest.raises(ValueError, match="feature_bound"):
        sk.loss_bound(sk.KernelClass(kernel, [[0]], 1, 0), (0, 1))


def test_a_subclass_that_keeps_the_formula_keeps_the_shortcuts():
    X, y = sample(n=6000)
    fit = fit_kernel(X, y, type("Child", (Linear,), {})())
    assert_allclose(fit.weights, np.linalg.lstsq(X, y, rcond=None)[0])


def test_a_polynomial_is_limited_by_the_matrix_that_it_forms():
    X, y = sample(n=6000, d=2)
    monomials = np.column_stack(
        [X[:, 0] ** a * X[:, 1] ** b for a in range(3) for b in range(3 - a)]
    )
    hat = np.linalg.qr(monomials)[0]
    expected = (y - hat @ (y @ hat)) / (1 - (hat**2).sum(axis=1))
    assert_allclose(
        sk.leave_one_out(X, y, Polynomial(2)).residuals, expected, atol=1e-9
    )
    with pytest.raises(ValueError, match="6,000 by 6 matrix.*max_rows=190"):
        fit_kernel(X, y, Polynomial(2), max_rows=189)
    assert fit_kernel(X, y, Polynomial(2), max_rows=190).rank == 6
    with pytest.raises(ValueError, match="max_rows=6000"):
        fit_kernel(np.tile(X, 100), y, Polynomial(2))
