from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

from stabkit import Linear, leave_one_out
from stabkit.inputs import aligned, as_count, as_number, as_sample, as_table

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
    assert_array_equal(as_table(data).values, expected, strict=True)


def test_an_array_is_neither_copied_nor_left_open_to_writes():
    X = np.eye(2)
    values = as_table(X).values
    assert np.shares_memory(values, X)
    assert X.flags.writeable and not values.flags.writeable


@pytest.mark.parametrize(
    "data, message",
    [
        (FRAME.assign(a=[1, np.nan]), "missing value in column 'a' of X.*row q"),
        (FRAME.assign(a=pd.array([1, None])), "missing value in column 'a'"),
        (FRAME.assign(b=[-np.inf, 1]), "infinite value in column 'b'"),
        (FRAME.assign(b=["1", "2"]), "column 'b' of X holds text"),
        (FRAME.assign(b=pd.Categorical(["x", "y"])), "column 'b' of X holds text"),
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
        as_table(data)


def test_a_sparse_matrix_is_refused():
    with pytest.raises(TypeError, match="toarray"):
        as_table(csr_array(np.eye(2)))


@pytest.mark.parametrize(
    "y, message",
    [
        ([1, 2, 3], "X has 2 rows but y has 3"),
        (FRAME["a"][::-1], "indexes of X and y disagree"),
        (FRAME, "y has 2 columns"),
        ([1, np.nan], "missing value in y"),
    ],
)
def test_y_must_match_the_rows(y, message):
    with pytest.raises(ValueError, match=message):
        as_sample(FRAME, y)


def test_columns_align_by_name_or_by_count():
    table = as_table(FRAME)
    assert_array_equal(aligned(table, ("b", "a"), 2), [[1, 2], [0, 3]])
    for columns, width, message in [
        (("a", "c"), 2, r"lacks the columns \['c'\]"),
        (("a",), 1, r"also has \['b'\]"),
        (None, 3, "2 columns where 3"),
    ]:
        with pytest.raises(ValueError, match=message):
            aligned(table, columns, width)


def test_numbers_and_counts():
    assert (as_number(np.float32(0.5), "r"), as_count(1e3, "n")) == (0.5, 1000)
    for value in "1", True, None:
        with pytest.raises(TypeError, match="r must be a number"):
            as_number(value, "r")
    with pytest.raises(ValueError, match="whole number"):
        as_count(1.5, "n")


def test_indexes_agree_whatever_their_type_and_are_not_shared():
    X = pd.DataFrame({"a": [1, 2, 4]}, pd.Index([5, 6, 7], dtype="Int64"))
    residuals = leave_one_out(X, pd.Series([1, 2, 4], [5, 6, 7]), Linear()).residuals
    assert residuals.to_numpy() == pytest.approx([0, 0, 0])
    residuals.index.name = "renamed"
    assert X.index.name is None
