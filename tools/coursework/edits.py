"""Take the lecturer's edits from the table into the gradebook, and nothing else.

A cell is an edit if it differs from its row's stamp, or from the last edit that came
with that stamp. If the gradebook has also changed since then, that is a conflict.
"""

import math
from dataclasses import dataclass, field

from tools.coursework import table
from tools.coursework.entry import MARKS, Entry, Key
from tools.coursework.gradebook import Course
from tools.coursework.sets import CourseworkError
from tools.coursework.spreadsheet import NUMBER, Row, as_shown, could_become, from_text
from tools.coursework.table import PENDING, STAMP, editable, fingerprint

REMOVE = "remove"  # Typed as a row's status. A row that is only deleted comes back.
CONFLICT = """Nothing was taken from the table, because it conflicts with later changes:
  {}
Make the two agree. Or delete that row, and it comes back as the gradebook has it."""
GONE = """This copy of the table lacks edits that were taken earlier, and they stay:
  {}
If you meant to undo them, open the table again, and undo them there."""


def number(row: Row, column: str, most: float = math.inf) -> float | None:
    if not (cell := table.as_number(row[column])):
        return None
    if not (NUMBER.fullmatch(cell) and float(cell) <= most):
        limit = f"from 0 to {most:g}" if most < math.inf else "of 0 or more"
        raise CourseworkError(
            f"In the row of {row['student']} for {row['set']}, {column} is "
            f"{row[column]!r}. Enter a number {limit}, or {PENDING}."
        )
    return float(cell)


def new_entry(row: Row, key: Key) -> Entry:
    """The entry for a row that the gradebook lacks. Its marks come in as edits."""
    if STAMP in row and not (row["set"].strip() or row["file"].strip()):
        raise CourseworkError(
            f"The row that starts {row['student']!r} names no set. Name one, or move "
            "the row to another file: a total or an average would go out of date here."
        )
    return Entry(
        *key,
        automatic_max=number(row, "automatic_max"),
        written_max=number(row, "written_max"),
        flags=[f for f in row["status"].split("; ") if f not in ("", "ok")],
        details=[from_text(row["details"])],
        file=from_text(row["file"]),
        answer=from_text(row["written_answer"]),
        other_cells={c: row.get(c, "") for c in ("handed_in", "hours_late")},
    )


@dataclass
class Findings:
    conflicts: list[str] = field(default_factory=list)
    # An edit that is gone from its row was undone, or else this is another copy.
    gone: list[str] = field(default_factory=list)
    maybe_undone: bool = False


def take_edits(course: Course, rows: dict[Key, Row]) -> Findings:
    found = Findings()
    for key, row in rows.items():
        entry, stamp = course.entries.get(key), row.get(STAMP, "")
        if not entry or (entry.removed and not stamp):
            entry, issued = course.add(new_entry(row, key)), {}
        elif stamp not in entry.taken:
            # We did not write this row, so a cell that differs from ours is in doubt.
            issued = dict.fromkeys(table.stamped(table.to_row(entry)), "?")
        else:
            issued = table.fingerprints_in(stamp) if stamp else entry.taken[""]
        take_cells(entry, row, issued, found)
        if row["status"].strip().lower() == REMOVE and not entry.removed:
            taken = entry.taken.setdefault(stamp, {})
            changed = table.stamped(table.to_row(entry)) != table.stamped(row)
            if stamp and (changed or REMOVE in taken):
                found.conflicts.append(f"{entry}: to remove it, open the table again")
            taken[REMOVE] = REMOVE
            course.remove(entry)
    if found.conflicts:
        raise CourseworkError(CONFLICT.format("\n  ".join(found.conflicts)))
    return found


def take_cells(entry: Entry, row: Row, issued: dict[str, str], found: Findings) -> None:
    stamp, held = row.get(STAMP, ""), editable(table.to_row(entry))
    seen = issued | entry.taken.get(stamp, {})
    deleted = {column: "" for column in held if column not in table.COLUMNS}
    for column, new in (deleted | editable(row)).items():
        name, old = table.column_print(column), held.get(column, "")
        first, last = issued.get(name, ""), seen.get(name, "")
        both = f"{entry}: {column} is {new!r} in the table, {old!r} in the gradebook"
        # A row that awaits its total is from before the written mark.
        awaiting = column == "written" and row[column] == row["total"] == PENDING
        if fingerprint(new) == last:
            found.maybe_undone |= last != first  # This copy has been read before.
        elif new == old:
            entry.taken.setdefault(stamp, {})[name] = fingerprint(new)
        elif column == "automatic" and entry.notebook:
            print(f"{both}. Overrule a check in Formgrader, or give extra_credit.")
        elif fingerprint(new) == first or awaiting:
            found.gone.append(both)
            found.maybe_undone |= not awaiting
        elif fingerprint(old) != last or entry.removed:
            found.conflicts.append(both)
        else:
            entry.taken.setdefault(stamp, {})[name] = fingerprint(new)
            apply(entry, row, column, new)


def apply(entry: Entry, row: Row, column: str, cell: str) -> None:
    if column in MARKS:
        most = (entry.written_max or 0) if column == "written" else math.inf
        number(row, column, most)
    latest = entry.shown_answer
    entry.put(column, cell)
    if column == "written":
        # The mark is for the answer beside it, which is an old one in an old table.
        shown = from_text(row["written_answer"])
        beside = (a for a in entry.answers if could_become(as_shown(a), shown))
        entry.tie_mark_to(next(beside, latest))
