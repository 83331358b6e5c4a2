"""One table, as each DataFrame library holds it."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa


def as_polars(frame):
    """polars has categories of text only."""
    return pl.DataFrame(
        pl.Series(name, list(map(str, column))).cast(pl.Categorical)
        if isinstance(column.dtype, pd.CategoricalDtype)
        else pl.Series(name, pa.array(column))
        for name, column in frame.items()
    )


LIBRARIES = {
    "pandas": lambda frame: frame,
    "polars": as_polars,
    "pyarrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
}


def stores(n=36):
    """A frame with a category; the same with 0/1 columns; and y, high in store 2."""
    rng = np.random.default_rng(0)
    store, price = rng.permutation(np.arange(n) % 3 + 1), rng.normal(size=n)
    frame = pd.DataFrame({"price": price, "store": pd.Categorical(store)})
    y = price + 4 * (store == 2) + rng.normal(size=n)
    return frame, pd.get_dummies(frame, dtype=float), y
