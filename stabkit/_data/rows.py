"""Read what comes with each row: its weight, and its stratum or cluster."""

from typing import Any

import numpy as np

from stabkit._data.labels import Data, Names, indexes_agree
from stabkit._data.raw import RawTable, read_raw
from stabkit._data.vectors import one_column
from stabkit._numerics.linalg import Array, Positions


def check_aligned(raw: RawTable, n: int, index: Any) -> None:
    """Refuse anything that is not one entry for each row of X, in the same order."""
    name = raw.name
    if raw.n != n:
        raise ValueError(
            f"X has {n} rows but {name} has {raw.n}. Pass one entry for each row."
        )
    if not indexes_agree(index, raw.index):
        raise ValueError(
            f"The indexes of X and {name} disagree. Pass {name}.loc[X.index] to match "
            f"rows by label, or {name}.to_numpy() to match them by position."
        )


def read_weights(data: Data, n: int, index: Any, min_rows: int = 1) -> Array | None:
    """A copy of the weights, of which at least `min_rows` are positive."""
    if data is None:
        return None
    raw = one_column(_for_each_row(data, "sample_weight", n, index))
    weights = raw.numbers(0).astype(np.float64)
    if (weights < 0).any():
        row = int(weights.argmin())
        raise ValueError(
            f"sample_weight is negative at row {row if index is None else index[row]}. "
            "Pass weights of 0 or more; a weight of 0 drops its row."
        )
    if (count := np.count_nonzero(weights)) < min_rows:
        raise ValueError(
            f"sample_weight is zero for {f'all but {count} of' if count else 'all'} "
            f"the rows. Give a positive weight to at least {min_rows}."
        )
    return weights


def read_row_labels(
    data: Data, name: str, n: int, index: Any
) -> tuple[Positions, Names]:
    """The distinct labels, and each row's place among them. Columns are combined."""
    raw = _for_each_row(data, name, n, index)
    columns = [raw.labels(j) for j in range(raw.d)]
    places: dict[Any, int] = {}
    labels = columns[0] if raw.d == 1 else zip(*columns, strict=True)
    codes = [places.setdefault(label, len(places)) for label in labels]
    return np.array(codes, dtype=np.intp), tuple(places)


def _for_each_row(data: Data, name: str, n: int, index: Any) -> RawTable:
    if np.isscalar(data):
        example = f"X[{data!r}]" if isinstance(data, str) else "a list or a Series"
        raise TypeError(
            f"{name} is {data!r}. Pass one entry for each row, such as {example}."
        )
    raw = read_raw(data, name)
    check_aligned(raw, n, index)
    return raw
