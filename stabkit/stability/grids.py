"""The kernels and the ridges that `tune` tries, and whether they reach far enough."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from stabkit._data.arguments import as_size_limit
from stabkit._data.table import read_vector
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.kernel_matrix import KernelMatrix
from stabkit._types import Array, Data, Mask
from stabkit.kernels import RBF, KernelLike, Linear

# The default bandwidths stay between these multiples of the usual one for d
# standardised columns, which is the root of d / 2.
NARROWEST, WIDEST = 1 / 128, 16
# Each doubling of the bandwidth gains less than the last. So a wider kernel is tried
# only if the widest leads all the others by this share of its error.
CLEARLY = 0.08
# Rows in d dimensions lie about n^(-1/d) apart in each. A bandwidth of this many such
# steps can see detail of which no wider kernel shows any sign.
STEPS = 1.5
# The default ridges run between these multiples of the trace of K: from the least that
# rounding leaves alone, to one that leaves almost nothing of the fit.
LEAST_RIDGE, GREATEST_RIDGE, PER_DECADE = 1e-8, 10.0, 4
# They also reach this share of the faintest feature's sum of squares.
BELOW_FAINTEST = 1e-4
# A ridge below this, for each row, must lower the error by this share to be chosen.
TINY_RIDGE, MUCH = 1e-5, 0.1
# Errors that differ by less than this share have levelled off.
LEVEL = 1e-3


def default_kernels(n: int, d: int, max_rows: float) -> tuple[KernelLike, ...]:
    if n > (limit := as_size_limit(max_rows, "max_rows")):
        raise ValueError(
            f"X has {n:,} rows, and a Gaussian kernel takes at most {limit:,.0f}. Tune "
            "on fewer and hold out the rest, raise max_rows, or for linear models "
            "alone pass kernels=Linear() and standardise=True."
        )
    return Linear(), RBF(2 * math.sqrt(d / 2)), RBF(math.sqrt(d / 2))


def further_kernel(
    tried: tuple[Any, ...], errors: list[Array], n: int, d: int
) -> RBF | None:
    """A Gaussian beyond the default kernels so far, if a better one may lie there."""
    widths, usual = [kernel.bandwidth for kernel in tried[1:]], math.sqrt(d / 2)
    least = np.min(errors, axis=1)
    best, second = np.argsort(least)[:2]
    clear = least[second] > (1 + CLEARLY) * least[best]

    narrower, wider = min(widths) / 2, 2 * max(widths)
    dense = narrower >= STEPS * math.sqrt(d) * n ** (-1 / d)
    if narrower >= NARROWEST * usual and (dense or tried[best] == RBF(min(widths))):
        return RBF(narrower)
    if wider <= WIDEST * usual and clear and tried[best] == RBF(max(widths)):
        return RBF(wider)
    return None


def read_kernels(kernels: Any) -> tuple[KernelLike, ...]:
    several = isinstance(kernels, Iterable) and not isinstance(kernels, str)
    if not (found := tuple(kernels) if several else (kernels,)):
        raise ValueError("kernels is empty. Pass at least one, such as RBF(1.0).")
    if not all(map(callable, found)):
        raise TypeError(
            "kernels must be a kernel such as RBF(1.0) or Linear(), or a list of them, "
            f"not {kernels!r}."
        )
    return found


def read_ridges(ridges: Data) -> Array:
    grid = read_vector([ridges] if np.isscalar(ridges) else ridges, "ridges").copy()
    if grid.min() < 0:
        raise ValueError(f"ridges holds {grid.min():g}. Pass numbers from 0 up.")
    return grid


def default_ridges(matrices: list[KernelMatrix]) -> Array:
    ends = []
    for K in matrices:
        parts = K.trace_by_feature
        if (trace := parts.sum()) > 0:
            faintest = BELOW_FAINTEST * parts[parts > 0].min()
            ends += [min(LEAST_RIDGE * trace, faintest), GREATEST_RIDGE * trace]
    if not ends:
        raise ValueError("Every column of X is constant, so there is nothing to tune.")
    count = 1 + round(PER_DECADE * np.log10(max(ends) / min(ends)))
    return np.geomspace(min(ends), max(ends), count)


def worth_using(ridges_per_row: Array, errors: Array) -> Mask:
    """The ridges, less the tiny ones unless they gain much.

    A wide kernel with a tiny ridge may match a narrower one by luck. Its good models
    then have almost no limit away from the rows, and some predict badly on fresh ones.
    """
    usual = ridges_per_row >= TINY_RIDGE
    return np.asarray(usual | (errors[:, usual].min() > (1 + MUCH) * errors.min()))


def warn_of_ridge_at_edge(
    ridge: float, ridges: Array, errors: Array, by_default: bool
) -> None:
    # The default grid runs so low that the error has usually levelled off there.
    level = by_default and errors[PER_DECADE] <= (1 + LEVEL) * errors[0]
    if ridges.min() < ridge == ridges.max():
        cure = "Add larger ridges. If the largest still wins, X does not predict y"
    elif 0 < ridge == ridges.min() < ridges.max() and not level:
        cure = (
            "Add smaller ridges, or try a narrower kernel. If the error is near 0, "
            "check that no column gives y away"
        )
    else:
        return
    warn(f"The best of the ridges, {ridge:.3g}, is at the edge of their grid. {cure}.")


def warn_of_bandwidth_at_edge(
    best: Any, kernels: tuple[Any, ...], errors: Array
) -> None:
    alike = [kernel for kernel in kernels if type(kernel) is type(best)]
    widths = sorted({k.bandwidth for k in alike if hasattr(k, "bandwidth")})
    if len(widths) >= 3 and best.bandwidth in (widths[0], widths[-1]):
        cure = f"Add a {'narrower' if best.bandwidth == widths[0] else 'wider'} one"
        if errors.max() <= (1 + LEVEL) * errors.min():
            cure = "All do about equally well, so check that X is standardised"
        warn(
            f"The best of the kernels has its bandwidth, {best.bandwidth:.3g}, at the "
            f"edge of their grid. {cure}."
        )
