from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics.pairwise import rbf_kernel

import stabkit as sk
from stabkit import RBF, KernelModel, LinearModel
from tests.oracles.all_pairs import losses, sample


def test_a_kernel_model_made_by_hand_matches_columns_by_name():
    frame = pd.DataFrame(sample()[0], columns=list("abc"))
    expected = rbf_kernel(frame, frame[:2], gamma=0.5) @ [1, 2]
    model = KernelModel([1, 2], 0, RBF(1.0), frame[:2])
    assert model.predict(frame[list("cba")]).to_numpy() == pytest.approx(expected)
    for coef in ([1, 2, 3], pd.Series([2, 1], [1, 0])):
        with pytest.raises(ValueError, match="coef does not match dictionary"):
            KernelModel(coef, 0, RBF(1.0), frame[:2])


def test_a_regression_on_a_one_column_target_converts():
    X, y = sample()
    fit = LinearRegression().fit(X, y[:, None])
    model = LinearModel(fit.coef_, fit.intercept_)
    assert model.predict(X) == pytest.approx(fit.predict(X)[:, 0])


def test_a_subclass_that_predicts_otherwise_gets_no_shortcut():
    class Clipped(LinearModel):
        def predict(self, X):
            return super().predict(X).clip(0)

    X, y = sample()
    expected = losses(lambda X: X.sum(axis=1).clip(0), X, y, [0])[1]
    assert sk.model_reliance(Clipped([1, 1, 1]), X, y, 0).e_switch == pytest.approx(
        expected
    )


def test_changing_the_weights_that_a_fit_returned_does_not_change_the_fit():
    X, y = sample()
    fit = sk.fit_kernel(X, y, sk.Linear())
    fit.weights[:] = 0
    assert fit.predict(X) == pytest.approx(X @ np.linalg.lstsq(X, y, rcond=None)[0])


def test_a_model_follows_the_labels_that_its_coefficients_have_now():
    model, X = LinearModel({"b": 3, "a": 1}), pd.DataFrame({"a": [1], "b": [10]})
    model.coef.index = ["a", "b"]
    assert model.predict(X)[0] == LinearModel(**vars(model)).predict(X)[0] == 13


def test_a_subclass_may_have_fields_and_set_up_of_its_own():
    @dataclass(frozen=True)
    class Described(LinearModel):
        features: tuple = ("a", "b")

        def __post_init__(self):
            pass

    assert Described(np.array([1.0, 2.0])).predict([[1, 1]]) == [3]


def test_fits_have_coef_as_models_do():
    X, y = [[1.0, 1.0]], [2.0]
    assert sk.gradient_descent(X, y, steps=50).coef == pytest.approx([1, 1])
    other = sk.other_interpolant(X, y, sk.Linear(), [[1, -1]], [1])
    assert other.coef == pytest.approx([2, 0])
    bumps = sk.other_interpolant(X, y, sk.RBF(1.0), [[0, 0]], [3])
    assert bumps.coef == pytest.approx([2 - 3 / np.e, 3])
