"""No mark is lost: not to a later copy, a spreadsheet, or an edit at a bad moment."""

import copy
import shutil

import pytest

from tests.coursework.handing_in import (
    cell,
    edited,
    read_grades,
    read_rows,
    save,
    solved,
    type_in,
    unstamped,
    write_rows,
)
from tools.coursework import grading
from tools.coursework.gradebook import Course
from tools.coursework.sets import CourseworkError

NUMBERED, JOSE = ("0012345", "small"), ("José", "small")


def marks(row):
    return row["automatic"], row["written"], row["total"]


def test_what_the_lecturer_enters_outlasts_marking_again(term):
    type_in(term.table, JOSE, written="2.5", comment="- Say why.", late="-1")
    row = term.grade("week 1")[JOSE]
    assert marks(row) == ("1", "2.5", "3.5")
    assert (row["status"], row["comment"], row["late"]) == ("ok", "'- Say why.", "-1")


def test_a_blank_or_damaged_copy_leaves_the_earlier_mark(term):
    type_in(term.table, JOSE, written="2")
    week = term.folder / "week 2"
    save(term.sets["small"].student_version, week / "José/small.ipynb")
    (week / "0012345").mkdir()
    (week / "0012345/small.ipynb").write_text('{"cells": [')
    rows = term.grade("week 2")
    assert marks(rows[JOSE]) == ("1", "2", "3")
    assert rows[JOSE]["status"] == "untouched; earlier mark kept"
    assert rows[JOSE]["details"].startswith("José/small.ipynb came in, and earns 0")
    assert rows[JOSE]["written_answer"].startswith("Déjà vu")
    assert marks(rows[NUMBERED]) == ("3", "pending", "pending")
    assert rows[NUMBERED]["status"] == "unreadable; earlier mark kept"
    assert term.refresh() == rows
    assert term.grade("week 1")[NUMBERED]["status"] == "ok"


def test_a_copy_that_was_only_opened_or_lost_its_cells_leaves_the_mark(term):
    small, week = term.sets["small"], term.folder / "week 2"
    opened = copy.deepcopy(small.student_version)
    cell(opened, "small-double").source += "\n# to do"
    save(opened, week / "José/small.ipynb")
    cut = solved(small)
    del cut.cells[3:]
    save(cut, week / "0012345/small.ipynb")
    rows = term.grade("week 2")
    for key, automatic in (NUMBERED, "3"), (JOSE, "1"):
        assert rows[key]["automatic"] == automatic
        assert "earlier mark kept" in rows[key]["status"]


def test_a_real_resubmission_counts_and_says_what_changed(term):
    type_in(term.table, JOSE, written="2")
    notebook = solved(term.sets["small"])
    save(notebook, term.folder / "week 2/José/small.ipynb")
    cell(notebook, "small-double").source = "double = abs"
    save(notebook, term.folder / "week 2/0012345/small.ipynb")
    rows = term.grade("week 2")
    assert (rows[NUMBERED]["automatic"], rows[NUMBERED]["status"]) == ("2", "mark fell")
    assert "earned 3" in rows[NUMBERED]["details"]
    assert marks(rows[JOSE]) == ("3", "2", "5")
    assert rows[JOSE]["status"] == "written answer changed"

    type_in(term.table, JOSE, written="pending")
    row = term.refresh()[JOSE]
    assert (row["status"], row["written_answer"]) == ("ok", "Because.")


def test_a_mended_or_renamed_check_keeps_the_written_marks(term):
    type_in(term.table, JOSE, written="2", comment="Good.")
    small = edited(term.sets["small"], "small-check-treble", "assert treble(1) == 3")
    assert marks(term.grade("week 1")[JOSE]) == ("3", "2", "5")

    small.cells["small-check-treble"].metadata.nbgrader.grade_id = "small-check-new"
    save(small.notebook, term.source / small.path)
    row = term.grade("week 1")[JOSE]
    assert (*marks(row), row["comment"]) == ("3", "2", "5", "Good.")


def without_zeros(text):
    return text.replace("0012345,small", "12345,small")


@pytest.mark.parametrize(
    "spreadsheet",
    [
        without_zeros,
        lambda text: text.replace("0012345", "12345"),
        lambda text: text.replace("0012345,small", "18-Oct,small"),
        lambda text: text.encode().decode("cp1252"),
        lambda text: text.encode().decode("mac-roman"),
        lambda text: text.replace("é", "?").replace("à", "?"),
        lambda text: text.replace("é", "e\N{COMBINING ACUTE ACCENT}"),
    ],
    ids=["zeros", "zeros in files", "date", "windows", "mac", "ascii", "decomposed"],
)
def test_a_garbled_name_stays_one_row(term, spreadsheet):
    type_in(term.table, NUMBERED, written="1")
    type_in(term.table, JOSE, written="2")
    text = term.table.read_text("utf-8")
    assert spreadsheet(text) != text
    term.table.write_text(spreadsheet(text), "utf-8")
    rows = term.refresh()
    assert {key: row["total"] for key, row in rows.items()} == {
        NUMBERED: "4",
        JOSE: "3",
    }
    assert rows[JOSE]["status"] == "ok"


def test_the_table_has_a_byte_order_mark(term):
    assert term.table.read_bytes().startswith(b"\xef\xbb\xbfstudent,")


def test_a_name_that_fits_two_students_needs_its_stamp(term):
    shutil.copytree(term.folder / "week 1/0012345", term.folder / "week 2/012345")
    rows, written = term.grade("week 2"), {NUMBERED: "1", ("012345", "small"): "2"}
    for key, mark in written.items():
        rows[key] |= {"student": "12345", "written": mark, "file": ""}
    write_rows(term.table, list(rows.values()))
    assert (
        written.items() <= {k: r["written"] for k, r in term.refresh().items()}.items()
    )

    write_rows(term.table, [row | {"row_stamp": ""} for row in rows.values()])
    before = term.table.read_bytes()
    with pytest.raises(CourseworkError, match="12345 .* 0012345 or 012345"):
        term.refresh()
    assert term.table.read_bytes() == before


def test_a_table_in_another_encoding_is_refused_by_name(term):
    write_rows(term.table, read_rows(term.table), encoding="cp1252")
    before = term.table.read_bytes()
    with pytest.raises(CourseworkError, match="rows of: Jos.*CSV UTF-8"):
        term.grade("week 1")
    assert term.table.read_bytes() == before


@pytest.mark.parametrize("delimiter", [";", "\t", ","])
def test_decimal_commas_are_read_and_written_back(term, delimiter):
    type_in(term.table, JOSE, written="2,5", late="0,5")
    write_rows(term.table, read_rows(term.table), delimiter)
    row = term.refresh(delimiter)[JOSE]
    assert (*marks(row), row["late"]) == ("1", "2,5", "3,5", "0,5")
    assert row["written_answer"] == "Déjà vu; <b>twice</b>."


@pytest.mark.parametrize("mark", ["5", "-1", "two", "02-May", "nan"])
def test_an_impossible_written_mark_is_refused_by_name(term, mark):
    type_in(term.table, JOSE, written=mark)
    with pytest.raises(CourseworkError, match=f"José for small.*{mark}"):
        term.refresh()
    assert read_grades(term.table)[JOSE]["written"] == mark


def test_a_mark_saved_during_a_run_is_kept(term, monkeypatch):
    mark, typed = grading.mark, iter("23")

    def save_meanwhile(*arguments):
        type_in(term.table, NUMBERED, written=next(typed), late="1")
        return mark(*arguments)

    monkeypatch.setattr(grading, "mark", save_meanwhile)
    row = term.grade("week 1")[NUMBERED]
    assert (*marks(row), row["late"]) == ("3", "3", "6", "1")


def test_a_table_left_open_through_a_run_and_saved_after_it_loses_nothing(term):
    left_open = read_grades(term.table)
    type_in(term.table, NUMBERED, written="4")
    for student in "José", "new":
        save(solved(term.sets["small"]), term.folder / f"week 2/{student}/small.ipynb")
    term.grade("week 2")
    left_open[JOSE]["written"] = "1"
    write_rows(term.table, list(left_open.values()))
    rows = term.refresh()
    assert marks(rows[NUMBERED]) == ("3", "4", "7")
    assert marks(rows[JOSE]) == ("3", "1", "4")
    assert rows[JOSE]["status"] == "written answer changed"
    assert rows["new", "small"]["automatic"] == "3"


def test_a_run_that_is_stopped_keeps_what_it_has_marked(term, monkeypatch):
    for student in "ab":
        save(solved(term.sets["small"]), term.folder / f"week 2/{student}/small.ipynb")
    mark, calls = grading.mark, iter([True, False])

    def stop_at_the_second_student(*arguments):
        if not next(calls):
            raise KeyboardInterrupt
        return mark(*arguments)

    monkeypatch.setattr(grading, "mark", stop_at_the_second_student)
    with pytest.raises(KeyboardInterrupt):
        term.grade("week 2")
    assert list(read_grades(term.table)) == [NUMBERED, JOSE, ("a", "small")]


def test_two_runs_cannot_share_a_table(term):
    with (
        grading.locked(term.table),
        pytest.raises(CourseworkError, match="Another run"),
    ):
        term.refresh()


@pytest.mark.parametrize("lost", ["grades.csv", "grades.nbgrader"])
def test_either_the_table_or_the_gradebook_restores_the_other(term, lost):
    type_in(term.table, JOSE, written="2", comment="Good.", late="1")
    before = unstamped(term.refresh())
    (term.folder / lost).rename(term.folder / "elsewhere")
    assert unstamped(term.refresh()) == unstamped(term.refresh()) == before


def test_a_row_goes_only_when_its_status_says_remove(term):
    write_rows(term.table, [read_grades(term.table)[NUMBERED]])
    assert term.refresh()[JOSE]["automatic"] == "1"
    type_in(term.table, JOSE, status="remove")
    assert list(term.refresh()) == list(term.refresh()) == [NUMBERED]
    assert not term.page("José").exists()


def test_marks_pass_both_ways_between_the_table_and_the_gradebook(term):
    term.in_formgrader("José", "small-why", manual_score=3)
    term.in_formgrader("José", "small-check-treble", manual_score=0.5)
    type_in(term.table, NUMBERED, written="1.5")
    rows = term.grade("week 1")
    assert marks(rows[JOSE]) == ("1.5", "3", "4.5")
    assert "+0.5 given in Formgrader" in rows[JOSE]["details"]
    with Course(term.course) as course:
        notebook = course.find_submission_notebook("small", "small", "0012345")
        assert (notebook.score, notebook.needs_manual_grade) == (4.5, False)


def test_two_different_edits_of_one_mark_are_refused(term):
    term.in_formgrader("José", "small-why", manual_score=3)
    type_in(term.table, JOSE, written="1")
    with pytest.raises(CourseworkError, match="José, small: written is '1'.*'3'"):
        term.refresh()
    type_in(term.table, JOSE, written="3")
    assert term.refresh()[JOSE]["total"] == "4"
