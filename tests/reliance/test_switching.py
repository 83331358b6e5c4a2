import numpy as np
import pytest

from stabkit import LinearModel, model_reliance
from tests.oracles.all_pairs import sample


def curved(X):
    return np.sin(X[:, 0]) * X[:, 1] + X[:, 2]


def test_permutations_are_unbiased_and_seeded():
    # With five rows, permutations that left rows in place would be far off.
    X, y = sample(n=5)
    exact = model_reliance(curved, X, y, 2)
    rng = np.random.default_rng(0)
    draws = [
        model_reliance(curved, X, y, 2, permutations=10, rng=rng).e_switch
        for _ in range(200)
    ]
    error = np.std(draws) / np.sqrt(len(draws))
    assert abs(np.mean(draws) - exact.e_switch) < 4 * error
    assert 4 * error < abs(exact.e_switch - exact.e_orig) / 5
    assert model_reliance(curved, X, y, 2, permutations=10, rng=0).e_switch == draws[0]


def test_too_many_pairs_are_refused_before_any_prediction():
    X, y = sample(n=5001)
    with pytest.raises(ValueError, match="permutations=.*max_pairs"):
        model_reliance(lambda X: pytest.fail("predicted"), X, y, 0)
    assert model_reliance(LinearModel([0, 1, 1]), X, y, 0).ratio == 1
    with pytest.raises(ValueError, match="90 pairs"):
        model_reliance(curved, X[:10], y[:10], 0, max_pairs=89)
    assert model_reliance(curved, X[:10], y[:10], 0, max_pairs=90).e_orig > 0
