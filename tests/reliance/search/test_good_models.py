import pytest

from stabkit import RidgeClass, model_class_reliance
from tests.oracles import precise
from tests.oracles.all_pairs import sample


@pytest.mark.parametrize("seed", range(8))
def test_a_floor_allows_for_the_rounding_of_a_very_steep_ruler(seed):
    # With so little loss to spare, g is near 1e7 and h / max_loss - g cancels.
    X, y = sample(seed, n=10)
    result = model_class_reliance(RidgeClass(0.5), X, y, 0, epsilon=1e-15 * y.var())
    orig, switch = precise.quadratics(X, y, [0], intercept=True)
    e_orig, e_switch = (
        precise.evaluate(A, result.best_model.coef) for A in (orig, switch)
    )
    assert max(step.bound for step in result.lower.steps) <= e_switch / e_orig
    assert min(step.bound for step in result.upper.steps) >= e_switch / e_orig
