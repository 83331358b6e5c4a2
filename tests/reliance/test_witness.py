import numpy as np
import pytest

from stabkit import RidgeClass, model_class_reliance
from tests.oracles.all_pairs import ends, losses, sample, unbeaten


@pytest.mark.parametrize("epsilon", [0, 1e-14])
def test_best_models_can_differ_when_a_column_is_copied(epsilon):
    X, y = sample(d=1)
    slope, intercept = np.polyfit(X[:, 0], y, 1)
    X, shares = X[:, [0, 0]], np.linspace(-1, 2, 301)
    # b = slope * (share, 1 - share) meets the limit for a share from -1 to 2.
    pairs = [
        losses(lambda X, s=s: slope * X @ [s, 1 - s] + intercept, X, y, [0])
        for s in shares
    ]
    ratios = [e_switch / e_orig for e_orig, e_switch in pairs]
    result = model_class_reliance(RidgeClass(5 * slope**2), X, y, 0, epsilon=epsilon)
    assert ends(result) == pytest.approx(
        [min(ratios)] * 2 + [max(ratios)] * 2, rel=1e-4
    )


def test_a_local_search_leaves_the_saddle_of_a_symmetric_problem():
    # Each row has a mirror image, so every contact has weights of 0 on B.
    A, B = [[-3, -3], [2, 2], [2, -1], [0, 0]], [[-2, 0], [-4, -3], [-3, 2], [-4, -4]]
    X = np.block([[np.array(A), np.array(B)], [np.array(A), -np.array(B)]])
    y = np.tile([3.0, -3, 2, -3], 2)
    result = unbeaten(RidgeClass(1.0, intercept=False), X, y, [0, 2], epsilon=1.0)
    assert result.upper.bound > 1.01 * result.upper.value
