"""Seeded problems that are hard on floating point, and the error of our answers."""

import warnings

import numpy as np

from stabkit import (
    RBF,
    Laplace,
    Linear,
    NumericalWarning,
    Polynomial,
    fit_kernel,
    leave_one_out,
)
from tests.oracles.refits import refit


def awkward_problem(seed):
    """X, y, kernel, ridge, and whether to pass the kernel as a plain function."""
    rng = np.random.default_rng(seed)
    n, d = rng.integers(3, 9), rng.integers(1, 9)
    X = rng.standard_normal((n, d))

    def power(low, high, size=None):
        return 10.0 ** rng.uniform(low, high, size)

    for fault in rng.choice(11, rng.integers(1, 3), replace=False):
        i, j = rng.integers(n), rng.integers(d)
        match fault:
            case 0:  # a repeated row
                X[i] = X[i - 1]
            case 1:  # a nearly repeated row
                X[i] = X[i - 1] * (1 + power(-11, -2) * rng.standard_normal(d))
            case 2:  # columns in different units
                X *= power(-7, 7, d)
            case 3:  # a repeated column
                X[:, j] = X[:, j - 1]
            case 4:  # a nearly repeated column
                X[:, j] = X[:, j - 1] * (1 + power(-11, -2) * rng.standard_normal(n))
            case 5:  # a row of leverage 1
                X[np.arange(n) != i, j] = 0
            case 6:  # a row of leverage near 1
                X[np.arange(n) != i, j] *= power(-18, -2)
            case 7:
                X[i] = 0
            case 8:  # an outlier, or a faint row
                X[i] *= power(-9, 9)
            case 9:  # timestamps
                X[:, j] += 1.7e9
            case 10:
                X *= power(-4, 4)
    kernels = [
        Linear(),
        Linear(),
        RBF(power(-0.5, 1.5)),
        Laplace(power(-0.5, 1.5)),
        Polynomial(int(rng.integers(1, 4)), float(rng.integers(2))),
    ]
    ridge = rng.choice([0.0, 0.0, power(-16, -4), power(-4, 16)])
    kernel, disguised = kernels[rng.integers(5)], rng.random() < 0.25
    return X, rng.standard_normal(n), kernel, ridge, disguised


def watch(function, *args, **options):
    """The function's answer, and whether it warned."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", NumericalWarning)
        return function(*args, **options), bool(caught)


def relative_error(found, true, floor=0.0):
    """The worst row's error. A row far below the typical one is judged beside it."""
    size = np.maximum(np.abs(true), max(floor, 1e-60))
    return np.max(np.abs(found - true) / size)


def errors_and_warnings(seed):
    """(error, warned) for fit_kernel, then for leave_one_out."""
    X, y, kernel, ridge, disguised = awkward_problem(seed)
    true = refit(X, y, kernel, ridge)
    given = (lambda A, B: kernel(A, B)) if disguised else kernel
    fit, fit_warned = watch(fit_kernel, X, y, given, ridge=ridge)
    loo, loo_warned = watch(leave_one_out, X, y, given, ridge=ridge)
    fit_errors = [
        relative_error(fit.norm, true.norm),
        relative_error(fit.predict(X), true.fitted, np.abs(y).max()),
    ]
    if isinstance(given, Linear):
        fit_errors.append(relative_error(fit.weights, true.weights, true.norm))
    loo_errors = [
        relative_error(loo.residuals, true.residuals, np.median(abs(true.residuals))),
        relative_error(loo.distances, true.distances, np.mean(true.distances)),
    ]
    return (np.max(fit_errors), fit_warned), (np.max(loo_errors), loo_warned)


def noise(n=8, d=10, seed=0):
    """An easy problem, for contrast: X and y are independent standard normals."""
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n, d)), rng.standard_normal(n)
