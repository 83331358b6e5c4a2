"""The table of marks: a view of the gradebook, as a CSV file.

Each row ends with a stamp, which holds a fingerprint of each cell that may be edited.
So a row tells which cells the lecturer has changed, however old the copy is.
"""

import csv
import hashlib
import io
import re
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

from tools.coursework.entry import MARKS, Entry, text
from tools.coursework.sets import CourseworkError
from tools.coursework.spreadsheet import Row, as_text, from_text

REQUIRED = ["student", "set", "status", "automatic", "automatic_max", "written"]
REQUIRED += ["written_max", "total", "details", "file", "written_answer"]
STAMP, PENDING = "row_stamp", "pending"
NEWER = ["extra_credit", "handed_in", "hours_late", STAMP]
COLUMNS = [*REQUIRED, "comment", *NEWER]
NUMBERS = [*MARKS, "automatic_max", "written_max", "total", "hours_late"]


@dataclass
class Table:
    content: bytes
    columns: list[str]
    rows: list[Row]
    delimiter: str = ","
    decimal: str = "."


def fingerprint(cell: str) -> str:
    return hashlib.sha256(ascii(cell).encode()).hexdigest()[:8] if cell else ""


def column_print(column: str) -> str:
    return fingerprint(f"column {column}")


def identity(entry: Entry) -> str:
    return f"r{fingerprint(entry.student)}{fingerprint(entry.set)}"


def editable(row: Row) -> Row:
    """The cells that the lecturer may change, in a form that saving does not alter."""
    cells = {c: cell.strip() for c, cell in row.items() if c not in COLUMNS}
    if "comment" in row:
        cells["comment"] = from_text(row["comment"])
    return cells | {column: as_number(row[column]) for column in MARKS if column in row}


def as_number(cell: str) -> str:
    try:
        return text(float(cell.replace(",", ".")))
    except ValueError:
        return "" if cell.strip().lower() == PENDING else cell.strip()


def stamped(row: Row) -> dict[str, str]:
    """The fingerprints of the row's editable cells that are not empty."""
    cells = sorted(editable(row).items())
    return {column_print(column): fingerprint(cell) for column, cell in cells if cell}


def fingerprints_in(stamp: str) -> dict[str, str]:
    return dict(re.findall(r"-(\w{8})(\w{8})", stamp))


def to_row(entry: Entry) -> Row:
    cells, (flags, details) = entry.cells, entry.status()
    awaited = PENDING if entry.written_max else "0"
    if not (cells["automatic"] or entry.answer):
        awaited = ""
    row = cells | {
        "student": as_text(entry.student),
        "set": entry.set,
        "status": "; ".join(flags) or "ok",
        "automatic_max": text(entry.automatic_max),
        "written": cells["written"] or awaited,
        "written_max": text(entry.written_max),
        "total": text(entry.total) or (PENDING if cells["automatic"] else ""),
        "details": as_text(" | ".join(details)),
        "file": as_text(entry.file),
        "written_answer": as_text(entry.shown_answer),
        "comment": as_text(cells["comment"]),
    }
    # The count keeps a stamp from coming back when its cells do.
    edited = sum(map(bool, entry.taken.values()))
    parts = [identity(entry), str(edited), *map("".join, stamped(row).items())]
    return row | {STAMP: "-".join(parts)}


def issue(entry: Entry) -> Row:
    """The entry's row, whose stamp and answer we shall know if it comes back."""
    row = to_row(entry)
    entry.taken.setdefault(row[STAMP], {})
    entry.marked_answer = entry.shown_answer
    entry.answers = sorted({*entry.answers, entry.marked_answer})
    return row


def content_of(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def read(path: Path) -> Table:
    content = content_of(path)
    text = content.decode("utf-8-sig", errors="surrogateescape")
    if not text.strip():
        return Table(content, COLUMNS, [])
    delimiter = max(",;\t", key=text.splitlines()[0].count)
    headings, *lines = csv.reader(io.StringIO(text, ""), delimiter=delimiter)
    if absent := [name for name in REQUIRED if name not in headings]:
        raise CourseworkError(
            "GRADES names a file that is not a table of marks: its first row lacks "
            f"{', '.join(absent)}. Put the headings back there, or name another file."
        )
    if long := [line[0] for line in lines if any(line[len(headings) :])]:
        raise CourseworkError(
            f"The row of {long[0]} has more cells than the table has headings. Give "
            "each column a heading, and put quotes around a cell that holds a comma."
        )
    if STAMP not in headings and not set(NEWER[:-1]) <= set(headings):
        headings = list(map(own_heading, headings))
    # Notes under a blank or repeated heading must not overwrite each other.
    columns = [
        f"{name} ({i + 1})" if name in headings[:i] else name
        for i, name in enumerate(headings)
    ]
    rows = [
        dict(zip(columns, chain(line, repeat("")), strict=False))
        for line in lines
        if any(map(str.strip, line))
    ]
    if re.search("[\udc80-\udcff]", text):
        damaged = (r for r in rows if re.search("[\udc80-\udcff]", "".join(r.values())))
        names = ", ".join(dict.fromkeys(as_text(row["student"]) for row in damaged))
        raise CourseworkError(
            f"The table was not saved as UTF-8, which garbles the rows of: {names}. "
            'Open it in your spreadsheet, and save it as "CSV UTF-8".'
        )
    # Answer in kind: a spreadsheet that writes 2,5 reads 2.5 as the 2nd of May.
    numbers = "".join(row.get(column, "") for row in rows for column in NUMBERS)
    comma = "," in numbers or (delimiter == ";" and "." not in numbers)
    return Table(content, columns, rows, delimiter, "," if comma else ".")


def own_heading(name: str) -> str:
    """A table from before the stamps may have a column with one of our newer names."""
    return f"{name} (yours)" if name in NEWER else name


def write(path: Path, like: Table, rows: list[Row]) -> bool:
    """Write the rows in the form of `like`, unless it has been saved over since."""
    filled = [column for row in rows for column in row if row[column]]
    columns = list(dict.fromkeys([*like.columns, *COLUMNS, *filled]))
    lines = io.StringIO(newline="")
    writer = csv.DictWriter(
        lines, columns, delimiter=like.delimiter, extrasaction="ignore"
    )
    writer.writeheader()
    for row in rows:
        writer.writerow(row | {c: row[c].replace(".", like.decimal) for c in NUMBERS})
    content = lines.getvalue().encode("utf-8-sig")  # The BOM tells Excel it is UTF-8.

    if content_of(path) != like.content:
        return False
    if content != like.content and (rows or like.content):
        # All of it or none, with the file's own permissions.
        path = path.resolve()
        draft = path.with_name(f".{path.name}.part")
        draft.write_bytes(content)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    return True
