from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    RidgeClassifier,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from stabkit import NumericalWarning, model_reliance
from tests.oracles.all_pairs import losses, sample, switched
from tests.oracles.tables import LIBRARIES


def pair(result):
    return result.e_orig, result.e_switch


def test_a_model_with_coef_is_not_taken_for_linear():
    X, y = sample()
    glm = PoissonRegressor().fit(X, y**2)
    expected = losses(glm.predict, X, y**2, [0])
    assert pair(model_reliance(glm, X, y**2, 0)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        ("ridge", TypeError, "model must be"),
        (LinearRegression, TypeError, "model must be"),
        (lambda X: X, ValueError, "output of model has 3 columns"),
        (lambda X: X[1:, 0], ValueError, "29 predictions for 30 rows"),
        (lambda X: X[:, 0] * np.nan, ValueError, "missing value in the output"),
    ],
)
def test_bad_model(model, error, message):
    with pytest.raises(error, match=message):
        model_reliance(model, *sample(), 0)


def test_an_output_in_another_row_order_is_refused_and_the_cure_works(labelled_sample):
    frame, y = labelled_sample

    def by_segment(X):
        return pd.concat([part.a + part.b for _, part in X.groupby(X.c > 0)])

    with pytest.raises(ValueError, match="another order"):
        model_reliance(by_segment, frame, y, "a")
    expected = losses(lambda X: X[:, 0] + X[:, 1], frame.to_numpy(), y, [0])
    for model in (
        lambda X: by_segment(X).loc[X.index],
        lambda X: pd.Series((X.a + X.b).to_numpy()),
    ):
        assert pair(model_reliance(model, frame, y, "a")) == pytest.approx(expected)


def classified(count):
    X, y = sample()
    return X, np.argsort(np.argsort(y)) * count // len(y)


@pytest.mark.parametrize(
    "labels",
    [
        [0, 1],
        [True, False],
        [-1, 7],
        ["yes", "no"],
        [0, 1, 2],
        [5, 0, 1],
        ["b", "c", "a"],
    ],
    ids=str,
)
def test_a_classifier_is_scored_on_its_probabilities_whatever_its_labels(labels):
    X, codes = classified(len(labels))
    y = np.array(labels)[codes]
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)

    def brier(rows, y):
        errors = (y[:, None] == model.classes_) - model.predict_proba(rows)
        return np.mean(
            errors[:, 1] ** 2 if len(labels) == 2 else (errors**2).sum(axis=1)
        )

    expected = brier(X, y), brier(*switched(X, y, [0]))
    for held in y, y.tolist(), pd.Series(y, dtype="category"):
        assert pair(model_reliance(model, X, held, 0)) == pytest.approx(expected)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_classifier_gets_its_columns_in_its_own_order(library):
    X, y = classified(2)
    frame = pd.DataFrame(X, columns=list("abc"))
    model = LogisticRegression().fit(frame, y)
    found = model_reliance(model, LIBRARIES[library](frame[list("cab")]), y, "a")
    expected = model_reliance(LogisticRegression().fit(X, y), X, y, 0)
    assert found.ratio == pytest.approx(expected.ratio)


@pytest.mark.parametrize(
    "fit", [RidgeClassifier().fit, lambda X, y: LogisticRegression().fit(X, y).predict]
)
def test_hard_labels_warn_for_two_classes_and_are_refused_for_more(fit):
    X, codes = classified(2)
    y = np.array(["no", "yes"])[codes]
    model = fit(X, y)
    with pytest.warns(NumericalWarning, match="no probabilities") as caught:
        found = model_reliance(model, X, y, 0)
    rows, targets = switched(X, y, [0])
    error_rate = np.mean(getattr(model, "predict", model)(rows) != targets)
    assert (len(caught), found.e_switch) == (1, pytest.approx(error_rate))
    X, y = classified(3)
    with pytest.raises(ValueError, match="3 class labels are not quantities"):
        model_reliance(fit(X, y), X, y, 0)


def test_labels_that_the_classifier_does_not_know_are_refused():
    X, y = classified(2)
    with pytest.raises(ValueError, match=r"level 2 in y.*\[0, 1\]"):
        model_reliance(LogisticRegression().fit(X, y), X, y + 1, 0)


def wrapped(change, **attributes):
    """A classifier of the user's own, whose probabilities pass through `change`."""
    fit = LogisticRegression().fit(*classified(2))
    return SimpleNamespace(
        predict=fit.predict,
        predict_proba=lambda X: change(fit.predict_proba(X)),
        **attributes,
    )


@pytest.mark.parametrize(
    "change", [lambda p: p[:, 1], lambda p: 100 * p, np.log, lambda p: p[:, [0, 1, 1]]]
)
def test_what_is_not_a_table_of_probabilities_is_refused(change):
    with pytest.raises(ValueError, match="predict_proba must give"):
        model_reliance(wrapped(change, classes_=[0, 1]), *classified(2), 0)


def test_labelled_probabilities_are_matched_to_their_classes():
    turned = wrapped(lambda p: pd.DataFrame(p)[[1, 0]], classes_=[0, 1])
    found, expected = (
        model_reliance(model, *classified(2), 0)
        for model in (turned, wrapped(abs, classes_=[0, 1]))
    )
    assert found == expected


def test_a_regressor_may_have_an_empty_list_of_classes():
    X, y = sample()
    fit = LinearRegression().fit(X, y)
    model = SimpleNamespace(predict=fit.predict, classes_=np.array([]))
    expected = losses(fit.predict, X, y, [0])
    assert pair(model_reliance(model, X, y, 0)) == pytest.approx(expected)


def test_probabilities_with_no_classes_warn():
    with pytest.warns(NumericalWarning, match="no classes_"):
        model_reliance(wrapped(abs), *classified(2), 0)


@pytest.mark.filterwarnings("ignore:.* worse than the mean of y")
def test_predictions_of_category_type_are_numbers():
    X, y = classified(3)
    frame, means = pd.DataFrame({"s": pd.Categorical(y)}), {0: 0.0, 1: 4.0, 2: 0.5}
    found = model_reliance(lambda X: X["s"].map(means), frame, X[:, 0], "s")
    expected = losses(
        lambda X: np.array([0, 4, 0.5])[X[:, 0]], y[:, None], X[:, 0], [0]
    )
    assert pair(found) == pytest.approx(expected)
