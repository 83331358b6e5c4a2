"""Move what a course of format 2 kept in `record.json` into its gradebook.

A course of format 1 has only its table, whose rows are taken in like any new ones.
"""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

from tools.coursework import exchange, table
from tools.coursework.entry import Entry, text
from tools.coursework.gradebook import CONFIG, Course
from tools.coursework.sets import CourseworkError

# The lecturer may have added to the settings, so we change only our own lines.
OLD_SETTINGS = {
    "student_text import markdown_to_html": "formgrader import configure",
    'c.HTMLExporter.filters = {"markdown2html": markdown_to_html}': "configure(c)",
}


def upgrade(course: Course) -> None:
    record, config = course.root / "record.json", course.root / CONFIG.name
    if not record.exists():
        return
    try:
        entries = json.loads(record.read_text("utf-8"))["entries"]
    except (ValueError, KeyError) as error:
        raise CourseworkError(
            f"{record} cannot be read: {error}. Restore it from a backup, or delete it "
            "to carry on from the table."
        ) from error
    for old in entries:
        if (old["student"], old["set"]) not in course.entries:
            add_entry(course, old)
    course.save(*course.entries.values())
    for line, new in OLD_SETTINGS.items():
        config.write_text(config.read_text().replace(line, new))
    record.rename(record.with_suffix(".format-2.json"))


def add_entry(course: Course, old: dict[str, Any]) -> None:
    same = {field.name: old[field.name] for field in fields(Entry) if field.name in old}
    entry = course.add(Entry(**same))
    own = {table.own_heading(column): cell for column, cell in old["extra"].items()}
    shown = own | {column: text(old[column]) for column in ("automatic", "written")}
    shown["comment"] = old["comment"]
    entry.other_cells = own if entry.notebook else shown
    # The table's rows have no stamps. The record says what they last showed.
    if entry.notebook:
        shown["automatic"] = text(old["automatic"] + old["adjustment"])
    entry.taken[""] = table.stamped(shown)

    marked_since = entry.cells["written"] != shown["written"]
    entry.tie_mark_to(entry.answer if marked_since else entry.marked_answer)
    if entry.receipts:
        entry.notebook_names = [Path(file).stem for file in entry.file.split(" | ")]
    if entry.notebook and not entry.arrival:
        entry.notebook.assignment.timestamp = exchange.time_in(entry.receipts, entry)
