"""Mark a folder of submissions, and keep the table and the feedback up to date."""

import copy
import fcntl
import hashlib
import math
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from tools.coursework import feedback, record, table
from tools.coursework.course import Course
from tools.coursework.execute import TIMEOUT
from tools.coursework.garbling import could_become
from tools.coursework.marking import Marker, Marks
from tools.coursework.merging import read_table, synchronise
from tools.coursework.record import Entry, Key
from tools.coursework.sets import CourseworkError, earlier_editions, load_sets
from tools.coursework.submissions import (
    DETAILS,
    Submission,
    files_by_student,
    find_submissions,
    text_of,
)


def course_folder(grades: Path) -> Path:
    return grades.with_suffix(".nbgrader")


def feedback_folder(grades: Path) -> Path:
    return grades.with_name("feedback")


class Register:
    """The marks that belong to one table: its gradebook, record and feedback pages."""

    def __init__(self, grades: Path, students: Collection[str]) -> None:
        self.grades, self.students = grades, students
        self.course = Course(course_folder(grades))
        self.file = self.course.root / "record.json"
        self.entries: dict[Key, Entry] = record.load(self.file)

    def save(self) -> None:
        record.save(self.file, self.entries)

    def update(self) -> None:
        before = self.entries
        with self.course.gradebook() as book:
            self.entries = synchronise(self.grades, book, before, self.students)
        if not self.file.exists() and any(e.comment for e in self.entries.values()):
            print("The column `comment` is shown to students on their feedback pages.")
        self.save()
        gone = [entry for key, entry in before.items() if key not in self.entries]
        pages = feedback_folder(self.grades)
        feedback.write_pages(pages, list(self.entries.values()), gone)


@contextmanager
def open_register(grades: Path, students: Collection[str] = ()) -> Iterator[Register]:
    course_folder(grades).mkdir(parents=True, exist_ok=True)
    with (course_folder(grades) / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise CourseworkError(
                f"Another run is marking into {grades}. Wait for it to finish."
            ) from error
        register = Register(grades, students)
        register.update()
        yield register


def digest(submission: Submission) -> str:
    return hashlib.sha256(ascii(text_of(submission.notebook)).encode()).hexdigest()


def spoils(entry: Entry, submission: Submission, marks: Marks | None) -> bool:
    """Whether what came in is a blank or damaged copy of work that has a mark."""
    if entry.automatic is None:
        return False
    if marks is None or marks.automatic is None:
        return True
    if digest(submission) == entry.digest:
        return False
    lower = marks.automatic < entry.automatic
    lost_answer = bool(entry.answer) and not marks.written_answer
    return (marks.automatic == 0 and (lower or lost_answer)) or (
        "answer cell missing" in marks.flags and (lower or lost_answer)
    )


def enter(
    entry: Entry, submission: Submission, marks: Marks | None, folder: Path
) -> bool:
    """Note what came in. Returns whether its marks are now the entry's."""
    files = " | ".join(p.relative_to(folder).as_posix() for p in submission.files)
    flags = [*(marks.flags if marks else []), *filter(None, [submission.flag])]
    details = [*(marks.details if marks else []), DETAILS.get(submission.flag, "")]
    entry.receipts = submission.receipts or entry.receipts
    entry.arrival = entry.arrival_detail = ""
    if spoils(entry, submission, marks):
        if files:
            earned = marks and marks.automatic
            outcome = "could not be marked" if earned is None else f"earns {earned:g}"
            entry.arrival = flags[-1] if flags else "no marks"
            entry.arrival_detail = f"{files} came in, and {outcome}"
        return False

    entry.file, entry.flags, entry.details = files, flags, details
    if problem_set := submission.problem_set:
        entry.automatic_max = problem_set.automatic_max
        entry.written_max = problem_set.written_max
    if not (marks and problem_set):
        return False
    entry.answer = marks.written_answer
    if could_become(table.as_shown(entry.answer), entry.marked_answer):
        entry.marked_answer = entry.answer
    if marks.automatic is None:
        return False
    if digest(submission) != entry.digest:
        entry.earlier = max(entry.automatic or 0.0, entry.earlier or 0.0)
    if entry.earlier is not None and entry.earlier <= marks.automatic:
        entry.earlier = None
    entry.automatic, entry.digest = marks.automatic, digest(submission)
    entry.tasks = feedback.tasks(problem_set, marks.errors)
    return True


def mark_all(
    submissions: list[Submission],
    markers: dict[int, Marker],
    register: Register,
    folder: Path,
) -> None:
    course = register.course
    assignments = {i: course.add_set(m.problem_set) for i, m in markers.items()}
    for submission in submissions:
        student, problem_set = submission.student, submission.problem_set
        key = student, problem_set.name if problem_set else ""
        marks = None
        if submission.notebook:
            marks = markers[id(problem_set)].mark(submission.notebook)
        entry = copy.deepcopy(register.entries.get(key, Entry(*key)))
        if enter(entry, submission, marks, folder):
            assert marks and marks.marked
            entry.assignment = assignments[id(problem_set)]
            course.add_marked(entry.assignment, student, marks.given, marks.marked)
        register.entries[key] = entry
        if submission.files:
            # After every notebook, so that a run that is killed loses nothing.
            register.save()
            row = table.to_row(entry)
            score = f"{row['automatic'] or '-'}/{row['automatic_max'] or '-'}"
            print(
                row["student"], row["set"], score, row["status"], sep="  ", flush=True
            )


def grade(folder: Path, source: Path, grades: Path, timeout: float = TIMEOUT) -> None:
    if not 0 < timeout < math.inf:
        raise CourseworkError(f"TIMEOUT={timeout:g} must be a positive number.")
    if grades.resolve().is_relative_to(source.resolve()):
        raise CourseworkError(f"GRADES={grades} is inside SOURCE. Put it elsewhere.")
    ours = [path.resolve() for path in (course_folder(grades), feedback_folder(grades))]
    for name, path in ("SOURCE", source), ("SUBMISSIONS", folder):
        if any(path.resolve().is_relative_to(written) for written in ours):
            raise CourseworkError(
                f"{name}={path} is in a folder that marking writes to. Move it."
            )
    sets, students = load_sets(source), files_by_student(folder, ignore=ours)
    submissions = list(find_submissions(students, sets, earlier_editions(source)))
    table.parse(read_table(grades))  # Refuse a wrong file before anything is written.

    needed = {id(s.problem_set): s.problem_set for s in submissions if s.notebook}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        markers = {
            i: Marker(problem_set, Path(scratch), timeout)
            for i, problem_set in needed.items()
            if problem_set
        }
        for marker in markers.values():
            marker.require_full_marks()
        with open_register(grades, students) as register:
            try:
                mark_all(submissions, markers, register, folder)
            finally:
                register.update()


def refresh(grades: Path) -> None:
    """Take in written marks and comments, without running any notebook."""
    if not (table.parse(read_table(grades)).rows or course_folder(grades).exists()):
        raise CourseworkError(f"GRADES={grades} holds no marks. Run make grade first.")
    with open_register(grades):
        pass
