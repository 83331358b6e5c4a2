"""Put a student's notebook into the shape that nbgrader can mark.

nbgrader overwrites a check that was edited. It cannot cope with one that was moved, or
deleted along with its answer, and it does not see an answer that fills several cells.
"""

import copy
from itertools import takewhile

from nbformat import NotebookNode, validator
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from nbgrader.utils import is_locked, is_solution

from tools.coursework.sets import ProblemSet, cell_name, is_check, is_written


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

    A check that was deleted, or moved above an answer that it needs, goes last.
    """
    position = {cell_name(cell): i for i, cell in enumerate(notebook.cells)}
    roles = [c for c in problem_set.student_version.cells if "nbgrader" in c.metadata]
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
    repaired: NotebookNode = new_notebook(cells=cells, metadata=metadata)
    return repaired
