"""A course folder as nbgrader and Formgrader expect it, with its gradebook."""

import copy
import hashlib
import re
import shutil
from itertools import count
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader.api import Gradebook, MissingEntry, SubmittedNotebook
from nbgrader.preprocessors import SaveAutoGrades, SaveCells
from nbgrader.utils import is_grade, is_locked, is_solution, is_task
from sqlalchemy import URL

from tools.coursework.sets import ProblemSet, cell_name

CONFIG = Path(__file__).with_name("nbgrader_config.py")


def identifier(name: str) -> str:
    """`name` in characters that nbgrader's patterns and addresses all accept."""
    safe = re.sub(r"[^A-Za-z0-9_.-]", "_", name)
    if safe == name:
        return name
    return f"{safe}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"


def write_notebook(notebook: NotebookNode, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)  # nbgrader leaves its files read-only.
    nbformat.write(notebook, path)


class Course:
    """Each of its assignments holds one notebook, which has the assignment's name."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.url = str(URL.create("sqlite", database=str(self.root / "gradebook.db")))
        self.root.mkdir(parents=True, exist_ok=True)
        if not (self.root / CONFIG.name).exists():
            shutil.copyfile(CONFIG, self.root / CONFIG.name)

    def gradebook(self) -> Gradebook:
        return Gradebook(self.url)

    def path(self, step: str, assignment: str, student: str = ".") -> Path:
        folder = self.root / step / identifier(student) / assignment
        return folder / f"{assignment}.ipynb"

    def resources(self, assignment: str, student: str = ".") -> dict[str, Any]:
        names = {"assignment": assignment, "notebook": assignment}
        return {
            "nbgrader": names | {"student": identifier(student), "db_url": self.url}
        }

    def add_set(self, problem_set: ProblemSet) -> str:
        """Enter a set as an assignment, or bring it up to date. Returns its name.

        nbgrader cannot add or remove a cell once it has marks, so a set whose cells
        have changed becomes a second assignment, and the first keeps its marks.
        """
        base = identifier(problem_set.name)
        names = (base if n == 1 else f"{base}.{n}" for n in count(1))
        with self.gradebook() as book:
            name = next(name for name in names if fits(book, name, problem_set))
            book.update_or_create_assignment(name)
        checks = copy.deepcopy(problem_set.marker_version)
        SaveCells().preprocess(checks, self.resources(name))
        for step, notebook in [
            ("source", problem_set.notebook),
            ("release", problem_set.student_version),
        ]:
            folder = self.path(step, name).parent
            shutil.rmtree(folder, ignore_errors=True)
            write_notebook(notebook, self.path(step, name))
            for file in problem_set.support_files:
                target = folder / file.relative_to(problem_set.path.parent)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(problem_set.source / file, target)
        return name

    def add_marked(
        self, assignment: str, student: str, given: NotebookNode, marked: NotebookNode
    ) -> None:
        """Enter an autograded notebook. Marks and comments given by hand stay."""
        write_notebook(given, self.path("submitted", assignment, student))
        write_notebook(marked, self.path("autograded", assignment, student))
        with self.gradebook() as book:
            book.update_or_create_student(identifier(student))
            book.update_or_create_submission(assignment, identifier(student))
        SaveAutoGrades().preprocess(marked, self.resources(assignment, student))


def fits(book: Gradebook, assignment: str, problem_set: ProblemSet) -> bool:
    """Whether the assignment is new, or has the same cells in the same roles."""
    try:
        saved = book.find_notebook(assignment, assignment)
    except MissingEntry:
        return True
    return all(
        {cell.name for cell in cells}
        == {
            cell_name(c) for c in problem_set.cells.values() if any(f(c) for f in tests)
        }
        for cells, tests in [
            (saved.grade_cells, [is_grade]),
            (saved.solution_cells, [is_solution]),
            (saved.task_cells, [is_task]),
            (saved.source_cells, [is_grade, is_solution, is_task, is_locked]),
        ]
    )


def find(book: Gradebook, assignment: str, student: str) -> SubmittedNotebook | None:
    try:
        return book.find_submission_notebook(
            assignment, assignment, identifier(student)
        )
    except MissingEntry:
        return None
