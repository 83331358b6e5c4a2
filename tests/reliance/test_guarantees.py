import numpy as np
import pytest

from stabkit import (
    RBF,
    KernelClass,
    LinearClass,
    LinearModel,
    Polynomial,
    RidgeClass,
    finite_sample_interval,
    loss_bound,
    population_class_reliance,
)
from tests.oracles.all_pairs import sample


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


def test_theorem_4_moves_the_lower_end_by_the_same_margin():
    # Few enough values, and enough rows, for the interval to say something.
    rng = np.random.default_rng(0)
    x, noise = rng.choice([-1.0, 1.0], size=(2, 10**6))
    interval = finite_sample_interval(
        RidgeClass(0.25, intercept=False),
        x,
        (x + noise) / 2,
        0,
        epsilon=0,
        reference=LinearModel([0.5]),
        y_range=(-1, 1),
        loss_floor=0.24,
        feature_bound=1,
    )
    error = 2.25 * np.sqrt(np.log(120) / 10**6)
    margin = 2.25 / 0.24 - (2.25 - error) / (0.24 + error / np.sqrt(2))
    assert interval.lower == pytest.approx(interval.sample.lower.bound - margin)
    assert 2 < interval.lower < 3 < interval.upper  # The reference relies by 3.


def test_a_kernel_class_s_feature_bound_is_checked_against_the_rows():
    X, y = sample()
    kernel, D = RBF(2.0), X[:4] + 1
    V = kernel(X, D)
    reached = np.max(np.sum(V * np.linalg.solve(kernel(D, D), V.T).T, axis=1))

    def interval(feature_bound):
        return finite_sample_interval(
            KernelClass(kernel, D, 4, 1),
            X,
            y,
            0,
            epsilon=0,
            reference=LinearModel([0, 0, 0], 1),
            y_range=(-9, 11),
            loss_floor=0.1,
            feature_bound=feature_bound,
        )

    assert interval(reached).loss_bound == pytest.approx((10 + 2 * reached**0.5) ** 2)
    with pytest.raises(ValueError, match=f"X reaches {reached:.6g}"):
        interval(0.99 * reached)
