"""What nbgrader's exchange knows of a submission, and needs to return its feedback."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from dateutil import parser, tz
from nbgrader.api import Assignment
from sqlalchemy import create_engine, select

from tools.coursework.entry import Entry
from tools.coursework.gradebook import address
from tools.coursework.sets import ProblemSet

RECEIPTS = TIMESTAMP, SECRET = "timestamp.txt", "submission_secret.txt"


def receipts(files: Sequence[Path], inbox: Path) -> tuple[dict[str, str], list[str]]:
    """What the exchange put with `files`, and the names that can fetch a page."""
    for file in files:
        # `fetch_feedback` knows only the notebooks at the top of a submission.
        for folder in file.parents[: len(file.relative_to(inbox).parts) - 1]:
            if paths := [
                folder / name for name in RECEIPTS if (folder / name).is_file()
            ]:
                texts = {path.name: path.read_text(errors="replace") for path in paths}
                top = [file] if file.parent == folder else folder.glob("*.ipynb")
                return texts, [path.stem for path in top]
    return {}, []


def stand_ins() -> dict[str, str]:
    """Receipts that nobody holds. `release_feedback` stops at a page with none."""
    return {TIMESTAMP: "", SECRET: secrets.token_hex()}


def parse_utc(time: datetime | str | None) -> datetime | None:
    """As nbgrader's, which takes +0100 for 100 seconds, and an unknown zone for UTC."""

    def zone(name: str | None, offset: int | None) -> object:
        if name is None or offset is not None:
            return offset or 0
        if known := tz.gettz(name):
            return known
        raise ValueError(f"the time zone {name} is not known")

    parsed = parser.parse(time, tzinfos=zone) if isinstance(time, str) else time
    if parsed and parsed.tzinfo:
        parsed = parsed.astimezone(UTC).replace(tzinfo=None)
    return parsed


def time_in(receipts: dict[str, str], entry: Entry) -> datetime | None:
    try:
        return parse_utc(receipts.get(TIMESTAMP))
    except (ValueError, OverflowError) as error:
        print(f"{entry}: {TIMESTAMP} cannot be read: {error}. Give its time in UTC.")
        return None


def due_date(problem_set: ProblemSet, inbox: Path) -> datetime | None:
    """`nbgrader collect` has a gradebook of its own, beside the folder it fills."""
    folder, name = inbox.resolve().parent, problem_set.name.partition("/")[0]
    if not (folder / "gradebook.db").exists():
        return None
    with create_engine(address(folder)).connect() as hub:
        return hub.scalar(select(Assignment.duedate).filter_by(name=name))
