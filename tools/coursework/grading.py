"""Mark a folder of submissions, and keep the table and the feedback up to date."""

import fcntl
import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from tools.coursework import exchange, feedback, hints, table
from tools.coursework.edits import GONE, take_edits
from tools.coursework.entry import TIME, Entry
from tools.coursework.execute import Execute, require_sandbox
from tools.coursework.gradebook import Course
from tools.coursework.marking import Marks, mark, require_full_marks
from tools.coursework.matching import match_rows, restore_names
from tools.coursework.sets import CourseworkError, earlier_editions, load_sets
from tools.coursework.submissions import (
    DETAILS,
    Submission,
    files_by_student,
    find_submissions,
)
from tools.coursework.upgrade import upgrade


def course_folder(grades: Path) -> Path:
    return grades.with_suffix(".nbgrader")


def feedback_folder(grades: Path) -> Path:
    return grades.with_name("feedback")


@contextmanager
def locked(grades: Path) -> Iterator[None]:
    course_folder(grades).mkdir(parents=True, exist_ok=True)
    with (course_folder(grades) / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise CourseworkError(
                f"Another run is marking into {grades}. Wait for it to finish."
            ) from error
        yield


def update(grades: Path, students: Collection[str] = ()) -> None:
    """Take in the table's edits. Then write it, and the pages, from the gradebook."""
    with Course(course_folder(grades)) as course:
        upgrade(course)
        written, is_new = False, not course.entries
        while not written:  # The lecturer may save the table meanwhile.
            form = table.read(grades)
            rows = match_rows(form.rows, course.entries)
            found = take_edits(course, rows)
            restore_names(course, students)
            entries = [course.entries[key] for key in rows | course.entries]
            issued = [table.issue(entry) for entry in entries if not entry.removed]
            course.save(*entries)
            written = table.write(grades, form, issued)
        if is_new and any(entry.cells["comment"] for entry in entries):
            print("Students see the column `comment`. Move any private notes from it.")
        feedback.write_pages(feedback_folder(grades), entries)
    if found.gone:
        message = GONE.format("\n  ".join(found.gone))
        if found.maybe_undone:
            raise CourseworkError(message)
        print(message)


def spoils(entry: Entry, submission: Submission, marks: Marks | None) -> bool:
    """Whether what came in is a blank or damaged copy of work that has a mark."""
    if (before := entry.mark("automatic")) is None:
        return False
    if marks is None or marks.automatic is None:
        return True
    damaged = marks.automatic == 0 or "answer cell missing" in marks.flags
    worse = marks.automatic < before or bool(entry.answer and not marks.written_answer)
    return damaged and worse and submission.digest != entry.digest


def enter(
    course: Course,
    entry: Entry,
    submission: Submission,
    marks: Marks | None,
    inbox: Path,
) -> None:
    """Note what came in. Its marks replace the entry's, unless it spoils them."""
    files = " | ".join(p.relative_to(inbox).as_posix() for p in submission.files)
    flags = [*(marks.flags if marks else []), *filter(None, [submission.flag])]
    details = [*(marks.details if marks else []), DETAILS.get(submission.flag, "")]
    receipts, names = exchange.receipts(submission.files, inbox)
    entry.receipts, time = receipts or entry.receipts, exchange.time_in(receipts, entry)
    entry.notebook_names = sorted({*entry.notebook_names, *names})
    entry.arrival = entry.arrival_detail = ""
    entry.removed = not (entry.set or files or any(entry.cells.values()))
    if spoils(entry, submission, marks):
        if files:
            earned = marks and marks.automatic
            outcome = "could not be marked" if earned is None else f"earns {earned:g}"
            entry.arrival = flags[-1] if flags else "no marks"
            entry.arrival_detail = f"{files} came in, and {outcome}"
        return

    entry.file, entry.flags, entry.details = files, flags, details
    entry.other_cells["handed_in"] = f"{time:{TIME}}" if time else ""
    if not (problem_set := submission.problem_set):
        return
    entry.automatic_max = problem_set.automatic_max
    entry.written_max = problem_set.written_max
    if not marks:
        return
    marked_answer, entry.answer = entry.shown_answer, marks.written_answer
    if marks.automatic is not None:
        if is_new := submission.digest != entry.digest:
            entry.earlier = max(entry.mark("automatic") or 0, entry.earlier or 0)
        course.add_marked(entry, problem_set, marks.notebook, submission.digest)
        entry.tasks = hints.tasks(problem_set, marks.notebook)
        if time or is_new:
            entry.notebook.assignment.timestamp = time
    entry.tie_mark_to(marked_answer)


def check_paths(inbox: Path, source: Path, grades: Path) -> list[Path]:
    """Refuse paths that marking would spoil. Returns the folders that it writes to."""
    if grades.resolve().is_relative_to(source.resolve()):
        raise CourseworkError(f"GRADES={grades} is inside SOURCE. Put it elsewhere.")
    ours = [path.resolve() for path in (course_folder(grades), feedback_folder(grades))]
    for name, path in ("SOURCE", source), ("SUBMISSIONS", inbox):
        if any(path.resolve().is_relative_to(written) for written in ours):
            raise CourseworkError(
                f"{name}={path} is in a folder that marking writes to. Move it."
            )
    table.read(grades)
    return ours


def grade(inbox: Path, source: Path, grades: Path, runner: Execute) -> None:
    if not 0 < runner.seconds < math.inf:
        raise CourseworkError(f"TIMEOUT={runner.seconds:g} must be a positive number.")
    ours = check_paths(inbox, source, grades)
    sets, students = load_sets(source), files_by_student(inbox, ignore=ours)
    submissions = list(find_submissions(students, sets, earlier_editions(source)))
    needed = {s.problem_set: None for s in submissions if s.problem_set and s.notebook}
    if runner.confined:
        require_sandbox()
    for problem_set in needed:
        require_full_marks(problem_set, runner)

    with locked(grades):
        update(grades, students)
        try:
            with Course(course_folder(grades)) as course:
                for problem_set in needed:
                    course.add_set(problem_set, exchange.due_date(problem_set, inbox))
                for submission in submissions:
                    mark_one(course, submission, runner, inbox)
        finally:
            update(grades)


def mark_one(
    course: Course, submission: Submission, runner: Execute, inbox: Path
) -> None:
    problem_set, notebook = submission.problem_set, submission.notebook
    marks = mark(problem_set, notebook, runner) if problem_set and notebook else None
    key = submission.student, problem_set.name if problem_set else ""
    entry = course.entries.get(key) or course.add(Entry(*key))
    course.db.expire_all()  # Formgrader may have been used while the notebook ran.
    enter(course, entry, submission, marks, inbox)
    course.save(entry)  # After every notebook, so that a killed run loses nothing.
    if submission.files:
        row = table.to_row(entry)
        score = f"{row['automatic'] or '-'}/{row['automatic_max'] or '-'}"
        print(row["student"], row["set"], score, row["status"], sep="  ", flush=True)


def refresh(grades: Path) -> None:
    """Take in written marks and comments, without running any notebook."""
    if not (table.read(grades).rows or course_folder(grades).exists()):
        raise CourseworkError(f"GRADES={grades} holds no marks. Run make grade first.")
    with locked(grades):
        update(grades)
