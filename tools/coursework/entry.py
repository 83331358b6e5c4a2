"""One student's work on one set, with its marks read straight from the gradebook."""

from dataclasses import dataclass, field
from math import ceil
from typing import Any, TypedDict

from nbgrader.api import Comment, Grade, SubmittedNotebook

from tools.coursework.spreadsheet import TEXT_LIMIT, Row, as_shown, could_become

MARKS = ["automatic", "written", "extra_credit"]
FROM_NOTEBOOK = [*MARKS, "comment", "handed_in", "hours_late"]
Key = tuple[str, str]  # student, set
TIME = "%Y-%m-%d %H:%M:%S UTC"


class Task(TypedDict):
    title: str
    answers: list[str]  # the names of its cells
    checks: list[str]
    hints: list[str]
    out_of: float


@dataclass
class Entry:
    student: str
    set: str  # empty for files that belong to no set
    removed: bool = False  # We remember it, so that an old table cannot bring it back.

    # The notebook that counts.
    assignment: str = ""
    notebook: SubmittedNotebook = None  # None until one has been marked
    digest: str = ""
    automatic_max: float | None = None
    written_max: float | None = None
    flags: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    file: str = ""
    answer: str = ""
    tasks: list[Task] = field(default_factory=list)

    # The notebooks that it replaced.
    earlier: float | None = None  # their best mark
    answers: list[str] = field(default_factory=list)  # all that a table has shown
    marked_answer: str = ""
    set_aside: dict[str, dict[str, Any]] = field(default_factory=dict)  # by digest

    # What came in since, if it could not take that notebook's place.
    arrival: str = ""
    arrival_detail: str = ""

    # The exchange returns a page by these files, and by the notebook's name.
    receipts: dict[str, str] = field(default_factory=dict)
    notebook_names: list[str] = field(default_factory=list)

    # The cells that nbgrader has no place for.
    other_cells: Row = field(default_factory=dict)
    # Each stamp that the row has had, with fingerprints of the edits that came with it.
    taken: dict[str, dict[str, str]] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.student}, {self.set or 'other files'}"

    @property
    def grades(self) -> dict[str, Grade]:
        return {g.name: g for g in self.notebook.grades} if self.notebook else {}

    @property
    def comments(self) -> dict[str, Comment]:
        return {c.name: c for c in self.notebook.comments} if self.notebook else {}

    @property
    def checks(self) -> list[Grade]:
        comments = self.comments
        return [g for name, g in sorted(self.grades.items()) if name not in comments]

    @property
    def questions(self) -> list[Grade]:
        return [g for name, g in sorted(self.grades.items()) if name in self.comments]

    @property
    def main_comment(self) -> Comment:
        """The table's comment is the one on the written answer, if the set has one."""
        names = [grade.name for grade in self.questions] + sorted(self.comments)
        return self.comments[names[0]]

    @property
    def cells(self) -> Row:
        """The marks, the comment and the lecturer's own columns, as text."""
        if not self.notebook:
            return dict.fromkeys(FROM_NOTEBOOK, "") | self.other_cells
        written = [score(grade) for grade in self.questions]
        by_hand = any(grade.manual_score is not None for grade in self.questions)
        extra = sum(grade.extra_credit or 0 for grade in self.grades.values())
        submission = self.notebook.assignment
        time, due = submission.timestamp, submission.assignment.duedate
        hours = ceil(submission.total_seconds_late / 36) / 100 if time and due else None
        return self.other_cells | {
            "automatic": text(sum(score(grade) or 0 for grade in self.checks)),
            "written": text(sum(written)) if by_hand and None not in written else "",
            "extra_credit": text(extra or None),
            "comment": self.main_comment.manual_comment or "",
            "handed_in": f"{time:{TIME}}" if time else "",
            "hours_late": text(hours),
        }

    def mark(self, column: str) -> float | None:
        return float(cell) if (cell := self.cells[column]) else None

    @property
    def total(self) -> float | None:
        automatic, written = self.mark("automatic"), self.mark("written")
        if automatic is None or (written is None and self.written_max):
            return None
        return automatic + (written or 0) + (self.mark("extra_credit") or 0)

    def put(self, column: str, cell: str) -> None:
        if not self.notebook or column not in FROM_NOTEBOOK:
            self.other_cells[column] = cell
        elif column == "comment":
            self.main_comment.manual_comment = cell or None
        elif column == "written":
            # The table has one mark for all of a set's questions, so share it.
            out_of = sum(grade.max_score for grade in self.questions) or 1
            for grade in self.questions:
                share = grade.max_score / out_of
                grade.manual_score = share * float(cell) if cell else None
        elif column == "extra_credit":
            for grade in self.grades.values():
                grade.extra_credit = None
            (self.checks + self.questions)[-1].extra_credit = float(cell or 0) or None

    def tie_mark_to(self, answer: str) -> None:
        """Note which answer the written mark is for. Formgrader can resolve a doubt."""
        if not self.cells["written"] or could_become(as_shown(self.answer), answer):
            answer = self.answer
        self.marked_answer = answer
        for grade in self.questions:
            grade.needs_manual_grade = score(grade) is None or answer != self.answer

    @property
    def shown_answer(self) -> str:
        """The answer that the written mark is for, which may be an earlier one."""
        in_doubt = [grade.needs_manual_grade for grade in self.questions]
        if self.cells["written"] and any(in_doubt or [True]):
            return self.marked_answer
        return self.answer

    def overrulings(self) -> dict[str, tuple[Grade | Comment, str]]:
        """Each field that speaks of this very notebook, as its object and attribute."""
        found = {f"the mark for {g.name}": (g, "manual_score") for g in self.checks}
        for name, grade in self.grades.items():
            found[f"the extra credit for {name}"] = grade, "extra_credit"
        for name, comment in self.comments.items():
            if comment is not self.main_comment or not self.questions:
                found[f"the comment on {name}"] = comment, "manual_comment"
        return found

    def given_by_hand(self) -> dict[str, float | str]:
        return {
            label: value
            for label, (owner, name) in self.overrulings().items()
            if (value := getattr(owner, name)) or (value, name) == (0, "manual_score")
        }

    def status(self) -> tuple[list[str], list[str]]:
        """All that the lecturer should notice, and the details."""
        notes = []
        if self.arrival:
            notes += [(self.arrival, self.arrival_detail), ("earlier mark kept", "")]
        if (self.earlier or 0) > (self.mark("automatic") or 0):
            notes.append(("mark fell", f"an earlier notebook earned {self.earlier:g}"))
        for overrulings in self.set_aside.values():
            for label in sorted(overrulings.keys() - self.given_by_hand()):
                detail = f"on an earlier notebook, {label} was {overrulings[label]!r}"
                notes.append(("overruling set aside", detail))
        if self.shown_answer != self.answer:
            detail = "reset the written mark to see the new one"
            notes.append(("written answer changed", detail))
        if (self.mark("written") or 0) > (self.written_max or 0):
            notes.append(("mark too high", "the question is now worth less"))
        if len(self.answer) > TEXT_LIMIT:
            notes.append(("long answer", "it is cut short here; read it in Formgrader"))
        if change := sum(score(g) - g.auto_score for g in self.checks):
            notes.append(("", f"includes {change:+g} given in Formgrader"))
        flags = [flag for flag, _ in notes] + self.flags
        details = [detail for _, detail in notes] + self.details
        return list(dict.fromkeys(filter(None, flags))), list(filter(None, details))


def score(grade: Grade) -> Any:
    """A cell's mark without its extra credit, or None if it awaits one."""
    return grade.auto_score if grade.manual_score is None else grade.manual_score


def text(mark: float | None) -> str:
    return "" if mark is None else f"{mark:g}"
