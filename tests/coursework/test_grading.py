"""A class's submissions as they really arrive, marked into one table."""

import json
import shutil

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tests.coursework.handing_in import (
    cell,
    edited,
    grade,
    mark,
    read_grades,
    save,
    snapshot,
    solved,
    write_small_set,
)
from tools.coursework import execute
from tools.coursework.sets import CourseworkError

LOOP = "def double(x):\n    while True:\n        print(x)"
DEAF_LOOP = """
import signal
def double(x):
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    while True: pass
"""
# The first task's answer, and the status and the mark out of 3 that it should get.
FIRST_ANSWERS = {
    "a-loop": (LOOP, "timed out", "2"),
    "a-deaf-loop": (DEAF_LOOP, "timed out", "2"),
    "crash": ("import os\ndef double(x): os._exit(1)", "crashed", "2"),
    "exit": ("def double(x): return 2 * x\nexit()", "ok", "3"),
    "input": ("def double(x): return 2 * x\ninput()", "cell error", "3"),
    "syntax": ("def double(x) return", "cell error", "2"),
    "hard-coded": ("ten = 1\ndef double(x): return 2", "ok", "2"),
    "warning": (
        "import warnings\ndouble = lambda x: warnings.warn('!') or 2 * x",
        "ok",
        "3",
    ),
    "kernel": (
        "def double(x):\n    from stabkit import Linear\n"
        "    return Linear()([[2.0]], [[x]])[0, 0]",
        "ok",
        "3",
    ),
}


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    small = write_small_set(folder / "source")
    write_small_set(folder / "source", "later")
    inbox = folder / "handed in"

    def hand_in(path, **edits):
        notebook = solved(small)
        for name, text in edits.items():
            cell(notebook, f"small-{name.replace('_', '-')}").source = text
        save(notebook, inbox / path)
        return notebook

    for student, (code, _, _) in FIRST_ANSWERS.items():
        hand_in(f"{student}/small.ipynb", double=code)
    hand_in("edited/small.ipynb", treble="treble = abs", check_treble="pass")
    notebook = hand_in("deleted/small.ipynb")
    notebook.cells = [notebook.cells[1], notebook.cells[3], notebook.cells[5]]
    save(notebook, inbox / "deleted/small.ipynb")
    retyped = [new_code_cell("double = lambda x: 2 * x")]
    save(new_notebook(cells=retyped), inbox / "retyped/small.ipynb")

    hand_in("copy/week 1/later.ipynb", why="=1+1")
    hand_in("copy/.ipynb_checkpoints/small-checkpoint.ipynb", double="")
    save(small.student_version, inbox / "copy/small.ipynb")
    hand_in("loose é.ipynb")
    hand_in("two/small.ipynb")
    hand_in("two/small-final.ipynb", double="")
    notebook = hand_in("twice/small.ipynb")
    notebook.cells += [new_code_cell(""), new_markdown_cell(" \n")]
    save(notebook, inbox / "twice/small copy.ipynb")
    save(small.student_version, inbox / "idle/small.ipynb")
    save(solved(write_small_set(folder / "old", "other")), inbox / "old/small.ipynb")
    hand_in("O'Neil [2] + 1/small.ipynb")
    hand_in("cut/small.ipynb")
    (inbox / "cut/small.ipynb").write_text('{"cells": [{"cell_type": "co')
    (inbox / "cut/later.ipynb").write_text(json.dumps({"nbformat": 4, "cells": [3]}))
    (inbox / "nothing").mkdir()
    shutil.make_archive(inbox / "zipped/work", "zip", inbox / "two")

    before = snapshot(folder)
    grades = tmp_path_factory.mktemp("marks") / "[week 1] 100%?/grades.csv"
    grade(inbox, folder / "source", grades, seconds=5)
    assert snapshot(folder) == before
    return read_grades(grades)


@pytest.mark.parametrize(
    ("student", "status", "automatic"),
    [(student, *wanted) for student, (_, *wanted) in FIRST_ANSWERS.items()]
    + [
        ("edited", "cells restored", "1"),
        ("deleted", "cells restored", "3"),
        ("retyped", "cells restored; answer cell missing", "1"),
        ("copy", "renamed", "3"),
        ("loose é", "renamed", "3"),
        ("two", "ambiguous", ""),
        ("twice", "ok", "3"),
        ("idle", "untouched", "0"),
        ("old", "other version", ""),
        ("O'Neil [2] + 1", "ok", "3"),
        ("cut", "unreadable", ""),
        ("nothing", "missing", ""),
        ("zipped", "missing", ""),
    ],
)
def test_each_submission_gets_its_mark_and_status(marked, student, status, automatic):
    row = marked[student, "small"]
    assert (row["status"], row["automatic"]) == (status, automatic)
    assert row["written"] == row["total"] == ("pending" if automatic else "")


def test_other_sets_and_stray_files_are_accounted_for(marked):
    assert marked["copy", "later"]["status"] == "missing"
    assert marked["cut", "later"]["status"] == "unreadable"
    strays = [(row["status"], row["file"]) for row in marked.values() if not row["set"]]
    assert strays == [("unrecognised", "zipped/work.zip")]


def test_a_written_answer_is_never_a_formula(marked):
    assert marked["copy", "small"]["written_answer"] == "'=1+1"


@pytest.fixture
def small(tmp_path):
    return write_small_set(tmp_path / "source")


def test_a_cell_that_eats_memory_is_stopped(small, monkeypatch):
    monkeypatch.setattr(execute, "MEMORY_LIMIT", 2**28)
    notebook = solved(small)
    greedy = "import time\nhoard = b'x' * 2**28\ntime.sleep(60)"
    notebook.cells.insert(2, new_code_cell(greedy))
    marks = mark(small, notebook)
    assert (marks.automatic, marks.flags) == (3, ["crashed"])


def test_a_broken_set_up_gives_no_mark(small):
    small = edited(small, "setup", "import math\nten = math.floor(10.5)")
    notebook = solved(small)
    notebook.cells.insert(1, new_code_cell("math.floor = None"))
    marks = mark(small, notebook)
    assert (marks.automatic, marks.flags) == (None, ["not marked"])


@pytest.mark.parametrize(("worth", "earned"), [(0.5, 0.5), (7, 2), (-1, 0), ("nan", 0)])
def test_a_check_can_read_data_and_give_part_marks(small, worth, earned):
    (small.source / "small/worth.txt").write_text(str(worth))
    check = "import numpy\nnumpy.loadtxt('worth.txt')[()]"
    small = edited(small, "small-check-treble", check)
    assert mark(small, solved(small)).automatic == 1 + earned


def test_a_student_cannot_switch_a_check_off(small):
    notebook = solved(small)
    cell(notebook, "small-double").source = "double = abs"
    cell(notebook, "small-treble").source = "treble = abs"
    cell(notebook, "small-check-double").metadata.tags = ["skip-execution"]
    cell(notebook, "small-check-treble").metadata.nbgrader.grade = False
    assert mark(small, notebook).automatic == 0


def test_a_written_answer_may_run_on_into_other_cells(small):
    notebook = solved(small)
    more = ["Secondly,", "", "and lastly."]
    notebook.cells += [new_markdown_cell(more[0]), *map(new_code_cell, more[1:])]
    assert mark(small, notebook).written_answer.split("\n\n") == [
        "Because.",
        "Secondly,",
        "and lastly.",
    ]


def test_a_source_that_fails_its_own_checks_marks_nobody(small, tmp_path):
    save(solved(small), tmp_path / "in/s1/small.ipynb")
    edited(small, "small-check-treble", "assert treble(1) == 4")
    with pytest.raises(CourseworkError, match="small-check-treble"):
        grade(tmp_path / "in", small.source, tmp_path / "grades.csv")
    assert not (tmp_path / "grades.csv").exists()


@pytest.mark.parametrize(
    ("inbox", "grades", "message"),
    [
        ("nowhere", "new.csv", "not a folder"),
        ("in", "source/new.csv", "inside SOURCE"),
        ("in", "register.csv", "not a table of marks"),
    ],
)
def test_a_wrong_path_changes_nothing(small, tmp_path, inbox, grades, message):
    save(solved(small), tmp_path / "in/s1/small.ipynb")
    (tmp_path / "register.csv").write_text("student,room\ns1,4\n")
    before = snapshot(tmp_path)
    with pytest.raises(CourseworkError, match=message):
        grade(tmp_path / inbox, small.source, tmp_path / grades)
    assert snapshot(tmp_path) == before
