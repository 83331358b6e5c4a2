"""Small pieces of linear algebra that both halves use."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from stabkit._numerics.tolerances import EPS, NOT_ROUNDING, rounding_level

Array: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Positions: TypeAlias = NDArray[np.intp]

# Rows enough for a fast matrix product, and few enough to stay in the cache.
BLOCK_ROWS = 1024
# Entries enough to hide the cost of calling a model, and only 8 MB.
BLOCK_ENTRIES = 2**20
KERNEL_CURE = (
    "Pass a positive semidefinite kernel that works in float64, such as RBF(1.0)."
)


def slices(n: int, size: int) -> Iterator[slice]:
    """The positions below n, `size` at a time."""
    return (slice(start, min(start + size, n)) for start in range(0, n, size))


def lengths(matrix: Array) -> Array:
    """The Euclidean length of each column."""
    result: Array = np.sqrt((matrix * matrix).sum(axis=0))
    return result


def unit_diagonal(matrix: Array) -> tuple[Array, Array]:
    """A symmetric matrix with its units divided out, and what divided each row."""
    scale = np.sqrt(np.abs(matrix.diagonal()))
    scale = np.where(scale > 0, scale, 1.0)
    return matrix / np.outer(scale, scale), scale


def check_symmetric(matrix: Array, name: str, cure: str) -> None:
    """Refuse a square matrix that differs from its transpose by more than rounding."""
    if np.abs(matrix - matrix.T).max() > NOT_ROUNDING * np.abs(matrix).max():
        raise ValueError(f"{name} is not symmetric. {cure}")


def check_positive_definite(M: Array, name: str) -> None:
    if np.linalg.eigvalsh(unit_diagonal(M)[0])[0] <= 4 * len(M) * EPS:
        raise ValueError(
            f"{name} is not positive definite, so it leaves some direction unlimited. "
            "Add a positive number to its diagonal."
        )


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


def complement(axes: Array, columns: Array) -> Array:
    """Further orthonormal axes, with which `axes` span these columns too."""
    sizes = lengths(columns)
    columns = columns / np.where(sizes > 0, sizes, 1.0)
    outside = columns - axes @ (axes.T @ columns)
    further, scales, _ = np.linalg.svd(outside, full_matrices=False)
    further = further[:, scales > rounding_level(len(axes) * axes.shape[1])]
    # A small remainder has lost digits, and with them its right angle to the axes.
    return np.asarray(np.linalg.qr(further - axes @ (axes.T @ further))[0])


def extend_root(root: Array, rows: Array) -> Array:
    """A triangle R with R'R = root'root + rows'rows, found without squaring."""
    return np.asarray(np.linalg.qr(np.vstack([root, rows]), mode="r"))
