"""A column of any library's type gives the answer of a plain one, or a clear error."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import stabkit as sk
from tests.oracles.all_pairs import ends, sample

X, Y = sample(n=24, d=2)
CODES = np.tile([0, 1, 1, 0, 1, 0], 4)
WORDS = np.array(["b", "a"])[CODES].tolist()
ORDERED = pa.DictionaryArray.from_arrays(CODES, ["b", "a"], ordered=True)
CHUNKED = pa.chunked_array([ORDERED[:7], ORDERED[7:]])


def in_pandas(array):
    return pd.Series(pd.arrays.ArrowExtensionArray(array))


def of_type(library, name):
    if not hasattr(library, name):
        pytest.skip(f"This version has no {name}.")
    return getattr(library, name)


def string_view():
    return pa.array(WORDS, of_type(pa, "string_view")())


def beside_x(column):
    columns = {"x": X[:, 0], "c": column}
    if isinstance(column, pl.Series):
        return pl.DataFrame(columns)
    return pa.table(columns) if hasattr(column, "type") else pd.DataFrame(columns)


def good(X=X, y=Y, **options):
    return sk.rashomon_set(sk.LinearClass(), X, y, tolerance=0.01, **options)


def switched(column):
    found = sk.model_reliance(lambda X: X["x"], beside_x(column), Y, ["x", "c"])
    return found.ratio


def clustered(column):
    with pytest.warns(sk.NumericalWarning, match="only 2 labels"):
        table = good().table(resamples=4, level=0.5, rng=0, clusters=column)
    return table.to_frame().to_numpy()


ROLES = {
    "X": lambda column: ends(good(beside_x(column)).reliance("c")),
    "y": lambda column: sk.fit_kernel(X, column, sk.Linear()).predict(X),
    "weights": lambda column: ends(good(sample_weight=column).reliance(0)),
    "within": lambda column: ends(good().reliance(0, within=column)),
    "clusters": clustered,
    "model": switched,
}
LABELS = ["within", "clusters", "model"]
COLUMNS = {
    "Int128": (lambda: pl.Series(CODES).cast(of_type(pl, "Int128")), ROLES),
    "UInt128": (lambda: pl.Series(CODES).cast(of_type(pl, "UInt128")), ROLES),
    "sparse": (lambda: pd.Series(CODES).astype("Sparse[int]"), ROLES),
    "chunks": (lambda: CHUNKED, ["X", "y", *LABELS]),
    "chunks in pandas": (lambda: in_pandas(CHUNKED), ["X", "y", *LABELS]),
    "string_view": (string_view, LABELS),
    "string_view in pandas": (lambda: in_pandas(string_view()), ["within", "clusters"]),
}


@pytest.mark.parametrize(
    ("kind", "role"), [(k, role) for k, (_, roles) in COLUMNS.items() for role in roles]
)
def test_an_unusual_type_gives_the_plain_answer(kind, role):
    assert ROLES[role](COLUMNS[kind][0]()) == pytest.approx(ROLES[role](CODES))


@pytest.mark.parametrize(
    ("column", "role", "message"),
    [
        (lambda: in_pandas(string_view()), "X", "'c' of X holds text"),
        (lambda: in_pandas(string_view()), "model", "string_view.*Cast"),
        (lambda: pl.Series([None] * 24, dtype=of_type(pl, "Int128")), "y", "missing"),
        (lambda: pa.array(CODES[:, None].tolist()), "within", "lists or records"),
        (lambda: pl.Series([{"a": 1}] * 24), "within", "lists or records"),
        (
            lambda: in_pandas(pa.DictionaryArray.from_arrays(CODES, ["a", None])),
            "within",
            "missing value in within, first at row 1",
        ),
    ],
)
def test_the_rest_are_explained(column, role, message):
    with pytest.raises(ValueError, match=message):
        ROLES[role](column())
