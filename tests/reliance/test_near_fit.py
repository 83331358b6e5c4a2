import pickle
from itertools import cycle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import stabkit as sk
from stabkit import RBF, Laplace, Linear, NumericalWarning, Polynomial, tune
from stabkit.reliance._engine import centres, near_kernel
from tests.oracles.houses import houses
from tests.oracles.switches import WAYS, reliance, way, written_out

KERNELS = [Linear(), RBF(2.0), Laplace(2.0), Polynomial(2)]
each_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=repr)
HOUSES = houses(240).astype({"town": "category"})
X, Y = HOUSES.drop(columns="price"), HOUSES.price


def draw(n, seed, noise=0.3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    X[:, 2] = X[:, 1] + X[:, 2] / 3
    return X, 5 + np.sin(2 * X[:, 0]) + X[:, 1] + noise * rng.normal(size=n)


class BothLimits:
    """The definition, written out for models b + sum of a_i k(x, x_i)."""

    def __init__(self, tuned, training, held, intercept, tolerance):
        (self.X, self.y, self.w), self.held, self.tuned = training, held, tuned
        self.intercept, self.K = intercept, tuned.kernel(self.X, self.X)
        self.fit = np.append(tuned.fit.coef, tuned.fit.intercept)
        self.limits = np.array(
            [
                self.J(self.fit) + tolerance * tuned.errors.min(),
                (1 + tolerance) * self.loss(self.fit),
            ]
        )

    def predict(self, a, X):
        return (
            self.tuned.kernel.formula(np.asarray(X), self.X) @ a[:-1]
            + a[-1] * self.intercept
        )

    def J(self, a):
        errors = self.y - self.K @ a[:-1] - a[-1] * self.intercept
        penalty = self.tuned.ridge * a[:-1] @ self.K @ a[:-1]
        return (self.w @ errors**2 + penalty) / self.w.sum()

    def loss(self, a):
        X, y, w = self.held
        return np.average((y - self.predict(a, X)) ** 2, weights=w)

    def coefficients_of(self, model):
        f = model.predict(self.X) - model.intercept
        return np.append(np.linalg.lstsq(self.K, f, 1e-12)[0], model.intercept)

    def ends(self, function, witnesses=()):
        """Searches from near the fit; and from any witnesses, which must be good."""

        def room(a):
            return 1 - np.array([self.J(a), self.loss(a)]) / self.limits

        rng, found = np.random.default_rng(0), []
        starts = list(map(self.coefficients_of, witnesses))
        assert all(room(a).min() > -1e-7 for a in starts)
        starts += list(self.fit + rng.normal(size=(4, len(self.fit))) / 30)
        for sign, start in zip(cycle((1, -1)), starts):
            a = minimize(
                lambda a, sign=sign: sign * function(a),
                start,
                constraints={"type": "ineq", "fun": room},
                tol=1e-11,
                options={"maxiter": 500},
            ).x
            found += [function(a)] * bool(room(a).min() > -1e-7)
        return min(found), max(found)


@pytest.mark.filterwarnings("ignore:.*the mean of y")  # There are only twelve rows.
@each_kernel
@pytest.mark.parametrize("intercept", [True, False])
def test_the_ends_are_those_of_local_searches(kernel, intercept, monkeypatch):
    monkeypatch.setattr(centres, "ENOUGH", 0)
    (X, y), (X_held, y_held) = draw(12, 0), draw(15, 1)
    w, w_held = way("weights", 12)[0], way("weights", 15, 1)[0]
    y, y_held = (y, y_held) if intercept else (y - 5, y_held - 5)
    tuned = tune(X, y, kernel, 0.5, intercept=intercept, sample_weight=w)
    good = tuned.good_models(X_held, y_held, tolerance=0.1, sample_weight=w_held)
    exact = BothLimits(tuned, (X, y, w), (X_held, y_held, w_held), intercept, 0.1)
    i, switched, weight = written_out(X_held, [1], w_held)

    def ratio(a):
        own = (y_held - exact.predict(a, X_held)) ** 2
        cost = weight @ ((y_held[i] - exact.predict(a, switched)) ** 2 - own[i])
        return 1 + cost / exact.loss(a)

    found, at = good.reliance(1), good.predictions([[1, 2, 0]])
    assert good.max_loss == pytest.approx(exact.limits[1])
    expected = exact.ends(ratio, [found.lower.model, found.upper.model])
    assert_allclose([found.lower.bound, found.upper.bound], expected, rtol=1e-4)
    expected = exact.ends(lambda a: exact.predict(a, [[1, 2, 0]])[0])
    assert_allclose([at.lower[0], at.upper[0]], expected, rtol=1e-4)


@each_kernel
@pytest.mark.parametrize("name", WAYS)
def test_a_witness_takes_raw_rows_and_has_its_reliance(kernel, name):
    (X, y), (X_held, y_held) = draw(90, 0), draw(100, 1)
    units, (w, options) = np.array([1e4, 1, 1e-3]), way(name, 100)
    tuned = tune(X * units + units, y, kernel, standardise=True)
    rows = X_held * units + units
    good = tuned.good_models(rows, y_held, sample_weight=w)
    found = good.reliance([0, 2], **options)
    for end in found.lower, found.upper:
        by_hand = reliance(end.model.predict, rows, y_held, [0, 2], w, **options)
        loss = np.average((y_held - end.model.predict(rows)) ** 2, weights=w)
        assert (end.value, end.bound) == pytest.approx((by_hand, by_hand), rel=1e-6)
        assert loss <= good.max_loss * (1 + 1e-7)


@pytest.mark.parametrize("noise", [0.2, 1.0])
def test_the_chosen_centres_give_nearly_the_range_of_them_all(noise, monkeypatch):
    tuned, held = tune(*draw(400, 0, noise)), draw(400, 1, noise)
    chosen = tuned.good_models(*held)
    monkeypatch.setattr(centres, "ENOUGH", 0)
    every = tuned.good_models(*held)
    assert len(chosen.best_model.coef) < len(every.best_model.coef)
    assert_allclose(chosen.table().to_frame(), every.table().to_frame(), rtol=0.05)


def test_a_resample_in_fewer_directions_gives_nearly_the_same_interval(monkeypatch):
    tuned, held = tune(*draw(200, 0)), draw(200, 1)
    options = {"resamples": 8, "level": 0.5, "rng": 0}
    quick = tuned.good_models(*held).table(**options).to_frame()
    monkeypatch.setattr(centres, "FAINT", -1)
    assert_allclose(quick, tuned.good_models(*held).table(**options).to_frame(), 0.05)


@each_kernel
@pytest.mark.parametrize("own_class", [False, True])
def test_units_and_the_order_of_columns_change_nothing(kernel, own_class):
    def table(X, order):
        tuned = tune(X[:120], Y[:120], kernel, 1.0, standardise=True)
        held = X[120:][order], Y[120:]
        good = tuned.good_models(*held)
        if own_class:
            good = sk.rashomon_set(tuned.model_class(), *held, tolerance=0.05)
        found = good.table(resamples=4, level=0.5, rng=0)
        witness = found["area"].upper
        again = sk.model_reliance(witness.model, X[120:], Y[120:], "area")
        assert again.ratio == pytest.approx(witness.value)
        return found.to_frame().sort_index()

    other = X.assign(area=X.area * 1e4, age=1.7e9 - X.age * 86400.0)
    assert_allclose(table(other, X.columns[::-1]), table(X, X.columns), rtol=1e-3)


@pytest.mark.parametrize("name", ["plain", "weights within"])
def test_the_kept_factors_give_a_resample_its_own_kernel_values(name, monkeypatch):
    tuned, held, (w, options) = tune(*draw(150, 0)), draw(200, 1), way(name, 200)
    options |= {"resamples": 4, "level": 0.5, "rng": 0}

    def table():
        return tuned.good_models(*held, sample_weight=w).table(**options).to_frame()

    kept = table()
    monkeypatch.setattr(near_kernel, "KEPT", 0)
    assert_allclose(kept, table(), rtol=1e-6)


def test_coefficients_are_in_raw_units():
    tuned = tune(X[:120], Y[:120], Linear(), standardise=True)
    ranges = tuned.good_models(X[120:], Y[120:]).coefficients().to_frame()
    assert ranges.lower["area"] < 800 < ranges.upper["area"] < 1000
    assert 7000 < ranges.lower["rating"] < 9000 < ranges.upper["rating"]


@each_kernel
def test_with_no_tolerance_only_the_fit_is_left(kernel):
    tuned = tune(X[:120], Y[:120], kernel, 1.0, standardise=True)
    good = pickle.loads(pickle.dumps(tuned.good_models(X[120:], Y[120:], tolerance=0)))
    frame = good.table().to_frame()
    assert_allclose(frame[["lower", "upper"]].T, [frame.reference] * 2, rtol=1e-5)


@pytest.mark.parametrize(
    "rows", [slice(120), slice(None), slice(60), slice(70, 200), slice(119, None, -1)]
)
def test_rows_that_are_largely_the_training_rows_are_refused(rows):
    tuned = tune(X[:120], Y[:120])
    for saved in X[rows], X[rows].astype({"area": "float32"})[X.columns[::-1]]:
        with pytest.raises(ValueError, match="are training rows.*Split"):
            tuned.good_models(saved, Y[rows])


@pytest.mark.parametrize("values", [2, 4, 8])
def test_the_chance_repeats_of_coarse_data_are_allowed(values):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.integers(values, size=(300, 2))
        y = X[:, 0] + rng.integers(2, size=300)
        tuned = tune(X[:150], y[:150], Linear(), 1.0)
        assert tuned.good_models(X[150:], y[150:]).reliance(0).lower.value > 1
    with pytest.raises(ValueError, match="are training rows"):
        tuned.good_models(X[:150], y[:150])


def test_coefficients_that_nothing_limits_are_refused():
    tuned = tune(X[:120], Y[:120], Linear(), 0, standardise=True)
    with pytest.raises(ValueError, match="ridge of 0.*larger ridges"):
        tuned.good_models(X[120:], Y[120:])


def test_resampling_the_rows_of_a_clustered_fit_warns():
    labels = pd.Series(np.arange(240) // 4)
    tuned = tune(X[:120], Y[:120], Linear(), standardise=True, clusters=labels[:120])
    good, options = tuned.good_models(X[120:], Y[120:]), {"resamples": 4, "level": 0.5}
    good.table(clusters=labels[120:], **options)
    with pytest.warns(NumericalWarning, match="tuned on clusters"):
        good.table(**options)


def test_rounded_training_rows_and_a_constant_y_are_refused():
    X, y = draw(100, 0)
    tuned = tune(X, y)
    with pytest.raises(ValueError, match="are training rows"):
        tuned.good_models(X.round(6), y.round(6))
    with pytest.raises(ValueError, match="y is the same in every held-out row"):
        tuned.good_models(X + 1, np.ones(100))
