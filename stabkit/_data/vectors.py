"""Read a vector or a symmetric matrix, and put it in the order of some columns."""

from dataclasses import dataclass

import numpy as np

from stabkit._data.columns import Columns
from stabkit._data.labels import Data, Names, as_names, entry_names
from stabkit._data.raw import RawTable, read_raw
from stabkit._data.table import codes, read_table
from stabkit._numerics.linalg import Array, check_symmetric, unit_diagonal


def one_column(raw: RawTable) -> RawTable:
    if raw.d != 1:
        raise ValueError(f"{raw.name} has {raw.d} columns. Pass one column at a time.")
    return raw


def as_vector(raw: RawTable) -> Array:
    """One column of numbers. A category of two words becomes 0 and 1, in order."""
    levels = one_column(raw).levels.get(0, ())
    if len(levels) > 2:
        raise ValueError(
            f"{raw.name} is a category with {len(levels)} levels, which are not "
            f"quantities. Take one level at a time, as in {raw.name} == {levels[0]!r}, "
            "or convert it to numbers if that is what they are."
        )
    if len(levels) == 2 and np.array(levels).dtype.kind not in "biuf":
        return codes(raw, 0, levels).astype(np.float64)
    vector = raw.numbers(0).astype(np.float64, copy=False).view()
    vector.flags.writeable = False
    return vector


def read_vector(data: Data, name: str) -> Array:
    """Read a list, a Series or a one-column table as a flat, read-only array."""
    return as_vector(read_raw(data, name))


def read_coefficients(data: Data, name: str, columns: Columns) -> Array:
    """One number for each column of numbers. A Series is matched to them by name."""
    vector = read_vector(data, name)
    return vector[_order(columns, len(vector), entry_names(data), name, "entries")]


@dataclass(frozen=True, eq=False)
class Symmetric:
    """A symmetric matrix, and the labels that its rows and columns share."""

    values: Array
    labels: Names | None
    name: str

    @property
    def columns(self) -> Columns:
        return Columns(len(self.values), self.labels)

    def ordered(self, columns: Columns) -> Array:
        """The matrix, with its rows and columns in the order of `columns`."""
        order = _order(columns, len(self.values), self.labels, self.name, "rows")
        return self.values[np.ix_(order, order)]


def read_symmetric(data: Data, name: str) -> Symmetric:
    """A copy of a symmetric matrix, a DataFrame's rows in the order of its columns."""
    table = read_table(data, name)
    matrix, labels = table.values, table.columns.labels
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{name} has shape {matrix.shape}. Pass a square matrix.")
    if labels is not None and table.index is not None:
        rows = list(as_names(table.index))
        if set(rows) == set(labels):
            matrix = matrix[[rows.index(label) for label in labels]]
        elif rows != list(range(len(rows))):
            raise ValueError(
                f"The rows of {name} are {rows} but its columns are {list(labels)}. "
                "Give both the same labels."
            )
    cure = "Pass a matrix that equals its transpose."
    check_symmetric(unit_diagonal(matrix)[0], name, cure)
    return Symmetric((matrix + matrix.T) / 2, labels, name)


def _order(
    columns: Columns, count: int, labels: Names | None, name: str, unit: str
) -> list[int]:
    if count != columns.width:
        each = (
            "column, and for each level of a category" if columns.levels else "column"
        )
        raise ValueError(
            f"{name} has {count} {unit} where {columns.width} are needed. "
            f"Pass one for each {each}."
        )
    return columns.expanded().find_in(count, labels, name)
