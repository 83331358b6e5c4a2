import numpy as np
import pytest

from stabkit import (
    RBF,
    KernelClass,
    LinearClass,
    LinearModel,
    NumericalWarning,
    RidgeClass,
    bootstrap_interval,
    model_class_reliance,
)
from tests.oracles.all_pairs import sample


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
    lower, upper = sorted(lower), sorted(upper)
    assert interval.percentile == pytest.approx((lower[1], upper[-2]))
    whole = model_class_reliance(model_class, X, y, 0, **options)
    reflected = 2 * whole.lower.bound - lower[-2], 2 * whole.upper.bound - upper[1]
    assert interval.lower == pytest.approx(max(min(lower[1], reflected[0]), 0))
    assert interval.upper == pytest.approx(max(upper[-2], reflected[1]))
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


def bootstrap(model_class, X, y, **options):
    best = LinearModel(np.linalg.lstsq(X, y, rcond=None)[0])
    options = {"epsilon": 0.1, "reference": best, "rng": 0} | options
    return bootstrap_interval(model_class, X, y, 0, **options)


@pytest.mark.parametrize(("level", "needed"), [(0.99, 200), (0.95, 40), (0.9, 20)])
def test_too_few_resamples_warn_with_the_number_needed(level, needed):
    with pytest.warns(NumericalWarning, match=f"too few.*resamples={needed} "):
        bootstrap(LinearClass(), *sample(), resamples=needed - 1, level=level)
    enough = bootstrap(LinearClass(), *sample(), resamples=needed, level=level)
    assert enough.percentile[0] == enough.lower_bounds.min()


def test_a_set_that_is_empty_on_the_whole_sample_is_not_blamed_on_a_resample():
    with pytest.raises(ValueError, match="^The Rashomon set is empty"):
        bootstrap(RidgeClass(1e-3), *sample())


def test_a_warning_that_every_resample_would_give_comes_once():
    X, y = sample()
    with pytest.warns(NumericalWarning, match="nearly interpolates") as caught:
        bootstrap(LinearClass(), X, X[:, 0] + 1e-12 * y, resamples=40)
    assert len(caught) == 1
