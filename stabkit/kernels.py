"""Kernels: callables that turn two sets of rows into a matrix of similarities."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.spatial.distance import cdist

from stabkit.inputs import Array, Data, aligned, as_count, as_number, as_table

Kernel: TypeAlias = Callable[[Array, Array], Data]


class _BuiltIn(ABC):
    def __call__(self, A: Data, B: Data) -> Array:
        """The matrix whose entry (i, j) is k(row i of A, row j of B)."""
        left = as_table(A, "A")
        right = aligned(as_table(B, "B"), left.columns, left.values.shape[1], "B")
        return self._matrix(left.values, right)

    @abstractmethod
    def _matrix(self, A: Array, B: Array) -> Array: ...


@dataclass(frozen=True)
class RBF(_BuiltIn):
    r"""The Gaussian kernel (chapter 1).

    .. math:: k(x, x') = \exp(-\|x - x'\|^2 / (2\,\text{bandwidth}^2))

    Examples
    --------
    >>> RBF(1.0)([[0.0]], [[0.0], [1.0]]).round(3)
    array([[1.   , 0.607]])
    """

    bandwidth: float

    def __post_init__(self) -> None:
        _check_bandwidth(self.bandwidth)

    def _matrix(self, A: Array, B: Array) -> Array:
        def profile(squared: Array) -> None:
            squared *= -0.5 / float(self.bandwidth) ** 2
            np.exp(squared, out=squared)

        return _radial_matrix(A, B, profile)


@dataclass(frozen=True)
class Laplace(_BuiltIn):
    r"""The Laplace kernel, with Euclidean distance (chapter 1).

    .. math:: k(x, x') = \exp(-\|x - x'\| / \text{bandwidth})

    Examples
    --------
    >>> Laplace(5.0)([[0.0, 0.0]], [[3.0, 4.0]]).round(3)
    array([[0.368]])
    """

    bandwidth: float

    def __post_init__(self) -> None:
        _check_bandwidth(self.bandwidth)

    def _matrix(self, A: Array, B: Array) -> Array:
        def profile(squared: Array) -> None:
            np.exp(np.sqrt(squared) / -float(self.bandwidth), out=squared)

        return _radial_matrix(A, B, profile)


@dataclass(frozen=True)
class Linear(_BuiltIn):
    r"""The linear kernel: linear functions through the origin (chapters 1 and 5).

    .. math:: k(x, x') = x^\top x'

    Examples
    --------
    >>> Linear()([[1.0, 2.0]], [[3.0, 4.0]])
    array([[11.]])
    """

    def _matrix(self, A: Array, B: Array) -> Array:
        return A @ B.T


@dataclass(frozen=True)
class Polynomial(_BuiltIn):
    r"""The polynomial kernel (chapter 1).

    .. math:: k(x, x') = (x^\top x' + \text{offset})^\text{degree}

    Examples
    --------
    >>> Polynomial(2)([[1.0, 2.0]], [[3.0, 4.0]])
    array([[144.]])
    """

    degree: int
    offset: float = 1.0

    def __post_init__(self) -> None:
        as_count(self.degree, "degree")
        as_number(self.offset, "offset", at_least=0)

    def _matrix(self, A: Array, B: Array) -> Array:
        return (A @ B.T + float(self.offset)) ** int(self.degree)


def _check_bandwidth(bandwidth: float) -> None:
    if not 1e-140 < as_number(bandwidth, "bandwidth", above=0) < 1e140:
        raise ValueError(
            f"bandwidth is {bandwidth:g}, too extreme to be squared. Rescale X and "
            "the bandwidth together."
        )


def _radial_matrix(A: Array, B: Array, profile: Callable[[Array], None]) -> Array:
    """Squared distances, which `profile` overwrites a cached block at a time."""
    matrix = np.empty((len(A), len(B)))
    step = max(32, 2**16 // len(B))
    direct = A.shape[1] < 8 or len(A) <= step
    with np.errstate(over="ignore", invalid="ignore"):
        distances = None if direct else _distances_by_product(B)
        for start in range(0, len(A), step):
            rows, block = A[start : start + step], matrix[start : start + step]
            if distances is None or not distances(rows, block):
                cdist(rows, B, "sqeuclidean", out=block)
            profile(block)
    return matrix


def _distances_by_product(B: Array) -> Callable[[Array, Array], bool]:
    """Prepare to find squared distances to B as |a|^2 + |b|^2 - 2 a'b.

    That is one matrix product, but it cancels when a and b are much nearer to each
    other than to the origin. So move the origin to the middle of B, and redo the
    near pairs by subtraction. The function returned gives False if they are many.
    """
    middle = np.median(B, axis=0)
    moved = B - middle
    right = np.vstack([-2 * moved.T, np.ones(len(B)), (moved**2).sum(axis=1)])

    def fill(A: Array, out: Array) -> bool:
        moved = A - middle
        lengths = np.einsum("ij,ij->i", moved, moved)
        np.matmul(np.column_stack([moved, lengths, np.ones(len(A))]), right, out=out)
        near = np.flatnonzero(~(out > lengths[:, None] / 8))
        if len(near) > out.size / 16:
            return False
        i, j = np.divmod(near, len(B))
        differences = A[i] - B[j]
        out[i, j] = np.einsum("ij,ij->i", differences, differences)
        return True

    return fill


def kernel_matrix(kernel: Kernel, A: Array, B: Array) -> Array:
    """Call any kernel, and check that a finite matrix of the right shape came back."""
    if not callable(kernel) or isinstance(kernel, type):
        raise TypeError(
            f"kernel must be a callable k(A, B) such as RBF(1.0) or Linear(), "
            f"not {kernel!r}."
        )
    if not isinstance(kernel, _BuiltIn):
        # Others' kernels may need arrays that they can write to, and may test A is B.
        A, B = [A.copy()] * 2 if A is B else (A.copy(), B.copy())
    matrix = np.asarray(kernel(A, B), dtype=np.float64)
    if matrix.shape != (len(A), len(B)):
        raise ValueError(
            f"kernel(A, B) returned shape {matrix.shape}. It must return one value "
            f"for each row of A and each row of B: {(len(A), len(B))}."
        )
    if not np.isfinite(matrix).all():
        raise ValueError(
            "kernel returned a missing or infinite value. Rescale X, or choose "
            "another kernel."
        )
    return matrix


def check_symmetric(matrix: Array, name: str, cure: str) -> None:
    """Refuse a square matrix that differs from its transpose by more than rounding."""
    if np.abs(matrix - matrix.T).max() > 1e-8 * np.abs(matrix).max():
        raise ValueError(f"{name} is not symmetric. {cure}")
