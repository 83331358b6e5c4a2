from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

from stabkit._data.columns import Columns
from stabkit._data.table import read_table

FRAME = pd.DataFrame({"a": [2, 3], "b": [True, False]}, index=["p", "q"])


@pytest.mark.parametrize(
    "data",
    [
        [[2, True], [3, False]],
        [[Decimal(2), 1], [3, 0]],
        np.float32([[2, 1], [3, 0]]),
        np.ma.array([[2, 1], [3, 0]]),
        FRAME,
        FRAME.convert_dtypes(),
        FRAME.astype(object),
    ],
)
def test_numbers_in_any_form_become_float64(data):
    expected = np.array([[2.0, 1.0], [3.0, 0.0]])
    assert_array_equal(read_table(data).values, expected, strict=True)


def test_an_array_is_neither_copied_nor_left_open_to_writes():
    X = np.eye(2)
    values = read_table(X).values
    assert np.shares_memory(values, X)
    assert X.flags.writeable and not values.flags.writeable


@pytest.mark.parametrize(
    "data, message",
    [
        (FRAME.assign(a=[1, np.nan]), "missing value in column 'a' of X.*row q"),
        (FRAME.assign(a=pd.array([1, None])), "missing value in column 'a'"),
        (FRAME.assign(b=[-np.inf, 1]), "infinite value in column 'b'"),
        (FRAME.assign(b=["1", "2"]), "column 'b' of X holds text"),
        (FRAME.assign(b=pd.Categorical(["x", None])), "missing value in column 'b'"),
        (FRAME.assign(b=pd.Timestamp("2020")), "column 'b'.*dates"),
        (FRAME.assign(b=pd.Timedelta("1s")), "column 'b'.*dates"),
        (FRAME[["a", "a"]], "more than one column named 'a'"),
        (FRAME[:0], "at least one row"),
        (FRAME[[]], "one column"),
        ([[1, "x"]], "column 1 of X holds text"),
        ([[1, None]], "missing value in column 1"),
        ([[1, 2], [3]], "differ in length"),
        ([1j], "Real numbers"),
        (np.ma.array([1, 2], mask=[0, 1]), "missing value"),
        (np.zeros((2, 2, 2)), "shape"),
    ],
)
def test_bad_data_is_explained(data, message):
    with pytest.raises(ValueError, match=message):
        read_table(data)


def test_a_sparse_matrix_is_refused():
    with pytest.raises(TypeError, match="toarray"):
        read_table(csr_array(np.eye(2)))


def test_columns_align_by_name_or_by_count():
    table = read_table(FRAME, like=Columns(2, ("b", "a")))
    assert_array_equal(table.values, [[1, 2], [0, 3]])
    for columns, width, message in [
        (("a", "c"), 2, r"lacks the columns \['c'\]"),
        (("a",), 1, r"also has \['b'\]"),
        (None, 3, "2 columns where 3"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_table(FRAME, like=Columns(width, columns))
