import numpy as np
import pytest

from stabkit import LinearClass, NumericalWarning, RidgeClass, rashomon_set
from tests.oracles.all_pairs import ends, sample

X, Y = sample()


@pytest.mark.parametrize(
    ("extra", "a", "b", "finite"),
    [
        (3 * X[:, 0], 0, 3, []),
        (X[:, 0], 0, 1, [0]),
        (X[:, 0], 1, 0, [3]),
        (X[:, 0], [0, 1], 0, []),
        (X[:, 0] + X[:, 1] / 9, 0, 1, [0]),
    ],
)
def test_a_comparison_is_infinite_where_a_ridge_class_s_keeps_growing(
    extra, a, b, finite
):
    rows = np.column_stack([X, extra])
    with pytest.warns(NumericalWarning, match="collinear, so the range is infinite"):
        found = ends(rashomon_set(LinearClass(), rows, Y, epsilon=0.1).compare(a, b))
    near, far = (
        ends(rashomon_set(RidgeClass(r), rows, Y, epsilon=0.1).compare(a, b))
        for r in (1e3, 1e5)
    )
    for end, sign in ((0, -1), (3, 1)):
        if end in finite:
            assert found[end] == pytest.approx(far[end], rel=1e-5)
        else:
            assert found[end] == sign * np.inf and sign * far[end] > 5 * abs(near[end])


@pytest.mark.parametrize(("a", "b"), [([0, 3], 1), (1, 2), (0, 0)])
def test_a_copy_that_neither_group_gains_from_is_harmless(a, b):
    good = rashomon_set(LinearClass(), X[:, [0, 1, 2, 0]], Y, epsilon=0.1)
    plain = rashomon_set(LinearClass(), X, Y, epsilon=0.1)
    expected = ends(plain.compare(np.ravel(a)[0], b))
    assert ends(good.compare(a, b)) == pytest.approx(expected, abs=1e-9)
