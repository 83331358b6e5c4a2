"""A table as the caller holds it: an array, or any DataFrame that narwhals reads."""

import numbers
import pickle
from abc import ABC, abstractmethod
from collections import Counter
from decimal import Decimal
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import get_pandas, get_pyarrow, is_pyarrow_table
from numpy.typing import NDArray
from scipy.sparse import issparse

from stabkit._data.labels import Data, Names, as_names, row_index
from stabkit._numerics.linalg import Positions, clearly_finite

# Up to this many rows, a call for each column costs more than a copy of the frame.
SHORT = 10_000
# By name, so that pandas need not be imported.
MISSING_TYPES = ("NoneType", "NAType")


class MissingValueError(ValueError):
    """Lets a caller add advice that suits only a missing value."""


class RawTable(ABC):
    """n rows of d columns, whose values have not been judged yet."""

    def __init__(
        self, name: str, shape: tuple[int, ...], names: Names | None, index: Any
    ) -> None:
        if len(shape) not in (1, 2) or 0 in shape:
            raise ValueError(
                f"{name} has shape {shape}. Pass an array, a list or a DataFrame "
                "with one row a sample, and at least one row and one column."
            )
        self.name, self.names, self.index = name, names, index
        self.n, self.d = shape[0], shape[1] if len(shape) == 2 else 1

    @abstractmethod
    def _column(self, j: int) -> NDArray[Any]: ...

    @abstractmethod
    def _matrix(self) -> NDArray[Any] | None:
        """Every column at once, if that is cheap."""

    def _is_category(self, j: int) -> bool:
        return False

    @abstractmethod
    def labels(self, j: int) -> list[Any]:
        """Column j as Python objects, of which none is missing."""

    @property
    @abstractmethod
    def levels(self) -> dict[int, Names]:
        """For each column of category type, the levels that occur, in order."""

    @abstractmethod
    def for_model(self, allow_missing: bool) -> "RawTable":
        """This table, checked only as far as somebody else's model needs."""

    @abstractmethod
    def copy(self) -> Data:
        """The rows for somebody else's model, which may overwrite them."""

    @property
    @abstractmethod
    def native(self) -> Data:
        """The table itself, in the caller's own library."""

    @abstractmethod
    def take(self, rows: Positions) -> "RawTable":
        """A copy of these rows."""

    @abstractmethod
    def mixed(self, i: Positions, j: Positions, group: list[int]) -> Data:
        """Rows i, without their labels, with the group's columns from rows j."""

    @abstractmethod
    def replaced(self, i: Positions, group: list[int], values: NDArray[Any]) -> Data:
        """Rows i, without their labels, with these numbers in the group's columns."""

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
        matrix = self._matrix() if order == list(range(self.d)) else None
        if (
            matrix is not None
            and matrix.dtype.kind in "biuf"
            and (allow_missing or clearly_finite(matrix))
        ):
            return [matrix]
        return [self.numbers(j, allow_missing)[:, None] for j in order]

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


class RawArray(RawTable):
    def __init__(self, array: NDArray[Any], name: str, index: Any = None) -> None:
        super().__init__(name, array.shape, None, index)
        self.array = array.reshape(self.n, self.d)

    def _column(self, j: int) -> NDArray[Any]:
        return self.array[:, j]

    def _matrix(self) -> NDArray[Any]:
        return self.array

    def labels(self, j: int) -> list[Any]:
        labels = list(self.array[:, j].tolist())
        self._refuse(np.array([_is_missing(label) for label in labels]), j)
        return labels

    @property
    def levels(self) -> dict[int, Names]:
        return {}

    def for_model(self, allow_missing: bool) -> RawTable:
        return _as_array(self, allow_missing)

    def copy(self) -> Data:
        return self.array.astype(np.float64)

    @property
    def native(self) -> Data:
        return self.array

    def take(self, rows: Positions) -> RawTable:
        index = None if self.index is None else self.index[rows]
        return RawArray(self.array[rows], self.name, index)

    def mixed(self, i: Positions, j: Positions, group: list[int]) -> Data:
        return self.replaced(i, group, self.array[j[:, None], group])

    def replaced(self, i: Positions, group: list[int], values: NDArray[Any]) -> Data:
        rows = self.array[i].astype(np.float64, copy=False)
        rows[:, group] = values
        return rows


class RawFrame(RawTable):
    """A DataFrame, or a Series, which is one column with no name."""

    def __init__(self, data: Any, name: str, index: Any) -> None:
        self.frame = data if isinstance(data, nw.DataFrame) else None
        names = None if self.frame is None else as_names(data.columns)
        super().__init__(name, data.shape, names, index)
        self.data = data
        self.dtypes = [data.dtype] if self.frame is None else data.schema.dtypes()

    @cached_property
    def series(self) -> list[Any]:
        return [self.data] if self.frame is None else list(self.frame.iter_columns())

    def _matrix(self) -> NDArray[Any] | None:
        short = self.frame is not None and self.n <= SHORT
        if short and all(dtype.is_numeric() for dtype in set(self.dtypes)):
            return np.asarray(self.data.to_numpy())
        return None

    def _column(self, j: int) -> NDArray[Any]:
        series = self.series[j]
        if self._is_category(j):
            return np.array(series.to_list(), dtype=object)
        return np.asarray(series.to_numpy())

    def labels(self, j: int) -> list[Any]:
        series = self.series[j]
        self._refuse(series.is_null().to_numpy(), j)
        if series.dtype.is_float():
            self._refuse(np.isnan(self._column(j)), j)  # Only pandas calls NaN null.
        return list(series.to_list())

    def _is_category(self, j: int) -> bool:
        return isinstance(self.dtypes[j], nw.Categorical | nw.Enum)

    @cached_property
    def levels(self) -> dict[int, Names]:
        found = {}
        for j in filter(self._is_category, range(self.d)):
            seen = set(self.labels(j))
            order = _declared_levels(self.series[j]) or sorted(seen)
            found[j] = tuple(level for level in order if level in seen)
        return found

    def for_model(self, allow_missing: bool) -> RawTable:
        if self.frame is None:
            return _as_array(self, allow_missing)
        for j, series in enumerate(() if allow_missing else self.series):
            if series.dtype.is_float():
                self.numbers(j)
            else:
                self._refuse(series.is_null().to_numpy(), j)
        return self

    def copy(self) -> Data:
        assert self.frame is not None
        return self.frame.clone().to_native()

    @property
    def native(self) -> Data:
        return self.data.to_native()

    def take(self, rows: Positions) -> RawTable:
        index = None if self.index is None else self.index[rows]
        return RawFrame(self.data[rows], self.name, index)

    def replaced(self, i: Positions, group: list[int], values: NDArray[Any]) -> Data:
        assert self.frame is not None
        rows = nw.maybe_reset_index(self.frame[i])
        columns = (
            nw.new_series(rows.columns[j], column, backend=rows.implementation)
            for j, column in zip(group, values.T, strict=True)
        )
        return rows.with_columns(*columns).to_native()

    def mixed(self, i: Positions, j: Positions, group: list[int]) -> Data:
        assert self.frame is not None
        rest = sorted(set(range(self.d)) - set(group))
        halves = [
            nw.maybe_reset_index(self.frame[:, columns][rows])
            for columns, rows in ((rest, i), (group, j))
            if columns
        ]
        order = np.argsort(rest + group).tolist()
        return nw.concat(halves, how="horizontal")[:, order].to_native()


def read_raw(data: Data, name: str = "X") -> RawTable:
    """Look at anything with one row a sample. A flat list is one column."""
    if not isinstance(data, np.ndarray | list | tuple):
        if issparse(data):
            raise TypeError(f"{name} is a sparse matrix. Pass {name}.toarray().")
        frame = _through_narwhals(data, name)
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
    return RawArray(array, name)


def private_copy(data: Data) -> Data:
    """A copy that shares no memory, as a deep copy of a polars frame still does."""
    return pickle.loads(pickle.dumps(data))


def _through_narwhals(data: Data, name: str) -> Any:
    # narwhals passes over these, and numpy would read their categories as quantities.
    pandas, pyarrow = get_pandas(), get_pyarrow()
    if pandas and isinstance(data, pandas.Categorical | pandas.CategoricalIndex):
        data = pandas.Series(data)
    if pyarrow and isinstance(data, pyarrow.Array):
        data = pyarrow.chunked_array([data])
    if pyarrow and isinstance(data, pyarrow.RecordBatch):
        data = pyarrow.table(data)
    if is_pyarrow_table(data):
        # pyarrow keeps a pandas index as such a column, and it is not data.
        names = data.column_names
        data = data.drop_columns([n for n in names if n.startswith("__index_level_")])
    try:
        return nw.from_native(data, allow_series=True, pass_through=True)
    except nw.exceptions.DuplicateError:
        names = data.column_names if is_pyarrow_table(data) else as_names(data.columns)
        raise ValueError(
            f"{name} has more than one column named "
            f"{Counter(names).most_common(1)[0][0]!r}. Rename or drop the repeats."
        ) from None


def _declared_levels(series: Any) -> list[Any] | None:
    """A category's levels, if somebody chose their order."""
    native_dtype = getattr(series.to_native(), "dtype", None)
    if series.dtype == nw.Enum or hasattr(native_dtype, "ordered"):
        return list(series.cat.get_categories().to_list())
    if not series.implementation.is_polars() and series.to_arrow().type.ordered:
        return list(series.to_arrow().dictionary.to_pylist())
    return None


def _as_array(raw: RawTable, allow_missing: bool) -> RawArray:
    """What has no column names goes to a model as a matrix of numbers."""
    parts = raw.parts(list(range(raw.d)), allow_missing)
    array = parts[0] if len(parts) == 1 else np.hstack(parts)
    return RawArray(array, raw.name, raw.index)


def _is_missing(value: Any) -> bool:
    return type(value).__name__ in MISSING_TYPES or value != value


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
