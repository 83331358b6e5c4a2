import re
import warnings

import mpmath as mp
import numpy as np
import pytest

from stabkit import (
    RBF,
    KernelClass,
    Linear,
    NumericalWarning,
    Polynomial,
    bootstrap_interval,
    model_class_reliance,
    reliance_table,
)
from stabkit._data.table import read_table
from stabkit.reliance._engine.dictionary import Dictionary
from tests.oracles import precise
from tests.oracles.all_pairs import check_witnesses, span, wavy
from tests.oracles.refits import entry


def digits_to_trust(caught):
    """What the one warning says, or the four digits of a table if there is none."""
    if not caught:
        return 4
    (warning,) = caught
    digits = re.search(r"Trust (?:about (\d)|no) digit", str(warning.message))[1]
    return int(digits or 0)


@pytest.mark.slow
def test_the_digits_that_are_promised_are_right():
    dictionary, y = wavy(36)
    X, y, bandwidth = dictionary[:24], y[:24], 4.0
    orig, switch = precise.rbf_quadratics(X, y, [0], dictionary, bandwidth)
    promised = []
    for limit in (1.0, 1e2, 1e4, 1e7):
        model_class = KernelClass(RBF(bandwidth), dictionary, limit, 0.0)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = model_class_reliance(model_class, X, y, 0, epsilon=0.05)
        step = min(result.upper.steps, key=lambda step: step.bound)
        h = precise.minimum(orig, switch, (1, step.g), limit)
        error = abs((h / result.max_loss - 1) / step.g / result.upper.bound - 1)
        promised.append(digits_to_trust(caught))
        assert error < 10.0 ** -promised[-1]
    assert promised[:2] == [4, 4]  # Warning of everything would pass the check above.


# High precision puts the error of each below 1e-5. With 100 centres and a bandwidth
# of 1 it reaches the fourth digit, and there the warning comes.
@pytest.mark.parametrize(
    ("centres", "bandwidth"), [(50, 1), (50, 2), (100, 2), (200, 0.5)]
)
def test_an_ordinary_dictionary_is_quiet_and_its_order_does_not_show(
    centres, bandwidth
):
    X, y = wavy(200)
    first, second = (
        span(KernelClass(RBF(bandwidth), D, 5.0, 0.0), X, y, epsilon=0.05)
        for D in (X[:centres], X[:centres][::-1])
    )
    assert first == pytest.approx(second, rel=1e-4)


def test_a_vast_norm_is_doubted_even_if_no_direction_is_thin():
    # The rows are bunched together, so the loss leaves two directions almost free.
    X, y = wavy(30)
    model_class = KernelClass(RBF(1.0), [[0, 1], [1, 0], [1, 1]], 1e15, 0.0)
    with pytest.warns(NumericalWarning, match="smaller max_squared_norm"):
        model_class_reliance(model_class, 1e-9 * X, y, 0, epsilon=0.05)


def test_one_warning_when_rounding_decides_the_norm():
    X, y = wavy(120)
    with pytest.warns(NumericalWarning, match="nearly singular") as caught:
        reliance_table(KernelClass(RBF(3.0), X[:100], 1e10, 0.0), X, y, epsilon=0.05)
    assert digits_to_trust(caught) <= 1


def test_the_bootstrap_gives_that_warning_too():
    X, y = wavy(120)
    model_class = KernelClass(RBF(1.0), X[:100], 1e4, 0.0)
    with pytest.warns(NumericalWarning, match="nearly singular") as caught:
        bootstrap_interval(
            model_class,
            X,
            y,
            0,
            epsilon=0.05,
            reference=lambda X: X[:, 0] * X[:, 1],
            resamples=4,
            level=0.5,
            rng=0,
        )
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("kernel", "middle", "spread"),
    [(Linear(), 1.7e9, 1e6), (Polynomial(2), 6e4, 2e4), (Polynomial(3), 1.7e9, 1e6)],
)
def test_models_lost_to_a_large_column_are_reported(kernel, middle, spread):
    X, y = wavy(60)
    raw = X * [1, spread] + [0, middle]
    with pytest.warns(NumericalWarning, match="lost rank.*Standardise"):
        model_class_reliance(KernelClass(kernel, raw, 10, 0), raw, y, 0, epsilon=0.1)
    # A matrix that is singular by nature is no cause for alarm, even with a vast limit.
    model_class = KernelClass(kernel, X, 1e9, 0)
    result = model_class_reliance(model_class, X, y, 0, epsilon=0.1)
    check_witnesses(result, model_class, X, y, [0])


@pytest.mark.parametrize("seed", range(4))
def test_the_thinnest_directions_stay_within_the_norm_limit(seed):
    D, kernel = np.random.default_rng(seed).normal(size=(30, 2)), RBF(6.0)
    dictionary = Dictionary(kernel, read_table(D))
    assert dictionary.thin.any()
    with mp.workdps(50):
        rows = mp.matrix(D.tolist()).tolist()
        K_D = mp.matrix([[entry(kernel, a, b) for b in rows] for a in rows])
        for a in map(mp.matrix, dictionary.basis[:, dictionary.thin].T.tolist()):
            assert 0.8 < (a.T * K_D * a)[0] <= 1
