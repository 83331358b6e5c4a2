"""What a student's feedback page says, and what it keeps back."""

import pytest

from tests.coursework.handing_in import SETS, cell, edited, mark, save, solved, type_in
from tools.coursework.entry import Entry
from tools.coursework.feedback import page_path
from tools.coursework.hints import lecturers_hint, tasks
from tools.coursework.sets import is_check, points
from tools.site_extension.markup import parse

CHECK = """assert treble(1) == 3, "Start with the number one."
### BEGIN HIDDEN TESTS
# Hint: Your function should work
# for any number.
assert treble(8191) == 24573, "treble(8191) is wrong"
### END HIDDEN TESTS"""
ANSWER = r"""So $\frac{a}{b} \text{<script>go()</script>} \href{http://localhost}{x}$.

$$\begin{aligned} a &= b \\ c &= d \end{aligned}$$

<u>under</u> <img src=x> ![plot](http://localhost/plot.png) $x^$"""


def test_a_page_gives_each_mark_and_the_comment_and_keeps_text_as_text(term):
    comment = "<i>Why</i> & how?"
    type_in(term.table, ("José", "small"), written="2.5", comment=comment, late="zq")
    term.refresh()
    page = parse(term.page("José"))
    marks = [row.find_all(["td", "th"])[-1].text for row in page.find_all("tr")]
    assert marks == ["Mark", "1 / 1", "0 / 2", "2.5 / 4", "3.5 / 7"]
    assert [p.text.strip() for p in page.select(".typed")] == [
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
        assert hinted == (student in ("visible", "hidden"))
        assert ("Start with the number one." in text) == (student == "visible")
        for secret in "8191", "24573", "assert treble", "3 * x", "Because":
            assert secret not in text


def test_comments_and_answers_are_rendered_and_fetch_nothing(term):
    notebook = solved(term.sets["small"])
    cell(notebook, "small-why").source = ANSWER
    save(notebook, term.folder / "week 2/José/small.ipynb")
    term.grade("week 2")
    term.in_formgrader("José", "small-double", manual_comment="Use `2 * x`.")
    type_in(term.table, ("José", "small"), comment=r"- **Good**, and $\alpha_i$.")
    term.refresh()
    on_code, comment, answer = parse(term.page("José")).select(".typed")
    assert on_code.code.text == "2 * x"
    assert (comment.li.strong.text, comment.msub.text) == ("Good", "αi")
    assert (answer.mfrac.text, len(answer.select("mtr"))) == ("ab", 2)
    assert not answer.select("script, img, u, [href], [src], [style]")
    for text in "<script>go()</script>", "<u>under</u>", "<img src=x>", "x^":
        assert text in answer.text


BLOCKS = "set2-answer-blocks"
# A slip in set 2's second task, and what the student should be told.
SLIPS = {
    "colon": (
        ("unique(labels):", "unique(labels)"),
        "syntax error (expected ':') stopped your cell here:\nfor label in",
    ),
    "keyword": (("def block_", "Def block_"), "A syntax error"),
    "return": (
        ("return residuals", "print(residuals)"),
        "Your function block_residuals has no return statement.",
    ),
    "branch": (
        ("return residuals", "if len(y) > 99: return residuals"),
        "always reaches a return statement",
    ),
    "name": (
        ("c[block]", "d[block]"),
        "stopped with NameError at this line:\nresiduals[block] =",
    ),
    "import": (
        ("def block_", "import no_such_module\ndef block_"),
        "stopped with ModuleNotFoundError at this line:\nimport no_such_module",
    ),
    "renamed": (
        ("def block_residuals", "def blocks"),
        "Compare your function's name",
    ),
    "sign": (("return residuals", "return -residuals"), "gave a wrong answer"),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_a_student_learns_what_stopped_their_code(slip):
    problem_set = SETS["set2-leave-one-out"]
    (edit, told), notebook = SLIPS[slip], solved(problem_set)
    notebook.cells = [c for c in notebook.cells if "nbgrader" in c.metadata]
    cell(notebook, BLOCKS).source = cell(notebook, BLOCKS).source.replace(*edit)
    found = tasks(problem_set, mark(problem_set, notebook).notebook)
    ((reason, *more),) = [task["hints"] for task in found if task["hints"]]
    assert told in reason
    on_the_mathematics = lecturers_hint(problem_set.cells["set2-check-blocks"])
    assert more == ([on_the_mathematics] if slip == "sign" else [])


@pytest.mark.parametrize("name", SETS)
def test_the_books_sets_have_five_named_tasks_with_hints(name):
    found = [task for task in tasks(SETS[name], SETS[name].notebook) if task["checks"]]
    assert [task["title"][:7] for task in found] == [f"Task {n}:" for n in range(1, 6)]
    assert sum(points(SETS[name].cells[c]) for t in found for c in t["checks"]) == 16
    assert all(map(lecturers_hint, filter(is_check, SETS[name].notebook.cells)))


@pytest.mark.parametrize("name", ["..", "../up", "/top", ""])
def test_a_typed_name_stays_in_the_folder(name, tmp_path):
    for entry in Entry(name, "set"), Entry("student", name):
        assert (tmp_path / page_path(entry)).resolve().is_relative_to(tmp_path)
