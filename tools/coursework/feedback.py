"""A page for each student and set, which gives away no hidden check or solution."""

import re
from itertools import takewhile
from pathlib import Path

from jinja2 import Environment, FileSystemLoader
from nbformat import NotebookNode
from nbgrader.utils import is_solution

from tools.coursework import execute
from tools.coursework.record import Entry, Task
from tools.coursework.sets import ProblemSet, cell_name, is_check, is_written, points

TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
TEMPLATES.filters["mark"] = "{:g}".format

# An error's own message could quote a hidden input, so we say it in our words.
REASONS = {
    "NotImplementedError": "This task was not attempted.",
    "AssertionError": "Your code gave a wrong answer, perhaps on an input that you "
    "have not seen.",
    "NameError": "Your code uses a name that was not defined. Restart the kernel and "
    "run all cells to see what the marker saw.",
    execute.TIMED_OUT: "Your code ran out of time. Look for a loop that never ends.",
    execute.CRASHED: "Your code used too much memory, or stopped the kernel.",
    execute.USED_STABKIT: "Your code called one of stabkit's solvers, which the task "
    "asks you to write yourself.",
}
ARRIVALS = {
    "unreadable": "The file that you handed in is damaged. Please hand it in again.",
    "ambiguous": "You handed in several different notebooks. Please say which counts.",
    "untouched": "The notebook that you handed in has no answers in it.",
    "other version": "The notebook that you handed in is not the one that was set.",
}


def lecturers_hint(check: NotebookNode) -> str:
    """The comment that starts `# Hint:`, with the comment lines that follow it."""
    _, found, rest = check.source.partition("# Hint:")
    first, *others = rest.splitlines() or [""]
    lines = [first, *takewhile(lambda line: line.startswith("# "), others)]
    return " ".join(line.removeprefix("#").strip() for line in lines) if found else ""


def hints(check: NotebookNode, public: str, error: NotebookNode) -> list[str]:
    reason = REASONS.get(error.ename, "Your code stopped with an error.")
    if error.ename in ("NotImplementedError", execute.USED_STABKIT):
        return [reason]
    message = error.evalue.strip().partition("\n")[0]
    if error.ename == "AssertionError" and " " in message and message in public:
        reason = f"Your code gave a wrong answer, and the check said: {message}"
    return [reason, lecturers_hint(check)]


def tasks(problem_set: ProblemSet, errors: dict[str, NotebookNode]) -> list[Task]:
    """The set's answers and checks, grouped under the heading that they follow."""
    public = problem_set.student_version.cells
    everything = "\n".join(cell.source for cell in public)
    found: list[Task] = []
    heading = ""
    for cell in public:
        name = cell_name(cell)
        if cell.cell_type == "markdown":
            titles = re.findall(
                r"^##+ +(.*?)(?: *\(.* marks?\))? *$", cell.source, re.M
            )
            heading = titles[-1] if titles else heading
        if not (is_check(cell) or is_solution(cell) or is_written(cell)):
            continue
        if not found or (found[-1].title != heading if heading else not is_check(cell)):
            found.append(Task(heading or name))
        task = found[-1]
        if not is_check(cell):
            task.answers.append(name)
            continue
        task.checks.append(name)
        task.out_of += points(cell)
        if name in errors:
            new = hints(problem_set.cells[name], everything, errors[name])
            task.hints += [hint for hint in new if hint and hint not in task.hints]
    return found


def page_path(entry: Entry) -> Path:
    """Where nbgrader's release_feedback looks: STUDENT/SET/NOTEBOOK.html."""
    # A name that was typed into the table must not lead out of the folder.
    student = entry.student.replace("/", "_")
    parts = [re.sub(r"^\.*$", "_", part) for part in [student, *entry.set.split("/")]]
    return Path(*parts[:2], f"{parts[-1]}.html")


def write_pages(folder: Path, entries: list[Entry], gone: list[Entry]) -> None:
    template = TEMPLATES.get_template("feedback.html")
    for entry in gone:
        (folder / page_path(entry)).unlink(missing_ok=True)
    for entry in entries:
        path = folder / page_path(entry)
        if not entry.set or not (entry.file or entry.written is not None):
            path.unlink(missing_ok=True)
            continue
        problems = [entry.arrival] if entry.arrival else entry.flags
        notes = [ARRIVALS[flag] for flag in problems if flag in ARRIVALS]
        path.parent.mkdir(parents=True, exist_ok=True)
        page = template.render(entry=entry, notes=notes)
        path.write_text(page, "utf-8", errors="replace")
        for name, text in entry.receipts.items():
            path.with_name(name).write_text(text)
