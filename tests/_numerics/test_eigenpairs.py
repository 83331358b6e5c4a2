import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_diabetes, load_digits
from sklearn.metrics.pairwise import linear_kernel, polynomial_kernel

from stabkit import (
    RBF,
    Laplace,
    Linear,
    NumericalWarning,
    Polynomial,
    fit_kernel,
    kernel_spectrum,
    leave_one_out,
    stability_bounds,
)
from tests.oracles.awkward import errors_and_warnings
from tests.oracles.refits import refit

THREE = [fit_kernel, leave_one_out, stability_bounds]


# Problems on which a simpler error estimate is silent and wrong.
HARD_SEEDS = [64, 299, 300, 1061, 1162, 1277, 1818, 3041, 4115]


@pytest.mark.slow
def test_awkward_problems_are_right_or_warned_of():
    quiet = []
    for seed in [*range(150), *HARD_SEEDS]:
        for error, warned in errors_and_warnings(seed):
            assert warned or error < 1e-5, f"seed {seed}"
            quiet.append(not warned)
    assert np.mean(quiet) > 0.8  # Warning of everything would pass the check above.


def named_problems():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((8, 3))
    lone = np.eye(8)[:, :1]
    repeated = X[[0, 1, 2, 0, 3, 3, 3, 4]]
    return {
        "leverage 1 beside lower": (np.hstack([X, lone]), Linear()),
        "leverage near 1": (np.hstack([X, lone + 1e-7 * X[:, :1] ** 2]), Linear()),
        "zero row": (X * (1 - lone), Linear()),
        "zero column": (X * [1, 0, 1], Linear()),
        "copied column": (X[:, [0, 1, 1, 2]], Linear()),
        "wide with a repeated row": (np.hstack([repeated**2, repeated]), Linear()),
        "units 14 orders apart": (X * [1e-7, 1, 1e7], Linear()),
        "timestamps and a constant": (X * [1e5, 0, 1] + [1.7e9, 1, 0], Linear()),
        "repeated rows": (repeated, RBF(1.0)),
        "timestamps": (X + [1.7e9, 0, 0], Laplace(2.0)),
        "low degree": (X[:, :1], Polynomial(2)),
        "high degree": (X[:, :1], Polynomial(7)),
    }


@pytest.mark.parametrize("ridge", [0.0, 1e-14, 0.1, 1e14])
@pytest.mark.parametrize("name", named_problems())
def test_named_problem_matches_refits_without_a_warning(name, ridge):
    X, kernel = named_problems()[name]
    y = np.random.default_rng(1).standard_normal(len(X))
    true = refit(X, y, kernel, ridge)
    loo, fit = (f(X, y, kernel, ridge=ridge) for f in (leave_one_out, fit_kernel))
    assert_allclose(loo.residuals, true.residuals, rtol=1e-6)
    assert_allclose(loo.distances, true.distances, rtol=1e-6, atol=1e-60)
    assert_allclose(fit.norm, true.norm, rtol=1e-6)
    assert_allclose(fit.predict(X), true.fitted, atol=1e-6 * np.abs(true.fitted).max())


@pytest.mark.parametrize("function", THREE)
@pytest.mark.parametrize("disguised", [False, True])
def test_nearly_repeated_rows_warn_and_exact_repeats_do_not(function, disguised):
    for bandwidth in np.linspace(0.5, 10, 39):
        kernel = RBF(bandwidth).__call__ if disguised else RBF(bandwidth)
        function([0, 0, 1], [0, 1, 2], kernel)
        with pytest.warns(NumericalWarning, match="(ill-cond|lost rank).*ridge") as log:
            function([0, 1e-7, 1], [0, 1, 2], kernel)
        assert [warning.filename for warning in log] == [__file__]


@pytest.mark.parametrize("function", [fit_kernel, leave_one_out])
def test_a_ridge_cures_the_warning(function):
    sample = [[0], [1e-7], [1]], [0, 1, 2], RBF(1.0)
    found, true = function(*sample, ridge=1e-3), refit(*sample, 1e-3)
    part = "norm" if function is fit_kernel else "distances"
    assert_allclose(getattr(found, part), getattr(true, part), rtol=1e-8)


@pytest.mark.parametrize("function", THREE)
@pytest.mark.parametrize(
    "kernel",
    [Linear(), Polynomial(2), Polynomial(3, 0.0), linear_kernel, polynomial_kernel],
)
@pytest.mark.parametrize("d", [1, 3])
def test_honest_low_rank_is_quiet(function, kernel, d):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, d))
    function(X, rng.standard_normal(300), kernel)
    assert kernel_spectrum(X, kernel).rank <= 20


def test_real_data_is_quiet_and_beats_predicting_zero():
    digits, labels = (part[:400] for part in load_digits(return_X_y=True))
    patients, progress = load_diabetes(return_X_y=True, scaled=False)
    for X, y, kernel, ridge in [
        (digits, labels, Linear(), 0.0),
        (digits, labels, RBF(40.0), 0.0),
        (digits, labels, Polynomial(2), 0.0),
        (patients, progress, Linear(), 0.0),
        (patients, progress, Polynomial(2), 1.0),
        (patients, progress, RBF(100.0), 1e-3),
    ]:
        assert fit_kernel(X, y, kernel, ridge=ridge).norm > 0
        assert leave_one_out(X, y, kernel, ridge=ridge).mse < np.mean(y**2)
