"""Work out who handed in what, from a folder of files as they arrived."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode

from tools.coursework.sets import (
    CourseworkError,
    ProblemSet,
    cell_name,
    read_notebook,
    visible_files,
)


@dataclass(frozen=True)
class Submission:
    student: str
    problem_set: ProblemSet | None  # None for files that belong to no set
    files: tuple[Path, ...] = ()
    notebook: NotebookNode | None = None  # None when there is nothing to mark
    flag: str = ""
    detail: str = ""


def identify(
    path: Path, notebook: NotebookNode | None, sets: list[ProblemSet]
) -> ProblemSet | None:
    """The set that a file answers: by its cells if they tell, or else by its name."""
    names = {cell_name(cell) for cell in notebook.cells} if notebook else set()
    uses = Counter(name for problem_set in sets for name in problem_set.cells)
    # Any set may have a cell called "setup", so that one tells nothing.
    telling = {name for name in names if uses[name] == 1} - {"setup"}
    for matches in (
        [s for s in sets if telling & s.cells.keys()],
        [s for s in sets if path.parts[-len(s.path.parts) :] == s.path.parts],
        [s for s in sets if path.name == s.path.name],
    ):
        if len(matches) == 1:
            return matches[0]
    return None


def text_of(notebook: NotebookNode | None) -> tuple[str, ...] | None:
    return tuple(cell.source for cell in notebook.cells) if notebook else None


def choose(
    student: str, problem_set: ProblemSet, found: dict[Path, NotebookNode | None]
) -> Submission:
    """What to mark, given all of one student's files for one set."""
    # Students often work in a copy, and hand in the untouched original beside it.
    blank = text_of(problem_set.student_version)
    found = {path: n for path, n in found.items() if text_of(n) != blank} or found
    files, notebook = tuple(found), None
    versions = set(map(text_of, found.values()))
    if not found:
        flag, detail = "missing", ""
    elif len(versions) > 1:
        flag, detail = "ambiguous", "the files differ; keep one and mark again"
    elif versions == {None}:
        flag, detail = "unreadable", "the file is damaged, or is not a notebook"
    else:
        notebook = found[files[0]]
        named = any(path.name == problem_set.path.name for path in files)
        flag, detail = ("", "") if named else ("renamed", "recognised by its cells")
    return Submission(student, problem_set, files, notebook, flag, detail)


def find_submissions(folder: Path, sets: list[ProblemSet]) -> Iterator[Submission]:
    """One entry for each student and set. A student is a subfolder, or a loose file."""
    students: dict[str, list[Path]] = defaultdict(list)
    for path in sorted(folder.iterdir()) if folder.is_dir() else []:
        if path.name.startswith((".", "__MACOSX")):
            continue
        if path.is_dir():
            students[path.name] += visible_files(path)
        elif path.suffix != ".csv":
            students[path.stem].append(path)
    if not students:
        raise CourseworkError(
            f"SUBMISSIONS={folder} is empty or is not a folder. Give a folder that "
            "holds one subfolder for each student."
        )

    # nbgrader adds the timestamp when it collects.
    expected = {"timestamp.txt"} | {p.name for s in sets for p in s.support_files}
    for student, files in students.items():
        found: dict[str, dict[Path, NotebookNode | None]] = defaultdict(dict)
        strays = []
        for path in files:
            notebook = None
            if ".ipynb" in path.name.lower():
                with suppress(CourseworkError):
                    notebook = read_notebook(path)
            if problem_set := identify(path, notebook, sets):
                found[problem_set.name][path] = notebook
            elif path.name not in expected:
                strays.append(path)
        for problem_set in sets:
            yield choose(student, problem_set, found[problem_set.name])
        if strays:
            detail = "not a readable notebook of any set; it may hold a missing one"
            yield Submission(student, None, tuple(strays), None, "unrecognised", detail)
