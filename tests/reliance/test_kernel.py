import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import chi2_kernel, rbf_kernel

from stabkit import (
    RBF,
    KernelClass,
    KernelModel,
    Laplace,
    Linear,
    NumericalWarning,
    Polynomial,
    RidgeClass,
    bootstrap_interval,
    model_class_reliance,
    reliance_table,
)
from tests.reliance import precise
from tests.reliance.oracle import check_witnesses, ends, sample


def wavy(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 2))
    return X, np.sin(2 * X[:, 0]) + X[:, 0] * X[:, 1] + rng.normal(size=n) / 3


@pytest.mark.parametrize("group", [[0], [0, 1]])
@pytest.mark.parametrize(
    ("centres", "bandwidth"), [(8, 1.0), (100, 0.5), (100, 1.0), (100, 2.0)]
)
# The next test checks when that warning comes.
@pytest.mark.filterwarnings("ignore:The kernel matrix of dictionary is so nearly")
def test_rbf_formula_against_all_pairs_even_when_nearly_singular(
    centres, bandwidth, group
):
    X, y = wavy(120)
    rbf = RBF(bandwidth)
    fast, slow = (
        KernelClass(k, X[:centres], 30.0, 0.0) for k in (rbf, lambda A, B: rbf(A, B))
    )
    result = model_class_reliance(fast, X, y, group, epsilon=0.05)
    check_witnesses(result, fast, X, y, group, rel=1e-6)
    expected = model_class_reliance(slow, X, y, group, epsilon=0.05)
    assert ends(result) == pytest.approx(ends(expected), rel=1e-7)


def test_a_nearly_singular_dictionary_is_right_or_warns():
    dictionary, y = wavy(36)
    X, y, bandwidth = dictionary[:24], y[:24], 4.0
    orig, switch = precise.rbf_quadratics(X, y, [0], dictionary, bandwidth)
    verdicts = set()
    for limit in (1.0, 1e2, 1e4, 1e7):
        model_class = KernelClass(RBF(bandwidth), dictionary, limit, 0.0)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = model_class_reliance(model_class, X, y, 0, epsilon=0.05)
        step = min(result.upper.steps, key=lambda step: step.bound)
        h = precise.minimum(orig, switch, (1, step.g), limit)
        error = abs((h / result.max_loss - 1) / step.g / result.upper.bound - 1)
        assert caught or error < 1e-4
        verdicts.add((bool(caught), error < 1e-4))
    assert {(False, True), (True, False)} <= verdicts


@pytest.mark.parametrize("noise", [0.3, 1e-2, 3e-4])
def test_rbf_shortcuts_keep_their_digits_as_the_loss_shrinks(noise):
    X, y = wavy(120)
    rbf = RBF(1.5)
    y = rbf(X, X[:12]).sum(axis=1) / 12 + noise * y
    fast, slow = (KernelClass(k, X[:12], 1e3, 0.0) for k in (rbf, rbf.__call__))
    results = [model_class_reliance(c, X, y, 0, epsilon=noise**2) for c in (fast, slow)]
    assert ends(results[0]) == pytest.approx(ends(results[1]), rel=1e-7)


def test_rbf_formula_over_several_blocks():
    X, y = wavy(1100)
    model_class = KernelClass(RBF(1.0), X[:4], 30.0, 0.0)
    result = model_class_reliance(model_class, X, y, 0, epsilon=0.05, max_pairs=0)
    check_witnesses(result, model_class, X, y, [0])


def test_one_warning_when_rounding_decides_the_norm():
    X, y = wavy(120)
    with pytest.warns(NumericalWarning, match="nearly singular") as caught:
        reliance_table(KernelClass(RBF(3.0), X[:100], 1e10, 0.0), X, y, epsilon=0.05)
    assert sum("nearly singular" in str(w.message) for w in caught) == 1


def test_the_bootstrap_gives_that_warning_too():
    X, y = wavy(120)
    model_class = KernelClass(RBF(1.0), X[:100], 30.0, 0.0)
    with pytest.warns(NumericalWarning, match="nearly singular") as caught:
        bootstrap_interval(
            model_class,
            X,
            y,
            0,
            epsilon=0.05,
            reference=lambda X: X[:, 0] * X[:, 1],
            resamples=3,
            rng=0,
        )
    assert len(caught) == 1


def test_a_linear_kernel_gives_the_ridge_class():
    X, y = sample()
    kernel, ridge = KernelClass(Linear(), X, 1.0, 0.5), RidgeClass(1.0, intercept=False)
    expected = ends(model_class_reliance(ridge, X, y - 0.5, 0, epsilon=0.3))
    assert ends(model_class_reliance(kernel, X, y, 0, epsilon=0.3)) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("kernel", [Polynomial(2), rbf_kernel])
def test_other_kernels(kernel):
    X, y = sample()
    model_class = KernelClass(kernel, X[:12], 3.0, 1.0)
    result = model_class_reliance(model_class, X, y, 1, epsilon=0.3)
    check_witnesses(result, model_class, X, y, [1])


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (lambda A, B: -A @ B.T, "not positive semidefinite"),
        (lambda A, B: A @ B.T + A[:, :1], "not symmetric"),
    ],
)
def test_a_bad_kernel_is_refused(kernel, message):
    X, y = sample()
    with pytest.raises(ValueError, match=message):
        model_class_reliance(KernelClass(kernel, X[:5], 1, 0), X, y, 0, epsilon=1)


def test_size_limits():
    X, y = sample(n=5001)
    with pytest.raises(ValueError, match="max_pairs"):
        model_class_reliance(KernelClass(Laplace(1), X[:5], 1, 0), X, y, 0, epsilon=1)
    with pytest.raises(ValueError, match="max_centres"):
        KernelClass(RBF(1), X, 1, 0)
    assert KernelClass(RBF(1), X, 1, 0, max_centres=5001).max_centres == 5001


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


def test_a_kernel_that_needs_writable_arrays():
    X, y = sample()
    model_class = KernelClass(chi2_kernel, X[:6] ** 2, 3.0, 1.0)
    result = model_class_reliance(model_class, X**2, y, 1, epsilon=0.3)
    check_witnesses(result, model_class, X**2, y, [1])


def test_a_kernel_model_made_by_hand_matches_columns_by_name():
    frame = pd.DataFrame(sample()[0], columns=list("abc"))
    expected = rbf_kernel(frame, frame[:2], gamma=0.5) @ [1, 2]
    model = KernelModel([1, 2], 0, RBF(1.0), frame[:2])
    assert model.predict(frame[list("cba")]).to_numpy() == pytest.approx(expected)
    for coef in ([1, 2, 3], pd.Series([2, 1], [1, 0])):
        with pytest.raises(ValueError, match="coef does not match dictionary"):
            KernelModel(coef, 0, RBF(1.0), frame[:2])
