"""Tell a student why a check failed, without giving away a hidden check or input.

An error's own message could quote a hidden input. So we quote only what is also in the
student's own notebook.
"""

import ast
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile

from nbconvert.filters import strip_ansi
from nbformat import NotebookNode
from nbgrader.utils import is_locked, is_solution

from tools.coursework import execute
from tools.coursework.entry import Task
from tools.coursework.sets import (
    ProblemSet,
    as_python,
    cell_name,
    is_check,
    is_written,
    last_error,
    points,
)

REASONS = {
    "NotImplementedError": "This task counts as not attempted, since your code "
    "reached raise NotImplementedError().",
    execute.TIMED_OUT: "Your code ran out of time. Look for a loop that never ends.",
    execute.CRASHED: "Your code used too much memory, or stopped the kernel.",
    execute.USED_STABKIT: "Your code called one of stabkit's solvers, which the task "
    "asks you to write yourself.",
}
HEADING = r"^##+ +(.*?)(?: *\(.* marks?\))? *$"
SYNTAX_ERRORS = "SyntaxError", "IndentationError", "TabError"
WRONG = "Your code gave a wrong answer, perhaps on an input that you have not seen."
MISMATCH = "Compare your function's name, arguments and result with the task."
NONE = "A value was None. Check that your function always reaches a return statement."


def lecturers_hint(check: NotebookNode) -> str:
    """The comment that starts `# Hint:`, with the comment lines that follow it."""
    _, found, rest = check.source.partition("# Hint:")
    first, *others = rest.splitlines() or [""]
    lines = [first, *takewhile(lambda line: line.startswith("# "), others)]
    return " ".join(line.removeprefix("#").strip() for line in lines) if found else ""


def without_return(cells: Iterable[NotebookNode]) -> set[str]:
    """The functions in these cells that never give a value."""
    found = set()
    for cell in cells:
        with suppress(SyntaxError, RecursionError, MemoryError):
            for node in ast.parse(as_python(cell.source)).body:
                ends = (
                    n for n in ast.walk(node) if isinstance(n, ast.Return | ast.Yield)
                )
                if isinstance(node, ast.FunctionDef) and not any(n.value for n in ends):
                    found.add(node.name)
    return found


def own_lines(error: NotebookNode, marked: NotebookNode) -> list[str]:
    """The line at each step of a traceback, or "" where it is not the student's."""
    lines: dict[bool, set[str]] = {True: set(), False: set()}
    for cell in marked.cells:
        lines[is_locked(cell)].update(map(str.strip, cell.source.splitlines()))
    traceback = strip_ansi("\n".join(error.traceback))
    steps = re.findall(r"^-*> *\d+ +(.*?) *$", traceback, re.M)
    return [line if line in lines[False] - lines[True] else "" for line in steps]


def stopped(cell: NotebookNode, error: NotebookNode, marked: NotebookNode) -> str:
    """What stopped the code in a cell, and where."""
    if error.ename in REASONS:
        return REASONS[error.ename]
    if error.ename in SYNTAX_ERRORS and not is_locked(cell):
        try:
            compile(as_python(cell.source), "cell", "exec")
        except SyntaxError as fault:
            line = (fault.text or "").strip()
            return f"A syntax error ({fault.msg}) stopped your cell here:\n{line}"
    kind = error.ename if re.fullmatch("[A-Za-z]{1,30}", error.ename) else "an error"
    if lines := list(filter(None, own_lines(error, marked))):
        return f"Your code stopped with {kind} at this line:\n{lines[-1]}"
    return f"The check stopped with {kind}. {MISMATCH}"


def explain(
    problem_set: ProblemSet, marked: NotebookNode, task: Task, check: NotebookNode
) -> list[str]:
    """Why `check` failed. The hint on the mathematics is for a wrong answer alone."""
    if not (error := last_error(check)):
        return []
    own = [c for c in marked.cells if c.cell_type == "code" and not is_locked(c)]
    answers = [cell for cell in own if cell_name(cell) in task["answers"]]
    message = error.evalue.strip().partition("\n")[0]

    if undefined := re.match(r"name '(\w+)' is not defined", message):
        # The cell that should have defined it may have stopped first.
        definition = rf"\b(def|class|import|as) +{undefined[1]}\b|^{undefined[1]} *="
        defining = [cell for cell in own if re.search(definition, cell.source, re.M)]
        for cell in defining + answers:
            if cause := last_error(cell):
                return [stopped(cell, cause, marked)]
    *_, innermost = "", *own_lines(error, marked)
    if error.ename in REASONS or innermost:
        return [stopped(check, error, marked), NONE if "NoneType" in message else ""]
    rightly = without_return(problem_set.cells[name] for name in task["answers"])
    if silent := without_return(answers).intersection(problem_set.asked_for) - rightly:
        return [f"Your function {min(silent)} has no return statement."]
    if "NoneType" in message or message.startswith("Got None"):
        return [NONE]
    if error.ename != "AssertionError":
        return [stopped(check, error, marked)]
    public = any(message in cell.source for cell in problem_set.student_version.cells)
    said = f"Your code gave a wrong answer, and the check said: {message}"
    return [said if public and " " in message else WRONG, lecturers_hint(check)]


def tasks(problem_set: ProblemSet, marked: NotebookNode) -> list[Task]:
    """The set's answers and checks, grouped under the heading that they follow."""
    ran = {cell_name(cell): cell for cell in marked.cells if is_check(cell)}
    found: list[Task] = []
    heading = ""
    for cell in problem_set.student_version.cells:
        if cell.cell_type == "markdown":
            *_, heading = heading, *re.findall(HEADING, cell.source, re.M)
        if not (is_check(cell) or is_solution(cell) or is_written(cell)):
            continue
        name, title = cell_name(cell), found[-1]["title"] if found else None
        if title is None or (title != heading if heading else not is_check(cell)):
            title = heading or name
            found.append(Task(title=title, answers=[], checks=[], hints=[], out_of=0))
        task = found[-1]
        task["checks" if is_check(cell) else "answers"].append(name)
        if is_check(cell):
            task["out_of"] += points(cell)
            hints = task["hints"] + explain(problem_set, marked, task, ran[name])
            task["hints"] = list(dict.fromkeys(filter(None, hints)))
    return found
