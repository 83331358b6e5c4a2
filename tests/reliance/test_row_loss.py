from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.svm import LinearSVC

from stabkit import LinearModel, NumericalWarning, model_reliance
from tests.oracles.all_pairs import sample, switched
from tests.oracles.switches import WAYS, reliance, way

X, Y = sample()
WORDS = np.array(["low", "mid", "top"])


def absolute(y, predictions):
    return abs(y - predictions)


@pytest.mark.parametrize("cuts", [[0.5], [0.3, 0.6]], ids=["two", "three"])
def test_log_loss_is_scikit_learn_s(cuts):
    labels = WORDS[np.digitize(Y, np.quantile(Y, cuts))]
    model = LogisticRegression().fit(X, labels)
    found = model_reliance(model, X, labels, 0, loss="log")
    rows, targets = switched(X, labels, [0])
    assert found.e_orig == pytest.approx(log_loss(labels, model.predict_proba(X)))
    assert found.e_switch == pytest.approx(log_loss(targets, model.predict_proba(rows)))


def test_a_function_of_probabilities_serves_as_a_classifier_does():
    y = np.median(Y) < Y
    model = LogisticRegression().fit(X, y)
    expected = model_reliance(model, X, y, 0, loss="log").ratio
    found = model_reliance(lambda X: model.predict_proba(X)[:, 1], X, y, 0, loss="log")
    assert found.ratio == pytest.approx(expected)
    brier = model_reliance(model, X, y, 0, loss=lambda y, p: (y - p) ** 2)
    assert brier.ratio == pytest.approx(model_reliance(model, X, y, 0).ratio)


@pytest.mark.parametrize("name", WAYS)
def test_the_caller_s_loss_with_each_way_to_switch(name):
    (w, options), model = way(name, len(Y)), LinearModel([1, -2, 0.5], 3)
    found = model_reliance(model, X, Y, 0, loss=absolute, sample_weight=w, **options)
    expected = reliance(model.predict, X, Y, [0], w, absolute, **options)
    assert found.ratio == pytest.approx(expected)


def test_a_loss_may_write_to_its_arguments():
    def in_place(y, predictions):
        y -= predictions
        return np.abs(y, out=predictions)

    found, expected = (
        model_reliance(lambda X: X[:, 0], X, Y, 0, loss=loss)
        for loss in (in_place, absolute)
    )
    assert found == expected


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        ("mse", "loss must be 'squared', 'log'"),
        ("log", "needs probabilities"),
        (lambda y, p: np.mean(abs(y - p)), "each row's loss, and not their mean"),
        (lambda y, p: y * np.nan, "missing value in the output of loss"),
        (lambda y, p: -abs(y - p), "loss has a mean of -"),
    ],
)
def test_a_bad_loss_is_refused(loss, message):
    with pytest.raises(ValueError, match=message):
        model_reliance(LinearModel([1, 1, 1]), X, Y, 0, loss=loss)


def test_log_loss_and_certainty():
    y = np.median(Y) < Y
    with pytest.raises(ValueError, match="no probabilities for a log loss"):
        model_reliance(LinearSVC(dual=False).fit(X, y), X, y, 0, loss="log")
    with pytest.warns(NumericalWarning, match="probability of 0|far worse") as caught:
        model_reliance(lambda X: X[:, 0] > 0, X, y, 0, loss="log")
    assert ["probability of 0" in str(each.message) for each in caught] == [True, False]


@pytest.mark.filterwarnings("ignore:.* worse than the mean of y")
def test_log_loss_keeps_a_probability_too_small_to_subtract_from_1():
    scores = np.array([-80.0, -50.0, 1.0, 50.0, 80.0])
    y = np.array([0, 1, 1, 0, 1])
    model = SimpleNamespace(
        classes_=[0, 1], predict=np.sign, predict_proba=lambda X: expit(X * [-1, 1])
    )
    found = model_reliance(model, scores, y, 0, loss="log")
    rows, targets = switched(scores[:, None], y, [0])
    assert found.e_orig == pytest.approx(np.mean(np.logaddexp(0, scores) - y * scores))
    assert found.e_switch == pytest.approx(
        np.mean(np.logaddexp(0, rows[:, 0]) - targets * rows[:, 0])
    )
