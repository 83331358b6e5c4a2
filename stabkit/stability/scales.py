"""The columns' scales, on which a ridge and a bandwidth both depend (chapter 17)."""

import numpy as np

from stabkit._data.sample import Sample
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.linalg import BLOCK_ROWS, ZERO_IN_ROWS, check_scale
from stabkit.kernels import KernelLike, Standardised, as_kernel

# A bandwidth that suits one column cannot see another that is this many times narrower.
UNEQUAL = 30
# The most that a category's 0/1 column can spread.
SPREAD_OF_LEVEL = 0.5
# A message names at most so many columns of each kind.
NAMED = 5


class Scales:
    """Each column's weighted mean and deviation, and whether it is no category's."""

    def __init__(self, sample: Sample) -> None:
        table, w = sample.table, sample.rows.w / sample.rows.w.sum()
        # Measuring from one row keeps timestamps' digits, and a constant's zeros.
        (mean,) = table.take(np.array([w.argmax()]))
        mean = mean + sum(w[i] @ (X - mean) for i, X in table.blocks(BLOCK_ROWS))
        with np.errstate(over="ignore"):
            squares = sum(w[i] @ (X - mean) ** 2 for i, X in table.blocks(BLOCK_ROWS))
        deviation = np.sqrt(squares)
        self.deviation = deviation * (deviation > ZERO_IN_ROWS * np.abs(mean))
        check_scale(*self.deviation)
        self.mean, self.columns = mean, sample.columns
        self.numeric = ~self.columns.inside(list(self.columns.levels))

    def standardised(self, kernel: KernelLike, centre: bool) -> Standardised:
        """The kernel on numeric columns of deviation 1. Categories stay 0s and 1s."""
        scale = np.where(self.deviation > 0, self.deviation, np.inf)
        mean = self.mean * self.numeric * centre
        return Standardised(as_kernel(kernel), mean, np.where(self.numeric, scale, 1.0))

    @property
    def varying(self) -> int:
        """How many of the caller's columns are not constant; at least 1."""
        return len(np.unique(self.columns.owners[self.deviation > 0])) or 1

    def warn_if_unequal(self) -> None:
        deviation = np.where(self.numeric, self.deviation, SPREAD_OF_LEVEL)
        narrow = (deviation > 0) & (UNEQUAL * deviation < deviation.max())
        if narrow.any():
            columns = self.columns
            (wide,) = columns.named([columns.owners[deviation.argmax()]])
            names = list(columns.named(np.unique(columns.owners[narrow])))
            more = f" and {len(names) - NAMED:,} more" * (len(names) > NAMED)
            warn(
                f"The columns' scales are very unequal: {wide!r} spreads over "
                f"{UNEQUAL} times as far as {names[:NAMED]}{more}, so their units will "
                "decide the fit. Pass standardise=True, or standardise=False to keep "
                "these scales."
            )
