"""Read X a block at a time, so that a large table is never copied whole."""

from collections.abc import Iterator

import numpy as np

from stabkit.inputs import (
    Array,
    Data,
    Names,
    as_table,
    as_target,
    column_names,
    row_index,
)


class Rows:
    """The rows of X, as numbers. Whoever reads a block checks that it is finite."""

    def __init__(self, X: Data) -> None:
        self.columns: Names | None = column_names(X)
        self.index = row_index(X)
        self._data = X if _is_numeric(X) else as_table(X).values
        self.count, self.width = map(int, self._data.shape)

    def target(self, y: Data) -> Array:
        return as_target(y, self.count, self.index, min_rows=2)

    def take(self, rows: slice) -> Array:
        if isinstance(self._data, np.ndarray):
            return self._data[rows].astype(np.float64, copy=False)
        return np.asarray(self._data.iloc[rows].to_numpy(dtype=np.float64))

    def blocks(self, size: int) -> Iterator[tuple[slice, Array]]:
        # Slicing a DataFrame is slow, so one slice serves several blocks.
        stride = size * max(1, min(32, self.count // (16 * size)))
        for start in range(0, self.count, stride):
            chunk = self.take(slice(start, start + stride))
            for first in range(0, len(chunk), size):
                block = chunk[first : first + size]
                yield slice(start + first, start + first + len(block)), block

    def checked(self) -> Array:
        """All of X at once, or the error that says which value is not finite."""
        return as_table(self._data).values


def _is_numeric(X: Data) -> bool:
    if type(X) in (np.ndarray, np.memmap):
        return bool(X.ndim == 2 and X.size and X.dtype.kind in "biuf")
    if hasattr(X, "iloc") and X.ndim == 2 and X.size:
        return all(dtype.kind in "biuf" for dtype in X.dtypes)
    return False
