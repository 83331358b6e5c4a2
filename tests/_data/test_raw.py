"""pandas, polars and pyarrow give the same answers and the same errors."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import stabkit as sk
from stabkit._data.table import read_table
from tests.oracles.all_pairs import ends, losses, sample
from tests.oracles.tables import LIBRARIES

X, Y = sample(d=2)
FRAME = pd.DataFrame({"b": X[:, 1], "a": X[:, 0]})
each_library = pytest.mark.parametrize("hold", LIBRARIES.values(), ids=LIBRARIES)


@pytest.mark.parametrize("permutations", [None, 50])
@each_library
@pytest.mark.filterwarnings("ignore:.* worse than the mean of y")
def test_named_coefficients_find_their_columns(hold, permutations):
    options = {"permutations": permutations, "rng": 0}
    found = sk.model_reliance(
        sk.LinearModel({"a": 3, "b": 0}), hold(FRAME), Y, "a", **options
    )
    expected = sk.model_reliance(lambda X: 3 * X[:, 0], X, Y, 0, **options)
    assert (found.group, found.ratio) == (("a",), pytest.approx(expected.ratio))


@each_library
def test_a_model_gets_the_kind_of_frame_that_came_in(hold):
    days = pd.date_range("2020-01-01", periods=len(X)).to_pydatetime()
    held = hold(FRAME.assign(town="Ayr", day=days, count=1))

    def model(rows):
        assert type(rows) is type(held)
        assert list(getattr(rows, "schema", None) or rows.dtypes) == list(
            getattr(held, "schema", None) or held.dtypes
        )
        return np.asarray(rows["a"]) * np.asarray(rows["b"]) / 4

    e_orig, e_switch = losses(lambda X: X[:, 0] * X[:, 1] / 4, X, Y, [0])
    found = sk.model_reliance(model, held, Y, ["day", "a", "town"])
    assert (found.e_orig, found.e_switch) == pytest.approx((e_orig, e_switch))
    held = hold(FRAME)
    ranged = sk.model_class_reliance(
        sk.LinearClass(), held, Y, "a", epsilon=1, reference=model
    )
    assert ranged.max_loss == pytest.approx(e_orig + 1)


@each_library
def test_every_argument_may_be_a_frame(hold):
    y, other = hold(pd.DataFrame({"y": Y}))["y"], FRAME[["a", "b"]]
    penalty = pd.DataFrame(np.diag([1.0, 5.0]), columns=["a", "b"])
    for plain, named in [
        (sk.RidgeClass(1, penalty.to_numpy()), sk.RidgeClass(1, hold(penalty))),
        (
            sk.KernelClass(sk.RBF(2), X[:5], 9, 0),
            sk.KernelClass(sk.RBF(2), hold(other[:5]), 9, 0),
        ),
    ]:
        expected = sk.model_class_reliance(plain, X, Y, 0, epsilon=0.3)
        found = sk.model_class_reliance(named, hold(FRAME), y, "a", epsilon=0.3)
        assert ends(found) == pytest.approx(ends(expected))
        assert_allclose(
            found.best_model.predict(hold(other)), expected.best_model.predict(X)
        )
    fit = sk.fit_kernel(hold(FRAME), y, sk.Linear())
    assert_allclose(fit.weights[["a", "b"]], np.linalg.lstsq(X, Y, rcond=None)[0])


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([datetime.datetime(2020, 1, 1)] * 2, "column 'c' of X holds.*dates"),
        ([datetime.date(2020, 1, 1)] * 2, "column 'c' of X holds.*dates"),
        ([datetime.timedelta(days=1)] * 2, "column 'c' of X holds.*durations"),
        (["Ayr", "Ely"], "column 'c' of X holds text.*category"),
        ([[1, 2], [3, 4]], "column 'c' of X holds values"),
        ([1.0, None], "missing value in column 'c' of X, first at row 1"),
        ([True, None], "missing value in column 'c'"),
        ([1.0, np.inf], "infinite value in column 'c'"),
    ],
)
@each_library
def test_what_is_not_a_number_is_refused_alike(hold, column, message):
    with pytest.raises(ValueError, match=message):
        read_table(hold(pd.DataFrame({"a": [1, 2], "c": column})))


@each_library
def test_every_kind_of_number_is_read(hold):
    columns = {
        "a": [2**60, 1],
        "b": [True, False],
        "c": [Decimal("0.5"), Decimal("2.0")],
    }
    table = read_table(hold(pd.DataFrame(columns)))
    assert table.values.tolist() == [[2.0**60, 1, 0.5], [1, 0, 2]]


@each_library
def test_only_a_missing_value_gets_the_advice_for_one(hold):
    for value, advised in (np.inf, False), (np.nan, True):
        frame = hold(pd.DataFrame({"days_missing": [1.0, value]}))
        with pytest.raises(ValueError, match="'days_missing'") as caught:
            sk.model_reliance(len, frame, [1, 2], 0)
        assert ("allow_missing" in str(caught.value)) == advised


def test_frames_that_cannot_be_read_say_why():
    with pytest.raises(TypeError, match=r"X\.collect\(\)"):
        read_table(pl.LazyFrame({"a": [1]}))
    with pytest.raises(ValueError, match="more than one column named 'a'"):
        read_table(pa.table([[1], [2]], names=["a", "a"]))


@pytest.mark.parametrize(
    "labels",
    [[1, 0, 7], [1.5, np.nan, "c"], pd.MultiIndex.from_product([["p"], [1, 2, 3]])],
)
def test_a_model_gets_any_pandas_labels_back(labels):
    X, y = sample()
    frame = pd.DataFrame(X, columns=labels, index=[5] * len(X))

    def model(rows):
        assert rows.columns.equals(frame.columns)
        return rows.to_numpy().prod(axis=1)

    found = sk.model_reliance(model, frame, y, frame.columns[2])
    assert found.e_switch == pytest.approx(
        losses(lambda X: X.prod(axis=1), X, y, [2])[1]
    )


def test_a_pandas_index_is_not_a_column_of_a_pyarrow_table():
    frame = FRAME.iloc[[3, 1, 7]]
    assert read_table(pa.table(frame)).values.tolist() == frame.to_numpy().tolist()


def test_a_class_shares_no_memory_with_a_polars_frame():
    column = X[:5, 0].copy()
    model_class = sk.KernelClass(sk.RBF(1), pl.DataFrame({"a": column}), 1, 0)
    column *= 3
    assert_allclose(model_class.dictionary["a"], X[:5, 0])


@pytest.mark.parametrize("hold", [pa.table, pa.RecordBatch.from_pandas])
@pytest.mark.parametrize("index", [["id"], ["id", "town"]])
def test_nor_is_a_named_index(hold, index):
    held = hold(FRAME.assign(id=Y, town="Ayr").set_index(index)[["b", "a"]])
    assert read_table(held).columns.names == ("b", "a")
    assert read_table(held.select(["a"])).columns.names == ("a",)
    assert read_table(held.select(["a", *index])).columns.names == ("a",)
    assert_allclose(read_table(held.select(["id"])).values[:, 0], Y)


def test_strata_may_be_selected_from_a_named_index():
    row = np.arange(len(Y))
    frame = FRAME.assign(town=row % 2, late=row > 5)
    table, good = pa.table(frame.set_index("town")), good_models(X, Y)
    found = good.reliance(0, within=table.select(["town", "late"]))
    assert ends(found) == ends(good.reliance(0, within=frame[["town", "late"]]))


def good_models(X, y, **options):
    return sk.rashomon_set(sk.LinearClass(), X, y, tolerance=0.01, **options)


@pytest.mark.parametrize("conditional", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "uint8", "bool"])
def test_a_model_gets_an_array_of_the_callers_dtype(dtype, conditional):
    held, seen = (np.abs(4 * X).round()).astype(dtype), set()

    def model(rows):
        seen.add(rows.dtype.name)
        return rows @ [0.5, 0.25]

    found = sk.model_reliance(model, held, Y, 0, conditional=conditional)
    own = sk.LinearModel([0.5, 0.25])
    expected = sk.model_reliance(own, held, Y, 0, conditional=conditional)
    assert found.ratio == pytest.approx(expected.ratio)
    fractions = {"float64"} if conditional and dtype != "float32" else set()
    assert seen == {dtype} | fractions


def test_a_list_has_no_dtype_and_reaches_a_model_as_floats():
    rows = [[1, 2], [2, 1], [4, 4]]
    found = sk.model_reliance(lambda X: X[:, 0] ** -1, rows, [0, 1, 2], 1)
    assert found.ratio == 1


@each_library
@pytest.mark.filterwarnings("ignore:.* worse than the mean of y")
def test_a_conditional_switch_keeps_a_float32_column(hold):
    def model(rows):
        assert np.asarray(rows["a"]).dtype == np.float32
        return rows["a"]

    found = sk.model_reliance(model, hold(FRAME.astype("f4")), Y, "a", conditional=True)
    expected = sk.model_reliance(sk.LinearModel([1, 0]), X, Y, 0, conditional=True)
    assert found.ratio == pytest.approx(expected.ratio)


@pytest.mark.filterwarnings("ignore:.* worse than the mean of y")
def test_labels_in_float32_are_still_noticed_in_a_conditional_switch():
    held = np.float32(np.column_stack([np.arange(len(Y)) % 3 + 7, X[:, 0]]))
    with pytest.warns(sk.NumericalWarning, match="read them as labels"):
        sk.model_reliance(lambda X: 3.0 * (X[:, 0] == 8), held, Y, 0, conditional=True)


def test_a_formula_is_not_a_table():
    with pytest.raises(ValueError, match="X is the text 'y ~ a'.*patsy.dmatrices"):
        good_models("y ~ a", FRAME)
