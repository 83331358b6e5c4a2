"""Tolerances, and small pieces of linear algebra that both halves use."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stabkit._types import Array, Positions

EPS = float(np.finfo(np.float64).eps)
# Error estimates are good to a small factor, so warn well before an error of 1e-5.
TOLERANCE = 2e-6
# A norm is a root of a sum over eigenvalues, so it feels this share of their error.
NORM_SHARE = 1 / 8
# A matrix that is wrong in half its digits, by asymmetry or by a negative eigenvalue,
# was not made so by rounding.
NOT_ROUNDING = 1e-8
# A combination of columns is zero below this share of their size: 100 last digits.
ZERO_IN_ROWS = 2e-14
# A row with less than this share of the greatest weight may be lost to rounding.
NEGLIGIBLE_WEIGHT = 1e-24
# Below this condition number an ordinary factorisation keeps ten digits.
WELL_CONDITIONED = 1e6
# A row this near the span, as a share of its k(x, x), would add only rounding.
SPANNED = 1e-11
# The share of a reliance that a shortcut may lose, unless its class allows more.
PRECISION = 1e-8
# Squares of numbers between these, and long sums of them, stay within float64.
SMALLEST, LARGEST = 1e-140, 1e140

# Rows enough for a fast matrix product, and few enough to stay in the cache.
BLOCK_ROWS = 1024
# Entries enough to hide the cost of calling a model, and only 8 MB.
BLOCK_ENTRIES = 2**20
KERNEL_CURE = (
    "Pass a positive semidefinite kernel that works in float64, such as RBF(1.0)."
)


def rounding_level(size: int) -> float:
    """The relative size below which a factorisation's output counts as zero."""
    return 4 * math.sqrt(size) * EPS


def check_scale(*singular_values: float) -> None:
    """Refuse data whose squares would overflow or underflow."""
    if any(value and not SMALLEST < value < LARGEST for value in singular_values):
        raise ValueError("X is too large or too small to be squared. Rescale X.")


def slices(n: int, size: int) -> Iterator[slice]:
    """The positions below n, `size` at a time."""
    return (slice(start, min(start + size, n)) for start in range(0, n, size))


def clearly_finite(values: NDArray[Any]) -> bool:
    """Whether a sum shows every value to be finite, which needs no temporary array."""
    if values.dtype.kind != "f":
        return True
    with np.errstate(invalid="ignore", over="ignore"):
        if values.flags.forc and values.dtype == np.float64:
            flat = values.ravel(order="K")
            return bool(np.isfinite(flat @ flat))  # BLAS is several times as fast.
        return bool(np.isfinite(values.sum()))


def lengths(matrix: Array) -> Array:
    """The Euclidean length of each column."""
    return np.asarray(np.sqrt((matrix * matrix).sum(axis=0)))


def unit_diagonal(matrix: Array) -> tuple[Array, Array]:
    """A symmetric matrix with its units divided out, and what divided each row."""
    scale = np.sqrt(np.abs(matrix.diagonal()))
    scale = np.where(scale > 0, scale, 1.0)
    return matrix / np.outer(scale, scale), scale


def check_symmetric(matrix: Array, name: str, cure: str) -> None:
    """Refuse a square matrix that differs from its transpose by more than rounding."""
    if np.abs(matrix - matrix.T).max() > NOT_ROUNDING * np.abs(matrix).max():
        raise ValueError(f"{name} is not symmetric. {cure}")


def kernel_eigh(K: Array, name: str, size: float = 0.0) -> tuple[Array, Array, float]:
    """K's eigenvalues, largest first; its eigenvectors; and the eigenvalues' error.

    `size` is that of any larger matrix from which K was computed.
    """
    values, vectors = np.linalg.eigh(K)
    least, largest = float(values[0]), max(float(values[-1]), size)
    if least < -NOT_ROUNDING * largest:
        raise ValueError(
            f"The kernel matrix of {name} is not positive semidefinite: its "
            f"eigenvalues run from {least:.3g} to {largest:.3g}. {KERNEL_CURE}"
        )
    return values[::-1], vectors[:, ::-1], max(EPS * largest, -least)


def square_root(gram: Array) -> Array:
    """A square R with R'R = `gram`, which may be singular."""
    scaled, scale = unit_diagonal(gram)
    eigenvalues, vectors = np.linalg.eigh(scaled)
    root: Array = np.sqrt(eigenvalues.clip(0))[:, None] * vectors.T
    return root * np.where(gram.diagonal() > 0, scale, 0.0)


def root_of_blocks(blocks: Iterator[Array]) -> Array:
    """A root R with R'R = A'A, from the rows of A a block at a time, never squared."""
    root: Any = None
    for block in blocks:
        root = block if root is None else np.vstack([root, block])
        if len(root) > root.shape[1]:
            root = np.linalg.qr(root, mode="r")
    return np.asarray(root)


def orthonormal(columns: Array) -> Array:
    """Orthonormal columns that span these."""
    return np.asarray(np.linalg.qr(columns)[0])


def complement(axes: Array, columns: Array) -> Array:
    """Further orthonormal axes, with which `axes` span these columns too."""
    sizes = lengths(columns)
    columns = columns / np.where(sizes > 0, sizes, 1.0)
    outside = columns - axes @ (axes.T @ columns)
    further, scales, _ = np.linalg.svd(outside, full_matrices=False)
    further = further[:, scales > rounding_level(axes.size + columns.size)]
    # A small remainder has lost digits, and with them its right angle to the axes.
    return orthonormal(further - axes @ (axes.T @ further))


def pivoted_cholesky(
    row: Callable[[int], Array],
    diagonal: Array,
    negligible: Array | float,
    count: int,
    f: Array | None = None,
    weights: Array | float = 1.0,
) -> tuple[Positions, Array]:
    """Up to `count` pivots, and the R for which R'R is the matrix on their span.

    Each pivot has the most of the diagonal left. Given a vector f, that is multiplied
    by the square of what the pivots so far miss of f, and by any `weights`. Unlike
    LAPACK's routine, this reads only the pivots' rows.
    """
    left, pivots, R = diagonal.copy(), list[int](), np.zeros((count, len(diagonal)))
    missed = np.zeros_like(left) if f is None else f / (np.abs(f).max() or 1.0)
    for t in range(count):
        left[left <= negligible] = 0
        if not left.any():
            break
        pivots.append(p := int((weights * left * (missed**2 + EPS)).argmax()))
        R[t] = (row(p) - R[:t, p] @ R[:t]) / np.sqrt(left[p])
        missed -= R[t] * (missed[p] / np.sqrt(left[p]))
        left -= R[t] ** 2
        left[p] = 0
    return np.array(pivots, dtype=np.intp), R[: len(pivots)]
