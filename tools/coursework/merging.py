"""Bring the table, the gradebook and the record into agreement, losing no edit.

The record holds each written mark and comment as the table last showed it. Whichever
of the table and the gradebook now differs from that is where the lecturer typed.
"""

import copy
from collections.abc import Collection
from pathlib import Path
from typing import TypeVar

from nbgrader.api import Gradebook

from tools.coursework import table
from tools.coursework.course import find, identifier
from tools.coursework.garbling import could_become, students_of
from tools.coursework.gradebook import Scores, rounded
from tools.coursework.record import Entry, Key, replace_file
from tools.coursework.sets import CourseworkError
from tools.coursework.table import COLUMNS, Row, from_text, number

REMOVE = "remove"  # Typed as a row's status. A row that is only deleted comes back.
Value = TypeVar("Value")


def typed(row: Row) -> Row:
    """What the lecturer has put in a row."""
    own = {
        c: v for c, v in row.items() if c in ("written", "comment") or c not in COLUMNS
    }
    return {c: v for c, v in own.items() if v.strip() not in ("", table.PENDING)}


def match_rows(
    rows: list[Row], entries: dict[Key, Entry], students: Collection[str]
) -> dict[Key, Row]:
    """The table's rows by student and set, whatever a spreadsheet did to the names."""
    certain = {*students, *(e.student for e in entries.values() if e.assignment)}
    sets = {name for _, name in entries}
    matched: dict[Key, Row] = {}
    for row, names in zip(
        rows, students_of(rows, certain, {s for s, _ in entries}), strict=True
    ):
        if len(names) > 1 and typed(row):
            raise CourseworkError(
                f"The row of {row['student']} for {row['set']} could belong to "
                f"{' or '.join(names)}. Type the right name there, as text."
            )
        if len(names) > 1:
            continue
        alike = (s for s in sets - {row["set"]} if could_become(s, row["set"]))
        key = names[0], row["set"] if row["set"] in sets else next(alike, row["set"])
        if twin := matched.get(key):
            if any(typed(twin).get(c, v) != v for c, v in typed(row).items()):
                raise CourseworkError(
                    f"{key[0]} has two rows for {key[1]}, and they disagree. Keep one."
                )
            fuller = row if row["automatic"] else twin
            row = fuller | typed(twin) | typed(row)
        matched[key] = row
    return matched


def newer(
    entry: Entry, what: str, before: Value, in_table: Value, in_formgrader: Value
) -> Value:
    if before not in (in_table, in_formgrader) and in_table != in_formgrader:
        raise CourseworkError(
            f"The {what} of {entry.student} for {entry.set} is {in_table!r} in the "
            f"table and {in_formgrader!r} in Formgrader. Make the two agree."
        )
    return in_formgrader if in_table == before else in_table


def written_in(row: Row, entry: Entry) -> float | None:
    mark = number(row, "written")
    if mark is None:
        # A table that was saved over a newer one says pending, but withdraws nothing.
        withdrawn = row["total"] != table.PENDING or table.CHANGED in row["status"]
        return None if withdrawn else entry.written
    if rounded(mark) != entry.written and not 0 <= mark <= (entry.written_max or 0):
        raise CourseworkError(
            f"The written mark of {entry.student} for {entry.set} is "
            f"{row['written']!r}. Enter a number from 0 to {entry.written_max or 0:g}, "
            f"or {table.PENDING}."
        )
    return rounded(mark) if entry.written_max else None


def merge(entry: Entry, row: Row | None, scores: Scores | None) -> None:
    mark = table_mark = gradebook_mark = entry.written
    comment = table_comment = gradebook_comment = entry.comment
    if row:
        table_mark = written_in(row, entry)
        table_comment = from_text(row.get("comment", comment))
        entry.extra = {c: value for c, value in row.items() if c not in COLUMNS}
    if scores:
        # An empty field may only mean that the gradebook has not been told yet.
        gradebook_mark = mark if scores.written is None else scores.written
        gradebook_comment = scores.comment or comment
        scores.read(entry)
    entry.written = newer(entry, "written mark", mark, table_mark, gradebook_mark)
    entry.comment = newer(entry, "comment", comment, table_comment, gradebook_comment)
    if entry.written is None or table_mark == mark != gradebook_mark:
        entry.marked_answer = entry.answer
    elif row and table_mark != mark:
        # The mark is for the answer beside it, which is an old one in an old table.
        shown = from_text(row["written_answer"])
        if not could_become(table.as_shown(entry.marked_answer), shown):
            entry.marked_answer = shown
    if scores:
        scores.write(entry)


def read_table(grades: Path) -> bytes:
    return grades.read_bytes() if grades.exists() else b""


def take_rows(entries: dict[Key, Entry], rows: dict[Key, Row]) -> dict[Key, Entry]:
    """The entries in the table's order, with one for each row that has none yet."""
    entries = copy.deepcopy(entries)
    for key, row in rows.items():
        garbled = from_text(row["student"]), row["set"]
        if (
            garbled not in rows
            and garbled in entries
            and not entries[garbled].assignment
        ):
            del entries[garbled]
        if key not in entries or (entries[key].automatic is None and row["automatic"]):
            entries[key] = table.to_entry(row, *key)
        elif not entries[key].assignment and row["automatic"]:
            entries[key].automatic = number(row, "automatic")
    return {key: entries[key] for key in [*rows, *entries]}


def synchronise(
    grades: Path, book: Gradebook, record: dict[Key, Entry], students: Collection[str]
) -> dict[Key, Entry]:
    """Take in the lecturer's edits, write the table, and return the new record."""
    content = read_table(grades)
    form = table.parse(content)
    rows = match_rows(form.rows, record, students)
    entries, removed = take_rows(record, rows), []
    for key, entry in list(entries.items()):
        row = rows.get(key)
        notebook = find(book, entry.assignment, entry.student)
        merge(entry, row, notebook and Scores(notebook, entry))
        sorted_out = entry.flags == ["unrecognised"] and not entry.file
        sorted_out = sorted_out and not (row and typed(row))
        if sorted_out or (row and row["status"].strip().lower() == REMOVE):
            del entries[key]
            if notebook:
                removed.append(entry)

    new = table.render(form, list(entries.values()))
    if read_table(grades) != content:
        # The lecturer saved it a moment ago.
        book.db.rollback()
        return synchronise(grades, book, record, students)
    if new != content and (entries or content):
        replace_file(grades, new)
    book.db.commit()
    for entry in removed:
        book.remove_submission(entry.assignment, identifier(entry.student))
    return entries
