import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes

import stabkit as sk
from stabkit import RBF, Linear, NumericalWarning, Polynomial, tune
from tests.oracles.houses import houses

HOUSES = houses(200).astype({"town": "category"})
X, Y = HOUSES.drop(columns="price"), HOUSES.price
W = np.random.default_rng(0).lognormal(size=200) * (np.arange(200) != 7)


@pytest.mark.parametrize("kernel", [Linear(), RBF(3.0), Polynomial(2)], ids=repr)
@pytest.mark.parametrize("w", [None, W], ids=["plain", "weights"])
def test_it_is_the_fit_to_columns_standardised_by_hand(kernel, w):
    numbers = X.drop(columns="town")
    centred = numbers - np.average(numbers, axis=0, weights=w)
    scale = np.sqrt(np.average(centred**2, axis=0, weights=w))
    Z = X.assign(**centred / scale)
    tuned = tune(X, Y, kernel, sample_weight=w, standardise=True)
    options = {"ridge": tuned.ridge, "intercept": True, "sample_weight": w}
    fit, loo = (f(Z, Y, kernel, **options) for f in (sk.fit_kernel, sk.leave_one_out))

    assert tuned.kernel == tuned.fit.kernel == kernel
    assert_allclose(tuned.fit.predict(X[X.columns[::-1]]), fit.predict(Z))
    assert_allclose(tuned.leave_one_out().to_frame(), loo.to_frame(), rtol=1e-6)
    assert tuned.errors.min() == pytest.approx(loo.mse)
    if kernel == Linear():
        raw = tuned.fit.intercept + pd.get_dummies(X, dtype=float) @ tuned.fit.weights
        assert_allclose(raw, fit.predict(Z))


def test_with_no_intercept_the_line_passes_through_the_origin():
    tuned = tune(X[["area", "age"]], Y, Linear(), intercept=False, standardise=True)
    assert tuned.fit.predict([[0, 0]]) == [0]
    with pytest.warns(NumericalWarning, match="no intercept"):
        tune(X[["age"]], Y, Linear(), 1.0, intercept=False).leave_one_out()


def test_a_constant_column_is_ignored():
    rounded = np.where(np.arange(200) % 2, 0.3, 0.1 * 3)
    tuned, without = (
        tune(rows, Y, RBF(3.0), standardise=True) for rows in (X.assign(c=rounded), X)
    )
    assert_allclose(tuned.fit.predict(X.assign(c=1e6)), without.fit.predict(X))


def test_later_changes_to_the_data_do_not_reach_the_tuning():
    rows, y, w = X[["area", "age"]].to_numpy(copy=True), Y.to_numpy(float), W.copy()
    tuned = tune(rows, y, sample_weight=w)
    rows[:], y[:], w[:] = 0, 0, 0
    assert tuned.leave_one_out().mse == pytest.approx(tuned.errors.min())


def test_own_kernels_on_very_unequal_scales_name_the_columns():
    wide = X.assign(area=X.area * 10)
    with pytest.warns(NumericalWarning, match=r"'area'.*\['rating', 'town'\]"):
        tune(wide, Y, Linear())
    tune(wide, Y, Linear(), standardise=False)


@pytest.mark.parametrize("frequency", [2, 25])
def test_the_default_kernels_find_detail_at_any_scale(frequency):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 300)
    tuned = tune(1e6 * x, np.sin(frequency * x) + rng.normal(size=300) / 10)
    assert tuned.kernels[0] == Linear() and tuned.errors.min() < 0.02


def test_too_many_rows_for_the_default_kernels_are_refused():
    with pytest.raises(ValueError, match=r"5,001 rows.*kernels=Linear\(\)"):
        tune(np.arange(5001), np.arange(5001))


def test_the_plain_call_says_when_it_lacks_an_intercept():
    X, y = load_diabetes(return_X_y=True)
    tuned = tune(X, y, Linear())
    with pytest.warns(NumericalWarning, match="About 8.% .*intercept=True"):
        plain = sk.leave_one_out(X, y, tuned.kernel, ridge=tuned.ridge)
    assert tuned.leave_one_out().mse < y.var() < plain.mse
    sk.leave_one_out(X, y - y.mean(), Linear())
    with pytest.warns(NumericalWarning, match="no intercept"):
        sk.leave_one_out(X, y + 1000, RBF(0.05))


@pytest.mark.filterwarnings("ignore:The best of the ridges")
def test_a_tiny_ridge_is_chosen_only_if_it_gains_much():
    outcomes = set()
    for seed, noise in enumerate(np.geomspace(0.003, 0.3, 12)):
        rng = np.random.default_rng(seed)
        X = rng.uniform(-2, 2, size=(150, 2))
        y = np.sin(X[:, 0]) * X[:, 1] + noise * rng.normal(size=150)
        tuned, every = tune(X, y), tune(X, y, ridges=np.geomspace(3e-6, 30, 29))
        is_tiny, would_be = tuned.ridge < 150e-5, every.ridge < 150e-5
        assert tuned.errors.min() <= (1.01 if is_tiny else 1.11) * every.errors.min()
        assert tuned.leave_one_out().mse == pytest.approx(tuned.errors.min())
        outcomes.add((is_tiny, would_be))
    assert {(True, True), (False, True)} <= outcomes


def test_constant_columns_do_not_change_the_default_kernels():
    assert tune(X.assign(a=1.0, b=0), Y).errors == pytest.approx(tune(X, Y).errors)


def test_wider_kernels_are_tried_while_they_help():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 4))
    tuned = tune(X, X[:, 0] * X[:, 1] + rng.normal(size=150) / 4)
    assert tuned.kernel.bandwidth > 3


def test_least_squares_is_not_warned_about_its_units():
    raw, scaled = (
        tune(X.assign(area=X.area * unit), Y, Linear(), 0) for unit in (1, 100)
    )
    assert raw.errors == pytest.approx(scaled.errors)
