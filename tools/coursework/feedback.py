"""A page for each student and set, which gives away no hidden check or solution."""

import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from tools.coursework import exchange
from tools.coursework.entry import Entry, score
from tools.coursework.rendering import markdown_to_html

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True
)
TEMPLATES.filters |= {"mark": "{:g}".format, "score": score, "html": markdown_to_html}
ARRIVALS = {
    "unreadable": "The file that you handed in is damaged. Please hand it in again.",
    "ambiguous": "You handed in several different notebooks. Please say which counts.",
    "untouched": "The notebook that you handed in has no answers in it.",
    "other version": "The notebook that you handed in is not the one that was set.",
}


def page_path(entry: Entry) -> Path:
    """Where nbgrader's release_feedback looks: STUDENT/SET/NOTEBOOK.html."""
    # A name that was typed into the table must not lead out of the folder.
    student = entry.student.replace("/", "_")
    parts = [re.sub(r"^\.*$", "_", part) for part in [student, *entry.set.split("/")]]
    return Path(*parts[:2], f"{parts[-1]}.html")


def write_pages(folder: Path, entries: list[Entry]) -> None:
    template = TEMPLATES.get_template("feedback.html")
    on_hub = any(entry.receipts for entry in entries)
    for entry in entries:
        path, cells = folder / page_path(entry), entry.cells
        paths = [path, *(path.with_name(f"{n}.html") for n in entry.notebook_names)]
        to_say = entry.file or cells["written"] or cells["comment"]
        if entry.removed or not (entry.set and to_say):
            for copy in paths:
                copy.unlink(missing_ok=True)
            continue
        problems = [entry.arrival] if entry.arrival else entry.flags
        notes = [ARRIVALS[flag] for flag in problems if flag in ARRIVALS]
        page = template.render(entry=entry, notes=notes)
        path.parent.mkdir(parents=True, exist_ok=True)
        for copy in paths:
            copy.write_text(page, "utf-8", errors="replace")
        if on_hub:
            if not entry.receipts.get(exchange.SECRET):
                print(f"The exchange cannot deliver {path}. Send it yourself.")
            for name, text in (exchange.stand_ins() | entry.receipts).items():
                path.with_name(name).write_text(text)
