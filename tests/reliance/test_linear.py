import numpy as np
import pandas as pd
import pytest

from stabkit import (
    LinearClass,
    NumericalWarning,
    RidgeClass,
    model_class_reliance,
    population_class_reliance,
    reliance_table,
)
from stabkit.reliance import classes
from tests.oracles.all_pairs import check_witnesses, ends, sample, span, unbeaten


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("units", [[1e-7, 1e7, 1], [-1e7, 1, 1e-7], [1e-60, 1e60, 1]])
def test_units_do_not_matter_to_the_linear_class(intercept, units):
    X, y = sample()
    expected = span(LinearClass(intercept), X, y)
    found = span(LinearClass(intercept), X * units, y * 1e-9, epsilon=0.3e-18)
    assert found == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("group", "reduced"), [([0], [0]), ([3, 4, 5], [3, 4]), ([0, 6], [0])]
)
def test_a_full_one_hot_set_and_a_constant_are_harmless(group, reduced):
    X, y = sample()
    X = np.column_stack([X, np.eye(3)[np.arange(30) % 3], np.full(30, 0.1)])
    expected = span(LinearClass(), X[:, :5], y, reduced)
    assert span(LinearClass(), X, y, group) == pytest.approx(expected, rel=1e-9)


def test_a_copied_column_makes_only_its_own_upper_ends_infinite():
    X, y = sample()
    frame = pd.DataFrame(X, columns=list("abc")).assign(copy=3 * X[:, 0] + 1)
    with pytest.warns(
        NumericalWarning, match=r"\['a', 'copy'\].*group.*Ridge"
    ) as caught:
        table = reliance_table(LinearClass(), frame, y, epsilon=0.2)
    assert len(caught) == 1
    assert [table[name].upper.bound for name in ("a", "copy")] == [np.inf] * 2
    check_witnesses(table["a"], LinearClass(), frame.to_numpy(), y, [0])
    loose = model_class_reliance(RidgeClass(1e3), frame, y, "a", epsilon=0.2)
    assert ends(table["a"])[:2] == pytest.approx(ends(loose)[:2], rel=1e-8)
    clean = reliance_table(LinearClass(), X, y, epsilon=0.2)
    assert ends(table["b"]) == pytest.approx(ends(clean[1]))
    both = model_class_reliance(LinearClass(), frame, y, ["a", "copy"], epsilon=0.2)
    assert ends(both) == pytest.approx(ends(clean[0]))


@pytest.mark.parametrize("intercept", [True, False])
def test_one_dummy_of_a_full_set_is_infinite_if_something_supplies_the_sum(intercept):
    X, y = sample()
    X = np.column_stack([np.eye(3)[np.arange(30) % 3], X])
    if not intercept:
        unbeaten(LinearClass(False), X, y, [0], epsilon=0.1)
        X = np.column_stack([X, np.ones(30)])
    blamed = "0, 1, 2" if intercept else "0, 1, 2, 6"
    with pytest.warns(NumericalWarning, match=rf"\[{blamed}\] are collinear"):
        result = model_class_reliance(LinearClass(intercept), X, y, 0, epsilon=0.1)
    assert result.upper.bound == np.inf
    check_witnesses(result, LinearClass(intercept), X, y, [0])


def test_a_singular_population_covariance():
    cov = [[1, 1, 1], [1, 1, 1], [1, 1, 2]]
    with pytest.warns(NumericalWarning, match="collinear"):
        result = population_class_reliance(LinearClass(), cov, 0, epsilon=0)
    assert (result.lower.value, result.upper.bound) == pytest.approx((1, np.inf))


def test_columns_that_differ_only_in_their_last_digits_warn():
    X, y = sample()
    X[:, 1] = X[:, 2] + 1e-12 * X[:, 1]
    with pytest.warns(NumericalWarning, match="last digits|nearly interpolates"):
        model_class_reliance(LinearClass(), X, y, 0, epsilon=0.1)


def shares():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.dirichlet([1, 1, 1], 200), rng.normal(size=200)])
    return X, 3 * X[:, 0] + X[:, 3] + rng.normal(size=200)


@pytest.mark.parametrize(
    "rounded",
    [
        lambda X: X.round(6),
        lambda X: X.round(9),
        lambda X: (100 * X).round(1),
        lambda X: X.astype(np.float32),
        lambda X: (X.round(6) - X.mean(axis=0)) / X.std(axis=0),
    ],
)
def test_rounded_shares_are_collinear_only_for_a_group_that_splits_them(rounded):
    X, y = shares()
    with pytest.warns(NumericalWarning, match=r"\[0, 1, 2\] are collinear") as caught:
        reliance_table(LinearClass(), rounded(X), y, epsilon=0.1)
    assert len(caught) == 1
    for group in [0, 1, 2], [3]:
        assert span(LinearClass(), rounded(X), y, group)[-1] < 10
    # With no intercept, nothing else supplies the sum.
    assert span(LinearClass(intercept=False), X.round(6), y)[-1] < 10


def test_a_correlation_of_0_9999_is_not_taken_for_rounding():
    rho = 0.9999
    cov = [[1, rho, 1 + rho], [rho, 1, 1 + rho], [1 + rho, 1 + rho, 3 + 2 * rho]]
    result = population_class_reliance(LinearClass(), cov, 0, epsilon=0)
    assert result.upper.value == pytest.approx(3)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("repeats", [0, 5])
def test_more_columns_than_rows_are_refused_before_any_d_by_d_matrix(
    intercept, repeats, monkeypatch
):
    X, y = sample(n=20, d=5000)
    X[:, 0] += 1.7e9
    rows = [*range(20), *range(repeats)]
    monkeypatch.setattr(classes, "sample_moments", pytest.fail)
    with pytest.raises(ValueError, match="interpolates.*5,000 columns"):
        span(LinearClass(intercept), X[rows], y[rows])


def test_more_columns_than_rows_need_not_interpolate():
    X, y = sample(n=10, d=2)
    copies = X[:, [0] + [1] * 20]
    assert span(LinearClass(), copies, y) == pytest.approx(span(LinearClass(), X, y))
