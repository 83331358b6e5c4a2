"""One parsed sample: the rows of X, and y."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stabkit._data.columns import Columns
from stabkit._data.labels import (
    Data,
    Labelled,
    Names,
    indexes_agree,
    labelled,
    row_index,
)
from stabkit._data.raw import RawTable, read_raw
from stabkit._data.table import Table, as_table, codes
from stabkit._data.vectors import as_vector, one_column
from stabkit._numerics.linalg import Array, Positions


@dataclass(frozen=True, eq=False)
class Sample:
    """X as numbers and y. `raw` is X as it came, for a model that is not ours."""

    table: Table
    y: Array
    index: Any = None
    raw: RawTable | None = None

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

    def resample(self, rows: Positions) -> "Sample":
        return Sample(self.table.resample(rows), self.y[rows])


def read_sample(
    X: Data, y: Data, *, min_rows: int = 1, classes: Names | None = None
) -> Sample:
    """Read X and y together. The rows take y's labels if X has none."""
    raw = read_raw(X)
    table = as_table(raw)
    target = read_target(y, raw, min_rows=min_rows, classes=classes)
    return Sample(table, target, row_index(y) if raw.index is None else raw.index, raw)


def read_target(
    y: Data, X: RawTable, *, min_rows: int = 1, classes: Names | None = None
) -> Array:
    """y as numbers; given a classifier's classes, as positions among them."""
    raw = read_raw(y, "y")
    if classes is None:
        target = as_vector(raw)
    else:
        target = codes(one_column(raw), 0, classes).astype(np.float64)
    if raw.n != X.n:
        raise ValueError(
            f"X has {X.n} rows but y has {raw.n}. Pass one y for each row."
        )
    if not indexes_agree(X.index, raw.index):
        raise ValueError(
            "The indexes of X and y disagree. Pass y.loc[X.index] to match rows by "
            "label, or y.to_numpy() to match them by position."
        )
    if X.n < min_rows:
        raise ValueError(f"X has too few rows: {X.n}. Pass at least {min_rows} rows.")
    return target
