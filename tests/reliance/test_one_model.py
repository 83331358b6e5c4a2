import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import stabkit as sk
from stabkit import LinearModel, NumericalWarning, model_reliance
from tests.oracles.all_pairs import losses, sample


def curved(X):
    return np.sin(X[:, 0]) * X[:, 1] + X[:, 2]


def pair(result):
    return result.e_orig, result.e_switch


@pytest.mark.parametrize("group", [[0], [2, 0], [0, 1, 2]])
@pytest.mark.parametrize("n", [2, 30, 700])
@pytest.mark.filterwarnings("ignore:.* worse than the mean of y")
def test_matches_every_pair_written_out(group, n):
    X, y = sample(n=n)
    linear = LinearModel([1, -2, 0.5], 3)
    for model, predict in ((curved, curved), (linear, linear.predict)):
        expected = losses(predict, X, y, group)
        result = model_reliance(model, X, y, group)
        assert pair(result) == pytest.approx(expected, rel=1e-12)
        assert result.ratio == pytest.approx(expected[1] / expected[0])


@pytest.mark.parametrize("dtype", ["category", "object", "string"])
def test_a_pipeline_gets_its_text_columns_with_their_dtypes(dtype):
    X, y = sample(n=12)
    towns = np.array(["Ayr", "Ely", "Rye"] * 4)
    frame = pd.DataFrame(
        {"town": towns, "x": X[:, 0], "k": np.arange(12)}, index=[7] * 12
    )
    frame = frame.astype({"town": dtype, "k": "Int64"})
    encode = make_column_transformer(
        (OneHotEncoder(), ["town"]), remainder="passthrough"
    )
    pipeline = make_pipeline(encode, LinearRegression()).fit(frame, y)

    def predict(rows):
        assert rows.dtypes.equals(frame.dtypes)
        return pipeline.predict(rows)

    errors = [
        (y - pipeline.predict(frame.assign(town=np.roll(towns, k)))) ** 2
        for k in range(12)
    ]
    expected, before = (np.mean(errors[0]), np.mean(errors[1:])), frame.copy()
    assert pair(model_reliance(predict, frame, y, "town")) == pytest.approx(expected)
    assert pair(
        model_reliance(pipeline, frame.iloc[:, ::-1], y, "town")
    ) == pytest.approx(expected)
    pd.testing.assert_frame_equal(frame, before)


def test_named_coefficients_follow_their_columns():
    X, y = sample()
    frame = pd.DataFrame(X, columns=list("abc"))
    model = LinearModel({"b": 2, "c": 3, "a": 1}, 0.5)
    assert model.predict(frame).to_numpy() == pytest.approx(X @ [1, 2, 3] + 0.5)
    expected = losses(lambda X: X @ [1, 2, 3] + 0.5, X, y, [1])
    assert pair(model_reliance(model, frame, y, "b")) == pytest.approx(expected)


def test_a_model_that_overwrites_its_input_does_no_harm():
    def overwrite(X):
        X *= 2
        return X[:, 0]

    X, y = sample()
    expected = losses(lambda X: 2 * X[:, 0], X, y, [0])
    assert pair(model_reliance(overwrite, X, y, 0)) == pytest.approx(expected)
    assert (sample()[0] == X).all()


def test_missing_values_reach_the_model_only_on_request():
    X, y = sample()
    X[3, 1] = np.nan

    def impute(X):
        return curved(np.nan_to_num(np.asarray(X)))

    for held in (X, pd.DataFrame(X)):
        with pytest.raises(ValueError, match="column 1 of X.*allow_missing"):
            model_reliance(impute, held, y, 1)
        result = model_reliance(impute, held, y, 1, allow_missing=True)
        assert pair(result) == pytest.approx(losses(impute, X, y, [1]))
    with pytest.raises(ValueError, match="missing value in column 'town'"):
        model_reliance(impute, pd.DataFrame({"town": ["Ayr", None]}), [1, 2], 0)
    with pytest.raises(ValueError, match="missing value in column 1"):
        model_reliance(LinearModel([1, 1, 1]), X, y, 0)


def test_a_perfect_fit_warns():
    X, _ = sample()
    with pytest.warns(NumericalWarning, match="interpolates"):
        assert model_reliance(curved, X, curved(X), 0).ratio == np.inf


@pytest.mark.filterwarnings("ignore:.* worse than the mean of y")
def test_a_model_that_needs_more_than_a_row_s_columns_is_noticed(labelled_sample):
    frame, y = labelled_sample
    for model in (
        lambda X: X.a + frame.b.reindex(X.index, fill_value=0),
        lambda X: X.a.shift(fill_value=0),
    ):
        with pytest.warns(NumericalWarning, match="reordered and lose their labels"):
            model_reliance(model, frame, y, "a")
    with pytest.raises(KeyError, match="Move the index into a column"):
        model_reliance(lambda X: frame.b.loc[X.index], frame, y, "a")


def test_masked_values_reach_the_model_as_missing():
    X, y = sample()
    X[3, 1] = -999
    filled = np.where(X == -999, 0, X)
    result = model_reliance(
        lambda X: np.nansum(X, axis=1),
        np.ma.masked_equal(X, -999),
        y,
        0,
        allow_missing=True,
    )
    assert pair(result) == pytest.approx(
        losses(lambda X: X.sum(axis=1), filled, y, [0])
    )


def own_models(X, y):
    """Each of the package's results that is linear, or has a kernel that factorises."""
    rbf, train = sk.RBF(2.0), (X[:20], y[:20])

    def witness(kernel):
        model_class = sk.KernelClass(kernel, X[:8], 9.0, 1.0)
        return sk.model_class_reliance(model_class, *train, 0, epsilon=0.1).upper.model

    return [
        sk.fit_kernel(*train, sk.Linear()),
        sk.fit_kernel(*train, rbf, ridge=0.1),
        sk.fit_kernel(*train, rbf, ridge=0.1).predict,
        sk.gradient_descent(*train, steps=5),
        sk.other_interpolant(X[:2], y[:2], sk.Linear(), [[1, 1, 1]], [1]),
        sk.other_interpolant(*train, rbf, [[1, 1, 1]], [1]),
        witness(rbf),
        witness(sk.Linear()),
    ]


@pytest.mark.parametrize("group", [[1], [2, 0], [0, 1, 2]])
def test_own_models_visit_no_pair(group):
    X, y = sample()
    for model in own_models(X, y):
        expected = losses(getattr(model, "predict", model), X, y, group)
        found = model_reliance(model, X, y, group, max_pairs=0)
        assert pair(found) == pytest.approx(expected, rel=1e-10)


def test_own_models_serve_past_the_limit_on_pairs():
    # Copies of 30 rows have those rows' mean loss over all n² pairs.
    X, y = sample()
    for model in own_models(X, y):
        e_orig, e_switch = losses(getattr(model, "predict", model), X, y, [0])
        cost = (e_switch - e_orig) * (29 / 30) / (5999 / 6000)
        found = model_reliance(model, np.tile(X, (200, 1)), np.tile(y, 200), 0)
        assert pair(found) == pytest.approx((e_orig, e_orig + cost), rel=1e-10)


def test_huge_coefficients_that_cancel_keep_their_digits():
    X, y = sample()
    model = sk.KernelModel([1e7, -1e7], 0, sk.RBF(2.0), [[0, 0, 0], [1e-7, 1e-7, 0]])
    expected = losses(model.predict, X, y, [0])
    assert pair(model_reliance(model, X, y, 0)) == pytest.approx(expected, rel=1e-7)
