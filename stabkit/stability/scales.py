"""The columns' scales, on which a ridge and a bandwidth both depend (chapter 17)."""

import numpy as np

from stabkit._data.sample import Sample
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.linalg import BLOCK_ROWS, ZERO_IN_ROWS, check_scale
from stabkit._types import Array, Mask
from stabkit.kernels import KernelLike, Standardised, as_kernel

# A bandwidth that suits one column cannot see another that is this many times narrower.
UNEQUAL = 30
# The most that a category's 0/1 column can spread.
SPREAD_OF_LEVEL = 0.5
# A message names at most so many columns of each kind.
NAMED = 5


def standardised(kernel: KernelLike, sample: Sample, centre: bool) -> Standardised:
    """The kernel on numeric columns of deviation 1. Categories stay as 0s and 1s."""
    mean, deviation, numeric = _moments(sample)
    scale = np.where(numeric, np.where(deviation > 0, deviation, np.inf), 1.0)
    return Standardised(as_kernel(kernel), mean * numeric * centre, scale)


def count_varying(sample: Sample) -> int:
    """How many of the caller's columns are not constant; at least 1."""
    return len(np.unique(sample.columns.owners[_moments(sample)[1] > 0])) or 1


def warn_of_unequal_scales(sample: Sample) -> None:
    _, deviation, numeric = _moments(sample)
    deviation = np.where(numeric, deviation, SPREAD_OF_LEVEL)
    narrow = (deviation > 0) & (UNEQUAL * deviation < deviation.max())
    if narrow.any():
        columns = sample.columns
        (wide,) = columns.named([columns.owners[deviation.argmax()]])
        names = list(columns.named(np.unique(columns.owners[narrow])))
        more = f" and {len(names) - NAMED:,} more" * (len(names) > NAMED)
        warn(
            f"The columns' scales are very unequal: {wide!r} spreads over {UNEQUAL} "
            f"times as far as {names[:NAMED]}{more}, so their units will decide the "
            "fit. Pass standardise=True, or standardise=False to keep these scales."
        )


def _moments(sample: Sample) -> tuple[Array, Array, Mask]:
    """Each column's weighted mean and deviation, and whether it is no category's."""
    w = np.ones(sample.n) if sample.rows.weights is None else sample.rows.weights
    table, w = sample.table, w / w.sum()
    # Measuring from one row keeps timestamps' digits, and a constant's zeros.
    (mean,) = table.take(np.array([w.argmax()]))
    mean = mean + sum(w[i] @ (X - mean) for i, X in table.blocks(BLOCK_ROWS))
    with np.errstate(over="ignore"):
        squares = sum(w[i] @ (X - mean) ** 2 for i, X in table.blocks(BLOCK_ROWS))
    deviation = np.sqrt(squares) * (np.sqrt(squares) > ZERO_IN_ROWS * np.abs(mean))
    check_scale(*deviation)
    return mean, deviation, ~sample.columns.inside(list(sample.columns.levels))
