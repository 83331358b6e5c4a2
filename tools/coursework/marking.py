"""Mark a notebook with nbgrader's autograder, and say what happened."""

import logging
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader.converters import Autograde, NbGraderException
from nbgrader.coursedir import CourseDirectory
from nbgrader.utils import determine_grade

from tools.coursework import execute
from tools.coursework.course import Course, write_notebook
from tools.coursework.repair import damage, repair, written_answer
from tools.coursework.sets import CourseworkError, ProblemSet, cell_name, is_check

OUR_ERRORS = (
    execute.TIMED_OUT,
    execute.CRASHED,
    execute.USED_STABKIT,
    execute.NOT_MARKED,
)
# nbgrader warns of every hidden check that it puts back.
LOG = logging.getLogger(__name__)
LOG.setLevel(logging.ERROR)


@dataclass
class Marks:
    given: NotebookNode  # as it went to nbgrader
    written_answer: str
    marked: NotebookNode | None = None  # as it came back
    # None when no mark can be given, which is not the same as a mark of zero.
    checks: dict[str, float] | None = None
    errors: dict[str, NotebookNode] = field(default_factory=dict)  # by check
    flags: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)

    @property
    def automatic(self) -> float | None:
        return None if self.checks is None else sum(self.checks.values())

    def flag(self, flag: str, detail: str) -> None:
        if flag not in self.flags:
            self.flags.append(flag)
        self.details.append(detail)

    def read(self, marked: NotebookNode) -> None:
        """Take the marks, and the reasons for any that were lost, from the outputs."""
        for cell in marked.cells:
            errors = [o for o in cell.get("outputs", []) if o.output_type == "error"]
            if not errors:
                continue
            error, has_role = errors[-1], "nbgrader" in cell.metadata
            name = cell_name(cell) if has_role else "another cell"
            message = " ".join(error.evalue.split())[:200]
            detail = f"{name}: {error.ename}: {message}".removesuffix(": ")
            if error.ename in OUR_ERRORS:
                self.flag(error.ename, f"{name}: {message}")
            elif is_check(cell):
                self.details.append(detail)
            elif has_role:
                self.flag("cell error", detail)
            if is_check(cell):
                self.errors[name] = error
        if execute.NOT_MARKED not in self.flags:
            self.marked, checks = marked, filter(is_check, marked.cells)
            self.checks = {cell_name(c): determine_grade(c)[0] or 0.0 for c in checks}


class Marker:
    """Marks one set in a scratch course, so that a bad copy overwrites no marks."""

    def __init__(self, problem_set: ProblemSet, scratch: Path, timeout: float) -> None:
        self.problem_set, self.timeout = problem_set, timeout
        self.course = Course(scratch)
        self.assignment = self.course.add_set(problem_set)

    def autograde(self, notebook: NotebookNode) -> NotebookNode:
        course, assignment = self.course, self.assignment
        write_notebook(notebook, course.path("submitted", assignment, "student"))
        shutil.rmtree(course.root / "autograded", ignore_errors=True)
        directory = CourseDirectory(root=str(course.root), assignment_id=assignment)
        autograde = Autograde(directory, force=True, log=LOG)
        autograde.autograde_preprocessors = [
            execute.Execute(seconds=self.timeout, log=LOG)
        ]
        autograde.start()
        path = course.path("autograded", assignment, "student")
        marked: NotebookNode = nbformat.read(path, as_version=4)
        return marked

    def mark(self, notebook: NotebookNode) -> Marks:
        problem_set = self.problem_set
        answer = written_answer(problem_set, notebook)
        marks = Marks(repair(problem_set, notebook), answer)
        for flag, detail in damage(problem_set, notebook):
            marks.flag(flag, detail)
        if problem_set.written_max and not answer:
            marks.details.append("no written answer in its cell; look in the notebook")
        try:
            marks.read(self.autograde(marks.given))
        except NbGraderException:
            marks.flag(execute.NOT_MARKED, "nbgrader could not run the notebook")
        return marks

    def require_full_marks(self) -> None:
        """A check that fails the model solution would fail the whole class too."""
        marks = self.mark(self.problem_set.notebook)
        if marks.automatic != self.problem_set.automatic_max:
            raise CourseworkError(
                f"The solutions in {self.problem_set.path} do not get full marks, so "
                "nothing was marked. Mend the source, or raise TIMEOUT. "
                + " | ".join(marks.details)
            )
