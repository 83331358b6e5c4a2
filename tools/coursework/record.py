"""What we know of each student and set, beyond the scores in nbgrader's gradebook.

The table is written from this record, so a damaged or outdated table loses nothing.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from tools.coursework.sets import CourseworkError

FORMAT = 1
Key = tuple[str, str]  # student, set


@dataclass
class Task:
    title: str
    answers: list[str] = field(default_factory=list)  # the names of its cells
    checks: list[str] = field(default_factory=list)
    out_of: float = 0.0
    hints: list[str] = field(default_factory=list)
    earned: float = 0.0
    comments: list[str] = field(default_factory=list)


@dataclass
class Entry:
    student: str
    set: str  # empty for files that belong to no set

    # The notebook that was last marked.
    automatic: float | None = None
    automatic_max: float | None = None
    written_max: float | None = None
    flags: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    file: str = ""
    answer: str = ""
    digest: str = ""
    assignment: str = ""  # empty if the gradebook does not hold it
    tasks: list[Task] = field(default_factory=list)
    earlier: float | None = None  # a higher mark, of a notebook that this replaced

    # What came in since, if it could not take that notebook's place.
    arrival: str = ""
    arrival_detail: str = ""
    receipts: dict[str, str] = field(default_factory=dict)

    # The lecturer's part, as the table last showed it.
    written: float | None = None
    marked_answer: str = ""
    comment: str = ""
    adjustment: float = 0.0  # to the automatic mark, made in Formgrader
    extra: dict[str, str] = field(default_factory=dict)

    @property
    def total(self) -> float | None:
        if self.automatic is None or (self.written is None and self.written_max):
            return None
        return self.automatic + self.adjustment + (self.written or 0.0)

    @property
    def answer_changed(self) -> bool:
        return self.answer.split() != self.marked_answer.split()


def load(path: Path) -> dict[Key, Entry]:
    if not path.exists():
        return {}
    try:
        saved = json.loads(path.read_text("utf-8"))
        if saved["format"] != FORMAT:
            raise ValueError("it is from a later release of the book")
        entries = [
            Entry(**fields | {"tasks": [Task(**task) for task in fields["tasks"]]})
            for fields in saved["entries"]
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise CourseworkError(
            f"{path} cannot be read: {error}. Restore it from a backup, or delete it "
            "to carry on from the table."
        ) from error
    return {(entry.student, entry.set): entry for entry in entries}


def replace_file(path: Path, content: bytes) -> None:
    """Write all of `content` or none of it, and keep the file's permissions."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.part")
    draft.write_bytes(content)
    if path.exists():
        draft.chmod(path.stat().st_mode)
    draft.replace(path)


def save(path: Path, entries: dict[Key, Entry]) -> None:
    saved = {"format": FORMAT, "entries": [asdict(e) for e in entries.values()]}
    replace_file(path, json.dumps(saved).encode())
