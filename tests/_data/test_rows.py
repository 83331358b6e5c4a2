import numpy as np
import pandas as pd
import polars as pl
import pytest

import stabkit as sk
from tests.oracles.all_pairs import sample

X, Y = sample()
FRAME = pd.DataFrame(X, columns=list("abc"), index=range(100, 130))
MODEL, CODES = sk.LinearModel([1, 1, 1]), np.arange(30) % 10


def good(**options):
    return sk.rashomon_set(sk.LinearClass(), FRAME, Y, tolerance=0.1, **options)


WEIGHTED = {
    "fit_kernel": lambda w: sk.fit_kernel(FRAME, Y, sk.Linear(), sample_weight=w).norm,
    "leave_one_out": lambda w: (
        sk.leave_one_out(FRAME, Y, sk.Linear(), intercept=True, sample_weight=w).mse
    ),
    "tune": lambda w: sk.tune(FRAME, Y, sk.Linear(), [1], sample_weight=w).fit.norm,
    "model_reliance": lambda w: (
        sk.model_reliance(MODEL, FRAME, Y, 0, sample_weight=w).ratio
    ),
    "rashomon_set": lambda w: good(sample_weight=w).least_loss,
}
LABELLED = {
    "within": lambda labels: good().reliance("a", within=labels).upper.value,
    "clusters": lambda labels: (
        good()
        .table(resamples=4, level=0.5, clusters=labels, rng=0)
        .to_frame()
        .ci_upper["a"]
    ),
}


@pytest.mark.parametrize("call", WEIGHTED.values(), ids=WEIGHTED)
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.arange(30) - 1, "sample_weight is negative, first at row 100"),
        ([1] * 29 + [None], "missing value in sample_weight"),
        ([1] * 29 + [np.inf], "infinite value in sample_weight"),
        (["1"] * 30, "sample_weight holds text such as '1'. Pass numbers"),
        (np.zeros(30), "sample_weight is zero for all the rows"),
        (np.ones(29), "30 rows but sample_weight has 29"),
        (np.ones((30, 2)), "sample_weight has 2 columns"),
        (pd.Series(np.ones(30)), r"sample_weight.loc\[X.index\]"),
        ("a", r"sample_weight is 'a'.*table\['a'\]"),
    ],
)
def test_bad_weights_are_refused(call, weights, message):
    with pytest.raises(ValueError, match=message):
        call(weights)


@pytest.mark.parametrize("call", WEIGHTED.values(), ids=WEIGHTED)
def test_weights_as_people_hold_them(call):
    w = CODES.astype(float)
    for held in (
        CODES.tolist(),
        pd.Series(CODES, FRAME.index, dtype="Int64"),
        pl.Series(CODES),
        w.astype("float32")[:, None],
    ):
        assert call(held) == call(w)
    assert (w == CODES).all()


@pytest.mark.parametrize("name", LABELLED)
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (CODES[1:], "30 rows but NAME has 29"),
        (pd.Series(CODES), r"NAME.loc\[X.index\]"),
        (["x"] * 29 + [None], "missing value in NAME"),
        (pl.Series([1.0] * 28 + [np.nan] * 2), "missing value in NAME"),
        (np.array(["2020-01-01"] * 28 + ["NaT"] * 2, "M8[D]"), "missing value in NAME"),
    ],
)
def test_bad_labels_are_refused(name, labels, message):
    with pytest.raises(ValueError, match=message.replace("NAME", name)):
        LABELLED[name](labels)


@pytest.mark.parametrize("call", LABELLED.values(), ids=LABELLED)
def test_labels_as_people_hold_them(call):
    words = [f"ward {9 - code}" for code in CODES]
    for held in (
        words,
        pd.Series(words, FRAME.index, dtype="category"),
        pl.Series(words),
        pd.to_datetime(CODES, unit="D"),
        pd.DataFrame({"odd": CODES % 2 > 0, "rest": CODES // 2}, FRAME.index),
    ):
        assert call(held) == call(CODES)


def test_a_stratum_needs_two_rows_that_count():
    with pytest.raises(ValueError, match="stratum 'b' of within has one row, "):
        sk.model_reliance(MODEL, X, Y, 0, within=["a"] * 29 + ["b"])
    with pytest.raises(ValueError, match="stratum 9 .* one row of positive weight"):
        good(sample_weight=~np.isin(range(30), [9, 19])).table(within=CODES)
    with pytest.raises(ValueError, match="at most one of within and conditional"):
        good().compare("a", "b", within=CODES, conditional=True)
    with pytest.raises(ValueError, match="negligible for all but 1 .* at least 2"):
        good(sample_weight=np.eye(30)[0] + 1e-32)


def test_a_category_with_nearly_a_level_for_each_row_is_refused():
    frame = FRAME.assign(name=pd.Categorical(np.arange(30).clip(3)))
    with pytest.raises(ValueError, match="'name' of X has 27 levels for 30 rows"):
        sk.tune(frame, Y, sk.RBF(1.0))
    with pytest.raises(ValueError, match="'name' of X has 27 levels for 30 rows"):
        sk.rashomon_set(sk.RidgeClass(1.0), frame, Y, tolerance=0.1)
