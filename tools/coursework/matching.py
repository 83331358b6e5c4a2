"""Tell whose each row of the table is, whatever a spreadsheet has done to the names."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import PurePosixPath

from tools.coursework.entry import Entry, Key
from tools.coursework.gradebook import Course
from tools.coursework.sets import CourseworkError
from tools.coursework.spreadsheet import NUMBER, Row, could_become, from_text
from tools.coursework.table import STAMP, editable, identity


def owner(file: str) -> str:
    """The student as a file's name has it, where no number gets tidied up."""
    path = PurePosixPath(from_text(file).split(" | ")[0])
    return path.parts[0] if len(path.parts) > 1 else path.stem


def match_rows(rows: list[Row], entries: dict[Key, Entry]) -> dict[Key, Row]:
    """A row is known by its stamp, or else by its file, or else by its name."""
    stamped = {identity(entry): key for key, entry in entries.items()}
    listed = {(from_text(row["student"]), row["set"]) for row in rows}
    known = {entry.student for entry in entries.values() if not entry.removed}
    known |= set(filter(NUMBER.fullmatch, (owner(row["file"]) for row in rows)))

    def could_be(key: Key, shown: Key) -> bool:
        # A name may have become anything, such as a date, but not another row's.
        spare = key not in listed and shown not in entries
        return spare or all(map(could_become, key, shown))

    def by_name(student: str, name: str, filed: str) -> Key:
        if filed in known and could_be((filed, name), (student, name)):
            return filed, name
        free = (s for s in known if s == student or (s, name) not in listed)
        found = sorted(s for s in free if could_become(s, student))
        if len(found) > 1:
            raise CourseworkError(
                f"The row of {student} for {name} could belong to "
                f"{' or '.join(found)}. Type the right name there, as text."
            )
        return next(iter(found), student), name

    matched: dict[Key, Row] = {}
    for row in rows:
        shown = from_text(row["student"]), row["set"]
        key = stamped.get(row.get(STAMP, "").partition("-")[0])
        if key and not could_be(key, shown):
            key, row = None, row | {STAMP: ""}  # It was copied from another row.
        key = key or by_name(*shown, owner(row["file"]))
        matched[key] = joined(matched[key], row) if key in matched else row
    return matched


def joined(first: Row, second: Row) -> Row:
    """One row from two that are about the same student and set."""
    a, b = (
        {c: row[c] for c, cell in editable(row).items() if cell and c != "automatic"}
        for row in (first, second)
    )
    if first.get(STAMP) != second.get(STAMP) or a | b != b | a:
        raise CourseworkError(
            f"{second['student']} has two rows for {second['set']}, and they "
            "disagree. Keep one."
        )
    return (second if second["automatic"] else first) | a | b


def restore_names(course: Course, students: Collection[str]) -> None:
    """Put right the names that came in garbled, now that their folders are here."""
    entries = [entry for entry in course.entries.values() if not entry.removed]
    certain = {*students, *(entry.student for entry in entries if entry.notebook)}
    certain |= set(filter(NUMBER.fullmatch, (owner(entry.file) for entry in entries)))
    for entry in (entry for entry in entries if entry.student not in certain):
        real = [name for name in students if could_become(name, entry.student)]
        if len(real) == 1 and (real[0], entry.set) not in course.entries:
            course.add(replace(entry, student=real[0]))
            course.remove(entry)
