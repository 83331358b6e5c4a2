"""A kernel and a model class from outside the package: the contributing guide's own."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge

import stabkit as sk
from stabkit.kernels import Kernel
from stabkit.reliance.classes import ModelClass
from stabkit.reliance.kernel_class import FeatureLosses
from tests.oracles.all_pairs import check_witnesses, ends, losses, sample, span

X, Y = sample()


@pytest.fixture(scope="module")
def guide():
    page = Path(__file__).parents[1] / "book/appendix/contributing.md"
    text = page.read_text(encoding="utf-8").split("## Adding a kernel")[1]
    names = {}
    for code in re.findall(r"```python\n(.*?)```", text, re.S):
        exec(code, names)
    return names


def test_the_matern_kernel_serves_both_halves(guide):
    kernel, theirs = guide["Matern"](2.0), Matern(2.0, nu=1.5)
    assert_allclose(kernel(X, X[:5]), theirs(X, X[:5]))

    def refit_without(i):
        rows = np.delete(X, i, 0)
        fit = KernelRidge(alpha=0.1, kernel="precomputed").fit(
            theirs(rows), np.delete(Y, i)
        )
        return fit.predict(theirs(X[[i]], rows))[0]

    loo = sk.leave_one_out(X, Y, kernel, ridge=0.1)
    assert_allclose(loo.residuals, Y - [refit_without(i) for i in range(len(Y))])
    model_class = sk.KernelClass(kernel, X[:6], 9.0, 1.0)
    result = sk.model_class_reliance(model_class, X, Y, 0, epsilon=0.3)
    check_witnesses(result, model_class, X, Y, [0])
    assert sk.loss_bound(model_class, (0, 1)) == 16  # It declares that k(x, x) is 1.


def test_the_new_class_is_a_ridge_class_in_its_features(guide):
    waves, ridge = guide["Waves"](4.0), sk.RidgeClass(4.0, intercept=False)
    features = np.hstack([np.sin(X), np.cos(X)])
    table = sk.reliance_table(
        waves, pd.DataFrame(X, columns=list("abc")), Y, epsilon=0.3
    )
    assert ends(table["b"]) == pytest.approx(span(ridge, features, Y, [1, 4]))
    e_orig, e_switch = losses(table["b"].upper.model.predict, X, Y, [1])
    assert table["b"].upper.value == pytest.approx(e_switch / e_orig)

    options = {"epsilon": 0.3, "resamples": 4, "level": 0.5, "rng": 0}
    best = table["b"].best_model
    ours = sk.bootstrap_interval(waves, X, Y, 1, reference=best, **options)
    theirs = sk.bootstrap_interval(
        ridge, features, Y, [1, 4], reference=sk.LinearModel(best.coef), **options
    )
    assert_allclose(ours.upper_bounds, theirs.upper_bounds)


class Product(Kernel):
    factorises = True

    def __init__(self, factor):
        self.factor = factor

    def formula(self, A, B):
        return self.factor(A[:, None], B).prod(axis=2)


def test_a_kernel_that_is_no_product_of_its_own_formula_is_refused():
    kernel = Product(lambda a, b: np.exp(-(((a - b) / [1, 3]) ** 2)))
    rows = X[:, :2]
    with pytest.raises(ValueError, match="declares factorises"):
        sk.model_class_reliance(
            sk.KernelClass(kernel, rows[:6], 9.0, 0.0), rows, Y, 0, epsilon=0.3
        )
    with pytest.raises(ValueError, match="declares factorises"):
        sk.model_reliance(sk.fit_kernel(rows, Y, kernel, ridge=1), rows, Y, 0)


@pytest.mark.parametrize("scale", [1, 100])
def test_a_product_with_large_values_gives_what_its_pairs_do(scale):
    kernel, rows = Product(lambda a, b: 1 + a * b), scale * X[:, :2]
    shortcut, by_pairs = (
        sk.model_class_reliance(
            sk.KernelClass(k, rows[:4], 9.0, 0.0), rows, Y, 0, epsilon=0.3
        )
        for k in (kernel, kernel.formula)
    )
    assert ends(shortcut) == pytest.approx(ends(by_pairs), rel=1e-7)


class LinearIn(ModelClass):
    def __init__(self, features, r=4.0):
        self.features, self.r = features, r

    def losses(self, sample):
        return FeatureLosses(sample, self.features, self.r)


def test_features_may_overwrite_their_rows():
    doubled = LinearIn(lambda X: np.multiply(X, 2, out=X))
    result = sk.model_class_reliance(doubled, X, Y, 0, epsilon=0.3)
    ridge = sk.RidgeClass(4.0, intercept=False)
    assert ends(result) == pytest.approx(span(ridge, 2 * X, Y, [0]))


@pytest.mark.parametrize(
    ("model_class", "message"),
    [
        (LinearIn(lambda X: X - X.mean(axis=0)), "from that row alone"),
        (LinearIn(lambda X: X.T), "a row for each row"),
        (LinearIn(lambda X: X * np.nan), "missing value in .* output of features"),
        (LinearIn(np.sin, r=-1), "r is -1"),
        (LinearIn(np.sin, r=np.inf), "r must be a finite number"),
    ],
)
def test_a_slip_in_a_new_class_is_named(model_class, message):
    with pytest.raises(ValueError, match=message):
        sk.rashomon_set(model_class, X, Y, epsilon=0.3)
