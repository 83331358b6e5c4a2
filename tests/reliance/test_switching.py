import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from stabkit import (
    LinearClass,
    LinearModel,
    NumericalWarning,
    RidgeClass,
    model_reliance,
    rashomon_set,
)
from tests.oracles.all_pairs import sample
from tests.oracles.switches import reliance
from tests.oracles.tables import LIBRARIES, stores


def curved(X):
    return np.sin(X[:, 0]) * X[:, 1] + X[:, 2]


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


def test_conditional_reliance_of_least_squares_is_the_rise_from_refitting():
    X, y = sample()
    full, without = LinearRegression().fit(X, y), LinearRegression().fit(X[:, 1:], y)
    found = model_reliance(full, X, y, 0, conditional=True)
    rise = np.mean((y - without.predict(X[:, 1:])) ** 2) - found.e_orig
    assert found.e_switch - found.e_orig == pytest.approx(2 * 30 / 29 * rise)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.filterwarnings("ignore:.* worse than the mean of y")
def test_a_conditional_switch_hands_a_model_its_own_kind_of_frame(library):
    frame, dummies, y = stores()
    counts = np.arange(36) % 5 + 2 * frame.store.cat.codes
    table = LIBRARIES[library](frame.assign(count=counts))

    def model(rows):
        assert type(rows) is type(table)
        price, count = (np.asarray(rows[name]) for name in ("price", "count"))
        return price * count + np.array([str(s) == "2" for s in rows["store"]])

    numbers = np.column_stack([dummies, counts])
    expected = reliance(
        lambda X: X[:, 0] * X[:, 4] + X[:, 2],
        numbers,
        y,
        [4, 0],
        conditional=True,
    )
    found = model_reliance(model, table, y, ["count", "price"], conditional=True)
    assert found.ratio == pytest.approx(expected)
    with pytest.raises(ValueError, match="column 'store' of X into fractions.*within"):
        model_reliance(model, table, y, "store", conditional=True)


def test_a_table_goes_without_a_reference_that_cannot_take_fractions():
    frame, _, y = stores()
    good = rashomon_set(
        LinearClass(),
        frame,
        y,
        tolerance=0.1,
        reference=lambda X: X.price + 4 * (X.store == 2),
    )
    with pytest.warns(NumericalWarning, match="NaN for a category"):
        found = good.table(conditional=True).to_frame()
    assert found.isna().sum().sum() == 1 and pd.isna(found.reference["store"])


@pytest.mark.parametrize("wide", [False, True])
def test_a_group_with_no_residual_is_refused(wide):
    X, y = sample(n=8, d=12) if wide else sample()
    X = X if wide else np.column_stack([X, X[:, 0] - 2 * X[:, 1] + 5])
    message = r"predict \[0\] exactly, so conditional=True leaves no residual"
    with pytest.raises(ValueError, match=message):
        rashomon_set(RidgeClass(0.1), X, y, tolerance=0.1).table(conditional=True)
    with pytest.raises(ValueError, match=message):
        model_reliance(curved, X, y, 0, conditional=True)


@pytest.mark.parametrize("kind", [bool, int])
def test_a_model_that_reads_whole_numbers_as_labels_cannot_take_fractions(kind):
    frame, _, y = stores()
    frame["store"] = (frame.store == 2).astype(kind)

    def reliance_of(step):
        steps = make_column_transformer((step, ["store"]), remainder="passthrough")
        model = make_pipeline(steps, LinearRegression()).fit(frame, y)
        return model_reliance(model, frame, y, "store", conditional=True).ratio

    assert reliance_of("passthrough") > 2
    with pytest.raises(ValueError, match="seems to read them as labels"):
        reliance_of(OneHotEncoder())
    with pytest.warns(NumericalWarning, match="seems to read them as labels"):
        reliance_of(OneHotEncoder(handle_unknown="ignore"))
