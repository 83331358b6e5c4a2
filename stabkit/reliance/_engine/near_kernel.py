"""Shortcuts for the kernel class around a fit, which may need hundreds of centres."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from stabkit._data.sample import Sample
from stabkit._numerics.linalg import EPS, orthonormal, rounding_level
from stabkit._types import Array, Mask, Positions
from stabkit.reliance.kernel_class import KernelLosses
from stabkit.reliance.qp1qc import minimise_diagonal
from stabkit.reliance.quadratics import GroupLosses, SumOfSquares

# The factors that are kept for the resamples hold at most this many numbers: 200 MB.
KEPT = 25_000_000
# A factor on one column seldom has a higher rank than this.
LOW_RANK = 32


class NearKernelLosses(KernelLosses):
    """No direction of z adds much more than z'z to the loss, so none needs care."""

    even = True
    # The choice of centres already moves an end in its third digit.
    precision = 1e-6

    def diagonalise(self, M: Array) -> tuple[SumOfSquares, Array, Array]:
        values, axes = np.linalg.eigh(M[:-1, :-1])
        scales = np.sqrt(np.maximum(values, EPS * values[-1]))
        targets = M[-1, :-1] @ axes / scales
        best, _ = minimise_diagonal(scales**2, scales * targets, self.r)
        constant = float(M[-1, -1] - targets @ targets)
        return SumOfSquares(scales, targets, constant), axes, best

    def warn_if_doubtful(self, group: GroupLosses, z: Array) -> None:
        """The directions that rounding makes doubtful were left out of the class."""

    @cached_property
    def factors(self) -> dict[tuple[bytes, bool], tuple[Array, Array | None]]:
        """The `factor`s that resamples have asked for, as `_compressed` gives them."""
        return {}


class ResampledLosses(NearKernelLosses):
    """The same on the rows `drawn`, whose kernel values the `whole` sample keeps."""

    # One resample differs from the next in its second digit.
    precision = 1e-4

    def __init__(
        self, sample: Sample, T: Array, whole: NearKernelLosses, drawn: Positions
    ) -> None:
        self.whole, self.drawn = whole, drawn
        super().__init__(sample, whole.dictionary, whole.r, whole.offset, T)

    def factor(self, side: Mask, last: Array, rows: Any, p: Array) -> Iterator[Array]:
        whole, with_y = self.whole, last is self.y
        if (key := (side.tobytes(), with_y)) not in whole.factors:
            held = sum(U.size for U, _ in whole.factors.values())
            if held + len(whole.y) * len(whole.T) > KEPT:
                return super().factor(side, last, rows, p)
            ones = np.ones(len(whole.y))
            blocks = whole.factor(side, whole.y if with_y else ones, slice(None), ones)
            whole.factors[key] = _compressed(np.vstack(list(blocks)))
        U, V = whole.factors[key]
        U = U[self.drawn[rows]]
        U *= np.sqrt(p)[:, None]
        return iter([U if V is None else np.linalg.qr(U, "r") @ V])


def _compressed(A: Array) -> tuple[Array, Array | None]:
    """U and V with A = U V, if A has a low rank. Otherwise A and None."""
    U = orthonormal(A @ np.random.default_rng(0).normal(size=(len(A.T), LOW_RANK)))
    V = U.T @ A
    exact = np.linalg.norm(A - U @ V) <= rounding_level(len(A.T)) * np.linalg.norm(A)
    return (U, V) if exact else (A, None)
