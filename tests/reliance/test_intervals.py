"""Loss bounds, Theorem 4's interval, and the bootstrap."""

import numpy as np
import pytest

from stabkit import (
    RBF,
    KernelClass,
    LinearClass,
    LinearModel,
    NumericalWarning,
    Polynomial,
    RidgeClass,
    bootstrap_interval,
    finite_sample_interval,
    loss_bound,
    model_class_reliance,
    population_class_reliance,
)
from tests.reliance.oracle import sample


@pytest.mark.parametrize("offset", [-1, 0, 0.4, 3])
def test_the_kernel_loss_bound_is_attained_at_any_offset(offset):
    # At the one centre, the models of norm 2 predict offset - 2 and offset + 2.
    worst = max((y - offset - f) ** 2 for y in (0, 1) for f in (-2, 2))
    assert loss_bound(KernelClass(RBF(1), [[0]], 4, offset), (0, 1)) == pytest.approx(
        worst
    )


def test_the_ridge_loss_bound_is_attained():
    # x = (3, 4) and b = (1.2, 1.6) predict 10, when y may be -2.
    assert loss_bound(RidgeClass(4, intercept=False), (-2, 1), feature_bound=25) == 144


@pytest.mark.parametrize(
    ("model_class", "cure"),
    [
        (LinearClass(False), "RidgeClass"),
        (RidgeClass(1), "intercept=False"),
        (RidgeClass(1, intercept=False), "feature_bound"),
        (KernelClass(Polynomial(2), [[1]], 1, 0), "feature_bound"),
    ],
)
def test_unbounded_predictions_are_refused(model_class, cure):
    with pytest.raises(ValueError, match=f"unbounded.*{cure}"):
        loss_bound(model_class, (0, 1))


def bounded(**change):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(2000, 2))
    y = X[:, 0] / 2 + rng.uniform(-1, 1, size=2000)
    options = {
        "epsilon": 0.01,
        "reference": LinearModel([0.5, 0]),
        "y_range": (-1.5, 1.5),
        "loss_floor": 0.25,
        "feature_bound": 2,
    }
    return finite_sample_interval(
        RidgeClass(0.5, intercept=False), X, y, 0, **options | change
    )


def test_theorem_4():
    interval, B = bounded(), 2.5**2
    step = B * np.sqrt(np.log(120) / 2000)
    margin = B / 0.25 - (B - step) / (0.25 + B * np.sqrt(np.log(120) / 4000))
    assert interval.widened_epsilon == pytest.approx(
        0.01 + 2 * B * np.sqrt(np.log(60) / 4000)
    )
    assert interval.upper == pytest.approx(interval.sample.upper.bound + margin)
    cov = np.array([[1, 0, 0.5], [0, 1, 0], [0.5, 0, 1.25]]) / 3
    truth = population_class_reliance(RidgeClass(0.5), cov, 0, epsilon=0.01)
    assert 0 == interval.lower < truth.lower.bound < truth.upper.bound < interval.upper


@pytest.mark.parametrize(
    "change",
    [
        {"y_range": (0, 1)},
        {"y_range": (2, -2)},
        {"loss_floor": 1},
        {"loss_floor": 0},
        {"feature_bound": 1},
        {"delta": 1},
        {"reference": LinearModel([9, 9])},
    ],
)
def test_assumptions_that_the_sample_breaks_are_refused(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        bounded(**change)


@pytest.mark.parametrize(
    "model_class", [LinearClass(), RidgeClass(4), KernelClass(RBF(2), np.eye(3), 9, 0)]
)
def test_the_bootstrap_repeats_the_search_with_a_fixed_reference(model_class, capsys):
    X, y = sample()
    options = {"epsilon": 0.1, "reference": LinearModel([0, 0, 0])}
    interval = bootstrap_interval(
        model_class, X, y, 0, resamples=11, level=0.7, rng=5, **options
    )
    draws = np.random.default_rng(5).integers(30, size=(11, 30))
    results = [
        model_class_reliance(model_class, X[i], y[i], 0, **options) for i in draws
    ]
    lower, upper = [r.lower.bound for r in results], [r.upper.bound for r in results]
    assert interval.lower_bounds == pytest.approx(lower)
    assert (interval.lower, interval.upper) == pytest.approx(
        (sorted(lower)[1], sorted(upper)[-2])
    )
    assert capsys.readouterr().err == ""


def test_collinear_resamples_warn_once_and_progress_shows(capsys):
    X, y = sample()
    X[1:, 1] = X[1:, 0]
    with pytest.warns(NumericalWarning, match=r"collinear in \d+ of 40") as caught:
        interval = bootstrap_interval(
            LinearClass(),
            X,
            y,
            0,
            epsilon=0.1,
            reference=LinearModel([0, 0, 0]),
            resamples=40,
            rng=0,
            progress=True,
        )
    assert (len(caught), interval.upper) == (1, np.inf)
    assert capsys.readouterr().err.endswith("40/40 resamples\n")
