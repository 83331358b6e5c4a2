"""Edits in the table and in Formgrader: each is kept, or the run stops and names it."""

import copy
import random
import shutil

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from tests.coursework.handing_in import (
    Term,
    cell,
    read_grades,
    save,
    solved,
    type_in,
    with_role,
    write_rows,
)
from tools.coursework import grading
from tools.coursework.gradebook import Course
from tools.coursework.sets import CourseworkError
from tools.site_extension.markup import parse

NUMBERED, JOSE = ("0012345", "small"), ("José", "small")
WHY, CHECK = "small-why", "small-check-treble"


class Spreadsheet:
    """A table that stays open, and so does not see what a run writes."""

    def __init__(self, path):
        self.path, self.rows = path, read_grades(path)

    def save(self, key=JOSE, **cells):
        self.rows[key] |= cells
        write_rows(self.path, list(self.rows.values()))


def test_an_overruling_stays_with_the_notebook_that_it_was_given_for(term, capsys):
    term.in_formgrader("José", CHECK, manual_score=0.5, extra_credit=0.25)
    term.in_formgrader("José", "small-treble", manual_comment="Only for 1.")
    right = solved(term.sets["small"])
    cell(right, WHY).source = "Déjà vu; <b>twice</b>."
    save(right, term.folder / "week 2/José/small.ipynb")

    row = term.grade("week 2")[JOSE]
    assert (row["automatic"], row["extra_credit"]) == ("3", "")
    assert row["status"] == "overruling set aside"
    assert f"the mark for {CHECK} was 0.5" in row["details"]
    assert "'Only for 1.'" in row["details"]
    assert "Only for 1." not in term.page("José").read_text()
    assert "José  small  3/3  overruling set aside" in capsys.readouterr().out

    row = term.grade("week 1")[JOSE]
    assert (row["automatic"], row["extra_credit"]) == ("1.5", "0.25")
    assert row["status"] == "mark fell"
    assert "Only for 1." in term.page("José").read_text()


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ("", "Average,,,2\n", "'Average' names no set"),
        ("Marks for this term\n", "", "first row lacks student, set"),
        ("", "s9,small" + ",1" * 20, "s9 has more cells"),
    ],
)
def test_a_row_that_is_not_a_students_is_named(term, before, after, message):
    text = before + term.table.read_text("utf-8-sig") + after
    term.table.write_text(text, "utf-8")
    with pytest.raises(CourseworkError, match=message):
        term.refresh()
    assert term.table.read_text("utf-8") == text


def test_a_blank_line_is_no_row(term):
    rows = term.refresh()
    term.table.write_bytes(term.table.read_bytes() + b"  \r\n")
    assert term.refresh() == rows


def test_what_is_cleared_in_formgrader_stays_cleared(term):
    sheet = Spreadsheet(term.table)
    sheet.save(written="2", comment="Too harsh.")
    term.refresh()
    term.in_formgrader("José", WHY, manual_score=None)
    term.in_formgrader("José", WHY, manual_comment="")
    for _ in range(2):
        row = term.refresh()[JOSE]
        assert (row["written"], row["comment"]) == ("pending", "")
        assert "Too harsh." not in term.page("José").read_text()
        sheet.save()


def test_an_open_table_undoes_nothing_and_can_go_on_being_edited(term):
    type_in(term.table, JOSE, written="1")
    term.refresh()
    sheet = Spreadsheet(term.table)
    term.in_formgrader("José", WHY, manual_score=3)
    term.in_formgrader("José", WHY, manual_comment="Good.")
    term.refresh()
    for mark in "24":
        sheet.save(NUMBERED, written=mark)
        rows = term.refresh()
        assert (rows[JOSE]["written"], rows[JOSE]["comment"]) == ("3", "Good.")
        assert rows[NUMBERED]["written"] == mark


@pytest.mark.parametrize("undone", [{"written": "pending"}, {"comment": ""}])
def test_an_edit_that_is_undone_in_an_open_table_is_named(term, undone):
    sheet = Spreadsheet(term.table)
    sheet.save(written="2", comment="For someone else.")
    term.refresh()
    sheet.save(**undone)
    with pytest.raises(CourseworkError, match="(?s)José, small.*open the table again"):
        term.refresh()
    type_in(term.table, JOSE, **undone)
    assert undone.items() <= term.refresh()[JOSE].items()


def test_two_markers_may_each_save_a_copy(term, capsys):
    first, second = Spreadsheet(term.table), Spreadsheet(term.table)
    first.save(JOSE, written="2")
    term.refresh()
    second.save(NUMBERED, written="3")
    assert [row["written"] for row in term.refresh().values()] == ["3", "2"]
    assert "José, small: written" in capsys.readouterr().out


def test_extra_credit_has_its_own_column_and_its_own_row_on_the_page(term):
    term.in_formgrader("0012345", CHECK, extra_credit=1)
    type_in(term.table, NUMBERED, written="4")
    row = term.refresh()[NUMBERED]
    assert (row["automatic"], row["extra_credit"], row["total"]) == ("3", "1", "8")
    lines = [" ".join(r.text.split()) for r in parse(term.page("0012345")).select("tr")]
    assert lines[2:] == [
        "small-treble 2 / 2",
        "Written answer 4 / 4",
        "Extra credit1",
        "Total8 / 7",
    ]
    type_in(term.table, NUMBERED, extra_credit="0.5")
    assert term.refresh()[NUMBERED]["total"] == "7.5"
    with Course(term.course) as course:
        assert course.find_student("0012345").score == 7.5


def test_typing_over_an_automatic_mark_is_answered(term, capsys):
    type_in(term.table, JOSE, automatic="3")
    assert term.refresh()[JOSE]["automatic"] == "1"
    assert "José, small: automatic is '3'" in capsys.readouterr().out


def test_resolving_a_mark_in_formgrader_gives_it_to_the_new_answer(term):
    type_in(term.table, JOSE, written="2")
    save(solved(term.sets["small"]), term.folder / "week 2/José/small.ipynb")
    assert term.grade("week 2")[JOSE]["status"] == "written answer changed"
    term.in_formgrader("José", WHY, manual_score=2)
    row = term.grade("week 2")[JOSE]
    assert (row["status"], row["written_answer"]) == ("ok", "Because.")


def test_an_open_table_neither_revives_a_row_nor_removes_new_work(term):
    unaware, removing = Spreadsheet(term.table), Spreadsheet(term.table)
    removing.save(written="1")
    term.refresh()
    removing.save(status="remove")
    term.refresh()
    unaware.save()
    assert list(term.refresh()) == [NUMBERED]
    save(solved(term.sets["small"]), term.folder / "week 2/José/small.ipynb")
    term.grade("week 2")
    removing.save()
    with pytest.raises(CourseworkError, match="José, small: to remove it, open"):
        term.refresh()


def test_a_row_that_is_copied_for_a_new_student_leaves_its_original_alone(term):
    rows = read_grades(term.table)
    copied = rows[JOSE] | {"student": "on paper", "written": "4", "file": ""}
    write_rows(term.table, [*rows.values(), copied])
    totals = {student: row["total"] for (student, _), row in term.refresh().items()}
    assert totals == {"0012345": "pending", "José": "pending", "on paper": "5"}


def test_without_stamps_a_blank_is_filled_and_a_difference_is_named(term):
    term.in_formgrader("José", WHY, manual_comment="Good.")
    rows = [row | {"row_stamp": "", "written": "1"} for row in term.refresh().values()]
    write_rows(term.table, [row | {"comment": ""} for row in rows])
    with pytest.raises(CourseworkError, match="José, small: comment"):
        term.refresh()
    write_rows(term.table, rows)
    assert [row["total"] for row in term.refresh().values()] == ["4", "2"]


def test_a_table_that_was_refreshed_elsewhere_brings_its_edits(term, tmp_path):
    other = Term(shutil.copytree(term.folder, tmp_path / "other"))
    edits = {"written": "3", "comment": "Good.", "late": "1"}
    type_in(other.table, JOSE, **edits)
    other.refresh()
    shutil.copy(other.table, term.table)
    assert edits.items() <= term.refresh()[JOSE].items()


def test_a_note_typed_into_the_answer_never_reaches_the_student(term):
    type_in(term.table, JOSE, written="2", written_answer="Copied?")
    assert term.refresh()[JOSE]["status"] == "ok"
    assert "Copied?" not in term.page("José").read_text()


def change_source(term, change):
    small = term.sets["small"]
    change(small.notebook)
    save(small.notebook, term.source / small.path)


def test_a_written_mark_is_as_typed_when_the_points_change(term):
    type_in(term.table, NUMBERED, written="4")
    change_source(term, lambda nb: cell(nb, WHY).metadata.nbgrader.update(points=2))
    shutil.copytree(term.folder / "week 1/0012345", term.folder / "week 2/0012345")
    assert term.grade("week 2")[NUMBERED]["status"] == "mark too high"
    type_in(term.table, JOSE, written="3")
    assert term.refresh()[JOSE]["written"] == "3"


def test_each_questions_mark_outlasts_a_new_check(term):
    how = with_role(new_markdown_cell("Thus."), "small-how", points=6, solution=True)
    change_source(term, lambda notebook: notebook.cells.append(how))
    save(solved(term.sets["small"]), term.folder / "week 2/José/small.ipynb")
    term.grade("week 2")
    term.in_formgrader("José", WHY, manual_score=3)
    check = with_role(new_code_cell("assert double(2) == 4"), "small-more", points=1)
    change_source(term, lambda notebook: notebook.cells.append(check))
    assert term.grade("week 2")[JOSE]["written"] == "pending"
    term.in_formgrader("José", "small-how", manual_score=0.5)
    assert term.refresh()[JOSE]["total"] == "7.5"


def test_with_no_question_a_comment_on_code_stays_with_its_notebook(term):
    change_source(term, lambda notebook: notebook.cells.pop())
    term.grade("week 1")
    type_in(term.table, JOSE, comment="You ignore x.")
    assert term.grade("week 1")[JOSE]["comment"] == "You ignore x."
    save(solved(term.sets["small"]), term.folder / "week 2/José/small.ipynb")
    row = term.grade("week 2")[JOSE]
    assert (row["status"], row["comment"], row["total"]) == (
        "overruling set aside",
        "",
        "3",
    )


@pytest.fixture(scope="module")
def ran():
    return {}


@pytest.fixture
def run_each_notebook_once(ran, monkeypatch):
    mark = grading.mark

    def remembered(problem_set, notebook, runner):
        text = tuple(c.source for c in notebook.cells)
        if text not in ran:
            ran[text] = mark(problem_set, notebook, runner)
        return copy.deepcopy(ran[text])

    monkeypatch.setattr(grading, "mark", remembered)
    monkeypatch.setattr(grading, "require_full_marks", lambda *_: None)


# Each version of a notebook, and what its second check earns.
VERSIONS = {"treble = abs": 0, "treble = lambda x: 3 * x": 2, "treble = int": 0}
CELLS = [(key, c) for key in (NUMBERED, JOSE) for c in ("written", "comment", "late")]


class Lecturer:
    """Does things in any order, and remembers what each cell should hold."""

    def __init__(self, term, seed):
        self.term, self.random = term, random.Random(seed)
        self.last_edit = dict.fromkeys(CELLS, "")
        self.in_gradebook = dict.fromkeys(CELLS, "")
        self.overruled, self.version = {}, {}
        self.saved = False  # whether the file holds a save that no run has read
        self.reopen()
        for key in NUMBERED, JOSE:
            self.resubmit(key)

    def shown(self, place):
        key, column = place
        return self.sheet.rows[key].get(column, "").replace("pending", "")

    def reopen(self):
        if not self.saved:
            self.sheet = Spreadsheet(self.term.table)
            self.opened = {place: self.shown(place) for place in CELLS}
            self.last_read = dict(self.opened)

    def another_value(self, place):
        # Two edits that cancel before the other side is read leave nothing to find.
        cancels = {self.last_read[place]} if self.is_unread(place) else set()
        return self.random.choice(sorted({"", "1", "2", "3", "4"} - cancels))

    def is_unread(self, place):
        return self.shown(place) != self.last_read[place]

    def edit_table(self, place=None, value=None):
        key, column = place = place or self.random.choice(CELLS)
        value = self.another_value(place) if value is None else value
        if value != self.shown(place):
            self.sheet.save(key, **{column: value})
            self.last_edit[place], self.saved = value, True

    def edit_formgrader(self, place=None, value=None):
        key, column = place = place or self.random.choice(CELLS)
        value = self.another_value(place) if value is None else value
        if column == "written":
            self.term.in_formgrader(
                key[0], WHY, manual_score=value and float(value) or None
            )
        elif column == "comment":
            self.term.in_formgrader(key[0], WHY, manual_comment=value)
        else:
            return
        self.last_edit[place] = self.in_gradebook[place] = value

    def overrule(self):
        key, mark = self.random.choice([NUMBERED, JOSE]), self.random.choice([0, 1.5])
        self.term.in_formgrader(key[0], CHECK, manual_score=mark)
        self.overruled[key, self.version[key]] = mark

    def save_unchanged(self):
        self.sheet.save()
        self.saved = True

    def resubmit(self, key=None):
        key = key or self.random.choice([NUMBERED, JOSE])
        notebook, version = (
            solved(self.term.sets["small"]),
            self.random.choice([*VERSIONS]),
        )
        cell(notebook, "small-treble").source = version
        cell(notebook, WHY).source = f"Since {version}."
        save(notebook, self.term.folder / f"{key[0]} again/{key[0]}/small.ipynb")

        def grade():
            rows = self.term.grade(f"{key[0]} again")
            self.version[key] = version
            return rows

        self.run(grade)

    def run(self, command=None):
        command = command or self.term.refresh
        edited = list(filter(self.is_unread, CELLS))
        unmet = [p for p in edited if self.shown(p) != self.in_gradebook[p]]
        undone = [p for p in unmet if self.shown(p) == self.opened[p]]
        both = [p for p in unmet if self.in_gradebook[p] != self.last_read[p]]
        if conflicts := [p for p in both if p not in undone]:
            self.is_stopped(command, conflicts)
            for place in conflicts:  # We make the two agree, as the message asks.
                self.edit_formgrader(place, self.last_edit[place])
                self.edit_table(place, self.last_edit[place])
            return self.run(command)
        for place in set(edited) - set(undone):
            self.in_gradebook[place] = self.shown(place)
            self.last_read[place] = self.shown(place)
        if undone:
            self.is_stopped(command, undone)
            self.saved = False
            self.reopen()
            for place in undone:
                self.edit_table(place, self.last_edit[place])
            return self.run(command)
        rows, self.saved = command(), False
        self.check(rows)

    def is_stopped(self, command, places):
        with pytest.raises(CourseworkError) as stop:
            command()
        named = [p for p in CELLS if f"{p[0][0]}, small: {p[1]} is" in str(stop.value)]
        assert named == places

    def check(self, rows):
        for (key, column), value in self.last_edit.items():
            assert rows[key].get(column, "").replace("pending", "") == value
        with Course(self.term.course) as course:
            for key, version in self.version.items():
                automatic = 1 + self.overruled.get((key, version), VERSIONS[version])
                total = automatic + float(self.last_edit[key, "written"] or 0)
                assert float(rows[key]["automatic"]) == automatic
                assert course.entries[key].notebook.score == total


@pytest.mark.parametrize("seed", range(12))
def test_any_order_of_edits_keeps_the_last_or_stops(term, seed, run_each_notebook_once):
    lecturer = Lecturer(term, seed)
    steps = {
        lecturer.edit_table: 6,
        lecturer.edit_formgrader: 4,
        lecturer.overrule: 1,
        lecturer.save_unchanged: 2,
        lecturer.reopen: 1,
        lecturer.resubmit: 1,
        lecturer.run: 4,
    }
    for step in lecturer.random.choices(list(steps), list(steps.values()), k=60):
        step()
    lecturer.run()
