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
