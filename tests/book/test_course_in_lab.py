"""Coursework in the browser: a student's JupyterLab, and the lecturer's Formgrader."""

import sys

import pytest
from nbformat.v4 import new_code_cell
from playwright.sync_api import expect

from tests.book.serving import LECTURERS_LAB, PATIENCE, READERS_LAB, jupyter
from tests.coursework.handing_in import (
    ROOT,
    SETS,
    Term,
    cell,
    save,
    solved,
    type_in,
    write_small_set,
)

JOSE, TYPED = ("José", "small"), "If x<y then <i>less</i>."


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 1400})
    context.set_default_timeout(PATIENCE)
    context.route("https://**", lambda route: route.abort())
    yield context.new_page()
    context.close()


@pytest.mark.parametrize("reader", [True, False])
def test_only_a_lecturer_sees_the_lecturers_menus(page, tmp_path, reader):
    save(SETS["set1-minimum-norm"].student_version, tmp_path / "set.ipynb")
    command = READERS_LAB if reader else LECTURERS_LAB
    with jupyter(command, tmp_path, tmp_path) as (url, token):
        page.goto(f"{url}lab/tree/set.ipynb?token={token}")
        page.get_by_text("| Idle").wait_for()
        expect(page.locator(".jp-NotebookPanel-toolbar")).to_contain_text("Validate")
        menu = page.locator(".lm-MenuBar-item", has_text="Nbgrader")
        panel = page.locator("[title='Nbgrader Create Assignment']")
        assert (menu.count(), panel.count()) == ((0, 0) if reader else (1, 1))


def test_run_all_goes_on_past_a_skipped_task(page, tmp_path):
    problem_set = SETS["set1-minimum-norm"]
    notebook = solved(problem_set)
    first = next(c for c in notebook.cells if "-answer-" in c.id)
    first.source = cell(problem_set.student_version, first.id).source
    notebook.cells.append(new_code_cell("print(6 * 7, 'reached')"))
    save(notebook, tmp_path / "set.ipynb")
    with jupyter(READERS_LAB, tmp_path, tmp_path) as (url, token):
        page.goto(f"{url}lab/tree/set.ipynb?token={token}")
        page.get_by_text("| Idle").wait_for()
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        page.get_by_text("42 reached").wait_for()
        outputs = page.locator(".jp-OutputArea", has_text="NotImplementedError")
        assert outputs.count() > 0


@pytest.fixture
def term(tmp_path):
    term = Term(tmp_path)
    notebook = solved(write_small_set(term.source))
    cell(notebook, "small-why").source = rf"{TYPED} So $\frac{{a}}{{b}}$."
    code = "from IPython.display import HTML\ntreble = lambda x: 3\nHTML('<u>u</u>')"
    cell(notebook, "small-treble").source = code
    save(notebook, tmp_path / "in/José/small.ipynb")
    (tmp_path / "in/José/timestamp.txt").write_text("2026-03-02 10:30:00 UTC")
    term.grade("in")
    return term


@pytest.fixture
def formgrader(page, term):
    """The address of `make formgrader`, which must fetch nothing from elsewhere."""
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    command = [sys.executable, "-m", "tools.coursework", "formgrader"]
    with jupyter([*command, f"--grades={term.table}"], term.folder, ROOT) as (
        url,
        token,
    ):
        page.goto(f"{url}?token={token}")
        yield url
    assert [r for r in requests if not r.startswith((url, "file:", "data:"))] == []


def open_submission(page):
    for level in "gradebook/small", "gradebook/small/small":
        page.locator(f"td a[href$='{level}']").click()
    page.get_by_text("Submission #1").click()
    page.wait_for_function(
        "window.formgrader?.grades?.loaded && formgrader.comments.loaded"
    )


def fill(page, field, text):
    with page.expect_response(lambda answer: answer.request.method == "PUT"):
        page.locator(f"#{field}").fill(text)
        page.locator(f"#{field}").blur()


def test_a_mark_given_in_formgrader_reaches_the_table_and_both_pages(
    page, term, formgrader
):
    open_submission(page)
    expect(page.get_by_text(TYPED)).to_be_visible(timeout=PATIENCE)
    assert (page.locator("u").count(), page.locator("mfrac").count()) == (0, 1)
    fill(page, "small-why", "2.5")
    fill(page, "small-why-comment", "Go on.")

    page.goto(f"{formgrader}formgrader/manage_assignments")
    page.locator("td.generate-feedback a").click()
    page.get_by_text("Successfully generated feedback").wait_for()

    row = term.refresh()[JOSE]
    assert (row["written"], row["total"], row["comment"]) == ("2.5", "3.5", "Go on.")
    (nbgraders,) = term.course.glob("feedback/*/small/small.html")
    for path in term.page("José"), nbgraders:
        page.goto(path.as_uri())
        text = page.locator("body").inner_text()
        assert TYPED in text
        assert "Go on." in text
        assert "treble(ten)" not in text
        expect(page.locator("mfrac")).to_be_visible()


def test_a_running_formgrader_shows_what_a_run_has_taken_in(page, term, formgrader):
    open_submission(page)
    for mark, come_back in [
        ("3", page.reload),
        ("1", lambda: page.evaluate("dispatchEvent(new Event('focus'))")),
    ]:
        type_in(term.table, JOSE, written=mark, comment=f"Worth {mark}.")
        term.refresh()
        come_back()
        expect(page.locator("#small-why")).to_have_value(mark, timeout=PATIENCE)
        expect(page.locator("#small-why-comment")).to_have_value(f"Worth {mark}.")
    fill(page, "small-why_extra_credit", "0.5")
    fill(page, "small-why-comment", "")
    row = term.refresh()[JOSE]
    assert (row["written"], row["total"], row["comment"]) == ("1", "2.5", "")


def test_formgrader_names_students_and_sets_a_due_date(page, term, formgrader):
    page.goto(f"{formgrader}formgrader/manage_students")
    expect(page.locator("td.name")).to_have_text("José,", timeout=PATIENCE)
    page.goto(f"{formgrader}formgrader/manage_assignments")
    page.locator("td.edit a").click()
    assert page.locator(".alert-warning").count() == 0
    page.locator("input.modal-duedate").fill("2026-03-02T10:00")
    page.locator("input.modal-timezone").fill("+0100")
    with page.expect_response(lambda answer: answer.request.method == "PUT"):
        page.locator("button.save").click()
    assert term.refresh()[JOSE]["hours_late"] == "1.5"
