import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from stabkit import LinearModel, NumericalWarning, model_reliance
from tests.reliance.oracle import losses, sample


def curved(X):
    return np.sin(X[:, 0]) * X[:, 1] + X[:, 2]


def pair(result):
    return result.e_orig, result.e_switch


@pytest.mark.parametrize("group", [[0], [2, 0], [0, 1, 2]])
@pytest.mark.parametrize("n", [2, 30, 700])
def test_matches_every_pair_written_out(group, n):
    X, y = sample(n=n)
    linear = LinearModel([1, -2, 0.5], 3)
    for model, predict in ((curved, curved), (linear, linear.predict)):
        expected = losses(predict, X, y, group)
        result = model_reliance(model, X, y, group)
        assert pair(result) == pytest.approx(expected, rel=1e-12)
        assert result.ratio == pytest.approx(expected[1] / expected[0])


def test_a_model_with_coef_is_not_taken_for_linear():
    X, y = sample()
    glm = PoissonRegressor().fit(X, y**2)
    expected = losses(glm.predict, X, y**2, [0])
    assert pair(model_reliance(glm, X, y**2, 0)) == pytest.approx(expected)


def test_permutations_are_unbiased_and_seeded():
    # With five rows, permutations that left rows in place would be far off.
    X, y = sample(n=5)
    exact = model_reliance(curved, X, y, 2)
    rng = np.random.default_rng(0)
    draws = [
        model_reliance(curved, X, y, 2, permutations=10, rng=rng).e_switch
        for _ in range(200)
    ]
    error = np.std(draws) / np.sqrt(len(draws))
    assert abs(np.mean(draws) - exact.e_switch) < 4 * error
    assert 4 * error < abs(exact.e_switch - exact.e_orig) / 5
    assert model_reliance(curved, X, y, 2, permutations=10, rng=0).e_switch == draws[0]


def test_too_many_pairs_are_refused_before_any_prediction():
    X, y = sample(n=5001)
    with pytest.raises(ValueError, match="permutations=.*max_pairs"):
        model_reliance(lambda X: pytest.fail("predicted"), X, y, 0)
    assert model_reliance(LinearModel([0, 1, 1]), X, y, 0).ratio == 1
    with pytest.raises(ValueError, match="90 pairs"):
        model_reliance(curved, X[:10], y[:10], 0, max_pairs=89)
    assert model_reliance(curved, X[:10], y[:10], 0, max_pairs=90).e_orig > 0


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


@pytest.fixture
def labelled_sample():
    X, y = sample()
    return pd.DataFrame(X, columns=list("abc"), index=range(100, 100 + len(X))), y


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


def test_a_regression_on_a_one_column_target_converts():
    X, y = sample()
    fit = LinearRegression().fit(X, y[:, None])
    model = LinearModel(fit.coef_, fit.intercept_)
    assert model.predict(X) == pytest.approx(fit.predict(X)[:, 0])
