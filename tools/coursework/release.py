"""Write the student notebooks, leaving nothing stale and losing nobody's work."""

import hashlib
import shutil
import tempfile
from pathlib import Path

import nbformat

from tools.coursework.sets import CourseworkError, load_sets

# Digests of what the last release wrote. Only those files may be deleted.
RECORD = ".written"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def clear(folder: Path) -> None:
    """Delete the last release, or move it aside if someone has changed it."""
    record = folder / RECORD
    ours = record.read_text().split() if record.exists() else []
    files = [path for path in folder.rglob("*") if not path.is_dir() and path != record]
    if all(path.is_file() and digest(path.read_bytes()) in ours for path in files):
        shutil.rmtree(folder)
        return
    aside = folder.with_name("set-aside")
    aside.mkdir(exist_ok=True)
    kept = shutil.move(folder, tempfile.mkdtemp(prefix="", dir=aside))
    print(f"{folder.name}/ held files that were added or edited. They are in {kept}")


def release(source: Path, folder: Path) -> list[Path]:
    """Make `folder` hold the student versions of the sets in `source`, and no more."""
    if folder.is_symlink():
        raise CourseworkError(f"{folder} is a link. Remove it, and copy the release.")
    source, folder = source.resolve(), folder.resolve()
    if source.is_relative_to(folder) or folder.is_relative_to(source):
        raise CourseworkError(
            f"SOURCE={source} overlaps {folder}, which each release replaces. "
            "Keep the sources in a folder of their own."
        )
    ours = folder.name == "release" or (folder / RECORD).exists()
    if folder.exists() and not ours and any(folder.iterdir()):
        raise CourseworkError(
            f"RELEASE={folder} holds other files, and each release replaces its "
            "folder. Name a new folder."
        )
    # Everything is made first, so that a faulty source leaves the last release whole.
    contents = {}
    for problem_set in load_sets(source):
        text = nbformat.writes(problem_set.student_version) + "\n"
        contents[problem_set.path] = text.encode()
        for path in problem_set.support_files:
            contents[path] = (source / path).read_bytes()

    if folder.exists():
        clear(folder)
    for path, content in contents.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    (folder / RECORD).write_text("\n".join(map(digest, contents.values())))
    return [folder / path for path in contents]
