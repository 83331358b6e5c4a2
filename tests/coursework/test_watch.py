"""An answer may use stabkit's kernels and figures, but not its inner solvers."""

import pytest

from tests.coursework.handing_in import cell, mark, solved, write_small_set

# Only a check is watched, so the work must be done inside the function that it calls.
KERNELS_AND_PANELS = """
import numpy as np
import pandas as pd
from stabkit import RBF, Laplace, Linear, Polynomial
from stabkit.notebook import panels

def double(x):
    X = np.random.default_rng(0).normal(size=(400, 20))
    for kernel in RBF(1.0), Laplace(1.0), Linear(), Polynomial(2):
        for data in X, pd.DataFrame(X).add_prefix("x"):
            K = kernel(data, data)
    figure, (left, right) = panels(2)
    left.plot(K[0])
    return 2 * x
"""
# K is made outside the check, so that `factor` is the only call that is watched.
INNER_SOLVER = """
import numpy as np
from stabkit import RBF
from stabkit._numerics.inverse import factor
from stabkit.stability.fit import kernel_matrix

K = kernel_matrix(RBF(1.0), np.eye(3), max_rows=3)

def double(x):
    factor(K, 0.0)
    return 2 * x
"""


@pytest.fixture
def mark_answer(tmp_path):
    small = write_small_set(tmp_path)

    def marked(code):
        notebook = solved(small)
        cell(notebook, "small-double").source = code
        return mark(small, notebook)

    return marked


def test_evaluating_kernels_and_drawing_are_not_flagged(mark_answer):
    marks = mark_answer(KERNELS_AND_PANELS)
    assert (marks.automatic, marks.flags, marks.details) == (3, [], [])


def test_calling_an_inner_solver_is_flagged(mark_answer):
    marks = mark_answer(INNER_SOLVER)
    assert (marks.automatic, marks.flags) == (2, ["used stabkit"])
    assert marks.details == ["small-check-double: called factor"]
