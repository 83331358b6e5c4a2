import tracemalloc

import numpy as np
import pytest

from stabkit import LinearClass, NumericalWarning, RidgeClass, rashomon_set
from tests.oracles.all_pairs import ends, sample, span, unbeaten
from tests.oracles.switches import Searches, reliance, way


@pytest.mark.parametrize("intercept", [False, True])
def test_a_vast_norm_limit_on_timestamps_gives_the_linear_class(intercept):
    X, y = sample()
    X = X * [1, 3e7, 1] + [0, 1.7e9, 0]
    found = span(RidgeClass(1e12, intercept=intercept), X, y, epsilon=1e-6)
    assert found == pytest.approx(span(LinearClass(intercept), X, y, epsilon=1e-6))


def test_a_norm_limit_copes_with_more_columns_than_rows():
    unbeaten(RidgeClass(0.5), *sample(n=6, d=9), [0, 1], epsilon=0.3)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("penalty", [None, np.diag(np.linspace(1, 3, 20)) + 0.3])
def test_more_columns_than_rows(intercept, penalty):
    (X, y), (w, options) = sample(n=6, d=20), way("weights within", 6)
    model_class = RidgeClass(0.1, penalty, intercept)
    unbeaten(model_class, X, y, [0, 3], epsilon=0.5)
    good = rashomon_set(model_class, X, y, tolerance=0.5, sample_weight=w)
    searches = Searches(model_class, X, y, good.max_loss, w)
    a, b = (searches.cost_over_loss(g, **options) for g in ([0], list(range(5, 15))))
    found = ends(good.compare(0, range(5, 15), **options))
    assert found == pytest.approx(np.repeat(searches.ends(lambda z: a(z) - b(z)), 2))


def test_20_000_columns_need_no_square_matrix():
    X, y = sample(n=12, d=20_000)
    tracemalloc.start()
    good = rashomon_set(RidgeClass(1e-3), X, y, tolerance=0.1)
    upper = good.reliance(range(5_000)).upper
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * X.nbytes
    assert upper.value == pytest.approx(
        reliance(upper.model.predict, X, y, range(5_000))
    )


@pytest.mark.parametrize(("unit", "r"), [(1e8, 1.0), (1.0, 1e30)])
def test_vast_coefficients_that_cancel_are_warned_of(unit, r):
    X, y = sample()
    with pytest.warns(NumericalWarning, match="vast coefficients.*LinearClass"):
        rashomon_set(RidgeClass(r), unit * X[:, [0, 1, 2, 0]], y, tolerance=0.1)


@pytest.mark.parametrize(("unit", "r"), [(1e80, 1.0), (1.0, 1e300)])
def test_extreme_units_and_limits(unit, r):
    X, y = sample()
    found = rashomon_set(RidgeClass(r * unit**2), X, unit * y, tolerance=0.1)
    plain = rashomon_set(RidgeClass(min(r, 1e9)), X, y, tolerance=0.1)
    assert found.coefficients().upper / unit == pytest.approx(
        plain.coefficients().upper
    )
    assert ends(found.reliance(0)) == pytest.approx(ends(plain.reliance(0)))
