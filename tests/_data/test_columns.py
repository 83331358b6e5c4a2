"""A category gives the answer of its 0/1 columns, in every function that takes X."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import stabkit as sk
from tests.oracles.all_pairs import ends, losses, span
from tests.oracles.tables import LIBRARIES, stores

FRAME, DUMMIES, Y = stores()
COEF = {"price": 1, "store_1": 0, "store_2": 4, "store_3": 0}
GOOD = {"epsilon": 0.1, "reference": sk.LinearModel(COEF)}
RBF = sk.RBF(1.0)
# Each takes X, its first five rows, and the group.
CALLS = {
    "kernel": lambda X, D, _: RBF(X, D),
    "fit": lambda X, D, _: sk.fit_kernel(X, Y, RBF, ridge=0.1).predict(D),
    "weights": lambda X, D, _: sk.fit_kernel(X, Y, sk.Linear()).weights,
    "polynomial": lambda X, D, _: sk.fit_kernel(
        X, Y, sk.Polynomial(2), ridge=1
    ).predict(D),
    "loo": lambda X, D, _: sk.leave_one_out(X, Y, RBF, ridge=0.1).distances,
    "bounds": lambda X, D, _: sk.stability_bounds(X, Y, sk.Laplace(1)).sharp,
    "spectrum": lambda X, D, _: sk.kernel_spectrum(X, sk.Linear()).eigenvalues,
    "other": lambda X, D, _: sk.other_interpolant(
        D, Y[:5], sk.Laplace(1), X, Y
    ).predict(X),
    "descent": lambda X, D, _: sk.gradient_descent(
        X, Y, steps=3, start=[1, 2, 3, 4]
    ).predict(D),
    "fourier": lambda X, D, _: sk.random_fourier_features(X, 3, bandwidth=1, rng=0)(D),
    "by hand": lambda X, D, g: (
        sk.model_reliance(sk.KernelModel(Y, 0, RBF, X), X, Y, g).ratio
    ),
    "named": lambda X, D, g: sk.model_reliance(GOOD["reference"], X, Y, g).ratio,
    "unnamed": lambda X, D, g: (
        sk.model_reliance(sk.LinearModel([1, 0, 4, 0]), X, Y, g).ratio
    ),
    "permuted": lambda X, D, g: (
        sk.model_reliance(
            sk.fit_kernel(X, Y, sk.Laplace(1), ridge=1), X, Y, g, permutations=3, rng=0
        ).ratio
    ),
    "linear": lambda X, D, g: span(sk.LinearClass(), X, Y, g),
    "ridge": lambda X, D, g: span(sk.RidgeClass(9, np.diag([1, 2, 3, 4])), X, Y, g),
    "rbf": lambda X, D, g: span(sk.KernelClass(RBF, D, 30, 1), X, Y, g),
    "laplace": lambda X, D, g: span(sk.KernelClass(sk.Laplace(1), D, 30, 1), X, Y, g),
    "bootstrap": lambda X, D, g: (
        sk.bootstrap_interval(
            sk.LinearClass(), X, Y, g, resamples=4, level=0.5, rng=0, **GOOD
        ).upper_bounds
    ),
    "theorem 4": lambda X, D, g: ends(
        sk.finite_sample_interval(
            sk.RidgeClass(20, intercept=False),
            X,
            Y,
            g,
            y_range=(-9, 9),
            loss_floor=0.1,
            feature_bound=9,
            **GOOD,
        ).sample
    ),
}


@pytest.mark.parametrize("hold", LIBRARIES.values(), ids=LIBRARIES)
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.filterwarnings("ignore:.* worse than the mean of y")
def test_a_category_is_its_0_1_columns(call, hold):
    expected = call(DUMMIES, DUMMIES[:5], [1, 2, 3])
    found = call(hold(FRAME), hold(FRAME[:5]), "store")
    assert_allclose(found, expected, rtol=1e-8, atol=1e-10)


def test_a_table_switches_a_category_whole_and_positions_count_raw_columns():
    frame = FRAME[["store", "price"]]
    table = sk.reliance_table(sk.LinearClass(), frame, Y, epsilon=0.3)
    assert list(table) == ["store", "price"] and table["store"].lower.bound > 3
    assert span(sk.LinearClass(), frame, Y, 1) == pytest.approx(ends(table["price"]))
    witness = table["store"].upper
    assert list(witness.model.coef.index) == ["store_1", "store_2", "store_3", "price"]

    def predict(rows):
        return witness.model.predict(pd.DataFrame(rows, columns=frame.columns))

    e_orig, e_switch = losses(predict, frame.to_numpy(float), Y, [0])
    assert witness.value == pytest.approx(e_switch / e_orig)


@pytest.mark.parametrize("kernel", [sk.Linear(), RBF])
def test_a_fit_keeps_its_levels(kernel):
    fit = sk.fit_kernel(FRAME, Y, kernel, ridge=0.1)
    on_dummies = sk.fit_kernel(DUMMIES, Y, kernel, ridge=0.1)
    rows = (FRAME["store"] != 1).to_numpy()
    expected = on_dummies.predict(DUMMIES[rows])
    reordered = (
        FRAME[rows].astype({"store": pd.CategoricalDtype([9, 3, 2])}).iloc[:, ::-1]
    )
    for X in reordered, reordered.astype(float), FRAME[rows].to_numpy(), DUMMIES[rows]:
        assert_allclose(fit.predict(X), expected)
    declared = reordered.assign(store=reordered["store"].cat.add_categories(1))
    assert_allclose(on_dummies.predict(declared), expected)
    with pytest.raises(ValueError, match=r"level 4 in column 'store'.*\[1, 2, 3\]"):
        fit.predict(FRAME.assign(store=4))


def test_a_dictionary_may_have_a_level_that_the_rows_lack():
    rows = (FRAME["store"] != 1).to_numpy()
    found = span(sk.KernelClass(RBF, FRAME[:9], 30, 1), FRAME[rows], Y[rows], 1)
    dummies = sk.KernelClass(RBF, DUMMIES[:9], 30, 1), DUMMIES[rows], Y[rows], [1, 2, 3]
    assert found == pytest.approx(span(*dummies))


def test_levels_keep_their_declared_order_and_unused_ones_are_dropped():
    sizes, order = ["small", "large", "small"], ["tiny", "small", "large"]
    ordered = pd.DataFrame({"size": pd.Categorical(sizes, order, ordered=True)})
    for X in (
        pd.DataFrame({"size": pd.Categorical(sizes, order)}),
        ordered,
        pa.table(ordered),
        pa.table(ordered).to_pandas(types_mapper=pd.ArrowDtype),
        pl.DataFrame({"size": pl.Series(sizes, dtype=pl.Enum(order))}),
    ):
        weights = sk.fit_kernel(X, [1, 5, 3], sk.Linear()).weights
        assert list(weights.index) == ["size_small", "size_large"]
        assert_allclose(weights, [2, 5])


def test_a_lone_category_and_binned_numbers_are_categories_too():
    means = pd.Series(Y).groupby(FRAME["store"], observed=True).transform("mean")
    store = FRAME["store"]
    for X in store, store.array, pd.cut(store.astype(int), 3):
        assert_allclose(sk.fit_kernel(X, Y, sk.Linear()).predict(X), means)


def test_a_model_with_one_coefficient_for_a_category_warns():
    with pytest.warns(sk.NumericalWarning, match="'store'.*read as a quantity"):
        found = sk.LinearModel({"price": 0, "store": 2}).predict(FRAME)
    assert_allclose(found, 2 * FRAME["store"].astype(int))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: sk.LinearModel({"price": 1, "store_2": 4, "store_3": 0}).predict(
                FRAME
            ),
            "also has.*'store_1'",
        ),
        (
            lambda: span(sk.RidgeClass(1, np.eye(2)), FRAME, Y),
            "2 rows where 4.*each level",
        ),
        (
            lambda: span(sk.LinearClass(), FRAME.assign(store_2=Y**2), Y),
            "named 'store_2'",
        ),
        (lambda: RBF(pd.Categorical(range(2001)), [0]), "2,001 levels"),
    ],
)
def test_a_mismatch_names_the_cure(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_names_that_share_a_prefix_do_not_clash():
    frame = FRAME.assign(store_type=pd.Categorical(["p", "q"] * 18))
    fit = sk.fit_kernel(pd.get_dummies(frame), Y, sk.Linear())
    assert_allclose(fit.predict(frame[:2]), fit.predict(pd.get_dummies(frame))[:2])


def test_rows_with_no_level_in_common_can_be_compared():
    first, second = (FRAME["store"] == level for level in (1, 2))
    assert_allclose(
        RBF(FRAME[first], FRAME[second]), RBF(DUMMIES[first], DUMMIES[second])
    )
    with pytest.raises(ValueError, match="level '1'"):
        RBF(FRAME, LIBRARIES["polars"](FRAME[first]))


@pytest.mark.parametrize("hold", LIBRARIES.values(), ids=LIBRARIES)
@pytest.mark.parametrize("name", ["store_area", "store_2020"])
def test_a_missing_number_is_not_taken_for_a_level(hold, name):
    fit = sk.fit_kernel(DUMMIES.assign(**{name: Y**2}), Y, sk.Linear())
    with pytest.raises(ValueError, match=rf"lacks the columns \['{name}'\].*declare"):
        fit.predict(hold(FRAME))


def test_a_declared_level_that_the_rows_lack_is_a_column_of_zeros():
    frame, rows = FRAME.assign(store=FRAME["store"].cat.rename_categories(str)), Y > 3
    assert frame["store"][rows].nunique() < 3
    fit = sk.fit_kernel(DUMMIES.iloc[:, [2, 0, 3, 1]], Y, sk.Linear())
    enum = LIBRARIES["polars"](frame).cast({"store": pl.Enum(["1", "2", "3"])})
    for X in frame[rows], pa.table(frame[rows]), enum.filter(rows):
        assert_allclose(fit.predict(X), fit.predict(DUMMIES[rows]))
