"""The linear kernel matrix of many rows, whose features are made a block at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import svd

from stabkit._numerics.kernel_matrix import Eigenpairs, KernelMatrix
from stabkit._numerics.linalg import (
    BLOCK_ENTRIES,
    BLOCK_ROWS,
    EPS,
    lengths,
    root_of_blocks,
    rounding_level,
    slices,
)
from stabkit._types import Array

# With fewer rows than this for each column, the factors are as large as the features.
TALL = 4
# Eigenvectors that are orthonormal only to this may spoil a leverage near 1.
ORTHONORMAL = 1e-11


class Blocks:
    """An n-row matrix that is never formed. `rows(i)` makes the rows asked for."""

    __array_ufunc__ = None  # So that y @ Blocks comes here.

    def __init__(self, rows: Callable[[Any], Array], n: int) -> None:
        self.rows, self.n = rows, n

    def __len__(self) -> int:
        return self.n

    def __getitem__(self, i: Any) -> Array:
        return self.rows(i)

    def __iter__(self) -> Iterator[Array]:
        return map(self.rows, slices(self.n, BLOCK_ROWS))

    def __matmul__(self, v: Array) -> Array:
        return np.concatenate([block @ v for block in self])

    def __rmatmul__(self, y: Array) -> Array:
        return np.asarray(sum(y[i] @ self[i] for i in slices(self.n, BLOCK_ROWS)))


@dataclass(frozen=True, eq=False)
class Product:
    """The matrix F @ right, with which a product costs no more than one with F."""

    F: Blocks
    right: Array
    __array_ufunc__ = None

    def __len__(self) -> int:
        return len(self.F)

    def __getitem__(self, i: Any) -> Array:
        return self.F[i] @ self.right

    def __matmul__(self, v: Array) -> Array:
        return self.F @ (self.right @ v)

    def __rmatmul__(self, y: Array) -> Array:
        return (y @ self.F) @ self.right


def is_tall(n: int, d: int) -> bool:
    return n * d > BLOCK_ENTRIES and n > TALL * d


def tall_matrix(features: Any, weights: Array | None, intercept: bool) -> KernelMatrix:
    """K, with its eigenpairs from a root of F'F. Raises if that loses digits."""
    K = KernelMatrix(features, np.asarray, features, True, False, weights, intercept)
    n, s = len(features), K.s
    # As in `KernelMatrix.scaled`, measuring from one row keeps a constant's zeros.
    first = features[np.array([s.argmax()])] * intercept
    mean = s**2 / (s @ s) @ Blocks(lambda i: features[i] - first, n) * intercept
    F = Blocks(lambda i: (features[i] - first - mean) * s[i, None], n)

    root = root_of_blocks(iter(F))
    sizes = lengths(root)
    unitless = np.linalg.svd(root / np.where(sizes > 0, sizes, 1.0), compute_uv=False)
    rank = int(np.sum(unitless > rounding_level(n) * unitless[0]))
    # QR iteration, largest columns first, keeps small columns beside very large ones.
    order = np.argsort(-sizes)
    _, roots, Vt = svd(root[:, order], lapack_driver="gesvd")
    roots, V = roots[:rank], Vt[:rank].T[np.argsort(order)]

    U: Any = Product(F, V / roots)
    gram = sum(block.T @ block for block in Blocks(U.__getitem__, n))
    error = np.abs(gram - np.eye(rank)).max(initial=EPS)
    if error > ORTHONORMAL:
        raise np.linalg.LinAlgError("The features must be factored whole.")
    free = (s / np.linalg.norm(s))[:, None][:, : int(intercept)]
    errors = np.full(rank, error)
    pairs = Eigenpairs(U, roots**2, errors * roots**2, errors, rank, free, V, error)
    vars(K).update(F=F, eigenpairs=pairs, trace_by_feature=sizes**2)
    return K
