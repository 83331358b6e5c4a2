"""A course that was begun with the first release, commit bc84b73, carries on.

That release made the files in `tests/released/course`: it released the notebooks, and
marked both weeks into `grades.csv`. Written marks and two columns were then typed in.
"""

import shutil

import pytest
from nbgrader.utils import is_solution

from tests.coursework.handing_in import (
    ROOT,
    Term,
    cell,
    read_grades,
    run,
    save,
    snapshot,
    solved,
)
from tools.coursework.grading import grade
from tools.coursework.sets import COURSE, cell_name, load_sets, read_notebook

RELEASED = ROOT / "tests/released/course"
FIRST_EDITION = {s.name: s for s in load_sets(COURSE / "first-edition")}
TOTALS = {("0012345", "first"): "5.5", ("José", "first"): "5"}


@pytest.fixture
def begun(tmp_path):
    return Term(shutil.copytree(RELEASED, tmp_path / "course"))


def expected():
    rows = read_grades(RELEASED / "grades.csv")
    for key, total in TOTALS.items():
        rows[key]["total"] = total
    return rows


def test_the_released_command_carries_on_a_released_table_and_source(begun):
    source = snapshot(begun.source)
    for week in "week2", "week1":
        run(
            ROOT,
            *("python", "-m", "tools.coursework", "grade", "--timeout=30"),
            f"--submissions={begun.folder / week}",
            f"--source={begun.source}",
            f"--grades={begun.table}",
        )
        assert read_grades(begun.table) == expected()
    assert snapshot(begun.source) == source
    assert "Très bien" in begun.page("José", "first").read_text("utf-8")


def test_a_released_table_that_a_spreadsheet_has_garbled_carries_on(begun):
    text = begun.table.read_text("utf-8").replace("\n0012345,", "\n12345,")
    begun.table.write_text(text.replace("José", "JosÃ©"), "utf-8")
    rows = begun.grade("week2")
    assert rows.keys() == expected().keys()
    assert {key: rows[key]["total"] for key in TOTALS} == TOTALS


def test_an_untouched_copy_leaves_a_released_mark(begun):
    save(begun.sets["first"].student_version, begun.folder / "late/José/first.ipynb")
    row = begun.grade("late")["José", "first"]
    assert (row["status"], row["total"]) == ("untouched; earlier mark kept", "5")


def test_a_released_notebook_is_marked_by_the_checks_of_its_own_edition(tmp_path):
    name = "set2-leave-one-out"
    notebook = read_notebook(RELEASED / f"{name}.ipynb")
    for answer in filter(is_solution, notebook.cells):
        answer.source = cell(FIRST_EDITION[name].notebook, cell_name(answer)).source
    save(notebook, tmp_path / f"in/s1/{name}.ipynb")
    for other in FIRST_EDITION.keys() - {name}:
        save(solved(FIRST_EDITION[other]), tmp_path / f"in/s1/{other}.ipynb")
    grade(tmp_path / "in", COURSE / "source", tmp_path / "grades.csv")
    rows = read_grades(tmp_path / "grades.csv")
    found = {
        (rows["s1", n]["status"], rows["s1", n]["automatic"]) for n in FIRST_EDITION
    }
    assert found == {("ok", "16")}
