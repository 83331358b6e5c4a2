"""What a student's feedback page says, and what it keeps back."""

import pytest

from tests.coursework.handing_in import SETS, cell, edited, save, solved, type_in
from tools.coursework.feedback import lecturers_hint, page_path, tasks
from tools.coursework.record import Entry
from tools.coursework.sets import is_check
from tools.site_extension.markup import parse

CHECK = """assert treble(1) == 3, "Start with the number one."
### BEGIN HIDDEN TESTS
# Hint: Your function should work
# for any number.
assert treble(8191) == 24573, "treble(8191) is wrong"
### END HIDDEN TESTS"""


def test_a_page_gives_each_mark_and_the_comment_and_keeps_text_as_text(term):
    comment = "<i>Why</i> & how?"
    type_in(term.table, ("José", "small"), written="2.5", comment=comment, late="zq")
    term.refresh()
    page = parse(term.page("José"))
    marks = [row.find_all(["td", "th"])[-1].text for row in page.find_all("tr")]
    assert marks == ["Mark", "1 / 1", "0 / 2", "2.5 / 4", "3.5 / 7"]
    assert [p.text for p in page.select(".typed")] == [
        comment,
        "Déjà vu; <b>twice</b>.",
    ]
    assert not page.select("b, i")
    assert "zq" not in page.text
    assert "not marked yet" in parse(term.page("0012345")).text


def test_a_hint_is_in_words_and_shows_nothing_hidden(term):
    small = edited(term.sets["small"], "small-check-treble", CHECK)
    bodies = {
        "visible": "return 0",
        "hidden": "return 3",
        "fishing": "assert x == 1, f'I was given {x}'; return 3",
        "named": "raise type(f'Given{x}', (Exception,), {})() if x > 1 else 3",
        "right": "return 3 * x",
    }
    for student, body in bodies.items():
        notebook = solved(small)
        cell(notebook, "small-treble").source = f"def treble(x): {body}"
        cell(notebook, "small-why").source = "It is so."
        save(notebook, term.folder / f"week 2/{student}/small.ipynb")
    term.grade("week 2")
    for student in bodies:
        text = term.page(student).read_text("utf-8")
        hinted = "Your function should work for any number." in text
        assert hinted == (student != "right")
        assert ("Start with the number one." in text) == (student == "visible")
        for secret in "8191", "24573", "assert", "3 * x", "Because":
            assert secret not in text


@pytest.mark.parametrize("name", SETS)
def test_the_books_sets_have_five_named_tasks_with_hints(name):
    found = [task for task in tasks(SETS[name], {}) if task.checks]
    assert [task.title[:7] for task in found] == [f"Task {n}:" for n in range(1, 6)]
    assert sum(task.out_of for task in found) == 16
    assert all(map(lecturers_hint, filter(is_check, SETS[name].notebook.cells)))


@pytest.mark.parametrize("name", ["..", "../up", "/top", ""])
def test_a_typed_name_stays_in_the_folder(name, tmp_path):
    for entry in Entry(name, "set"), Entry("student", name):
        assert (tmp_path / page_path(entry)).resolve().is_relative_to(tmp_path)
