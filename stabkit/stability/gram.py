"""Build the kernel matrix of a sample, check it, and factor it."""

import numpy as np
from scipy.linalg import eigh

from stabkit.inputs import Array, as_count
from stabkit.kernels import (
    RBF,
    Kernel,
    Laplace,
    Linear,
    Polynomial,
    check_symmetric,
    kernel_matrix,
)
from stabkit.stability.factors import EPS, Factors, rounding_level
from stabkit.stability.features import (
    WELL_CONDITIONED,
    factor_features,
    feature_matrix,
    has_features,
)

MAX_ROWS = 5_000
# An eigenvalue this far below zero, relative to the largest, is not rounding.
INDEFINITE = 1e-8
CURE = "Pass a positive semidefinite kernel that works in float64, such as RBF(1.0)."


def check_size(X: Array, kernel: Kernel, max_rows: int, name: str = "X") -> None:
    """Refuse work on an n by n matrix that is past the caller's limit."""
    n = len(X)
    if n > as_count(max_rows, "max_rows") and not isinstance(kernel, Linear):
        raise ValueError(
            f"{name} has {n:,} rows, and the limit is {int(max_rows):,}: each copy of "
            f"its kernel matrix takes {8e-9 * n * n:.2g} GB. Pass max_rows={n} to go "
            "ahead, use fewer rows, or use Linear() on random_fourier_features."
        )


def is_built_in(kernel: Kernel) -> bool:
    """Whether the kernel is known to be symmetric and positive semidefinite."""
    return type(kernel) in (RBF, Laplace, Linear, Polynomial)


def gram_matrix(kernel: Kernel, X: Array) -> Array:
    """K for the rows of X, as a symmetric array that the caller may overwrite."""
    K = kernel_matrix(kernel, X, X)
    if is_built_in(kernel):
        return K
    check_symmetric(K, "The matrix kernel(X, X)", CURE)
    return (K + K.T) / 2


def factorise(X: Array, kernel: Kernel, max_rows: int) -> Factors:
    """The eigenpairs of K, by the most accurate route that the kernel allows."""
    check_size(X, kernel, max_rows)
    if has_features(kernel, X):
        return factor_features(feature_matrix(kernel, X))
    # Merging exact repeats removes their zero eigenvalues without any rounding.
    _, first, copy_of, counts = np.unique(
        X, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.argsort(first)
    distinct, weights = X[first[order]], np.sqrt(counts[order])
    K = gram_matrix(kernel, distinct)
    # So does setting aside the rows that the kernel sends to zero.
    live = K.any(axis=1)
    if not live.any():
        empty = np.zeros(0)
        return Factors(np.zeros((len(X), 0)), empty, empty, empty, rank=0)
    if not live.all():
        distinct, weights, K = distinct[live], weights[live], K[np.ix_(live, live)]
    values, live_vectors = eigh(K * weights * weights[:, None], driver="evd")
    values, vectors = values[::-1], np.zeros((len(first), len(K)))
    vectors[live] = live_vectors[:, ::-1] / weights[:, None]
    if values[-1] < -INDEFINITE * values[0]:
        raise ValueError(
            "The matrix kernel(X, X) is not positive semidefinite: its eigenvalues "
            f"run from {values[-1]:.3g} to {values[0]:.3g}. {CURE}"
        )
    noise = max(EPS * values[0], -values[-1])
    floor = max(rounding_level(len(K)) * values[0], 2 * noise)
    rank = int((values > floor).sum())
    tilt = np.zeros_like(values)
    if rank < len(K) and _truly_singular(kernel, distinct, K, values[:rank], floor):
        values, vectors = values[:rank], vectors[:, :rank]
        tilt = noise / values
    return Factors(
        vectors[np.argsort(order)[copy_of.ravel()]],
        np.maximum(values, 0.0),
        np.full_like(values, noise),
        tilt,
        rank,
    )


def _truly_singular(
    kernel: Kernel, X: Array, K: Array, values: Array, floor: float
) -> bool:
    """Whether K, on distinct rows, is singular by nature and not by rounding.

    Rounding hides an eigenvalue in three ways: the spectrum fades away gradually,
    X has a direction too faint to survive squaring, or rows nearly coincide.
    """
    if isinstance(kernel, RBF | Laplace):
        return False
    condition = values[0] / values[-1]
    inputs = factor_features(X)
    if (
        condition > WELL_CONDITIONED
        or inputs.lost_rank
        or inputs.condition_number() > WELL_CONDITIONED**2
    ):
        return False
    # More well-separated rows than the rank must be dependent in their own right.
    diagonal, close = K.diagonal(), 100 * floor * condition
    twins = np.tril(diagonal + diagonal[:, None] - 2 * K <= close, -1).any(axis=1)
    return int((~twins & (diagonal > close)).sum()) > len(values)
