"""What comes with each row: its label, its weight, and its stratum or cluster."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stabkit._data.labels import (
    Data,
    Labelled,
    Names,
    indexes_agree,
    labelled,
    row_index,
)
from stabkit._data.raw import RawTable, read_raw
from stabkit._data.vectors import one_column
from stabkit._numerics.linalg import Array, Positions
from stabkit._numerics.tolerances import NEGLIGIBLE_WEIGHT


@dataclass(frozen=True, eq=False)
class Rows:
    """The caller's n rows, with any index and weights. A weight of 0 drops its row."""

    n: int
    index: Any = None
    weights: Array | None = None

    @cached_property
    def kept(self) -> Positions:
        if self.weights is None:
            return np.arange(self.n)
        return np.flatnonzero(self.weights)

    @property
    def count(self) -> int:
        """How many rows are kept."""
        return self.n if self.weights is None else len(self.kept)

    @cached_property
    def shares(self) -> Array | None:
        """The kept rows' weights, scaled to sum to 1."""
        if self.weights is None:
            return None
        weights = self.weights[self.kept] / self.weights.max()
        return np.asarray(weights / weights.sum())

    def labelled(self, values: Array) -> Labelled:
        """One number for each kept row, among zeros for the rest, under any index."""
        if len(values) < self.n:
            values, of_kept = np.zeros(self.n), values
            values[self.kept] = of_kept
        return labelled(values, self.index)

    def read_labels(self, data: Data, name: str) -> tuple[Positions, Names]:
        """Each kept row's place among the distinct labels, and those labels.

        A table of several columns labels a row by all of them.
        """
        raw = self.read(data, name)
        columns = [raw.labels(j) for j in range(raw.d)]
        labels = columns[0] if raw.d == 1 else list(zip(*columns, strict=True))
        places: dict[Any, int] = {}
        codes = [places.setdefault(labels[i], len(places)) for i in self.kept.tolist()]
        return np.array(codes, dtype=np.intp), tuple(places)

    def read(self, data: Data, name: str) -> RawTable:
        """Refuse anything that is not one entry for each row, in the same order."""
        if np.isscalar(data):
            example = f"table[{data!r}]" if isinstance(data, str) else "a list"
            raise ValueError(
                f"{name} is {data!r}. Pass one entry for each row, such as {example}."
            )
        raw = read_raw(data, name)
        if raw.n != self.n:
            raise ValueError(
                f"X has {self.n} rows but {name} has {raw.n}. Pass one entry for "
                "each row: a column itself, and not its name."
            )
        if not indexes_agree(self.index, raw.index):
            raise ValueError(
                f"The indexes of X and {name} disagree. Pass {name}.loc[X.index] to "
                f"match rows by label, or {name}.to_numpy() to match them by position."
            )
        return raw


def read_rows(X: RawTable, y: Data, sample_weight: Data, min_rows: int) -> Rows:
    """The rows of X, of which `min_rows` must count. y may lend them its labels."""
    if X.n < min_rows:
        raise ValueError(f"X has too few rows: {X.n}. Pass at least {min_rows} rows.")
    rows = Rows(X.n, row_index(y) if X.index is None else X.index)
    if sample_weight is None:
        return rows
    raw = one_column(rows.read(sample_weight, "sample_weight"))
    weights = raw.numbers(0).astype(np.float64)
    if (weights < 0).any():
        row = int((weights < 0).argmax())
        raise ValueError(
            "sample_weight is negative, first at row "
            f"{row if rows.index is None else rows.index[row]}. Pass weights of 0 or "
            "more; a weight of 0 drops its row."
        )
    if (count := np.sum(weights > NEGLIGIBLE_WEIGHT * weights.max())) < min_rows:
        raise ValueError(
            "sample_weight is zero "
            f"{f'or negligible for all but {count} of' if count else 'for all'} "
            f"the rows. Give a positive weight to at least {min_rows}."
        )
    return Rows(rows.n, rows.index, weights)
