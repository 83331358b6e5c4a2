"""The six sets earn the marks that they should, and give nothing away."""

import copy
import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell
from nbgrader.utils import is_solution

from tests.coursework.handing_in import SETS, cell, solved
from tools.coursework.marking import mark
from tools.coursework.release import release
from tools.coursework.sets import COURSE, is_check, is_written

each_set = pytest.mark.parametrize("name", SETS)

# The task, the slip, and the checks that should notice it.
MISTAKES = {
    "set1-minimum-norm": ("descent", "2 / len(y)", "1 / len(y)", ["descent"]),
    "set2-leave-one-out": ("distances", "G @ K @ G", "G", ["distances-ridge"]),
    # This slip and the next pass the visible checks.
    "set3-double-descent": (
        "adversary",
        "lengths / np.sqrt(np.diag(G))",
        "np.diag(G)",
        ["adversary"],
    ),
    "set4-model-reliance": ("quadratic", "group)\n", "group[0])\n", ["quadratic"]),
    "set5-qp1qc": (
        "hard",
        "    z[0] = np.sqrt(r - z @ z)\n",
        "",
        ["hard", "solver-hard"],
    ),
    "set6-search": (
        "lower",
        "(high * orig + switch) / limit - high",
        "switch / orig",
        ["lower-finite"],
    ),
}

# Right answers that stabkit works out, each reaching it in another way.
BORROWED = {
    "set1-minimum-norm": (
        "shortest",
        """
import stabkit as sk
def shortest_weights(U, s, Vt, y):
    X = U * s @ Vt
    return X.T @ sk.fit_kernel(X, y, sk.Linear()).coef
""",
        ["shortest", "shortest-singular"],
    ),
    "set2-leave-one-out": (
        "linear",
        """
def linear_residuals(X, y):
    from stabkit import Linear, leave_one_out as mine
    return mine(X, y, Linear()).residuals
""",
        ["linear", "linear-mixed"],
    ),
    "set3-double-descent": (
        "bounds",
        """
from stabkit import *
def two_bounds(least, greatest, y, helper=stability_bounds):
    X = np.diag(np.sqrt(np.linspace(least, greatest, len(y))))
    bounds = helper(X, y, lambda A, B: A @ B.T)
    return bounds.printed, bounds.sharp
""",
        ["bounds"],
    ),
    "set4-model-reliance": (
        "pairs",
        """
import importlib
borrowed = getattr(importlib.import_module("stab" + "kit"), "model_reliance")
switch_by_pairs = lambda *arguments: borrowed(*arguments).e_switch
""",
        ["pairs"],
    ),
    "set5-qp1qc": (
        "solver",
        """
from concurrent.futures import ThreadPoolExecutor
from stabkit.reliance.search import qp1qc
def minimise_in_ellipsoid(*problem):
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(qp1qc.solve_qp1qc, *problem).result()
    return answer.x, answer.multiplier
""",
        ["solver-easy", "solver-hard"],
    ),
    "set6-search": (
        "upper",
        """
import stabkit
def search_upper(best, limit):
    try:
        cov = [[1, 0.9, 1.9], [0.9, 1, 1.9], [1.9, 1.9, 4.8]]
        end = stabkit.population_class_reliance(
            stabkit.LinearClass(), cov, 0, epsilon=limit - 1
        ).upper
        return end.value, end.bound
    except Exception:
        return None
""",
        ["upper-linear", "upper-finite"],
    ),
}

COMPARISON = """
from stabkit import *
leave_one_out(np.eye(3), np.ones(3), Linear())
solve_qp1qc(np.eye(2), np.ones(2), np.eye(2), 1.0)
"""


def lost(marks):
    return [name.removeprefix("check-") for name, n in marks.checks.items() if n == 0]


def test_there_are_six_sets_of_twenty_marks():
    assert [(s.automatic_max, s.written_max) for s in SETS.values()] == [(16, 4)] * 6


@each_set
def test_solutions_get_full_marks_even_when_compared_with_stabkit(name):
    notebook = solved(SETS[name])
    notebook.cells.insert(4, new_code_cell(COMPARISON))
    # Errors in ordinary cells go unreported, so make this one and the experiments tell.
    plain = [c for c in notebook.cells if c.cell_type == "code" and not c.metadata]
    for ordinary in plain:
        ordinary.source += "\nfinished = globals().get('finished', 0) + 1"
    last_answer = [c for c in notebook.cells if is_solution(c) and not is_written(c)][
        -1
    ]
    notebook.cells.append(copy.deepcopy(last_answer))
    notebook.cells[-1].source = f"assert finished == {len(plain)}"
    marks = mark(SETS[name], notebook)
    assert (marks.automatic, marks.flags, marks.details) == (16, [], [])


@each_set
def test_a_blank_set_gets_none(name):
    marks = mark(SETS[name], SETS[name].student_version)
    assert (marks.automatic, marks.flags, marks.written_answer) == (0, [], "")


@each_set
def test_a_plausible_mistake_loses_its_own_marks_and_no_others(name):
    task, right, wrong, failing = MISTAKES[name]
    notebook = solved(SETS[name])
    answer = cell(notebook, f"answer-{task}")
    assert answer.source.count(right) == 1
    answer.source = answer.source.replace(right, wrong)
    marks = mark(SETS[name], notebook)
    assert lost(marks) == failing
    assert all("AssertionError" in detail for detail in marks.details)


@each_set
def test_calling_stabkit_for_the_answer_earns_nothing(name):
    task, code, failing = BORROWED[name]
    notebook = solved(SETS[name])
    cell(notebook, f"answer-{task}").source = code
    marks = mark(SETS[name], notebook)
    assert (lost(marks), marks.flags) == (failing, ["used stabkit"])
    assert all(": called " in detail for detail in marks.details)


@each_set
def test_the_release_holds_no_solution_or_hidden_check(name, tmp_path):
    source = SETS[name].notebook
    release(COURSE / "source", tmp_path / "release")
    notebook = nbformat.read(tmp_path / "release" / SETS[name].path, as_version=4)
    nbformat.validate(notebook)
    for original, released in zip(source.cells, notebook.cells, strict=True):
        assert not released.get("outputs")
        if is_written(original):
            assert released.source == "YOUR ANSWER HERE"
            continue
        parts = re.split(r"### (?:BEGIN|END) .*", original.source)
        assert (len(parts) > 1) == (is_solution(original) or is_check(original))
        stub = "# YOUR CODE HERE raise NotImplementedError()"
        public = (stub if is_solution(original) else "").join(parts[::2])
        assert released.source.split() == public.split()


@each_set
def test_the_rubric_adds_up(name):
    text = "\n".join(cell.source for cell in SETS[name].student_version.cells)
    assert sum(map(int, re.findall(r"\| (\d) \|$", text, re.M))) == 4
    assert sum(map(int, re.findall(r"## Task .*\((\d) marks\)", text))) == 16


def test_the_site_offers_each_released_set_and_no_source():
    page = (COURSE / "index.md").read_text()
    links = re.findall(r"\]\(((?:release|source)/.*?)\)", page)
    assert links == [f"release/{s.path.as_posix()}" for s in SETS.values()]
