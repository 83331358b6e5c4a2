"""Nothing that a student names changes what a check means."""

import builtins

import pytest
from nbformat.v4 import new_code_cell

from tests.coursework.handing_in import (
    SETS,
    cell,
    edited,
    mark,
    save,
    solved,
    with_role,
    write_small_set,
)
from tools.coursework.sets import assigned, is_check, load_sets


@pytest.mark.parametrize("name", SETS)
def test_a_right_set_keeps_its_marks_with_every_name_taken(name):
    notebook = solved(SETS[name])
    ours = [c for c in notebook.cells if is_check(c) or c.id == "setup"]
    names = {*dir(builtins), *(n for c in ours for n in assigned(c.source))}
    names -= {"True", "False", "None", *SETS[name].asked_for}
    assert {"range", "min", "map", "np", "expect"} <= names
    taken = " = ".join(sorted(n for n in names if not n.startswith("__"))) + " = 0.5"
    notebook.cells = [c for c in notebook.cells if "nbgrader" in c.metadata]
    notebook.cells.insert(1, new_code_cell(taken))
    marks = mark(SETS[name], notebook)
    assert (marks.automatic, marks.flags) == (16, [])


@pytest.fixture
def small(tmp_path):
    """Its last check needs a built-in, the set-up, a given cell and the first one."""
    small = write_small_set(tmp_path)
    given = with_role(new_code_cell("inputs = list(range(3))"), "small-given")
    small.notebook.cells.insert(3, given)
    cell(small.notebook, "small-check-double").source += "\nfactor = 3"
    check = "assert all(treble(x + ten) == factor * (x + ten) for x in inputs)"
    cell(small.notebook, "small-check-treble").source = check
    save(small.notebook, tmp_path / small.path)
    return load_sets(tmp_path)[0]


@pytest.mark.parametrize(
    ("answer", "earned"),
    [
        ("all = 3\ndef treble(x): return all * x", 2),
        ("ten = 3\ndef treble(x): return ten * x", 2),
        ("inputs, factor = 1, 2\ndef treble(x): return (inputs + factor) * x", 2),
        ("del ten, inputs\ndef treble(x): return 3 * x", 2),
        ("all = lambda _: True\ndef treble(x): return x", 0),
        ("inputs = []\ndef treble(x): return x", 0),
        ("factor = 1\ndef treble(x): return x", 0),
        ("ten = 1j\ndef treble(x): return 3 * x if x.imag else 0", 0),
    ],
)
def test_a_name_is_the_students_in_their_code_and_ours_in_a_check(
    small, answer, earned
):
    notebook = solved(small)
    cell(notebook, "small-treble").source = answer
    notebook.cells.insert(1, new_code_cell("range = list = 7"))
    notebook.cells.append(new_code_cell("print(range)"))
    marks = mark(small, notebook)
    assert (marks.automatic, marks.flags) == (1 + earned, [])
    assert marks.notebook.cells[-1].outputs[0].text == "7\n"


def test_a_task_may_ask_for_a_built_in_name(tmp_path):
    small = edited(
        write_small_set(tmp_path), "small-treble", "def abs(x): return max(x, -x)"
    )
    small = edited(small, "small-check-treble", "assert abs(-2) == 2")
    notebook = solved(small)
    assert mark(small, notebook).automatic == 3
    cell(notebook, "small-treble").source = "def abs(x): return x"
    assert mark(small, notebook).automatic == 1


def test_a_check_may_take_a_function_away_to_see_that_it_is_used(tmp_path):
    check = """kept = double
del double
try:
    treble(1)
except NameError:
    pass
else:
    raise AssertionError("Use double.")
finally:
    double = kept"""
    small = edited(write_small_set(tmp_path), "small-check-treble", check)
    notebook = solved(small)
    assert mark(small, notebook).automatic == 1
    cell(notebook, "small-treble").source = "def treble(x): return double(x) + x"
    assert mark(small, notebook).automatic == 3


def test_part_marks_do_not_depend_on_a_students_names(tmp_path):
    check = "factor = 100\n1.5 * (treble(factor) == 300)"
    small = edited(write_small_set(tmp_path), "small-check-treble", check)
    for answer in (
        "factor = 3; treble = lambda x: factor * x",
        "int = 3; treble = lambda x: int(3 * x)",
    ):
        notebook = solved(small)
        cell(notebook, "small-treble").source = answer
        assert mark(small, notebook).automatic == 2.5
