"""Put our checks into a student's notebook, run it, and say what happened."""

import copy
import re
from dataclasses import dataclass, field
from itertools import takewhile

from nbformat import NotebookNode, validator
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from nbgrader.utils import determine_grade, is_locked, is_solution

from tools.coursework.execute import NOT_MARKED, OUR_ERRORS, Execute
from tools.coursework.sets import (
    CourseworkError,
    ProblemSet,
    cell_name,
    is_check,
    is_written,
    last_error,
)


@dataclass
class Marks:
    notebook: NotebookNode  # as it ran
    written_answer: str
    # None when no mark can be given, which is not the same as a mark of zero.
    automatic: float | None = None
    flags: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)

    def flag(self, flag: str, detail: str) -> None:
        if flag not in self.flags:
            self.flags.append(flag)
        self.details.append(detail)


def mark(problem_set: ProblemSet, notebook: NotebookNode, runner: Execute) -> Marks:
    marks = Marks(repair(problem_set, notebook), written_answer(problem_set, notebook))
    for flag, detail in damage(problem_set, notebook):
        marks.flag(flag, detail)
    if problem_set.written_max and not marks.written_answer:
        marks.details.append("no written answer in its cell; look in the notebook")
    try:
        runner.preprocess(marks.notebook, {"metadata": {"path": problem_set.folder}})
    except Exception as failure:  # One notebook must not stop the class's marking.
        marks.flag(NOT_MARKED, f"the notebook could not be run: {failure!r}")

    for cell in marks.notebook.cells:
        if not (error := last_error(cell)):
            continue
        name = cell_name(cell) if "nbgrader" in cell.metadata else "another cell"
        message = " ".join(error.evalue.split())[:200]
        detail = f"{name}: {error.ename}: {message}".removesuffix(": ")
        if error.ename in OUR_ERRORS:
            marks.flag(error.ename, f"{name}: {message}")
        elif re.search(
            "Permission denied|Operation not (supported|permitted)", message
        ):
            marks.flag("blocked", detail)
        elif is_check(cell):
            marks.details.append(detail)
        elif "nbgrader" in cell.metadata:
            marks.flag("cell error", detail)
    if NOT_MARKED not in marks.flags:
        checks = filter(is_check, marks.notebook.cells)
        marks.automatic = sum(determine_grade(check)[0] or 0.0 for check in checks)
    return marks


def require_full_marks(problem_set: ProblemSet, runner: Execute) -> None:
    """A check that fails the model solution would fail the whole class too."""
    marks = mark(problem_set, problem_set.notebook, runner)
    if marks.automatic != problem_set.automatic_max:
        raise CourseworkError(
            f"The solutions in {problem_set.path} do not get full marks, so "
            "nothing was marked. Mend the source, or raise TIMEOUT. "
            + " | ".join(marks.details)
        )


def damage(problem_set: ProblemSet, notebook: NotebookNode) -> list[tuple[str, str]]:
    """What was done to the cells that matter, each as a status and its detail."""
    notes = []
    for released in problem_set.student_version.cells:
        name = cell_name(released)
        found = [cell for cell in notebook.cells if cell_name(cell) == name]
        if is_solution(released):
            if not found:
                notes.append(("answer cell missing", f"{name} was deleted or replaced"))
            elif not is_written(released) and all(c.cell_type != "code" for c in found):
                notes.append(("answer cell missing", f"{name} is no longer code"))
        elif is_locked(released) and released.cell_type == "code":
            intact = released.source.split(), problem_set.cells[name].source.split()
            if not found:
                notes.append(("cells restored", f"{name} was deleted"))
            elif any(cell.source.split() not in intact for cell in found):
                notes.append(("cells restored", f"{name} was edited"))
    return notes


def written_answer(problem_set: ProblemSet, notebook: NotebookNode) -> str:
    """The text of the written cells, and of the cells that were added next to them.

    A cell added below counts whatever its type, since JupyterLab adds code cells.
    """
    cells, released = notebook.cells, problem_set.student_version.cells
    names = {cell_name(cell) for cell in released} - {""}
    given = {cell.source.strip() for cell in released}
    written = {cell_name(cell) for cell in released if is_written(cell)}

    def added(i: int) -> bool:
        text = cells[i].source.strip()
        return cell_name(cells[i]) not in names and (not text or text not in given)

    parts: set[int] = set()
    for i, cell in enumerate(cells):
        if cell_name(cell) in written:
            above = takewhile(added, reversed(range(i)))
            parts |= {j for j in above if cells[j].cell_type != "code"}
            parts |= {i, *takewhile(added, range(i + 1, len(cells)))}
    texts = (cells[i].source.strip() for i in sorted(parts))
    return "\n\n".join(text for text in texts if text and text not in given)


def plain(cell: NotebookNode) -> NotebookNode:
    """A valid cell with the same text, and no tag that could change how it runs."""
    text = cell.source.encode(errors="replace").decode()
    fresh: NotebookNode = (
        new_code_cell(text) if cell.cell_type == "code" else new_markdown_cell(text)
    )
    pictures = {"attachments": cell.get("attachments")}
    if validator.isvalid(fresh | pictures, "markdown_cell", 4, 5):
        fresh.update(pictures)
    return fresh


def repair(problem_set: ProblemSet, notebook: NotebookNode) -> NotebookNode:
    """The student's cells in their order, with each of the set's own cells once.

    nbgrader's own repair cannot cope with a check that was moved. Here one that was
    deleted, or moved above an answer that it needs, goes last.
    """
    position = {cell_name(cell): i for i, cell in enumerate(notebook.cells)}
    roles = [c for c in problem_set.marker_version.cells if "nbgrader" in c.metadata]
    locked = {cell_name(cell) for cell in roles if is_locked(cell)}
    own = {
        i: plain(cell)
        for i, cell in enumerate(notebook.cells)
        if cell_name(cell) not in locked
    }
    order, end, last_answer = list(own.items()), len(notebook.cells), -1
    for role in copy.deepcopy(roles):
        at = position.get(cell_name(role))
        if is_solution(role):
            last_answer = max(last_answer, end if at is None else at)
            if at is not None and own[at].cell_type == role.cell_type:
                own[at].metadata = role.metadata
            else:
                # Formgrader needs the cell, but its stub must not undo a student's def.
                role.source = role.source if role.cell_type != "code" else ""
                order.append((end if at is None else at, role))
        elif is_check(role):
            order.append((at if at is not None and at > last_answer else end, role))
        elif is_locked(role):
            order.append((last_answer if at is None else at, role))

    cells = [cell for _, cell in sorted(order, key=lambda entry: entry[0])]
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    metadata = copy.deepcopy(problem_set.student_version.metadata)
    metadata.asked_for = problem_set.asked_for
    repaired: NotebookNode = new_notebook(cells=cells, metadata=metadata)
    return repaired
