"""The spectrum of a kernel matrix, and what random matrix theory predicts for it."""

import math
from dataclasses import dataclass, field

import numpy as np

from stabkit._data.arguments import as_count
from stabkit._data.labels import Summary
from stabkit._data.table import read_table
from stabkit._numerics.inverse import Pseudoinverse
from stabkit._types import Array, Data
from stabkit.kernels import KernelLike
from stabkit.stability.fit import MAX_ROWS, kernel_matrix


@dataclass(frozen=True, eq=False, repr=False)
class KernelSpectrum(Summary):
    """What `kernel_spectrum` found (chapters 7 and 8).

    Attributes
    ----------
    eigenvalues : array
        All n eigenvalues of K, largest first. Those after the first `rank` are 0.
    rank : int
        The number of eigenvalues that stand clear of rounding.
    condition_number : float
        The largest eigenvalue over the least nonzero one; NaN if K is zero.
    """

    eigenvalues: Array = field(repr=False)
    rank: int
    condition_number: float


def kernel_spectrum(
    X: Data, kernel: KernelLike, *, max_rows: float = MAX_ROWS
) -> KernelSpectrum:
    r"""The eigenvalues of the kernel matrix (chapters 7 and 8).

    .. math:: \text{cond}(K) = \lambda_1 / \lambda_{\text{rank}}

    For `Linear` they are the squared singular values of X, found without forming K,
    and cond(K) is the square of cond(X).

    Parameters
    ----------
    X, kernel, max_rows
        As for `fit_kernel`.

    Returns
    -------
    KernelSpectrum

    Warns
    -----
    NumericalWarning
        If rounding makes the least eigenvalue doubtful. The large ones still hold.

    Examples
    --------
    >>> from stabkit import Linear, kernel_spectrum
    >>> spectrum = kernel_spectrum([[2, 0], [0, 1], [0, 0]], Linear())
    >>> spectrum.eigenvalues, spectrum.rank, spectrum.condition_number
    (array([4., 1., 0.]), 2, 4.0)
    """
    G = Pseudoinverse(kernel_matrix(kernel, read_table(X).values, max_rows))
    G.warn_of_error()
    eigenvalues = np.pad(G.values, (0, len(G.U) - G.rank))
    return KernelSpectrum(eigenvalues, G.rank, G.condition_number)


@dataclass(frozen=True, repr=False)
class MarchenkoPastur(Summary):
    """What `marchenko_pastur` predicts for X (chapter 8). Square each for K = X X'.

    Attributes
    ----------
    smallest_singular_value : float
        The lower end of the nonzero spectrum of X.
    largest_singular_value : float
        Its upper end.
    pseudoinverse_norm : float
        One over the smallest.
    condition_number : float
        The largest over the smallest.
    """

    smallest_singular_value: float
    largest_singular_value: float
    pseudoinverse_norm: float
    condition_number: float


def marchenko_pastur(n: int, d: int) -> MarchenkoPastur:
    r"""Predict the extreme singular values of an n by d random matrix (chapter 8).

    .. math::

        s_{\min} \approx |\sqrt{d} - \sqrt{n}|

    .. math::

        s_{\max} \approx \sqrt{d} + \sqrt{n}

    The entries are independent standard normals. This is a limit for large n and d,
    and is poor near n = d, where it gives an infinite condition number.

    Parameters
    ----------
    n, d : int
        The numbers of rows and columns.

    Returns
    -------
    MarchenkoPastur

    Examples
    --------
    >>> from stabkit import marchenko_pastur
    >>> marchenko_pastur(100, 400).condition_number
    3.0
    """
    root_n, root_d = math.sqrt(as_count(n, "n")), math.sqrt(as_count(d, "d"))
    smallest, largest = abs(root_d - root_n), root_d + root_n
    if not smallest:
        return MarchenkoPastur(smallest, largest, math.inf, math.inf)
    return MarchenkoPastur(smallest, largest, 1 / smallest, largest / smallest)
