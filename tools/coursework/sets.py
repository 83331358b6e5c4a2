"""Read problem sets in nbgrader's format, and make their student versions."""

import copy
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader import preprocessors
from nbgrader.nbgraderformat import MetadataValidator, ValidationError
from nbgrader.utils import is_grade, is_solution, is_task

COURSE = Path(__file__).resolve().parents[2] / "book/coursework"

STUDENT_STEPS = (
    preprocessors.LockCells,
    preprocessors.ClearSolutions,
    preprocessors.ClearOutput,
    preprocessors.ClearHiddenTests,
    preprocessors.ClearMarkScheme,
    preprocessors.ComputeChecksums,
)
# A marker that outlives those steps was misspelt, and its secret is still there.
STRAY_MARKER = re.compile(
    r"^\W*((begin|end)[ _]+(solution|hidden|mark)|(hashed )?autotest\b).*",
    re.IGNORECASE | re.MULTILINE,
)


class CourseworkError(ValueError):
    """Something that the lecturer must put right before we can go on."""


def read_notebook(path: Path) -> NotebookNode:
    try:
        text = path.read_text("utf-8-sig")
        notebook: NotebookNode = nbformat.reads(text, as_version=4)
        # Editors bend the schema harmlessly, so ask only for what marking reads.
        for cell in notebook.cells:
            cell_name(cell)
            if not (cell.cell_type and isinstance(cell.source, str)):
                raise ValueError("a cell holds no text")
    except Exception as error:  # nbformat has no one exception for a damaged file.
        raise CourseworkError(f"{path.name} is not a readable notebook") from error
    return notebook


def cell_name(cell: NotebookNode) -> str:
    """The name that nbgrader knows a cell by, or else the cell's own id."""
    return str(cell.metadata.get("nbgrader", {}).get("grade_id", cell.get("id", "")))


def is_check(cell: NotebookNode) -> bool:
    return is_grade(cell) and not is_solution(cell)


def is_written(cell: NotebookNode) -> bool:
    return bool(is_task(cell) or (is_grade(cell) and is_solution(cell)))


def points(cell: NotebookNode) -> float:
    return float(cell.metadata.nbgrader.points)


def visible_files(folder: Path) -> list[Path]:
    """The files below `folder`, less checkpoints and other such litter."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and not any(
            part.startswith((".", "__MACOSX", "__pycache__"))
            for part in path.relative_to(folder).parts
        )
    ]


@dataclass(frozen=True)
class ProblemSet:
    source: Path
    path: Path  # relative to `source`
    notebook: NotebookNode

    @property
    def name(self) -> str:
        if self.path.parent.name == self.path.stem:
            return self.path.stem
        return self.path.with_suffix("").as_posix()

    @cached_property
    def cells(self) -> dict[str, NotebookNode]:
        """The cells that have a part in marking, by name and in order."""
        return {
            cell_name(c): c for c in self.notebook.cells if "nbgrader" in c.metadata
        }

    @property
    def automatic_max(self) -> float:
        return sum(points(cell) for cell in self.cells.values() if is_check(cell))

    @property
    def written_max(self) -> float:
        return sum(points(cell) for cell in self.cells.values() if is_written(cell))

    @property
    def support_files(self) -> list[Path]:
        """Data and the like in the set's own folder, relative to `source`."""
        if not self.path.parent.name:
            return []
        files = visible_files(self.source / self.path.parent)
        return [f.relative_to(self.source) for f in files if ".ipynb" not in f.name]

    @cached_property
    def student_version(self) -> NotebookNode:
        notebook = copy.deepcopy(self.notebook)
        notebook.metadata.pop("widgets", None)  # Saved widgets hold outputs too.
        try:
            MetadataValidator().validate_nb(notebook)
            for step in STUDENT_STEPS:
                notebook, _ = step().preprocess(notebook, {})
        except (RuntimeError, ValueError, ValidationError) as error:
            raise CourseworkError(f"{self.path}: {error}") from error
        for cell in notebook.cells:
            if stray := STRAY_MARKER.search(cell.source):
                raise CourseworkError(
                    f"{self.path}: the marker {stray[0].strip()!r} is misspelt or not "
                    "supported. Use BEGIN and END with SOLUTION, HIDDEN TESTS or "
                    "MARK SCHEME."
                )
        return notebook


def load_sets(source: Path) -> list[ProblemSet]:
    """Every set in `source`, as SET/NAME.ipynb or NAME.ipynb."""
    paths = [path.relative_to(source) for path in visible_files(source)]
    sets = [
        ProblemSet(source, path, read_notebook(source / path))
        for path in paths
        if path.suffix == ".ipynb" and len(path.parts) <= 2
    ]
    if not sets:
        raise CourseworkError(
            f"SOURCE={source} holds no problem sets. Give the folder that holds "
            "SET/NAME.ipynb, laid out like book/coursework/source."
        )
    for problem_set in sets:
        if not any(map(is_solution, problem_set.student_version.cells)):
            raise CourseworkError(
                f"{problem_set.path} has no nbgrader answer cell, so students would "
                "get all of it. Mark its answers, or move it out of SOURCE."
            )
    return sets
