"""Mark one notebook: run the student's cells, and the source's checks."""

import shutil
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from nbformat import NotebookNode
from nbgrader.utils import is_locked, is_solution

from tools.coursework.kernel import Kernel
from tools.coursework.sets import ProblemSet, cell_name, is_check, is_written, points

TIMEOUT = 30


@dataclass
class Marks:
    # None when no mark can be given, which is not the same as a mark of zero.
    checks: dict[str, float] | None = None
    written_answer: str = ""
    flags: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)

    @property
    def automatic(self) -> float | None:
        return None if self.checks is None else sum(self.checks.values())

    def flag(self, flag: str, detail: str) -> None:
        if flag not in self.flags:
            self.flags.append(flag)
        self.details.append(detail)


def compare_with_release(
    problem_set: ProblemSet, notebook: NotebookNode, marks: Marks
) -> None:
    """Note what was done to the cells that matter, and collect the written answers."""
    answers = []
    for released in problem_set.student_version.cells:
        name = cell_name(released)
        found = [cell for cell in notebook.cells if cell_name(cell) == name]
        if is_solution(released):
            if not found:
                marks.flag("answer cell missing", f"{name} was deleted or replaced")
            elif is_written(released):
                answers += [c.source for c in found if c.source != released.source]
            elif all(cell.cell_type != "code" for cell in found):
                marks.flag("answer cell missing", f"{name} is no longer a code cell")
        elif is_locked(released) and released.cell_type == "code":
            intact = released.source.split(), problem_set.cells[name].source.split()
            if not found:
                marks.flag("cells restored", f"{name} was deleted")
            elif any(cell.source.split() not in intact for cell in found):
                marks.flag("cells restored", f"{name} was edited")
    marks.written_answer = "\n\n".join(answers)
    if problem_set.written_max and not answers:
        marks.details.append("no written answer in its cell; look in the notebook")


def running_order(
    problem_set: ProblemSet, notebook: NotebookNode
) -> list[NotebookNode]:
    """The code cells from top to bottom, with the source's own locked cells.

    A check that was deleted, or moved above an answer that it needs, runs last.
    """
    position = {cell_name(cell): i for i, cell in enumerate(notebook.cells)}
    locked = {
        name: cell
        for name, cell in problem_set.cells.items()
        if is_locked(cell) and cell.cell_type == "code"
    }
    order = [
        (i, cell)
        for i, cell in enumerate(notebook.cells)
        if cell.cell_type == "code" and cell_name(cell) not in locked
    ]
    last_answer = -1
    for name, cell in problem_set.cells.items():
        if name not in locked:
            if is_solution(cell):
                last_answer = max(last_answer, position.get(name, len(notebook.cells)))
        elif not is_check(cell):
            order.append((position.get(name, last_answer), cell))
        elif position.get(name, -1) > last_answer:
            order.append((position[name], cell))
        else:
            order.append((len(notebook.cells), cell))
    return [cell for _, cell in sorted(order, key=lambda entry: entry[0])]


def run_cells(
    problem_set: ProblemSet, notebook: NotebookNode, kernel: Kernel, marks: Marks
) -> dict[str, float]:
    # Run again before each check, in case the student has reused one of its names.
    setup = problem_set.cells["setup"].source if "setup" in problem_set.cells else ""
    earned = {}
    for cell in running_order(problem_set, notebook):
        name = cell_name(cell)
        known = problem_set.cells.get(name)
        if known and is_check(known):
            outcome = kernel.check(setup, cell.source)
            earned[name] = points(cell) if outcome.status == "ok" else 0.0
            if outcome.status == "ok" and isinstance(outcome.value, int | float):
                # nbgrader's rule for part marks: a check may end with a number.
                earned[name] = min(max(outcome.value, 0.0), points(cell))
        else:
            outcome = kernel.run(cell.source)

        detail = f"{name if known else 'another cell'}: {outcome.detail}"
        if outcome.status not in ("ok", "error"):
            marks.flag(outcome.status, detail)
        elif outcome.status == "error" and name in earned:
            marks.details.append(detail)
        elif outcome.status == "error" and known:
            marks.flag("cell error", detail)
    return earned


def mark(
    problem_set: ProblemSet, notebook: NotebookNode, timeout: float = TIMEOUT
) -> Marks:
    marks = Marks()
    compare_with_release(problem_set, notebook, marks)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        work = Path(name, "work")
        work.mkdir()
        for path in problem_set.support_files:
            target = work / path.relative_to(problem_set.path.parent)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(problem_set.source / path, target)
        with closing(Kernel(Path(name), timeout)) as kernel:
            try:
                marks.checks = run_cells(problem_set, notebook, kernel, marks)
            except RuntimeError as error:
                marks.flag("not marked", str(error))
    return marks
