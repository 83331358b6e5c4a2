import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from stabkit import NumericalWarning, gradient_descent

rng = np.random.default_rng(0)
X, y, START = (rng.standard_normal(shape) for shape in [(5, 20), 5, 20])
INVERSE = np.linalg.pinv(X)
LIMIT = len(X) / np.linalg.norm(X, 2) ** 2


@pytest.mark.parametrize("batch_size", [None, 1, 3])
@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
def test_only_the_null_part_of_the_start_survives(batch_size, scale):
    path = gradient_descent(
        X * scale, y * scale, steps=1500, start=START, batch_size=batch_size, rng=0
    )
    assert_allclose(path.weights, INVERSE @ y + START - INVERSE @ X @ START)


def test_the_batch_path_has_a_closed_form():
    path = gradient_descent(X, y, steps=10, step_size=0.01)
    step, best = np.eye(20) - 0.02 / 5 * X.T @ X, INVERSE @ y
    expected = [best - np.linalg.matrix_power(step, t) @ best for t in range(11)]
    assert_allclose(path.iterates, expected)
    assert_allclose(path.losses, np.mean((path.iterates @ X.T - y) ** 2, axis=1))
    assert_allclose(path.predict(X), X @ path.iterates[-1])


@pytest.mark.parametrize("batch_size", [1, 2, 5])
def test_the_default_step_never_moves_away_from_an_interpolant(batch_size):
    uneven = X * [[1], [30], [1], [0.1], [1]]
    path = gradient_descent(uneven, y, steps=200, batch_size=batch_size, rng=0)
    gaps = np.linalg.norm(path.iterates - np.linalg.pinv(uneven) @ y, axis=1)
    assert (np.diff(gaps) <= 1e-14).all()


def test_a_seed_repeats_the_path():
    first, again, other = (
        gradient_descent(X, y, steps=20, batch_size=1, rng=seed).iterates
        for seed in (1, np.random.default_rng(1), 2)
    )
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_divergence_is_never_silent():
    gradient_descent(X, y, steps=2, step_size=0.99 * LIMIT)
    with pytest.warns(NumericalWarning, match="diverges"):
        gradient_descent(X, y, steps=2, step_size=1.01 * LIMIT)
    with pytest.warns(NumericalWarning, match="diverges"):
        gradient_descent(X, y, steps=99, step_size=0.9 * LIMIT, batch_size=1, rng=0)
    with pytest.raises(ValueError, match="overflowed.*step_size"):
        gradient_descent(X, y, steps=999, step_size=100 * LIMIT)


def test_a_start_is_matched_by_name():
    frame = pd.DataFrame({"a": [1.0], "b": [2.0]})
    path = gradient_descent(frame, [1], steps=0, start=pd.Series({"b": 5, "a": 7}))
    assert path.weights.to_dict() == {"a": 7, "b": 5}


@pytest.mark.parametrize(
    "name, value",
    [
        ("steps", -1),
        ("steps", 1.5),
        ("step_size", 0),
        ("batch_size", 0),
        ("batch_size", 6),
        ("start", [1, 2]),
        ("rng", -1),
    ],
)
def test_a_bad_option_is_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} "):
        gradient_descent(X, y, **{"steps": 1, name: value})
