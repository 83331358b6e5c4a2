"""A category is held as one number a row, however many levels it has."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import stabkit as sk
from stabkit._data.columns import Columns
from stabkit._data.table import read_table

N, LEVELS = 100_000, 100
ROW = np.arange(N)


def peak(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def shops(levels):
    x, noise, shop = np.random.default_rng(0).random((3, N))
    return pd.DataFrame({"x": x, "shop": pd.cut(shop, levels, labels=False)}).astype(
        {"shop": "category"}
    ), x + noise


def table(X, y, sample_weight=None, **options):
    good = sk.rashomon_set(
        sk.LinearClass(), X, y, tolerance=0.1, sample_weight=sample_weight
    )
    return good.table(**options)


def predict_by_names(X, y):
    coef = dict.fromkeys(pd.get_dummies(X[:1]).columns[::-1], 1.0)
    return sk.LinearModel(coef).predict(X)


CALLS = {
    "plain": table,
    "large strata": lambda X, y: table(X, y, within=ROW % 3),
    "small strata": lambda X, y: table(X, y, within=ROW // 2),
    "conditional": lambda X, y: table(X, y, conditional=True),
    "weights": lambda X, y: table(X, y, sample_weight=ROW % 5),
    "resamples": lambda X, y: table(X, y, resamples=4, level=0.5, rng=0),
    "0/1 columns": predict_by_names,
    "widened": lambda X, y: read_table(X).widened(
        Columns(2, ("x", "shop"), {1: tuple(range(LEVELS + 1))})
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_memory_does_not_grow_as_rows_times_levels(call):
    few, many = shops(5), shops(LEVELS)
    growth = peak(lambda: call(*many)) - peak(lambda: call(*few))
    assert growth < 8 * N * LEVELS / 4


def test_every_way_to_read_rows_gives_the_0_1_columns():
    X = shops(4)[0][:50].assign(z=ROW[:50], odd=pd.Categorical(ROW[:50] % 2))
    names = ["x", "shop_0", "shop_1", "shop_2", "shop_3", "z", "odd_0", "odd_1"]
    expected, table = pd.get_dummies(X)[names].to_numpy(float), read_table(X)
    assert_array_equal(np.vstack([rows for _, rows in table.blocks(7)]), expected)
    for rows in slice(3, 9), np.array([8, 2, 8]):
        assert_array_equal(table.take(rows), expected[rows])
        assert_array_equal(table.subset(rows).values, expected[rows])
    assert_array_equal(replace(table, parts=[2 * expected]).values, 2 * expected)


def test_too_many_levels_in_all_are_refused_before_any_are_expanded():
    sizes = {"a": 1500, "b": 2000, "c": 501}
    X = pd.DataFrame({k: pd.Categorical(ROW[:5000] % n) for k, n in sizes.items()})

    def refused():
        with pytest.raises(ValueError, match=r"4,001 levels.*Pool.*'b' \(2,000\), 'a'"):
            table(X, ROW[:5000])

    assert peak(refused) < 5000 * 4001 / 4


def test_the_limit_leaves_columns_of_numbers_alone():
    X = np.random.default_rng(0).random((100, 20_000))
    assert sk.fit_kernel(X, X[:, 0], sk.Linear()).predict(X) == pytest.approx(X[:, 0])
