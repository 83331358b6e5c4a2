"""A table as the caller holds it: an array, or any DataFrame that narwhals reads."""

import numbers
import pickle
from collections import Counter
from decimal import Decimal
from functools import cached_property
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import get_pandas, get_pyarrow, is_pyarrow_table
from numpy.typing import NDArray
from scipy.sparse import issparse

from stabkit._data.labels import as_names, row_index
from stabkit._numerics.linalg import clearly_finite
from stabkit._types import Data, Names, Positions

# Up to this many rows, a call for each column costs more than a copy of the frame.
SHORT = 10_000
# By name, so that pandas need not be imported.
MISSING_TYPES = ("NoneType", "NAType")
# Arrow cannot pick rows of these types, so they become their nearest kin.
VIEWS = {"string_view": "large_string", "binary_view": "large_binary"}


class MissingValueError(ValueError):
    """Lets a caller add advice that suits only a missing value."""


class RawTable:
    """n rows of d columns, whose values have not been judged yet, in an array."""

    def __init__(self, data: Any, name: str, index: Any = None) -> None:
        shape = data.shape
        if len(shape) not in (1, 2) or 0 in shape:
            raise ValueError(
                f"{name} has shape {shape}. Pass an array, a list or a DataFrame "
                "with one row a sample, and at least one row and one column."
            )
        self.n, self.d = shape[0], shape[1] if len(shape) == 2 else 1
        self.data: Any = data.reshape(self.n, -1) if type(data) is np.ndarray else data
        self.names = as_names(data.columns) if isinstance(data, nw.DataFrame) else None
        self.name, self.index = name, index

    def _column(self, j: int) -> NDArray[Any]:
        return np.asarray(self.data[:, j])

    def _objects(self, j: int) -> list[Any]:
        return list(self._column(j).tolist())

    def _matrix(self) -> Any:
        """Every column at once, or None if that is costly."""
        return self.data

    def _is_category(self, j: int) -> bool:
        return False

    @cached_property
    def levels(self) -> dict[int, Names]:
        """For each column of category type, the levels that occur, in order."""
        return {}

    def declared_levels(self, j: int) -> list[Any]:
        """The levels that category j lists, whether or not they occur."""
        return []

    def labels(self, j: int) -> list[Any]:
        """Column j as Python objects, of which none is missing."""
        labels = self._objects(j)
        try:
            distinct = set(labels)
        except TypeError:
            raise ValueError(
                f"There are lists or records in {self.place(j)}, such as "
                f"{labels[0]!r}. Give each row one label, such as a number or a word."
            ) from None
        if any(map(_is_missing, distinct)):
            self._refuse(np.array([_is_missing(label) for label in labels]), j)
        return labels

    def numbers(self, j: int, allow_missing: bool = False) -> NDArray[Any]:
        """Column j as finite numbers, in its own dtype if that is numeric."""
        column = self._column(j)
        if column.dtype.kind not in "biuf" or column.ndim > 1:
            column = _as_numbers(column, self.place(j), self._is_category(j))
        if not (allow_missing or clearly_finite(column)):
            self._refuse(np.isnan(column), j)
            self._refuse(np.isinf(column), j, infinite=True)
        return column

    def parts(
        self, order: list[int], allow_missing: bool = False
    ) -> list[NDArray[Any]]:
        """These columns as finite numbers, in matrices that stand side by side."""
        matrix: Any = self._matrix() if order == list(range(self.d)) else None
        numeric = matrix is not None and matrix.dtype.kind in "biuf"
        if numeric and (allow_missing or clearly_finite(matrix)):
            return [matrix]
        return [self.numbers(j, allow_missing)[:, None] for j in order]

    def take(self, rows: Positions) -> Self:
        """A copy of these rows."""
        index = None if self.index is None else self.index[rows]
        return type(self)(self._rows(rows), self.name, index)

    def _rows(self, rows: Positions) -> Any:
        try:
            return self.data[rows]
        except NotImplementedError as error:
            raise ValueError(
                f"Arrow cannot pick rows from a column of {self.name}: {error}. Cast "
                "the column of that type to a plain one, such as string or float64."
            ) from None

    def for_model(self, allow_missing: bool) -> "RawTable":
        """This table, checked only as far as somebody else's model needs."""
        parts = self.parts(list(range(self.d)), allow_missing)
        array = parts[0] if len(parts) == 1 else np.hstack(parts)
        return RawTable(array, self.name, self.index)

    def copy(self) -> Data:
        """The rows for somebody else's model, which may overwrite them."""
        return self.data.copy(order="K")

    def switched(self, i: Positions, group: list[int], borrowed: Any) -> Data:
        """Rows i, without their labels, with other values in the group's columns."""
        rows = self.data[i]
        if group and borrowed.dtype != rows.dtype:
            # A conditional switch makes fractions.
            rows = rows if rows.dtype.kind == "f" else rows.astype(np.float64)
            borrowed = _rounded(borrowed, rows.dtype)
        rows[:, group] = borrowed
        return rows

    def place(self, j: int) -> str:
        if self.names is not None:
            return f"column {self.names[j]!r} of {self.name}"
        return f"column {j} of {self.name}" if self.d > 1 else self.name

    def _refuse(self, faulty: NDArray[Any], j: int, infinite: bool = False) -> None:
        if faulty.any():
            row = faulty.argmax()
            cure = "replace the value with a finite one" if infinite else "fill them in"
            raise (ValueError if infinite else MissingValueError)(
                f"There is {'an infinite' if infinite else 'a missing'} value in "
                f"{self.place(j)}, first at row "
                f"{row if self.index is None else self.index[row]}. "
                f"Drop such rows, or {cure}."
            )


class RawList(RawTable):
    """The same from a list, which has no dtype to keep. A model gets it as floats."""

    def for_model(self, allow_missing: bool) -> RawTable:
        array = super().for_model(allow_missing).data
        return RawTable(array.astype(np.float64), self.name)


class RawFrame(RawTable):
    """The same in a DataFrame, or in a Series, which is one column with no name."""

    @cached_property
    def series(self) -> list[Any]:
        return [self.data] if self.names is None else list(self.data.iter_columns())

    @cached_property
    def dtypes(self) -> list[Any]:
        return [self.data.dtype] if self.names is None else self.data.schema.dtypes()

    def _column(self, j: int) -> NDArray[Any]:
        if _numpy_holds(self.dtypes[j]):
            return np.asarray(self.series[j].to_numpy())
        return np.fromiter(self._objects(j), object, self.n)

    def _objects(self, j: int) -> list[Any]:
        return list(self.series[j].to_list())

    def _matrix(self) -> Any:
        short = self.names is not None and self.n <= SHORT
        if short and all(t.is_numeric() and _numpy_holds(t) for t in set(self.dtypes)):
            return np.asarray(self.data.to_numpy())
        return None

    def _is_category(self, j: int) -> bool:
        return isinstance(self.dtypes[j], nw.Categorical | nw.Enum)

    @cached_property
    def levels(self) -> dict[int, Names]:
        found = {}
        for j in filter(self._is_category, range(self.d)):
            seen, (declared, ordered) = set(self.labels(j)), _declared(self.series[j])
            order = declared if ordered else sorted(seen)
            found[j] = tuple(level for level in order if level in seen)
        return found

    def declared_levels(self, j: int) -> list[Any]:
        return _declared(self.series[j])[0] if self._is_category(j) else []

    def for_model(self, allow_missing: bool) -> RawTable:
        if self.names is None:
            return super().for_model(allow_missing)
        for j, series in enumerate(() if allow_missing else self.series):
            if series.dtype.is_float():
                self.numbers(j)
            else:
                self._refuse(series.is_null().to_numpy(), j)
        return self

    def copy(self) -> Data:
        return self.data.clone().to_native()

    def switched(self, i: Positions, group: list[int], borrowed: Any) -> Data:
        rows = nw.maybe_reset_index(self._rows(i))
        if isinstance(borrowed, np.ndarray):
            columns = []
            for j, column in zip(group, borrowed.T, strict=True):
                if self.dtypes[j] == nw.Float32:
                    column = _rounded(column, np.float32)
                name, backend = rows.columns[j], rows.implementation
                columns.append(nw.new_series(name, column, backend=backend))
            return rows.with_columns(*columns).to_native()
        rest = sorted(set(range(self.d)) - set(group))
        halves = [rows[:, rest]] * bool(rest) + [nw.maybe_reset_index(borrowed)]
        order = np.argsort(rest + group).tolist()
        return nw.concat(halves, how="horizontal")[:, order].to_native()


def read_raw(data: Data, name: str = "X", *, beside_X: bool = False) -> RawTable:
    """Look at anything with one row a sample. A flat list is one column."""
    if isinstance(data, str) and name == "X":
        raise ValueError(
            f"X is the text {data!r}. Pass the columns themselves, as in "
            "table[['a', 'b']]. To expand a formula, use y, X = "
            "patsy.dmatrices(formula, table, return_type='dataframe')."
        )
    if not isinstance(data, np.ndarray | list | tuple):
        if issparse(data):
            raise TypeError(f"{name} is a sparse matrix. Pass {name}.toarray().")
        frame = _through_narwhals(data, name, beside_X)
        if isinstance(frame, nw.LazyFrame):
            raise TypeError(f"{name} is a lazy frame. Pass {name}.collect().")
        if isinstance(frame, nw.DataFrame | nw.Series):
            return RawFrame(frame, name, row_index(data))
    if np.ma.is_masked(data):
        data = np.where(data.mask, np.nan, data.data.astype(object))
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(
            f"The rows of {name} differ in length. Give every row the same columns."
        ) from error
    if array.dtype.kind in "US":
        # One string in a nested list makes numpy turn the numbers into text too.
        array = np.asarray(data, dtype=object)
    return (RawList if isinstance(data, list | tuple) else RawTable)(array, name)


def private_copy(data: Data) -> Data:
    """A copy that shares no memory, as a deep copy of a polars frame still does."""
    return pickle.loads(pickle.dumps(data))


def _through_narwhals(data: Data, name: str, beside_X: bool) -> Any:
    # narwhals passes over these, and numpy would read their categories as quantities.
    pandas, pyarrow = get_pandas(), get_pyarrow()
    if pandas and isinstance(data, pandas.Categorical | pandas.CategoricalIndex):
        data = pandas.Series(data)
    if pyarrow and isinstance(data, pyarrow.Array):
        data = pyarrow.chunked_array([data])
    if pyarrow and isinstance(data, pyarrow.RecordBatch):
        data = pyarrow.table(data)
    if is_pyarrow_table(data):
        data = _without_views(_without_index(data, beside_X))
    try:
        return nw.from_native(data, allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError:
        names = data.column_names if is_pyarrow_table(data) else as_names(data.columns)
        raise ValueError(
            f"{name} has more than one column named "
            f"{Counter(names).most_common(1)[0][0]!r}. Rename or drop the repeats."
        ) from None


def _without_index(table: Any, beside_X: bool) -> Any:
    """pyarrow keeps a pandas index as columns, and they are not data.

    But y, the weights or the clusters may have been selected from a named index.
    """
    frame, names = table.schema.pandas_metadata or {}, table.column_names
    index = [name for name in names if name in frame.get("index_columns", ())]
    if index == names or (beside_X and len(names) < len(frame.get("columns", ()))):
        index = []
    unnamed = [name for name in names if name.startswith("__index_level_")]
    return table.drop_columns(list({*index, *unnamed}))


def _without_views(table: Any) -> Any:
    for j, field in enumerate(table.schema):
        if plain := VIEWS.get(str(field.type)):
            table = table.set_column(j, field.name, table[j].cast(plain))
    return table


def _declared(series: Any) -> tuple[list[Any], bool]:
    """The levels that a category lists, and whether somebody chose their order."""
    native_dtype = getattr(series.to_native(), "dtype", None)
    if series.dtype == nw.Enum or hasattr(native_dtype, "ordered"):
        return list(series.cat.get_categories().to_list()), True
    if series.implementation.is_polars():
        return [], False
    column = get_pyarrow().table([series.to_arrow()], ["levels"])[0]
    levels = (x for chunk in column.chunks for x in chunk.dictionary.to_pylist())
    return list(dict.fromkeys(levels)), column.type.ordered


def _numpy_holds(dtype: Any) -> bool:
    """Whether every library can turn a column of this type into an array."""
    plain = dtype.is_numeric() or dtype.is_temporal() or dtype == nw.Boolean
    return plain and dtype not in (nw.Int128, nw.UInt128)


def _rounded(values: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """Round to dtype, but keep a fraction a fraction, lest it pass for a label."""
    rounded = values.astype(dtype)
    lost = (rounded % 1 == 0) & (values % 1 != 0)
    rounded[lost] = np.nextafter(rounded[lost], np.inf)
    return rounded


def _is_missing(label: Any) -> bool:
    return type(label).__name__ in MISSING_TYPES or label != label


def _as_numbers(
    column: NDArray[Any], place: str, is_category: bool
) -> NDArray[np.float64]:
    """Convert a column of Python objects, leaving NaN where a value is missing."""
    kinds = set(map(type, column))
    missing = {kind for kind in kinds if kind.__name__ in MISSING_TYPES}
    foreign = {
        kind
        for kind in kinds - missing
        if not issubclass(kind, numbers.Real | Decimal | np.bool_)
        or issubclass(kind, np.timedelta64)
    }
    if foreign:
        example = next(value for value in column if type(value) in foreign)
        if is_category:
            raise ValueError(
                f"Real numbers are needed here, but {place} is a category with levels "
                f"such as {example!r}. Map its levels to numbers."
            )
        if isinstance(example, str | bytes) and place == "sample_weight":
            raise ValueError(f"{place} holds text such as {example!r}. Pass numbers.")
        if isinstance(example, str | bytes):
            raise ValueError(
                f"Real numbers are needed, but {place} holds text such as {example!r}. "
                "Make it a category, as astype('category') does in pandas and "
                "cast(Categorical) in polars; convert it, if it is numbers stored as "
                "text; or drop it."
            )
        raise ValueError(
            f"Real numbers are needed, but {place} holds values such as {example!r}. "
            "Drop it, or convert it: dates and durations to a count of days, say."
        )
    if missing:
        column = np.where([type(value) in missing for value in column], np.nan, column)
    return column.astype(np.float64)
