"""Read an entry's scores from nbgrader's gradebook, and write the lecturer's back."""

from nbgrader.api import Comment, Grade, SubmittedNotebook

from tools.coursework.record import Entry


def rounded(mark: float) -> float:
    """A mark as the table shows it, so that the two compare equal."""
    return float(f"{mark:g}")


class Scores:
    """One marked notebook, as the lecturer sees and edits it in Formgrader."""

    def __init__(self, notebook: SubmittedNotebook, entry: Entry) -> None:
        self.grades: dict[str, Grade] = {g.name: g for g in notebook.grades}
        self.comments: dict[str, Comment] = {c.name: c for c in notebook.comments}
        self.checks = [
            self.grades[name] for task in entry.tasks for name in task.checks
        ]
        self.questions = [g for g in self.grades.values() if g not in self.checks]
        # The table's comment is the one on the written answer, if the set has one.
        names = sorted(g.name for g in self.questions) + sorted(self.comments)
        self.main = next(self.comments[n] for n in names if n in self.comments)

    @property
    def written(self) -> float | None:
        """The written mark, once every question that has an answer has been marked."""
        by_hand = [g for g in self.questions if g.manual_score is not None]
        if not by_hand or any(
            g.auto_score is None for g in {*self.questions} - {*by_hand}
        ):
            return None
        return rounded(sum(g.manual_score for g in by_hand))

    @property
    def comment(self) -> str:
        return (self.main.manual_comment or "").strip()

    def write(self, entry: Entry) -> None:
        if entry.written != self.written:
            out_of = sum(g.max_score for g in self.questions) or 1
            for grade in self.questions:
                # The table has one mark for all of a set's questions, so share it.
                share = grade.max_score / out_of
                grade.manual_score = entry.written and entry.written * share
        for grade in self.questions:
            grade.needs_manual_grade = grade.manual_score is None
        if entry.comment != self.comment:
            self.main.manual_comment = entry.comment or None

    def read(self, entry: Entry) -> None:
        """Take the code's marks, with whatever was changed or added in Formgrader."""
        entry.automatic = sum(g.auto_score or 0.0 for g in self.checks)
        entry.adjustment = rounded(
            sum(g.score - (g.auto_score or 0.0) for g in self.checks)
            + sum(g.extra_credit or 0.0 for g in self.questions)
        )
        for task in entry.tasks:
            task.earned = sum(self.grades[name].score for name in task.checks)
            comments = (self.comments[name] for name in task.answers)
            task.comments = [
                c.manual_comment
                for c in comments
                if c.manual_comment and c != self.main
            ]
