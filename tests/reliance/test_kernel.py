import pytest
from sklearn.metrics.pairwise import chi2_kernel, rbf_kernel

from stabkit import (
    RBF,
    KernelClass,
    Laplace,
    Linear,
    Polynomial,
    RidgeClass,
    model_class_reliance,
)
from tests.oracles.all_pairs import check_witnesses, ends, sample, wavy


@pytest.mark.parametrize("group", [[0], [0, 1]])
@pytest.mark.parametrize(
    ("centres", "bandwidth"), [(8, 1.0), (100, 0.5), (100, 1.0), (100, 2.0)]
)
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


def test_a_kernel_that_needs_writable_arrays():
    X, y = sample()
    model_class = KernelClass(chi2_kernel, X[:6] ** 2, 3.0, 1.0)
    result = model_class_reliance(model_class, X**2, y, 1, epsilon=0.3)
    check_witnesses(result, model_class, X**2, y, [1])
