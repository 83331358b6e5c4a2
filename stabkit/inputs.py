"""Turn what callers pass into float64 arrays, or say what is wrong with it."""

import math
import numbers
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

Array: TypeAlias = NDArray[np.float64]
# An array, a nested list, or a pandas object; pandas is not ours to import.
Data: TypeAlias = Any
# An array, or a pandas Series when the data came with labels.
Labelled: TypeAlias = Any
Seed: TypeAlias = int | np.random.Generator | None
Names: TypeAlias = tuple[Hashable, ...]


@dataclass(frozen=True, eq=False)
class Table:
    """Finite numbers, n by d, with the labels that they came with.

    `values` is read-only and may share memory with the caller's data, so a result
    that keeps it must keep a copy.
    """

    values: Array
    columns: Names | None = None
    index: Any = None


def as_names(labels: Iterable[Hashable]) -> Names:
    """Labels as a tuple. Every NaN becomes one object, which a tuple can then find."""
    return tuple(
        math.nan if isinstance(label, float) and math.isnan(label) else label
        for label in labels
    )


def column_names(data: Data, name: str = "X") -> Names | None:
    """A DataFrame's column labels, which must be distinct; None for an array."""
    if not hasattr(data, "columns"):
        return None
    repeated = [label for label, count in Counter(data.columns).items() if count > 1]
    if repeated:
        raise ValueError(
            f"{name} has more than one column named {repeated[0]!r}. "
            "Rename or drop the repeats."
        )
    return as_names(data.columns)


def row_index(data: Data) -> Any:
    """A pandas object's index; None for anything else."""
    return data.index if hasattr(data, "iloc") else None


def same_index(index: Any, other: Any) -> bool:
    """Whether two pandas indexes hold the same labels in order, whatever their type."""
    return bool(
        index.equals(other) or index.astype(object).equals(other.astype(object))
    )


def as_table(data: Data, name: str = "X", *, allow_missing: bool = False) -> Table:
    """Read a matrix whose rows are samples. A flat list is one column."""
    columns, index = column_names(data, name), row_index(data)
    raw = _as_grid(data, name)

    def place(column: int) -> str:
        if columns is not None:
            return f"column {columns[column]!r} of {name}"
        return f"column {column} of {name}" if raw.shape[1] > 1 else name

    if raw.dtype.kind in "biuf":
        values = raw.astype(np.float64, copy=False).view()
    else:
        values = np.column_stack(
            [_as_numbers(raw[:, j], place(j)) for j in range(raw.shape[1])]
        )
    if not allow_missing and not (finite := np.isfinite(values)).all():
        row, column = np.argwhere(~finite)[0]
        fault = "a missing" if np.isnan(values[row, column]) else "an infinite"
        raise ValueError(
            f"There is {fault} value in {place(column)}, first at row "
            f"{row if index is None else index[row]}. "
            "Drop such rows, or fill them with finite numbers."
        )
    values.flags.writeable = False
    return Table(values, columns, index)


def _as_grid(data: Data, name: str) -> NDArray[Any]:
    if issparse(data):
        raise TypeError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    if row_index(data) is not None and hasattr(data, "columns"):
        # Mixed or nullable numbers would otherwise become slow Python objects.
        dtypes = set(data.dtypes)
        plain = len(dtypes) == 1 and all(isinstance(t, np.dtype) for t in dtypes)
        if not plain and all(dtype.kind in "biuf" for dtype in dtypes):
            data = data.to_numpy(dtype=np.float64, na_value=np.nan)
    elif np.ma.is_masked(data):
        data = data.astype(object).filled(np.nan)
    try:
        raw = np.asarray(data)
    except ValueError as error:
        raise ValueError(
            f"The rows of {name} differ in length. Give every row the same columns."
        ) from error
    if raw.dtype.kind in "US":
        # One string in a nested list makes numpy turn the numbers into text too.
        raw = np.asarray(data, dtype=object)
    if raw.ndim not in (1, 2) or raw.size == 0:
        raise ValueError(
            f"{name} has shape {raw.shape}. Pass an array, a list or a DataFrame "
            "with one row a sample, and at least one row and one column."
        )
    return raw[:, None] if raw.ndim == 1 else raw


def _as_numbers(column: NDArray[Any], place: str) -> Array:
    """Convert a column of Python objects, leaving NaN where a value is missing."""
    kinds = set(map(type, column))
    missing = {kind for kind in kinds if kind.__name__ in ("NoneType", "NAType")}
    foreign = {
        kind
        for kind in kinds - missing
        if not issubclass(kind, numbers.Real | Decimal | np.bool_)
        or issubclass(kind, np.timedelta64)
    }
    if foreign:
        example = next(value for value in column if type(value) in foreign)
        what = "text" if isinstance(example, str | bytes) else "values"
        raise ValueError(
            f"Real numbers are needed, but {place} holds {what} such as {example!r}. "
            "Drop it, or convert it: pandas.get_dummies for categories, "
            "pandas.to_numeric for numbers stored as text, elapsed time for dates."
        )
    if missing:
        column = np.where([type(value) in missing for value in column], np.nan, column)
    return column.astype(np.float64)


def as_vector(data: Data, name: str) -> Array:
    """Read a list, a Series or a one-column table as a flat array."""
    values = as_table(data, name).values
    if values.shape[1] != 1:
        raise ValueError(
            f"{name} has {values.shape[1]} columns. Pass one column at a time."
        )
    return values[:, 0]


def as_target(y: Data, n_rows: int, index: Any, *, min_rows: int = 1) -> Array:
    """Read y, given the length and the pandas index (or None) of X."""
    target, own_index = as_vector(y, "y"), row_index(y)
    if len(target) != n_rows:
        raise ValueError(
            f"X has {n_rows} rows but y has {len(target)}. Pass one y for each row."
        )
    if index is not None and own_index is not None and not same_index(index, own_index):
        raise ValueError(
            "The indexes of X and y disagree. Pass y.loc[X.index] to match rows by "
            "label, or y.to_numpy() to match them by position."
        )
    if n_rows < min_rows:
        raise ValueError(
            f"X has too few rows: {n_rows}. Pass at least {min_rows} rows."
        )
    return target


def as_sample(X: Data, y: Data, *, min_rows: int = 1) -> tuple[Table, Array]:
    """Read X and y together. The table takes y's row labels if X has none."""
    table = as_table(X)
    target = as_target(y, len(table.values), table.index, min_rows=min_rows)
    index = row_index(y) if table.index is None else table.index
    return Table(table.values, table.columns, index), target


def aligned(table: Table, columns: Names | None, width: int, name: str = "X") -> Array:
    """The table's values in the order of `columns`: by name if both have names."""
    if columns is None or table.columns is None:
        if table.values.shape[1] != width:
            raise ValueError(
                f"{name} has {table.values.shape[1]} columns where {width} are "
                "needed. Pass one row a sample; a single row is [[a, b, ...]]."
            )
        return table.values
    if table.columns == columns:
        return table.values
    absent = [label for label in columns if label not in table.columns]
    extra = [label for label in table.columns if label not in columns]
    if absent or extra:
        fault = f"lacks the columns {absent}" if absent else f"also has {extra}"
        raise ValueError(
            f"{name} {fault}. Pass the columns {list(columns)}, in any order."
        )
    return table.values[:, [table.columns.index(label) for label in columns]]


def labelled(values: Array, labels: Any) -> Labelled:
    """A pandas Series if names or an index came in, otherwise the array itself."""
    if labels is None:
        return values
    import pandas  # Labels come from a DataFrame, so the caller has pandas.

    return pandas.Series(
        values, index=list(labels) if isinstance(labels, tuple) else labels.copy()
    )


def as_number(
    value: Any, name: str, *, at_least: float = -math.inf, above: float = -math.inf
) -> float:
    """Read a finite real number, with an optional lower limit."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{name} must be a finite number, not {number}.")
    if number < at_least:
        raise ValueError(f"{name} is {number:g}. It must be at least {at_least:g}.")
    if number <= above:
        raise ValueError(f"{name} is {number:g}. It must be greater than {above:g}.")
    return number


def as_count(value: Any, name: str, *, at_least: int = 1) -> int:
    """Read a whole number, with a lower limit."""
    number = as_number(value, name, at_least=at_least)
    if not number.is_integer():
        raise ValueError(f"{name} must be a whole number, not {number:g}.")
    return int(number)


def as_generator(rng: Seed) -> np.random.Generator:
    """Read a source of randomness: a seed, a Generator, or None for a fresh one."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"rng must be a whole number from 0 up, a numpy Generator or None, "
            f"not {rng!r}."
        ) from error
