"""The one record of a course: nbgrader's gradebook, in a folder that Formgrader opens.

Marks and comments stand in nbgrader's tables, and nowhere else. The rest of each
`Entry` is in one more table of the same database, so that both are saved together.
"""

import hashlib
import json
import re
import shutil
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader.api import Gradebook, MissingEntry, SubmittedNotebook
from nbgrader.preprocessors import SaveCells
from nbgrader.utils import determine_grade, is_grade
from sqlalchemy import URL, text

from tools.coursework.entry import FROM_NOTEBOOK, Entry, Key
from tools.coursework.sets import CourseworkError, ProblemSet, cell_name, copy_data

FORMAT = 3
CONFIG = Path(__file__).with_name("nbgrader_config.py")
CREATE = "CREATE TABLE IF NOT EXISTS stabkit_entry (key TEXT PRIMARY KEY, json TEXT)"
SELECT = "SELECT json FROM stabkit_entry ORDER BY rowid"
SAVE = """INSERT INTO stabkit_entry VALUES (:key, :json)
    ON CONFLICT (key) DO UPDATE SET json = :json"""


def identifier(name: str) -> str:
    """`name` in characters that nbgrader's patterns and addresses all accept."""
    safe = re.sub(r"[^A-Za-z0-9_.-]", "_", name)
    if safe == name:
        return name
    return f"{safe}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"


def address(folder: Path) -> str:
    return str(URL.create("sqlite", database=str(folder.resolve() / "gradebook.db")))


class Course(Gradebook):  # type: ignore[misc]
    """Each of its assignments holds one notebook, which has the assignment's name."""

    def __init__(self, root: Path) -> None:
        super().__init__(address(root))
        self.root = root
        if not (root / CONFIG.name).exists():
            shutil.copyfile(CONFIG, root / CONFIG.name)
        self.db.execute(text(CREATE))
        self.entries: dict[Key, Entry] = {}
        self.assignment_of: dict[ProblemSet, str] = {}
        for saved in map(json.loads, self.db.scalars(text(SELECT)).all()):
            if saved.pop("format") != FORMAT:
                raise CourseworkError(f"{root} is from a later release. Use that one.")
            self.add(Entry(**saved))

    def add(self, entry: Entry) -> Entry:
        entry.notebook = self.marked_notebook(entry)
        self.entries[entry.student, entry.set] = entry
        return entry

    def marked_notebook(self, entry: Entry) -> SubmittedNotebook:
        name, student = entry.assignment, identifier(entry.student)
        with suppress(MissingEntry):
            return self.find_submission_notebook(name, name, student)

    def save(self, *entries: Entry) -> None:
        for entry in entries:
            key = json.dumps([entry.student, entry.set])
            saved = json.dumps(vars(entry) | {"notebook": None, "format": FORMAT})
            self.db.execute(text(SAVE), {"key": key, "json": saved})
            if entry.notebook and (person := entry.notebook.student).last_name is None:
                # Formgrader lists "last, first", with "None" for a name that it lacks.
                person.last_name = entry.student
                person.first_name = person.first_name or ""
        self.db.commit()

    def drop_notebook(self, entry: Entry) -> None:
        """nbgrader's `remove_submission` commits, and we must save the entry too."""
        if old := entry.notebook:
            for record in *old.grades, *old.comments, old, old.assignment:
                self.db.delete(record)

    def remove(self, entry: Entry) -> None:
        self.drop_notebook(entry)
        self.add(Entry(entry.student, entry.set, removed=True, taken=entry.taken))

    def write(self, notebook: NotebookNode, *folders: str) -> Path:
        folder = self.root.joinpath(*folders)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        nbformat.write(notebook, folder / f"{folder.name}.ipynb")
        return folder

    def add_set(self, problem_set: ProblemSet, due: datetime | None) -> None:
        """Enter a set as an assignment, or bring it up to date."""
        name = base = identifier(problem_set.name)
        ours = None
        for edition in count(2):
            ours = self.update_or_create_assignment(name).duedate or ours
            where = {"assignment": name, "notebook": name, "db_url": address(self.root)}
            # nbgrader refuses to add or remove a cell of an assignment that has marks.
            with suppress(RuntimeError):
                SaveCells().preprocess(problem_set.marker_version, {"nbgrader": where})
                break
            name = f"{base}.{edition}"
        if due and ours and due != ours:
            print(f"{problem_set.name} is now due at {due} UTC, and not at {ours}.")
        self.update_or_create_assignment(name, duedate=due or ours)
        self.assignment_of[problem_set] = name
        for step, notebook in [
            ("source", problem_set.notebook),
            ("release", problem_set.student_version),
        ]:
            copy_data(problem_set.folder, self.write(notebook, step, name))

    def add_marked(
        self, entry: Entry, problem_set: ProblemSet, marked: NotebookNode, digest: str
    ) -> None:
        """Make `marked` the entry's notebook. An overruling stays with its own."""
        student, assignment = identifier(entry.student), self.assignment_of[problem_set]
        self.update_or_create_student(student)
        self.update_or_create_submission(assignment, student)
        for step in "submitted", "autograded":
            self.write(marked, step, student, assignment)

        before, was_typed = entry.cells, not entry.notebook
        written = {grade.name: grade.manual_score for grade in entry.questions}
        entry.set_aside.setdefault(entry.digest, {}).update(entry.given_by_hand())
        if entry.assignment != assignment:
            self.drop_notebook(entry)
        entry.assignment, entry.digest = assignment, digest
        entry.notebook = self.marked_notebook(entry)
        for cell in filter(is_grade, marked.cells):
            grade = entry.grades[cell_name(cell)]
            grade.auto_score, grade.needs_manual_grade = determine_grade(cell)[0], False
            grade.manual_score = written.get(grade.name)
        for label, (owner, name) in entry.overrulings().items():
            setattr(owner, name, entry.set_aside.get(digest, {}).pop(label, None))

        # The table's cells stay, also if the set's questions have been renamed.
        if before["written"] and (was_typed or written.keys() - entry.grades.keys()):
            entry.put("written", before["written"])
        if was_typed or written:
            entry.put("comment", before["comment"])
        if was_typed:
            entry.put("extra_credit", before["extra_credit"])
        for column in FROM_NOTEBOOK:
            entry.other_cells.pop(column, None)
