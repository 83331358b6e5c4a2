"""One parsed sample: the rows of X, and y."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stabkit._data.columns import Columns
from stabkit._data.labels import Data, Labelled, Names, labelled, row_index
from stabkit._data.raw import RawTable, read_raw
from stabkit._data.rows import check_aligned, read_weights
from stabkit._data.table import Table, as_table, codes
from stabkit._data.vectors import as_vector, one_column
from stabkit._numerics.linalg import Array, Positions

# A category with more levels than this share of the rows is an identifier. With only a
# few levels, it is more likely that the table is a small example.
IDENTIFIER, FEW_LEVELS = 0.75, 8


@dataclass(frozen=True, eq=False)
class Sample:
    """X as numbers, y, and any weights. `raw` is X as it came, for others' models."""

    table: Table
    y: Array
    index: Any = None
    raw: RawTable | None = None
    weights: Array | None = None

    @property
    def X(self) -> Array:
        return self.table.values

    @property
    def n(self) -> int:
        return len(self.y)

    @property
    def columns(self) -> Columns:
        return self.table.columns

    def by_row(self, values: Array) -> Labelled:
        """One number for each row, under the rows' labels if they have any."""
        return labelled(values, self.index)

    @property
    def kept(self) -> Positions:
        """The rows that count: a weight of 0 drops its row."""
        if self.weights is None:
            return np.arange(self.n)
        return np.flatnonzero(self.weights)

    def take(self, rows: Positions) -> "Sample":
        """A copy of these rows, without their labels."""
        weights = None if self.weights is None else self.weights[rows]
        return Sample(self.table.resample(rows), self.y[rows], weights=weights)


def read_sample(
    X: Data,
    y: Data,
    sample_weight: Data = None,
    *,
    min_rows: int = 1,
    classes: Names | None = None,
) -> Sample:
    """Read X and y together. The rows take y's labels if X has none."""
    raw = read_raw(X)
    _refuse_identifiers(raw)
    table = as_table(raw)
    target = read_target(y, raw, min_rows=min_rows, classes=classes)
    index = row_index(y) if raw.index is None else raw.index
    weights = read_weights(sample_weight, raw.n, index, min_rows)
    return Sample(table, target, index, raw, weights)


def read_target(
    y: Data, X: RawTable, *, min_rows: int = 1, classes: Names | None = None
) -> Array:
    """y as numbers; given a classifier's classes, as positions among them."""
    raw = read_raw(y, "y")
    if classes is None:
        target = as_vector(raw)
    else:
        target = codes(one_column(raw), 0, classes).astype(np.float64)
    check_aligned(raw, X.n, X.index)
    if X.n < min_rows:
        raise ValueError(f"X has too few rows: {X.n}. Pass at least {min_rows} rows.")
    return target


def _refuse_identifiers(X: RawTable) -> None:
    for j, levels in X.levels.items():
        if len(levels) > max(FEW_LEVELS, IDENTIFIER * X.n):
            raise ValueError(
                f"The category in {X.place(j)} has {len(levels):,} levels for {X.n:,} "
                "rows, so a model could memorise the rows by it. Drop it if it is an "
                "identifier, or pool its rare levels."
            )
