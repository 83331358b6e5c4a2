import tracemalloc

import numpy as np
import pandas as pd
import pytest

from stabkit import LinearClass, RidgeClass, model_class_reliance, rashomon_set
from tests.oracles.all_pairs import sample, span


@pytest.mark.parametrize("model_class", [LinearClass(), RidgeClass(1.0)])
def test_shifts_do_not_matter_to_a_free_intercept(model_class):
    X, y = (np.round(8 * values) / 8 for values in sample())
    found = span(model_class, X + [1.7e9, -50, 1.7e9], y + 1e6)
    assert found == pytest.approx(span(model_class, X, y), rel=1e-9)


@pytest.mark.parametrize(
    "hold",
    [
        np.asarray,
        lambda X: X.astype(np.float32),
        lambda X: pd.DataFrame(X).astype({0: "Float64"}),
    ],
)
def test_a_large_table_is_read_in_blocks(hold):
    X, y = sample(n=60_001, d=40)
    X = X.astype(np.float32).astype(float)
    held = hold(X)
    tracemalloc.start()
    result = model_class_reliance(LinearClass(), held, y, 0, epsilon=0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4
    residual = np.linalg.lstsq(np.column_stack([X, np.ones(len(y))]), y, rcond=None)[1]
    assert result.least_loss == pytest.approx(residual[0] / len(y), rel=1e-10)


@pytest.mark.parametrize("sizes", [[3000], [2] * 1500, [1024, 2, 1023, 3, 2500, 7]])
def test_strata_may_cross_blocks(sizes):
    rng = np.random.default_rng(0)
    strata = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X, y = sample(n=len(strata))
    X[:, 0] += np.sin(strata)
    w = rng.uniform(1, 2, len(y))
    good = rashomon_set(LinearClass(), X, y, tolerance=0.1, sample_weight=w)
    upper = good.reliance(0, within=strata).upper
    u, errors = X[:, 0] * upper.model.coef[0], y - upper.model.predict(X)
    cost = 0
    for rows in (strata == k for k in range(len(sizes))):
        covariance = np.cov(u[rows], (u + errors)[rows], aweights=w[rows])[0, 1]
        cost += 2 * covariance * w[rows].sum()
    assert upper.value == pytest.approx(1 + cost / (w @ errors**2), rel=1e-10)
