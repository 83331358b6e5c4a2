"""The table of marks as a CSV file, in the forms that spreadsheets save it."""

import csv
import io
import math
import re
from dataclasses import dataclass, field
from itertools import chain, repeat

from tools.coursework.record import Entry
from tools.coursework.sets import CourseworkError

REQUIRED = [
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
COLUMNS = [*REQUIRED, "comment"]
NUMBERS = ["automatic", "automatic_max", "written", "written_max", "total"]
PENDING, CHANGED = "pending", "written answer changed"
TEXT_LIMIT = 30_000  # Spreadsheets cut a longer cell short.
Row = dict[str, str]


@dataclass
class Table:
    columns: list[str] = field(default_factory=lambda: COLUMNS)
    rows: list[Row] = field(default_factory=list)
    delimiter: str = ","
    decimal: str = "."


def as_text(text: str) -> str:
    """Stop a spreadsheet from taking a student's words for a formula."""
    text = text.strip()[:TEXT_LIMIT].encode(errors="replace").decode()
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def from_text(text: str) -> str:
    return re.sub(r"^'(?=[-=+@])", "", text.strip())


def as_shown(text: str) -> str:
    return from_text(as_text(text))


def number(row: Row, column: str) -> float | None:
    text = row[column].strip()
    if text.lower() in ("", PENDING):
        return None
    try:
        if math.isfinite(value := float(text.replace(",", "."))):
            return value
    except ValueError:
        pass
    raise CourseworkError(
        f"In the row of {row['student']} for {row['set']}, {column} is {text!r}. "
        f"Enter a number, or {PENDING}."
    )


def parse(content: bytes) -> Table:
    text = content.decode("utf-8-sig", errors="surrogateescape")
    if not text.strip():
        return Table()
    delimiter = max(",;\t", key=text.splitlines()[0].count)
    headings, *lines = csv.reader(io.StringIO(text, ""), delimiter=delimiter)
    if not set(REQUIRED) <= set(headings) or any(
        any(line[len(headings) :]) for line in lines
    ):
        raise CourseworkError(
            "GRADES names a file that is not a table of marks. Save it as CSV with "
            "all its columns, or name another file."
        )
    # Notes under a blank or repeated heading must not overwrite each other.
    columns = [
        f"{name} ({i + 1})" if name in headings[:i] else name
        for i, name in enumerate(headings)
    ]
    rows = [
        dict(zip(columns, chain(line, repeat("")), strict=False))
        for line in lines
        if any(line)
    ]
    if re.search("[\udc80-\udcff]", text):
        damaged = (r for r in rows if re.search("[\udc80-\udcff]", "".join(r.values())))
        names = ", ".join(dict.fromkeys(as_text(row["student"]) for row in damaged))
        raise CourseworkError(
            f"The table was not saved as UTF-8, which garbles the rows of: {names}. "
            'Open it in your spreadsheet, and save it as "CSV UTF-8".'
        )
    # Answer in kind: a spreadsheet that writes 2,5 reads 2.5 as the 2nd of May.
    numbers = "".join(row[column] for row in rows for column in NUMBERS)
    comma = "," in numbers or (delimiter == ";" and "." not in numbers)
    return Table(columns, rows, delimiter, "," if comma else ".")


def to_entry(row: Row, student: str, name: str) -> Entry:
    """The entry for a row that we have no record of. The table is all that we know."""
    flags = [f for f in row["status"].split("; ") if f not in ("", "ok")]
    entry = Entry(
        student,
        name,
        automatic=number(row, "automatic"),
        automatic_max=number(row, "automatic_max"),
        written_max=number(row, "written_max"),
        flags=flags,
        details=[from_text(row["details"])],
        file=from_text(row["file"]),
    )
    entry.answer = entry.marked_answer = from_text(row["written_answer"])
    return entry


def status(entry: Entry) -> tuple[list[str], list[str]]:
    """All that the lecturer should notice about an entry, and the details."""
    notes = []
    if entry.arrival:
        notes += [(entry.arrival, entry.arrival_detail), ("earlier mark kept", "")]
    if entry.earlier is not None:
        notes.append(("mark fell", f"an earlier notebook earned {entry.earlier:g}"))
    if entry.written is not None and entry.answer_changed:
        notes.append((CHANGED, "reset the written mark to see the new one"))
    if len(entry.answer) > TEXT_LIMIT:
        notes.append(("long answer", "it is cut short here; read it in Formgrader"))
    if entry.adjustment:
        notes.append(("", f"includes {entry.adjustment:+g} given in Formgrader"))
    flags = [flag for flag, _ in notes] + entry.flags
    details = [detail for _, detail in notes] + entry.details
    return list(dict.fromkeys(filter(None, flags))), list(filter(None, details))


def to_row(entry: Entry, decimal: str = ".") -> Row:
    marked = entry.automatic is not None

    def shown(value: float | None, otherwise: str = "") -> str:
        return otherwise if value is None else f"{value:g}".replace(".", decimal)

    flags, details = status(entry)
    awaited = PENDING if marked or entry.answer else ""
    return entry.extra | {
        "student": as_text(entry.student),
        "set": entry.set,
        "status": "; ".join(flags) or "ok",
        "automatic": shown(
            (entry.automatic or 0) + entry.adjustment if marked else None
        ),
        "automatic_max": shown(entry.automatic_max),
        "written": shown(
            entry.written, awaited if entry.written_max else awaited and "0"
        ),
        "written_max": shown(entry.written_max),
        "total": shown(entry.total, PENDING if marked else ""),
        "details": as_text(" | ".join(details)),
        "file": as_text(entry.file),
        "written_answer": as_text(entry.marked_answer),
        "comment": as_text(entry.comment),
    }


def render(like: Table, entries: list[Entry]) -> bytes:
    """The entries as a file in the form of `like`. The BOM tells Excel it is UTF-8."""
    # A table that has been lost or emptied gets the lecturer's own columns back.
    own = [] if like.rows else [column for entry in entries for column in entry.extra]
    columns = list(dict.fromkeys([*like.columns, *COLUMNS, *own]))
    text = io.StringIO(newline="")
    writer = csv.DictWriter(
        text, columns, delimiter=like.delimiter, extrasaction="ignore"
    )
    writer.writeheader()
    writer.writerows(to_row(entry, like.decimal) for entry in entries)
    return text.getvalue().encode("utf-8-sig")
