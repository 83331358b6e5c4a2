import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import stabkit as sk
from stabkit import RBF, Linear, Polynomial, leave_one_out, tune
from tests.oracles.refits import weighted_refits

CLUSTERS = np.array([0, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 0, 4])
RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(13, 2)), RNG.normal(size=13)
DESIGNS = {
    "least squares": (X, Linear()),
    "a column that one cluster owns": (np.c_[X, CLUSTERS == 2], Linear()),
    "wide": (RNG.normal(size=(13, 20)), Linear()),
    "polynomial": (X, Polynomial(2)),
    "rbf": (X, RBF(1.0)),
    "rbf, with repeats": (X[[0, 1, 1, 2, 3, 0, *range(6, 13)]], RBF(1.0)),
}
WEIGHTS = {
    "equal": np.ones(13),
    "unequal": RNG.lognormal(size=13),
    "some of 0": RNG.lognormal(size=13) * ~np.isin(np.arange(13), [1, 4, 12]),
}


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
@pytest.mark.parametrize("w", WEIGHTS.values(), ids=WEIGHTS)
@pytest.mark.parametrize("ridge", [0, 0.3])
@pytest.mark.parametrize("intercept", [False, True])
def test_against_refits_in_high_precision(design, w, ridge, intercept):
    X, kernel = design
    options = {"intercept": intercept, "sample_weight": w, "clusters": CLUSTERS}
    loo = leave_one_out(X, Y, kernel, ridge=ridge, **options)
    exact = weighted_refits(X, Y, kernel, ridge, **options)
    assert_allclose(loo.residuals, exact.residuals, rtol=1e-6)
    assert_allclose(loo.distances, exact.distances * (w > 0), rtol=1e-6, atol=1e-9)
    mse = np.average(exact.residuals**2, weights=w)
    training = np.average((Y - exact.fitted) ** 2, weights=w)
    assert (loo.mse, loo.cv_loo) == pytest.approx((mse, mse - training))
    assert tune(X, Y, kernel, ridge, **options).errors.item() == pytest.approx(mse)


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
@pytest.mark.parametrize("ridge", [0, 0.3])
def test_clusters_of_one_row_change_nothing(design, ridge):
    options = {"ridge": ridge, "intercept": True, "sample_weight": WEIGHTS["some of 0"]}
    rows, alone = (
        leave_one_out(design[0], Y, design[1], clusters=c, **options).to_frame()
        for c in (None, list("abcdefghijklm"))
    )
    assert_allclose(alone, rows, rtol=1e-6, atol=1e-9)


def test_cooks_distance_of_a_cluster_is_the_textbook_one():
    A, w = sm.add_constant(X), WEIGHTS["unequal"]
    whole = sm.WLS(Y, A, w).fit()
    loo = leave_one_out(
        X, Y, Linear(), intercept=True, sample_weight=w, clusters=CLUSTERS
    )
    for i, label in enumerate(CLUSTERS):
        kept = label != CLUSTERS
        moved = whole.predict(A) - sm.WLS(Y[kept], A[kept], w[kept]).fit().predict(A)
        assert loo.cooks_distance[i] == pytest.approx(w @ moved**2 / 3 / whole.scale)


def test_clusters_tell_the_error_on_new_clusters():
    def draw(rng, count):
        """Each cluster has a place and an offset, which a narrow kernel memorises."""
        labels = np.arange(count).repeat(10)
        X = rng.normal(size=(count, 3))[labels] + rng.normal(size=(10 * count, 3)) / 20
        noise = rng.normal(size=count)[labels] + rng.normal(size=10 * count) / 4
        return X, 2 * X[:, 0] + noise, labels

    rng = np.random.default_rng(0)
    (X, y, labels), (X_new, y_new, _) = draw(rng, 50), draw(rng, 1000)
    by_row, by_cluster = tune(X, y), tune(X, y, clusters=labels)
    row_truth, cluster_truth = (
        np.mean((y_new - tuned.fit.predict(X_new)) ** 2)
        for tuned in (by_row, by_cluster)
    )
    assert by_row.errors.min() < row_truth / 5
    assert by_cluster.errors.min() == pytest.approx(cluster_truth, rel=0.4)
    assert by_cluster.leave_one_out().mse == pytest.approx(by_cluster.errors.min())
    assert cluster_truth < row_truth / 1.5


def test_one_cluster_is_refused():
    with pytest.raises(ValueError, match="single label 'a'"):
        leave_one_out(X, Y, Linear(), clusters=["a"] * 13)


def shops(n, levels):
    rng = np.random.default_rng(0)
    shop = np.append(rng.integers(levels - 1, size=n - 1), levels - 1)
    X = pd.DataFrame({"price": 1e5 * rng.normal(size=n), "shop": pd.Categorical(shop)})
    return X, X.price / 1e5 + shop % 3 + rng.normal(size=n)


@pytest.mark.parametrize("ridge", [0, 2.0])
@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.filterwarnings("ignore:The row at position")  # Of the expanded columns.
def test_a_tall_table_in_blocks_agrees_with_its_expanded_columns(ridge, clustered):
    X, y = shops(11_000, 100)
    w = np.random.default_rng(1).lognormal(size=len(y)) * (np.arange(len(y)) > 3)
    options = {"ridge": ridge, "intercept": True, "sample_weight": w}
    clusters = np.arange(len(y)) % 70 if clustered else None
    (loo, fit), (expected, whole) = (
        (
            leave_one_out(rows, y, Linear(), clusters=clusters, **options),
            sk.fit_kernel(rows, y, Linear(), **options),
        )
        for rows in (X, pd.get_dummies(X))
    )
    assert_allclose(loo.to_frame(), expected.to_frame(), rtol=1e-5, atol=1e-9)
    assert_allclose(fit.weights, whole.weights, rtol=1e-7)
    assert_allclose(fit.coef, whole.coef, rtol=1e-6, atol=1e-9)
    assert (fit.rank, fit.intercept) == pytest.approx((whole.rank, whole.intercept))


@pytest.mark.slow
def test_the_memory_of_tune_does_not_grow_as_rows_times_levels():
    X, y = shops(100_000, 200)
    tracemalloc.start()
    tuned = tune(X, y, Linear(), standardise=True)
    assert tuned.leave_one_out().mse == pytest.approx(tuned.errors.min())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 100_000 * 200 / 4


def test_the_plot_names_one_row_of_each_influential_cluster():
    loo = leave_one_out(X, Y, Linear(), intercept=True, clusters=CLUSTERS)
    named = [int(text.get_text()) for text in loo.plot(Figure().subplots()).texts]
    frame = loo.to_frame().assign(size=abs(loo.residuals)).groupby(CLUSTERS)
    most = frame.cooks_distance.max().nlargest(3).index
    assert set(named) == set(frame["size"].idxmax()[most])
