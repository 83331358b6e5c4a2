import numpy as np
import pandas as pd
import pytest

from stabkit import solve_qp1qc


def certified(Q, q, M, r):
    """Solve, and check the conditions that prove a global minimum."""
    Q, q, M = (np.array(array, dtype=float) for array in (Q, q, M))
    solution = solve_qp1qc(Q, q, M, r)
    x, m = solution.x, solution.multiplier
    size = np.abs(Q).max() + m * np.abs(M).max()
    assert m >= 0
    assert x @ M @ x <= r * (1 + 1e-12)
    assert m == 0 or x @ M @ x == pytest.approx(r, rel=1e-12)
    assert np.abs((Q + m * M) @ x - q).max() <= 1e-12 * size * np.abs(x).max()
    assert np.linalg.eigvalsh(Q + m * M)[0] >= -1e-12 * size
    assert solution.value == pytest.approx(x @ Q @ x - 2 * q @ x)
    return solution


@pytest.mark.parametrize(
    ("diagonal", "q", "value"),
    [
        pytest.param([2, 4], [1, 1], -0.75, id="interior"),
        pytest.param([1, 1], [3, 4], -9, id="boundary"),
        pytest.param([-1, 2], [1, 0], -3, id="indefinite"),
        pytest.param([0, 2], [0, 1], -0.5, id="singular and interior"),
        pytest.param([0, 2], [1, 0], -2, id="singular and on the boundary"),
        pytest.param([-1, 0.5], [0, -0.5], -7 / 6, id="hard"),
        pytest.param([-1, -1, 0.5], [0, 0, -0.5], -7 / 6, id="hard and repeated"),
        pytest.param([-1, 0.5], [0, 3], -5.5, id="orthogonal but easy"),
        pytest.param([-1, 0.5], [1e-18, 1.5], -2.5, id="on the edge of hard"),
        pytest.param([-2, 1], [0, 0], -2, id="zero gradient"),
        pytest.param([0, 0], [0, 0], 0, id="all zero"),
    ],
)
def test_named_case(diagonal, q, value):
    identity = np.eye(len(q))
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=identity.shape))[0]
    for axes in (identity, turn):
        solution = certified(axes @ np.diag(diagonal) @ axes.T, axes @ q, identity, 1)
        assert solution.value == pytest.approx(value, abs=1e-12)


@pytest.mark.parametrize("tilt", [1e-7, -1e-10, 1e-16, -1e-100, 1e-310])
def test_nearly_hard(tilt):
    solution = certified(np.diag([-1, 0.5]), [tilt, -0.5], np.eye(2), 1)
    expected = -7 / 6 - 2 * abs(tilt) * np.sqrt(8 / 9)
    assert solution.value == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize("seed", range(30))
def test_random_problem_at_any_scale(seed):
    rng = np.random.default_rng(seed)
    size, scale = rng.integers(1, 9), 10 ** rng.uniform(-80, 80)
    A, B = rng.normal(size=(2, size, size))
    q, M = rng.normal(size=size), B @ B.T + np.eye(size)
    certified(scale * (A + A.T), scale * q, M, 10 ** rng.uniform(-6, 6))


def test_a_limit_of_zero_leaves_only_the_origin():
    solution = solve_qp1qc([[-1]], [1], [[1]], 0)
    assert (solution.x[0], solution.value, solution.multiplier) == (0, 0, np.inf)


def test_labelled_arguments_align_by_name():
    Q = pd.DataFrame([[-1, 1], [1, 2]], index=["a", "b"], columns=["a", "b"])
    q, M = pd.Series([1, 3], Q.index), Q * 0 + np.diag([1, 5])
    expected = certified(Q, q, M, 1).x
    assert solve_qp1qc(Q, q[::-1], M.iloc[::-1, ::-1], 1).x == pytest.approx(expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Q": [[1, 2], [0, 1]]}, "Q is not symmetric"),
        ({"Q": [[1, 2]]}, "Q has shape"),
        ({"q": [1, 2, 3]}, "q has 3 entries"),
        ({"q": [1, np.nan]}, "missing value in q"),
        ({"M": np.ones((2, 2))}, "M is not positive definite"),
        ({"M": np.eye(3)}, "M has 3 rows"),
        ({"r": -1}, "r is -1"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        solve_qp1qc(**{"Q": np.eye(2), "q": [1, 1], "M": np.eye(2), "r": 1} | change)


def test_labels_that_disagree_are_refused_when_q_alone_cannot_be_placed():
    M = pd.DataFrame(np.diag([1, 2]), list("ab"), list("ab"))
    with pytest.raises(ValueError, match="labels of q and M differ"):
        solve_qp1qc(np.eye(2), pd.Series({"b": 1, "a": 2}), M, 1)
