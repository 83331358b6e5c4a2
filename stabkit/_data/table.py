"""A table as numbers, in its own columns or in those that a model was fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stabkit._data.columns import Columns
from stabkit._data.labels import Data, Names
from stabkit._data.raw import RawTable, read_raw
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.linalg import (
    BLOCK_ROWS,
    Array,
    Mask,
    Positions,
    distinct_rows,
    slices,
)

# Joining columns costs a call for each, so up to this many blocks are joined at once,
# but never more than one part in this many of the rows.
JOINED_BLOCKS = 16
# Above this share of distinct rows, merging the repeats saves less than it costs.
MOSTLY_DISTINCT = 0.9


@dataclass(frozen=True, eq=False)
class Table:
    """Finite numbers, n by `columns.width`, with the labels that they came with.

    `parts` stand side by side and may be the caller's own memory, in any dtype. So a
    large table can be read by `blocks` and never copied whole. `sources` gives each
    column's position in the caller's table, whose order a model need not share.
    """

    parts: list[NDArray[Any]]
    columns: Columns
    sources: Positions
    index: Any = None

    def __len__(self) -> int:
        return len(self.parts[0])

    @cached_property
    def values(self) -> Array:
        """The whole matrix. It is read-only, and whoever keeps it must copy it."""
        values = self.take(slice(None)).view()
        values.flags.writeable = False
        return values

    def take(self, rows: slice | Positions) -> Array:
        if len(self.parts) == 1:
            return self.parts[0][rows].astype(np.float64, copy=False)
        return np.concatenate([part[rows].T for part in self.parts], dtype=np.float64).T

    def blocks(self, size: int) -> Iterator[tuple[slice, Array]]:
        """The rows, `size` at a time, each block with its positions."""
        joined = max(1, min(JOINED_BLOCKS, len(self) // (JOINED_BLOCKS * size)))
        for stretch in slices(len(self), size * joined):
            rows, start = self.take(stretch), stretch.start
            for block in slices(len(rows), size):
                yield slice(start + block.start, start + block.stop), rows[block]

    def inside(self, group: list[int]) -> Mask:
        """The columns of numbers that came from these columns of the caller's."""
        return np.isin(self.sources, group)

    def repeats(self, side: Mask) -> tuple[Positions, Positions] | None:
        """`distinct_rows` on some columns, if a glance shows that many rows repeat."""
        if not side.any():
            return np.zeros(1, np.intp), np.zeros(len(self), np.intp)
        some = self.take(slice(None, None, 1 + len(self) // BLOCK_ROWS))[:, side]
        if len(distinct_rows(some)[0]) > MOSTLY_DISTINCT * len(some):
            return None
        return distinct_rows(self.values[:, side])

    def mixed(self, i: Positions, j: Positions, group: list[int]) -> Array:
        """Rows i, with the group's columns from rows j."""
        return np.where(self.inside(group), self.values[j], self.values[i])

    def subset(self, rows: slice | Positions) -> "Table":
        """These rows, without their labels."""
        if isinstance(rows, slice):
            return replace(self, parts=[part[rows] for part in self.parts], index=None)
        return replace(self, parts=[self.values.take(rows, axis=0)], index=None)

    def beside(self, other: RawTable) -> tuple["Table", "Table"]:
        """This table and another, such as a dictionary, in the same columns."""
        columns = self.columns.with_levels_of(own_columns(other))
        return self.widened(columns), as_table(other, columns)

    def widened(self, columns: Columns) -> "Table":
        """This table, with a column of zeros for each further level in `columns`."""
        if columns.width == self.columns.width:
            return self
        values = np.zeros((len(self), columns.width))
        firsts = np.searchsorted(columns.owners, self.columns.owners)
        offsets = np.arange(self.columns.width)
        offsets -= np.searchsorted(self.columns.owners, self.columns.owners)
        values[:, firsts + offsets] = self.values
        return Table([values], columns, columns.owners, self.index)


def own_columns(raw: RawTable) -> Columns:
    return Columns(raw.d, raw.names, raw.levels)


def read_table(data: Data, name: str = "X", like: Columns | None = None) -> Table:
    """Read a matrix whose rows are samples, in the columns `like` if they are given."""
    return as_table(read_raw(data, name), like)


def as_table(raw: RawTable, like: Columns | None = None) -> Table:
    like = like or own_columns(raw)
    if not like.matches(raw.d, raw.names):
        # One side may hold as 0/1 columns what the other holds as a category.
        if raw.levels and not like.levels:
            return _from_categories(raw, like)
        if like.expanded().matches(raw.d, raw.names):
            return replace(as_table(raw, like.expanded()), columns=like)
    order = like.find_in(raw.d, raw.names, raw.name)
    if like.levels or raw.levels:
        parts = [_part(raw, j, like.levels.get(k)) for k, j in enumerate(order)]
    else:
        parts = raw.parts(order)
    return Table(parts, like, np.array(order)[like.owners], raw.index)


def _part(raw: RawTable, j: int, levels: Names | None) -> NDArray[Any]:
    if levels is not None:
        return np.eye(len(levels), dtype=bool)[codes(raw, j, levels)]
    numbers = raw.numbers(j)[:, None]
    if len(raw.levels.get(j, ())) > 2:
        warn(
            f"The category in {raw.place(j)} is read as a quantity, because the model "
            "or the table that it must match has one number there. Make it a category "
            "in both, or convert it to numbers if it is a quantity."
        )
    return numbers


def codes(raw: RawTable, j: int, levels: Names) -> Positions:
    """The position, among the levels, of each row's value in column j."""
    places = {level: place for place, level in enumerate(levels)}
    try:
        return np.fromiter(map(places.__getitem__, raw.labels(j)), np.intp, raw.n)
    except KeyError as error:
        raise ValueError(
            f"The level {error.args[0]!r} in {raw.place(j)} was not seen in training, "
            f"where the levels were {list(levels)}. Drop such rows, or recode them."
        ) from None


def _from_categories(raw: RawTable, like: Columns) -> Table:
    """Expand the categories, to match columns named as in `Columns.labels`."""
    table = as_table(raw)
    labels, prefixes = table.columns.labels, tuple[str, ...]()
    if labels is not None:
        prefixes = tuple(f"{name}_" for name in table.columns.named(raw.levels))
    # A level that these rows happen to lack still needs its column of zeros.
    absent = tuple(
        label
        for label in like.names or ()
        if str(label).startswith(prefixes) and label not in (labels or ())
    )
    name = f"{raw.name}, with a 0/1 column for each level of a category,"
    order = like.find_in(
        table.columns.width + len(absent), labels and labels + absent, name
    )
    values = np.pad(table.values, [(0, 0), (0, len(absent))])
    sources = np.pad(table.sources, (0, len(absent)))
    return Table([values[:, order]], like, sources[order], raw.index)
