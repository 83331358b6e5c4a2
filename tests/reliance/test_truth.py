"""On data whose truth is known, the documented defaults tell it."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import stabkit as sk
from stabkit import LinearClass, NumericalWarning, rashomon_set, tune
from tests.oracles.houses import houses


def curve(rng, n):
    """Column 2 is noise, and column 3 nearly repeats column 1."""
    X = rng.normal(size=(n, 4))
    X[:, 3] = X[:, 1] + 0.3 * X[:, 3]
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(size=n) / 2


def useless_category(rng, n=500):
    x = rng.normal(size=n)
    X = pd.DataFrame({"x": x, "$a$ <b>": pd.Categorical(rng.integers(50, size=n))})
    return X, x + rng.normal(size=n)


@pytest.mark.parametrize("seed", range(4))
def test_good_models_are_good_on_fresh_rows_and_need_what_matters(seed):
    rng = np.random.default_rng(seed)
    tuned = tune(*curve(rng, 400))
    table, (X, y) = tuned.good_models(*curve(rng, 400)).table(), curve(rng, 5000)
    witnesses = [end.model for r in table.values() for end in (r.lower, r.upper)]
    fit, *losses = (np.mean((y - f.predict(X)) ** 2) for f in (tuned.fit, *witnesses))
    assert max(losses) < 1.25 * fit
    assert table[0].lower.value > 2 and table[2].lower.value < 1


def test_the_tolerance_moves_the_range():
    rng = np.random.default_rng(0)
    tuned, held = tune(*curve(rng, 300)), curve(rng, 300)
    narrow, wide = (
        tuned.good_models(*held, tolerance=t).reliance(0) for t in (0.01, 0.09)
    )
    ratio = (wide.upper.value - wide.lower.value) / (
        narrow.upper.value - narrow.lower.value
    )
    assert ratio == pytest.approx(3, rel=0.2)  # An ellipsoid's width is a square root.


def test_the_source_s_class_does_not_need_noise():
    rng = np.random.default_rng(0)
    tuned, held = tune(*curve(rng, 300), sk.RBF(1.0)), curve(rng, 150)
    good = rashomon_set(tuned.model_class(centres=300), *held, tolerance=0.05)
    fit_loss = np.mean((held[1] - tuned.fit.predict(held[0])) ** 2)
    assert good.max_loss == pytest.approx(1.05 * fit_loss)
    assert good.reliance(2).lower.value < 1


def test_the_whole_analysis_is_the_same_in_any_units():
    def analyse(rows):
        X, y = rows.drop(columns="price"), rows.price
        tuned = tune(X[:200], y[:200])
        tuned.leave_one_out()
        table = tuned.good_models(X[200:], y[200:]).table(resamples=40, rng=0)
        return table.to_frame()

    rows = houses(400).astype({"town": "category"})
    other = rows.assign(
        area=rows.area * 1e4, age=2020 - rows.age, price=rows.price / 1e3
    )
    table = analyse(rows)
    assert_allclose(analyse(other), table, rtol=1e-4)
    assert list(table.ci_lower > 1) == [True, True, True, False]


@pytest.mark.parametrize("model_class", [LinearClass(), sk.RidgeClass(100.0)], ids=repr)
def test_a_useless_category_is_put_down_to_chance(model_class):
    X, y = useless_category(np.random.default_rng(0))
    good = rashomon_set(model_class, X, y, tolerance=0.05)
    table = good.table(resamples=40, rng=0)
    _, lower, upper, ci_lower, ci_upper = table.to_frame().iloc[1]
    assert ci_lower < 1 < lower < upper < ci_upper
    assert [each.by_chance for each in table.values()] == [False, True]
    assert "Chance alone" in repr(table) and "Chance alone" in repr(table["$a$ <b>"])
    assert "<b>" not in table._repr_html_() and "$a$" not in table._repr_html_()


def test_chance_is_the_f_test():
    said = []
    for seed in range(20):
        X, y = useless_category(np.random.default_rng(seed))
        y += 0.45 * (X.iloc[:, 1].astype(int) % 2)
        full, without = (
            sm.OLS(y, sm.add_constant(pd.get_dummies(A, drop_first=True) * 1.0)).fit()
            for A in (X, X[["x"]])
        )
        found = rashomon_set(LinearClass(), X, y, tolerance=0.01).reliance(1)
        assert found.by_chance == (full.compare_f_test(without)[1] > 0.01)
        said.append(found.by_chance)
    assert any(said) and not all(said)


def test_a_set_that_holds_the_constant_model_is_said_once():
    X, y = curve(np.random.default_rng(0), 300)
    with pytest.warns(NumericalWarning, match="A constant model") as caught:
        rashomon_set(LinearClass(), X[:, [2]], y, tolerance=0.05).table(resamples=40)
    assert len(caught) == 1


def test_an_empty_set_names_a_limit_that_works():
    X, y = curve(np.random.default_rng(0), 300)
    limit = {"reference": lambda X: np.sin(2 * X[:, 0]) + X[:, 1]}
    with pytest.raises(ValueError, match=r"empty.*epsilon=") as caught:
        rashomon_set(LinearClass(), X, y, tolerance=0.05, **limit)
    epsilon = float(str(caught.value).split("epsilon=")[1].split()[0])
    assert rashomon_set(LinearClass(), X, y, epsilon=epsilon, **limit).reliance(0)


def test_a_sorted_plot_keeps_each_group_s_numbers():
    table = rashomon_set(
        LinearClass(), *curve(np.random.default_rng(0), 300), tolerance=0.05
    ).table(resamples=40, rng=0)
    ax = table.plot(Figure().subplots(), sort=True)
    frame = table.to_frame().sort_values("lower", ascending=False)
    assert [int(label.get_text()[0]) for label in ax.get_yticklabels()] == list(
        frame.index
    )
    drawn = [(*line.get_xdata(), *line.get_ydata()) for line in ax.lines]
    for row, (_, each) in enumerate(frame.iterrows()):
        assert (each.ci_lower, each.ci_upper, row, row) in drawn
    assert (*frame.reference, 0, 1, 2, 3) in drawn


@pytest.mark.parametrize("n", [400, 30_000])
def test_a_range_that_five_rows_produce_names_them(n):
    X, y = curve(np.random.default_rng(0), n)
    X[:5, 1] += 10 * n**0.5
    y[:5] += 10 * n**0.5
    good = rashomon_set(LinearClass(), X[:, :3], y, tolerance=0.05)
    for ask in good.table, lambda: good.reliance(1):
        with pytest.warns(NumericalWarning, match=r"rows \[0, 1, 2, 3, 4\]") as caught:
            ask()
        assert len(caught) == 1


def test_a_fit_that_is_worse_than_the_mean_is_said_once():
    rng = np.random.default_rng(0)
    tuned, (X, y) = tune(*curve(rng, 200)), curve(rng, 200)
    with pytest.warns(NumericalWarning, match="worse than the mean") as caught:
        tuned.good_models(X, -y).table()
    assert len(caught) == 1


def test_a_useless_group_of_clustered_rows_is_put_down_to_chance():
    said, above, labels = 0, 0, np.arange(500) // 25
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = np.column_stack([rng.normal(size=(20, 3))[labels], rng.normal(size=500)])
        y = X[:, 3] + rng.normal(size=500) + rng.normal(size=20)[labels]
        good = rashomon_set(LinearClass(), X, y, tolerance=0.05)
        found = good.table({0: [0, 1, 2]}, clusters=labels, resamples=40, rng=0)[0]
        said, above = said + found.by_chance, above + (found.lower.value > 1)
    assert said == above > 0


def test_a_statsmodels_fit_without_its_data_is_still_scored():
    X, y = curve(np.random.default_rng(0), 60)
    fit = sm.OLS(pd.Series(y), X := pd.DataFrame(X, columns=list("abcd"))).fit()
    expected = sk.model_reliance(sk.LinearModel(fit.params), X, y, "b").ratio
    fit.remove_data()
    assert sk.model_reliance(fit, X, y, "b").ratio == pytest.approx(expected)
