import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import stabkit
from stabkit import (
    RBF,
    Laplace,
    Linear,
    Polynomial,
    fit_kernel,
    leave_one_out,
    stability_bounds,
)
from tests.oracles.awkward import noise
from tests.oracles.refits import weighted_refits
from tests.oracles.tables import stores

KERNELS = [RBF(1.5), Laplace(2.0), Linear(), Polynomial(2)]


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("ridge", [0.0, 0.3])
@pytest.mark.parametrize("d", [2, 10])
def test_errors_match_refits(kernel, ridge, d):
    X, y = noise(d=d)
    refits = [
        fit_kernel(np.delete(X, i, 0), np.delete(y, i), kernel, ridge=ridge)
        for i in range(len(y))
    ]
    residuals = y - [fit.predict(X)[i] for i, fit in enumerate(refits)]
    training = y - fit_kernel(X, y, kernel, ridge=ridge).predict(X)
    loo = leave_one_out(X, y, kernel, ridge=ridge)
    assert_allclose(loo.residuals, residuals)
    assert_allclose(loo.mse, np.mean(residuals**2))
    assert_allclose(loo.cv_loo, np.mean(residuals**2 - training**2))


@pytest.mark.parametrize("ridge", [1e12, 1e200])
def test_a_huge_ridge_has_a_closed_form(ridge):
    X, y = noise()
    loo = leave_one_out(X, y, RBF(3.0), ridge=ridge)
    assert_allclose(loo.residuals, y)
    assert_allclose(loo.distances, np.abs(y) / ridge)
    assert_allclose(loo.cv_loo, 2 * np.mean(y**2) / ridge)


@pytest.mark.parametrize("kernel", [Linear(), Linear().__call__])
@pytest.mark.parametrize("ridge", [0.0, 1.0])
def test_a_zero_matrix_predicts_zero(kernel, ridge):
    X, y = np.zeros((3, 2)), [1.0, 2.0, 3.0]
    loo = leave_one_out(X, y, kernel, ridge=ridge)
    assert_allclose([loo.residuals, loo.distances], [y, [0, 0, 0]])
    assert not fit_kernel(X, y, kernel, ridge=ridge).predict([[1, 1]]).any()
    assert not stability_bounds(X, y, kernel).valid


@pytest.mark.parametrize("function", [fit_kernel, leave_one_out, stability_bounds])
def test_a_tall_linear_problem_needs_no_n_by_n_matrix(function):
    X, y = noise(50_000, 4)
    X[1:, 0] = 0  # A row of leverage 1 takes the costliest branch.
    tracemalloc.start()
    function(X, y, Linear())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * X.nbytes


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("ridge", [0.0, 0.3])
@pytest.mark.parametrize("seed", range(4))
def test_row_order_rotation_and_the_scale_of_y(kernel, ridge, seed):
    X, y = noise(d=3 + 3 * seed, seed=seed)
    X[seed] = X[0]
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(y))
    rotation = np.linalg.qr(rng.standard_normal((X.shape[1],) * 2))[0]
    rotated = np.array([row @ rotation for row in X[order]])
    before = leave_one_out(X, y, kernel, ridge=ridge)
    after = leave_one_out(rotated, -1e9 * y[order], kernel, ridge=ridge)
    assert_allclose(after.residuals, -1e9 * before.residuals[order])
    assert_allclose(after.distances, 1e9 * before.distances[order])


def test_tall_linear_residuals_ignore_the_units_of_columns():
    X, y = noise(40, 3)
    assert_allclose(
        leave_one_out(X * [1e-7, 1, 1e7], y, Linear()).residuals,
        leave_one_out(X, y, Linear()).residuals,
    )


CASES = sorted((Path(__file__).parents[1] / "data").glob("loo-*.json"))


def test_the_cases_are_present():
    assert len(CASES) >= 7


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_reference_case(path):
    case = json.loads(path.read_text())
    kernel = getattr(stabkit, case["kernel"].pop("name"))(**case["kernel"])
    loo = stabkit.leave_one_out(case["X"], case["y"], kernel, ridge=case["ridge"])
    assert_allclose(loo.residuals, case["residuals"], rtol=1e-9)
    assert_allclose(loo.distances, case["distances"], rtol=1e-9)


FIT_CASES = sorted((Path(__file__).parents[1] / "data").glob("fit-*.json"))


@pytest.mark.parametrize("path", FIT_CASES, ids=lambda path: path.stem)
def test_reference_cases_with_an_intercept_or_weights(path):
    case = json.loads(path.read_text())
    kernel = getattr(stabkit, case["kernel"].pop("name"))(**case["kernel"])
    options = {key: case[key] for key in ("ridge", "intercept", "sample_weight")}
    loo = leave_one_out(case["X"], case["y"], kernel, **options)
    fit = fit_kernel(case["X"], case["y"], kernel, **options)
    assert fit.intercept == pytest.approx(case["intercept_value"])
    for key in "residuals", "distances", "mse", "leverage", "cooks_distance":
        if case["ridge"] or key in case:
            assert_allclose(getattr(loo, key), case[key], rtol=1e-6)
    if not case["ridge"]:
        assert np.isnan(loo.cooks_distance).all() and (loo.leverage == 1).all()


@pytest.mark.parametrize("weighted", [False, True])
def test_least_squares_against_statsmodels(weighted):
    frame, dummies, y = stores()
    frame["when"] = 1.7e9 + (hours := 3600.0 * (np.arange(36) ** 2 % 17))
    w = np.linspace(0.2, 5, 36) if weighted else np.ones(36)
    options = {"intercept": True, "sample_weight": w if weighted else None}
    loo = leave_one_out(frame, y, Linear(), **options)

    # The three 0/1 columns hold the intercept.
    design, s = np.column_stack([dummies, hours]), np.sqrt(w)
    theirs = sm.OLS(s * y, s[:, None] * design).fit()
    influence = theirs.get_influence()
    assert_allclose(loo.leverage, influence.hat_matrix_diag)
    assert_allclose(loo.cooks_distance, influence.cooks_distance[0], rtol=1e-6)
    assert_allclose(loo.residuals, influence.resid_press / s, rtol=1e-6)
    assert loo.mse - loo.cv_loo == pytest.approx(theirs.ssr / w.sum())
    fit = fit_kernel(frame, y, Linear(), **options)
    assert_allclose(fit.predict(frame), theirs.fittedvalues / s, rtol=1e-6)


def unknown(A, B):
    return (A @ B.T + 1) ** 2


@pytest.mark.parametrize("kernel", [*KERNELS, unknown])
@pytest.mark.parametrize("ridge", [0.0, 0.3])
@pytest.mark.parametrize("shape", [(7, 9), (11, 2)], ids=["wide", "tall"])
@pytest.mark.parametrize("intercept", [False, True])
def test_weights_and_an_intercept_against_refits(kernel, ridge, shape, intercept):
    X, y = noise(*shape)
    X[3], w = X[1], np.linspace(3, 0.2, len(y))
    w[2], w[4] = 0, 1e-30 if ridge else 1
    options = {"ridge": ridge, "intercept": intercept, "sample_weight": w}
    expected = weighted_refits(
        X, y, Polynomial(2) if kernel is unknown else kernel, **options
    )
    loo, fit = (
        leave_one_out(X, y, kernel, **options),
        fit_kernel(X, y, kernel, **options),
    )
    assert_allclose(loo.residuals, expected.residuals, rtol=1e-6)
    assert_allclose(loo.distances, expected.distances, rtol=1e-6, atol=1e-9)
    assert_allclose(fit.predict(X), expected.fitted, rtol=1e-6)
    assert (fit.intercept, fit.norm) == pytest.approx(
        (expected.intercept, expected.norm)
    )
    errors = np.average((y - expected.fitted) ** 2, weights=w)
    assert loo.mse == pytest.approx(np.average(expected.residuals**2, weights=w))
    assert loo.cv_loo == pytest.approx(loo.mse - errors)


def test_a_zero_weight_drops_its_row_and_keeps_its_place():
    frame, _, y = stores()
    w = (frame.store != 3) * (1 + np.arange(36) % 2)
    options = {"ridge": 0.1, "intercept": True}
    found = leave_one_out(frame, y, RBF(1.0), sample_weight=w, **options).to_frame()
    kept = w > 0
    expected = leave_one_out(
        frame[kept], y[kept], RBF(1.0), sample_weight=w[kept], **options
    )
    pd.testing.assert_frame_equal(found[kept], expected.to_frame())
    assert not found[~kept].drop(columns="residuals").to_numpy().any()


def test_cook_s_distance_is_undefined_only_at_leverage_1():
    X, y = noise(12, 2)
    loo = leave_one_out(
        np.column_stack([X, np.eye(12)[4]]), y, Linear(), intercept=True
    )
    assert list(np.flatnonzero(np.isnan(loo.cooks_distance))) == [4]
    exact = leave_one_out(X, X @ [1, 2] + 3, Linear(), intercept=True)
    assert np.isnan(exact.cooks_distance).all()


@pytest.mark.parametrize("kernel", KERNELS)
def test_with_constant_columns_only_the_intercept_is_fitted(kernel):
    loo = leave_one_out(np.ones((3, 2)), [1, 2, 6], kernel, intercept=True)
    assert_allclose(loo.residuals, [-3, -1.5, 4.5])
    assert fit_kernel([[1, 1]], [5], kernel, intercept=True).predict([[0, 3]]) == [5]


@pytest.mark.parametrize("ridge", [0.0, 1.0])
def test_the_plot_names_the_most_influential_rows(ridge):
    X, y = noise(12, 3)
    frame = pd.DataFrame(X, index=[f"${i}^$" for i in range(12)])
    loo = leave_one_out(frame, y, RBF(1.0), ridge=ridge)
    ax = loo.plot(Figure().subplots())
    ax.figure.draw_without_rendering()
    x, by = (loo.leverage, loo.cooks_distance) if ridge else (loo.distances,) * 2
    assert_allclose(ax.lines[1].get_xydata(), np.column_stack([x, loo.residuals]))
    assert {text.get_text() for text in ax.texts} == set(by.nlargest(3).index)
