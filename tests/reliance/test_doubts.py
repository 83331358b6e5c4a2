"""The warnings of a poor model and of a reliance that a few rows produce."""

import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import stabkit as sk
from stabkit import LinearClass, NumericalWarning, model_reliance, rashomon_set
from stabkit.reliance._engine.pairs import Pairing
from stabkit.reliance._engine.reference import PREDICTIONS, Reference
from stabkit.reliance.switching import Switch

FIVE = [3, 77, 150, 151, 399]


def linear(n, slope=1.0, draw="normal", seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(3, (n, 2)) if draw == "t" else getattr(rng, draw)(size=(n, 2))
    return X, slope * X.sum(axis=1) + rng.normal(size=n)


def total(X):
    return np.asarray(X).sum(axis=1)


def test_an_overfitted_model_is_worse_than_the_mean():
    X, y = linear(800, slope=0.1)
    model, X, y = KNeighborsRegressor(2).fit(X[:400], y[:400]), X[400:], y[400:]
    loss = np.mean((y - model.predict(X)) ** 2)
    assert loss < 2 * y.var()
    message = (
        f"is worse than the mean of y: its loss is {loss:.4g}, against {y.var():.4g}"
    )
    with pytest.warns(NumericalWarning, match=f"model {message}") as caught:
        model_reliance(model, X, y, 0, permutations=1)
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.warns(NumericalWarning, match=f"reference {message}"):
        sk.model_class_reliance(LinearClass(), X, y, 0, epsilon=0, reference=model)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", ["squared", "log"])
def test_a_classifier_competes_with_the_shares_of_its_classes(classes, loss):
    X, y = linear(200)
    labels = np.argsort(np.argsort(y)) * classes // len(y)
    model_reliance(LogisticRegression().fit(X, labels), X, labels, 0, loss=loss)
    shares = np.bincount(labels) / len(y)
    of_mean = -shares @ np.log(shares)
    if loss == "squared":
        of_mean = shares @ (1 - shares) / (2 if classes == 2 else 1)
    with pytest.warns(NumericalWarning, match=f"against {of_mean:.4g}"):
        model_reliance(LogisticRegression().fit(-X, labels), X, labels, 0, loss=loss)


def test_hard_labels_compete_with_the_commonest_label():
    X, y = linear(2000, slope=0.3)
    model = KNeighborsClassifier(99).fit(X, y > 0)
    with pytest.warns(NumericalWarning, match="hard labels") as caught:
        found = model_reliance(model.predict, X, y > 0, 0, permutations=1)
    assert found.e_orig > 1.3 * np.var(y > 0) and len(caught) == 1


def test_the_weights_decide_whether_a_model_is_poor():
    X, y = linear(200)
    y[100:] *= -1
    first = np.repeat([1, 1e-3], 100)
    model_reliance(total, X, y, 0, sample_weight=first)
    with pytest.warns(NumericalWarning, match="far worse than the mean"):
        model_reliance(total, X, y, 0, sample_weight=first[::-1])


@pytest.mark.parametrize("n", [20, 50, 200])
def test_a_weak_model_that_loses_by_chance_is_not_doubted(n):
    lost = 0
    for seed in range(20):
        X, y = linear(200 + n, slope=0.15, seed=seed)
        model = LinearRegression().fit(X[:200], y[:200])
        found = model_reliance(model, X[200:], y[200:], 0, permutations=1, rng=0)
        lost += found.e_orig > y[200:].var()
    assert lost


def five_extreme_rows():
    X, y = linear(400)
    extra = np.array([80, -90, 100, 70, -110])
    X[FIVE, 0] += extra
    y[FIVE] += extra
    return X, y


@pytest.mark.parametrize("model", [total, sk.LinearModel([1, 1])])
@pytest.mark.parametrize("way", ["plain", "within", "conditional", "weights"])
def test_five_rows_that_produce_a_reliance_are_named(model, way):
    X, y = five_extreme_rows()
    weights = np.arange(400) % 4  # Rows of weight 0 must keep their positions.
    options = {
        "within": {"within": np.arange(400) % 7},
        "conditional": {"conditional": True},
        "weights": {"sample_weight": weights},
    }.get(way, {})
    with pytest.warns(NumericalWarning, match=re.escape(f"rows {FIVE}")) as caught:
        assert model_reliance(model, X, y, 0, **options).ratio > 100
    assert len(caught) == 1
    model_reliance(model, X, y, 1, **options)


def test_a_table_names_the_rows_by_label_and_the_reliance_without_them():
    X, y = five_extreme_rows()
    rest = model_reliance(total, np.delete(X, FIVE, 0), np.delete(y, FIVE), 0).ratio
    frame = pd.DataFrame(X, columns=["a", "b"], index=[f"r{i}" for i in range(400)])
    good = rashomon_set(LinearClass(), frame, y, tolerance=0.05, reference=total)
    with pytest.warns(NumericalWarning, match=r"\['a'\].*\['r3', 'r77',") as caught:
        good.table()
    (warning,) = caught
    said = re.search(r"about (\d+\.\d+)", str(warning.message))[1]
    assert float(said) == pytest.approx(rest, rel=0.15)


@pytest.mark.parametrize("draw", ["normal", "lognormal", "t"])
@pytest.mark.parametrize("n", [15, 1000])
def test_a_large_reliance_on_ordinary_data_is_not_doubted(draw, n):
    for seed in range(10):
        X, y = linear(n, 9.0, draw, seed)
        assert model_reliance(sk.LinearModel([9, 9]), X, y, 0).ratio > 5


@pytest.mark.parametrize(("slope", "most"), [(0.1, 4), (5.0, 10)])
def test_the_checks_take_a_few_predictions_a_row(slope, most):
    (X, y), asked = linear(1000, slope), []

    def model(X):
        asked.append(len(X))
        return slope * total(X)

    model_reliance(model, X, y, 0, permutations=1)
    assert sum(asked) <= most * len(y)


def test_the_check_of_rows_does_not_expand_a_category():
    n, levels = 100_000, 100
    X, y = linear(n, 5.0)
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(
        shop=pd.Categorical(np.arange(n) % levels)
    )
    model = sk.fit_kernel(frame[:500], y[:500], sk.Linear(), ridge=1.0)
    tracemalloc.start()
    ratio = model_reliance(model, frame, y, "a").ratio
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ratio > 5 and peak < 8 * n * levels


@pytest.mark.parametrize(("n", "estimated"), [(500, False), (5000, True)])
def test_another_library_s_reference_predicts_few_pairs(n, estimated):
    (X, y), asked = linear(n), []

    def model(X):
        asked.append(len(X))
        return total(X)

    switches = [Switch([0], (0,), Pairing(n))]
    theirs, ours = (
        Reference(f, X, y, None, True) for f in (model, sk.LinearModel([1, 1]))
    )
    found = theirs.reliances(switches)
    assert sum(asked) <= PREDICTIONS + 3 * n
    exact = ours.reliances(switches)
    assert found.values == pytest.approx(exact.values, rel=0.01 if estimated else 1e-10)
    assert (found.estimated, exact.estimated) == (estimated, False)
    assert theirs.reliances(switches) == found
