import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.kernel_ridge import KernelRidge

from stabkit import RBF, Laplace, Linear, NumericalWarning, Polynomial, fit_kernel

KERNELS = [RBF(1.5), Laplace(2.0), Linear(), Polynomial(2), Polynomial(6, 9.0)]


def sample(n=6, d=9):
    rng = np.random.default_rng(0)
    return (rng.standard_normal(shape) for shape in [(n, d), n, (4, d)])


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("shape", [(6, 9), (20, 2)])
def test_ridge_fit_matches_scikit_learn(kernel, shape):
    X, y, new = sample(*shape)
    K = kernel(X, X)
    theirs = KernelRidge(alpha=5.0, kernel="precomputed").fit(K, y)
    fit = fit_kernel(X, y, kernel, ridge=5.0)
    assert_allclose(fit.coef, theirs.dual_coef_, rtol=1e-6)
    assert_allclose(fit.predict(new), theirs.predict(kernel(new, X)), rtol=1e-6)
    assert_allclose(fit.norm**2, fit.coef @ K @ fit.coef, rtol=1e-6)
    assert_allclose(fit.condition_number, np.linalg.cond(K + 5 * np.eye(len(X))))


@pytest.mark.parametrize("shape", [(6, 9), (9, 6), (6, 6)])
def test_linear_fit_is_the_pseudoinverse_solution(shape):
    X, y, new = sample(*shape)
    fit, w = fit_kernel(X, y, Linear()), np.linalg.pinv(X) @ y
    assert_allclose(fit.weights, w)
    assert_allclose(X.T @ fit.coef, w)
    assert_allclose(fit.predict(new), new @ w)
    assert fit.rank == 6
    assert_allclose(fit.condition_number, np.linalg.cond(X) ** 2)


@pytest.mark.parametrize("ridge", [0.0, 1e-15])
def test_conflicting_repeats_predict_their_mean(ridge):
    fit = fit_kernel([0, 0, 1], [0, 1, 2], RBF(1.0), ridge=ridge)
    assert_allclose(fit.predict([0, 1]), [0.5, 2])
    assert fit.rank == 2


def test_agreeing_repeats_share_a_coefficient_under_a_tiny_ridge():
    coef = fit_kernel([0, 0, 1], [0.3, 0.3, 2], RBF(1.0), ridge=1e-15).coef
    single = fit_kernel([0, 1], [0.3, 2], RBF(1.0)).coef
    assert_allclose(coef, [single[0] / 2, single[0] / 2, single[1]])


def test_only_a_linear_fit_has_weights():
    with pytest.raises(AttributeError, match="Linear"):
        _ = fit_kernel([0, 1], [0, 1], Polynomial(1)).weights


def test_repr_is_short():
    assert repr(fit_kernel([[3.0]], [1.0], Linear())) == (
        "KernelFit(kernel=Linear(), ridge=0, norm=0.3333, rank=1, condition_number=1)"
    )


@pytest.mark.parametrize("span", [1, 70])
def test_powers_of_timestamps_are_doubted_even_once_centred(span):
    hours, y = span * np.array([0, 1, 3, 4, 7, 9.0]), [0.1, 0, 0.45, 1, 2.35, 4.05]
    with pytest.warns(NumericalWarning, match="ill-conditioned"):
        fit_kernel(1.7e9 + hours, y, Polynomial(2), intercept=True)
    fit = fit_kernel(1e3 + hours, y, Polynomial(2), intercept=True)
    expected = np.polyval(np.polyfit(hours, y, 2), hours)
    assert_allclose(fit.predict(1e3 + hours), expected, atol=1e-7)


def test_a_weight_that_rounding_loses_is_warned_of():
    with pytest.warns(NumericalWarning, match="too little weight"):
        fit_kernel(np.eye(3), [0, 1, 5], Linear(), sample_weight=[1, 1e-32, 1])
