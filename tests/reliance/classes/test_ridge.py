import pytest

from stabkit import (
    LinearClass,
    RidgeClass,
)
from tests.oracles.all_pairs import (
    sample,
    span,
    unbeaten,
)


@pytest.mark.parametrize("intercept", [False, True])
def test_a_vast_norm_limit_on_timestamps_gives_the_linear_class(intercept):
    X, y = sample()
    X = X * [1, 3e7, 1] + [0, 1.7e9, 0]
    found = span(RidgeClass(1e12, intercept=intercept), X, y, epsilon=1e-6)
    assert found == pytest.approx(span(LinearClass(intercept), X, y, epsilon=1e-6))


def test_a_norm_limit_copes_with_more_columns_than_rows():
    unbeaten(RidgeClass(0.5), *sample(n=6, d=9), [0, 1], epsilon=0.3)
