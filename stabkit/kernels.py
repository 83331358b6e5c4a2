"""Kernels: their formulas, and what each can do (chapter 1)."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any, TypeAlias

import numpy as np
from scipy.spatial.distance import cdist

from stabkit._data.arguments import as_count, as_number
from stabkit._data.raw import read_raw
from stabkit._data.table import read_table
from stabkit._numerics.linalg import (
    KERNEL_CURE,
    LARGEST,
    SMALLEST,
    check_symmetric,
    clearly_finite,
)
from stabkit._types import Array, Data

# What callers may pass: a `Kernel`, or any function k(A, B).
KernelLike: TypeAlias = Callable[[Array, Array], Data]


class Kernel(ABC):
    """A kernel is its `formula`. Each fact that it adds below opens a shortcut."""

    # K is proved symmetric and positive semidefinite, and `formula` leaves its
    # arguments alone. So K need not be checked, nor the arguments copied.
    semidefinite = False
    # K is invertible whenever the rows are distinct.
    definite = False
    # k(x, x') = k(x1, x1') k(x2, x2') for any split of the columns (Exercise 13.3),
    # where `formula` gives each factor from that side's columns alone.
    factorises = False
    # The features are the columns themselves.
    linear = False
    # The greatest k(x, x).
    kappa = math.inf

    @abstractmethod
    def formula(self, A: Array, B: Array) -> Array:
        """The kernel matrix of two arrays that have already been read."""

    def feature_count(self, d: int) -> float:
        """How many `features` there are for d columns."""
        return math.inf

    def features(self, X: Array) -> Array:
        """F with F F' = K. It is called only if `feature_count` is finite."""
        raise NotImplementedError("A kernel with a feature_count must define features.")

    def __call__(self, A: Data, B: Data) -> Array:
        """The matrix whose entry (i, j) is k(row i of A, row j of B)."""
        left, right = read_table(A, "A").beside(read_raw(B, "B"))
        return self.formula(left.values, right.values)


@dataclass(frozen=True)
class RBF(Kernel):
    r"""The Gaussian kernel (chapter 1).

    .. math:: k(x, x') = \exp\frac{-\|x - x'\|^2}{2\,\text{bandwidth}^2}

    Examples
    --------
    >>> RBF(1.0)([[0.0]], [[0.0], [1.0]]).round(3)
    array([[1.   , 0.607]])
    """

    bandwidth: float
    semidefinite = definite = factorises = True
    kappa = 1.0

    def __post_init__(self) -> None:
        _check_bandwidth(self.bandwidth)

    def formula(self, A: Array, B: Array) -> Array:
        return _decay(cdist(A, B, "sqeuclidean"), 2 * float(self.bandwidth) ** 2)


@dataclass(frozen=True)
class Laplace(Kernel):
    r"""The Laplace kernel, with Euclidean distance (chapter 1).

    .. math:: k(x, x') = \exp\frac{-\|x - x'\|}{\text{bandwidth}}

    Examples
    --------
    >>> Laplace(5.0)([[0.0, 0.0]], [[3.0, 4.0]]).round(3)
    array([[0.368]])
    """

    bandwidth: float
    semidefinite = definite = True
    kappa = 1.0

    def __post_init__(self) -> None:
        _check_bandwidth(self.bandwidth)

    def formula(self, A: Array, B: Array) -> Array:
        return _decay(cdist(A, B, "euclidean"), float(self.bandwidth))


@dataclass(frozen=True)
class Linear(Kernel):
    r"""The linear kernel: linear functions through the origin (chapters 1 and 5).

    .. math:: k(x, x') = x^\top x'

    Examples
    --------
    >>> Linear()([[1.0, 2.0]], [[3.0, 4.0]])
    array([[11.]])
    """

    semidefinite = linear = True

    def formula(self, A: Array, B: Array) -> Array:
        return A @ B.T

    def feature_count(self, d: int) -> float:
        return d

    def features(self, X: Array) -> Array:
        return X


@dataclass(frozen=True)
class Polynomial(Kernel):
    r"""The polynomial kernel (chapter 1).

    .. math:: k(x, x') = (x^\top x' + \text{offset})^\text{degree}

    Examples
    --------
    >>> Polynomial(2)([[1.0, 2.0]], [[3.0, 4.0]])
    array([[144.]])
    """

    degree: int
    offset: float = 1.0
    semidefinite = True

    def __post_init__(self) -> None:
        as_count(self.degree, "degree")
        as_number(self.offset, "offset", at_least=0)

    def formula(self, A: Array, B: Array) -> Array:
        return (A @ B.T + float(self.offset)) ** int(self.degree)

    def feature_count(self, d: int) -> float:
        return math.comb(d + int(self.degree), d)

    def features(self, X: Array) -> Array:
        """The monomials of (x, sqrt(offset)), scaled by the multinomial theorem."""
        degree = int(self.degree)
        padded = np.column_stack([X, np.full(len(X), math.sqrt(self.offset))])
        monomials = []
        for term in combinations_with_replacement(range(padded.shape[1]), degree):
            repeats = math.prod(map(math.factorial, Counter(term).values()))
            scale = math.sqrt(math.factorial(degree) // repeats)
            with np.errstate(over="ignore", invalid="ignore"):
                monomials.append(scale * padded[:, term].prod(axis=1))
        F = np.column_stack(monomials)
        if not np.isfinite(F).all():
            raise ValueError(
                "The powers of X overflow. Rescale X, or lower the degree."
            )
        return F


class Standardised(Kernel):
    """A kernel on (x - mean) / scale. It takes raw rows, and keeps the kernel's facts.

    A column whose scale is infinite is ignored.
    """

    def __init__(self, kernel: Kernel, mean: Array, scale: Array) -> None:
        self.kernel, self.mean, self.scale = kernel, mean, scale
        for fact in "semidefinite", "definite", "factorises", "linear", "kappa":
            setattr(self, fact, getattr(kernel, fact))

    def __repr__(self) -> str:
        return f"Standardised({self.kernel!r})"

    def formula(self, A: Array, B: Array) -> Array:
        left = (A - self.mean) / self.scale
        right = left if B is A else (B - self.mean) / self.scale
        return self.kernel.formula(left, right)

    def feature_count(self, d: int) -> float:
        return self.kernel.feature_count(d)

    def features(self, X: Array) -> Array:
        return self.kernel.features((X - self.mean) / self.scale)


def on_columns(k: Kernel, columns: Any) -> Kernel:
    """The kernel for X[:, columns]. Only scales tie a kernel to particular columns."""
    if isinstance(k, Standardised):
        return Standardised(k.kernel, k.mean[columns], k.scale[columns])
    return k


@dataclass(frozen=True)
class FunctionKernel(Kernel):
    """A function k(A, B) of which nothing more is known."""

    function: KernelLike

    def formula(self, A: Array, B: Array) -> Array:
        return np.asarray(self.function(A, B))


def as_kernel(kernel: KernelLike) -> Kernel:
    """Read a caller's kernel."""
    if not callable(kernel) or isinstance(kernel, type):
        raise TypeError(
            f"kernel must be a callable k(A, B) such as RBF(1.0) or Linear(), "
            f"not {kernel!r}."
        )
    # A subclass that replaces a formula must not inherit the old formula's facts.
    # Otherwise `Kernel` alone defines `__call__`, and one other class `formula`.
    defined = [name for cls in type(kernel).__mro__[:-1] for name in vars(cls)]
    replaced = defined.count("__call__") > 1 or defined.count("formula") > 2
    if isinstance(kernel, Kernel) and not replaced:
        return kernel
    return FunctionKernel(kernel)


def evaluate(k: Kernel, A: Array, B: Array) -> Array:
    """The kernel's `formula`, refused unless it is finite and of the right shape."""
    if not k.semidefinite:
        # Others' kernels may write to their arguments, and may test A is B.
        A, B = [A.copy()] * 2 if A is B else (A.copy(), B.copy())
    K = np.asarray(k.formula(A, B), dtype=np.float64)
    if K.shape != (len(A), len(B)):
        raise ValueError(
            f"kernel(A, B) returned shape {K.shape}. It must return one value "
            f"for each row of A and each row of B: {(len(A), len(B))}."
        )
    if not (clearly_finite(K) or np.isfinite(K).all()):
        raise ValueError(
            "kernel returned a missing or infinite value. Rescale X, or choose "
            "another kernel."
        )
    return K


def gram(k: Kernel, X: Array) -> Array:
    """The kernel matrix of X with itself."""
    K = evaluate(k, X, X)
    if k.semidefinite:
        return K
    check_symmetric(K, "The matrix kernel(X, X)", KERNEL_CURE)
    return (K + K.T) / 2


def _decay(distances: Array, scale: float) -> Array:
    """exp(-distances / scale), in place. An overflow rightly gives 0."""
    with np.errstate(over="ignore"):
        distances *= -1 / scale
    return np.exp(distances, out=distances)


def _check_bandwidth(bandwidth: float) -> None:
    if not SMALLEST < as_number(bandwidth, "bandwidth", above=0) < LARGEST:
        raise ValueError(
            f"bandwidth is {bandwidth:g}, too extreme to be squared. Rescale X and "
            "the bandwidth together."
        )
