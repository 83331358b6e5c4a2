import numpy as np
import pytest

from stabkit import RBF, KernelClass, rashomon_set
from tests.oracles.switches import reliance


# From squaring everything first to turning to every direction; and with repeats.
@pytest.mark.parametrize("bandwidth", [1, 3, 10, 30])
@pytest.mark.parametrize("r", [1, 1e4, 1e7])
@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.filterwarnings("ignore:The kernel matrix of dictionary is so nearly")
def test_the_shortcut_keeps_its_digits_at_any_conditioning(bandwidth, r, rounded):
    rng = np.random.default_rng(0)
    X, w = rng.normal(size=(70, 4)), rng.lognormal(size=70)
    X[:, :2] = X[:, :2].round() if rounded else X[:, :2]
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + rng.normal(size=70) / 2
    model_class = KernelClass(RBF(bandwidth), X[:40], r, 0.0)
    good = rashomon_set(model_class, X, y, tolerance=0.1, sample_weight=w)
    upper = good.reliance([0, 1]).upper
    expected = reliance(upper.model.predict, X, y, [0, 1], w)
    assert upper.value == pytest.approx(expected, rel=1e-6)
