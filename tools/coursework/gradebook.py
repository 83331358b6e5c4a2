"""Mark a folder of submissions into a CSV, keeping what the lecturer typed there."""

import csv
import math
from pathlib import Path

from tools.coursework.marking import TIMEOUT, Marks, mark
from tools.coursework.sets import CourseworkError, ProblemSet, load_sets
from tools.coursework.submissions import Submission, find_submissions

COLUMNS = [
    "student",
    "set",
    "status",
    "automatic",
    "automatic_max",
    "written",
    "written_max",
    "total",
    "details",
    "file",
    "written_answer",
]
PENDING = "pending"
TEXT_LIMIT = 30_000  # Spreadsheets cut a longer cell short.
Row = dict[str, str]


def as_text(text: str) -> str:
    """Stop a spreadsheet from taking a student's words for a formula."""
    text = text.strip()[:TEXT_LIMIT].encode(errors="replace").decode()
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def written_mark(row: Row) -> float | None:
    """The mark that the lecturer has entered, if there is one."""
    if row.get("written", "").strip() in ("", PENDING):
        return None
    try:
        if 0 <= float(row["written"]) <= float(row["written_max"]):
            return float(row["written"])
    except ValueError:
        pass
    raise CourseworkError(
        f"The written mark of {row['student']} for {row['set']} is {row['written']!r}. "
        f"Enter a number from 0 to {row['written_max']}, or {PENDING}."
    )


def read_rows(grades: Path) -> tuple[list[str], dict[tuple[str, str], Row]]:
    if not grades.exists() or grades.stat().st_size == 0:
        return COLUMNS, {}
    problem = CourseworkError(
        f"GRADES={grades} exists and is not a table of marks with one row for each "
        "student and set. Save it as comma-separated UTF-8 with all its columns, or "
        "name another file."
    )
    try:
        with grades.open(newline="", encoding="utf-8-sig") as file:
            reader = csv.DictReader(file, restval="")
            columns, rows = list(reader.fieldnames or []), list(reader)
    except (UnicodeDecodeError, csv.Error) as error:
        raise problem from error
    if not set(COLUMNS) <= set(columns) or any(None in row for row in rows):
        raise problem
    table = {(row["student"], row["set"]): row for row in rows}
    if len(table) < len(rows):
        raise problem
    for row in rows:
        written_mark(row)
    return columns, table


def write_rows(grades: Path, columns: list[str], rows: list[Row]) -> None:
    draft = grades.with_name(f".{grades.name}.part")
    with draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(rows)
    draft.replace(grades)


def make_row(submission: Submission, marks: Marks, folder: Path, old: Row) -> Row:
    problem_set, answer = submission.problem_set, as_text(marks.written_answer)
    row = old | dict.fromkeys(COLUMNS, "")
    written = written_mark(old)
    if written is not None and old["written_answer"].split() != answer.split():
        # Keep the answer that was marked, so that the flag outlasts another run.
        marks.flag(
            "written answer changed", "reset the written mark to see the new one"
        )
        answer = old["written_answer"]
    if problem_set:
        row["set"] = problem_set.name
        row["automatic_max"] = f"{problem_set.automatic_max:g}"
        row["written_max"] = f"{problem_set.written_max:g}"
        if not problem_set.written_max and submission.notebook:
            written = 0.0
    if submission.notebook:
        row["written"] = PENDING
    if written is not None:
        row["written"] = f"{written:g}"
    if marks.automatic is not None:
        row["automatic"] = f"{marks.automatic:g}"
        row["total"] = PENDING if written is None else f"{marks.automatic + written:g}"
    files = [path.relative_to(folder).as_posix() for path in submission.files]
    return row | {
        "student": as_text(submission.student),
        "status": "; ".join(marks.flags) or "ok",
        "details": as_text(" | ".join(filter(None, marks.details))),
        "file": as_text(" | ".join(files)),
        "written_answer": answer,
    }


def require_full_marks(problem_set: ProblemSet, timeout: float) -> None:
    """A check that fails the model solution would fail the whole class too."""
    marks = mark(problem_set, problem_set.notebook, timeout)
    if marks.automatic != problem_set.automatic_max:
        raise CourseworkError(
            f"The solutions in {problem_set.path} do not get full marks, so nothing "
            "was marked. Mend the source, or raise TIMEOUT. "
            + " | ".join(marks.details)
        )


def grade(folder: Path, source: Path, grades: Path, timeout: float = TIMEOUT) -> None:
    if not 0 < timeout < math.inf:
        raise CourseworkError(f"TIMEOUT={timeout:g} must be a positive number.")
    if grades.resolve().is_relative_to(source.resolve()):
        raise CourseworkError(f"GRADES={grades} is inside SOURCE. Put it elsewhere.")
    sets = load_sets(source)
    submissions = list(find_submissions(folder, sets))
    columns, rows = read_rows(grades)
    for problem_set in sets:
        if any(s.notebook and s.problem_set is problem_set for s in submissions):
            require_full_marks(problem_set, timeout)

    grades.parent.mkdir(parents=True, exist_ok=True)
    # Files that had no place last time may have been sorted out since.
    students = {s.student for s in submissions}
    for student in students - {s.student for s in submissions if not s.problem_set}:
        rows.pop((as_text(student), ""), None)

    for submission in submissions:
        marks = Marks()
        if submission.problem_set and submission.notebook:
            marks = mark(submission.problem_set, submission.notebook, timeout)
        if submission.flag:
            marks.flag(submission.flag, submission.detail)
        name = submission.problem_set.name if submission.problem_set else ""
        key = (as_text(submission.student), name)
        old = rows.get(key, {})
        if submission.flag == "missing" and old.get("automatic"):
            # Marking next week's folder must not wipe out this week's marks.
            continue
        row = rows[key] = make_row(submission, marks, folder, old)
        # After every row, so that stopping a long run loses nothing.
        write_rows(grades, columns, list(rows.values()))
        if submission.flag != "missing":
            score = f"{row['automatic'] or '-'}/{row['automatic_max'] or '-'}"
            print(
                row["student"], row["set"], score, row["status"], sep="  ", flush=True
            )
