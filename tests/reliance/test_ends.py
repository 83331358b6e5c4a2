import numpy as np
import pytest

from stabkit import (
    RBF,
    KernelClass,
    LinearClass,
    NumericalWarning,
    RidgeClass,
    model_class_reliance,
)
from tests.oracles.all_pairs import (
    check_witnesses,
    each_class,
    ends,
    load,
    losses,
    sample,
)


@pytest.mark.parametrize("model_class", each_class())
@pytest.mark.parametrize("epsilon", [0, 1e-300, 1e-15, 1e-13, 1e-10])
def test_the_range_closes_on_the_best_model(model_class, epsilon):
    X, y = sample()
    result = model_class_reliance(model_class, X, y, 0, epsilon=epsilon)
    e_orig, e_switch = losses(result.best_model.predict, X, y, [0])
    assert result.least_loss == pytest.approx(e_orig, rel=1e-10)
    assert ends(result) == pytest.approx(
        [e_switch / e_orig] * 4, rel=1e-10 + 10 * epsilon**0.5
    )
    check_witnesses(result, model_class, X, y, [0])


def test_a_norm_limit_of_zero_leaves_constants():
    X, y = sample()
    for model_class in (RidgeClass(0), KernelClass(RBF(1), X[:4], 0, y.mean())):
        result = model_class_reliance(model_class, X, y, 0, epsilon=1)
        assert ends(result) == [1, 1, 1, 1]
        assert result.least_loss == pytest.approx(y.var())


@pytest.mark.parametrize("kind", [LinearClass, lambda free: RidgeClass(9, None, free)])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("d", [1, 3])
def test_no_model_relies_on_a_constant(kind, intercept, d):
    X, y = sample(d=d)
    X[:, 0] = 0.1
    result = model_class_reliance(kind(intercept), X, y, 0, epsilon=0.5)
    assert ends(result) == pytest.approx([1] * 4, abs=1e-12)


def test_an_empty_set_gives_the_least_loss():
    case, arguments = load("mcr-linear")
    with pytest.raises(ValueError, match=f"empty.*{case['least_loss']:.7f}"[:-1]):
        model_class_reliance(*arguments, max_loss=0.5)


def test_a_class_that_interpolates_is_refused():
    X, y = sample(n=6, d=9)
    for model_class in (LinearClass(), RidgeClass(1e6), KernelClass(RBF(3), X, 1e6, 0)):
        with pytest.raises(ValueError, match="interpolates"):
            model_class_reliance(model_class, X, y, 0, epsilon=0.1)
    X, _ = sample()
    for y in (X @ [1, 2, 3], np.full(len(X), 0.1)):
        with pytest.raises(ValueError, match="interpolates"):
            model_class_reliance(LinearClass(), X, y, 0, epsilon=0.1)


def test_a_class_that_nearly_interpolates_warns():
    X, noise = sample()
    with pytest.warns(NumericalWarning, match="nearly interpolates"):
        model_class_reliance(LinearClass(), X, X[:, 0] + 1e-12 * noise, 0, epsilon=0.1)
