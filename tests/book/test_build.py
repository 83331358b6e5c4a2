"""The real configuration on a tiny book: what it runs, what fails it, its buttons."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tools import running
from tools.chapters import CHAPTERS, ROOT, read


def write_chapter(path, code, prose=""):
    cells = [new_markdown_cell(f"# Small\n\n{prose}"), new_code_cell(code)]
    nbformat.write(new_notebook(cells=cells, metadata=read(CHAPTERS[0]).metadata), path)


def write_book(folder, prose="", code="1 + 1"):
    shutil.copy(ROOT / "_config.yml", folder)
    for name in "stabkit", "tools", "book/_static":
        shutil.copytree(ROOT / name, folder / name)
    (folder / "book/appendix").mkdir()
    install = (ROOT / "book/appendix/install.md").read_text()
    unlinked = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", install)
    (folder / "book/appendix/install.md").write_text(unlinked)
    (folder / "_toc.yml").write_text(
        "format: jb-book\nroot: book/01-small\n"
        "chapters:\n- file: book/appendix/install\n"
    )
    write_chapter(folder / "book/01-small.ipynb", code, prose)


def build(folder, repository=""):
    """Run the Makefile's own build command, and return it with the chapter's page."""
    shutil.rmtree(folder / "_build", ignore_errors=True)
    command = re.search(r"jupyter-book (build .*)", (ROOT / "Makefile").read_text())[1]
    run = subprocess.run(
        [Path(sys.executable).with_name("jupyter-book"), *command.split()],
        cwd=folder,
        env=os.environ | {"STABKIT_REPOSITORY": repository, "PYTHONPATH": str(folder)},
        capture_output=True,
        text=True,
    )
    return run, folder / "_build/html/book/01-small.html"


def test_a_repository_gives_a_button_that_opens_that_notebook(tmp_path):
    write_book(tmp_path)
    run, page = build(tmp_path, repository="owner/name")
    assert run.returncode == 0, run.stderr
    target = "mybinder.org/v2/gh/owner/name/HEAD?urlpath=lab/tree/book/01-small.ipynb"
    assert page.read_text().count(f'href="https://{target}"') == 1
    assert 'href="https://github.com/owner/name"' in page.read_text()
    install = (page.parent / "appendix/install.html").read_text()
    assert "https://github.com/owner/name" in install and "ADDRESS" not in install


def test_only_an_edited_chapter_runs_again_and_no_repository_leaves_no_link(tmp_path):
    note = "open('ran', 'a').write('{} ')".format
    write_book(tmp_path, code=note("one"))
    write_chapter(tmp_path / "book/02-small.ipynb", note("two"))
    with (tmp_path / "_toc.yml").open("a") as toc:
        toc.write("- file: book/02-small")
    assert build(tmp_path)[0].returncode == 0
    write_chapter(tmp_path / "book/01-small.ipynb", note("one"), prose="New words.")
    write_chapter(tmp_path / "book/02-small.ipynb", f"{note('edited')}; print(6 * 707)")

    run, page = build(tmp_path)
    assert run.returncode == 0, run.stderr
    assert sorted((tmp_path / "book/ran").read_text().split()) == [
        "edited",
        "one",
        "two",
    ]
    assert "New words." in page.read_text()
    assert "4242" in page.with_stem("02-small").read_text()
    assert not re.search("mybinder|github.com", page.read_text())


def test_a_change_to_the_package_or_the_environment_empties_the_cache(
    tmp_path, monkeypatch
):
    write_book(tmp_path)
    monkeypatch.setattr(running, "ROOT", tmp_path)
    monkeypatch.setattr(running, "CACHE", tmp_path / "cache")
    monkeypatch.setattr(running, "open_cache", running.open_cache.__wrapped__)
    monkeypatch.syspath_prepend(tmp_path / "packages")
    chapter = tmp_path / "book/01-small.ipynb"
    for changed in "stabkit/kernels.py", "packages/new-1.dist-info/METADATA":
        running.run_all([chapter])
        assert running.is_kept(chapter)
        (tmp_path / changed).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / changed).write_text("Name: new\nVersion: 1\n")
        assert not running.is_kept(chapter)


WARNS_AT_A_LATER_STOP = """
import warnings
from stabkit.notebook import Slider, explore, panels

def draw(stop):
    if stop == 2:
        warnings.warn("doubt")
    return panels()[0]

explore(draw, alt="Nothing.", stop=Slider("stop", [1, 2]))
"""


@pytest.mark.parametrize(
    ("fault", "repository", "messages"),
    [
        (
            {"prose": "[gone](gone.ipynb) [Theorem 1.1](#lost)"},
            "",
            ["target not found: 'gone", "target not found: 'lost"],
        ),
        ({"code": "1 / 0"}, "", ["01-small.ipynb failed", "ZeroDivisionError"]),
        ({"code": "import warnings; warnings.warn('doubt')"}, "", ["stderr", "doubt"]),
        ({"code": WARNS_AT_A_LATER_STOP}, "", ["stderr", "doubt"]),
        ({}, "not a repository", ["OWNER/NAME"]),
    ],
    ids=["links", "error", "stderr", "stderr in a frame", "repository"],
)
def test_a_fault_fails_the_build(tmp_path, fault, repository, messages):
    write_book(tmp_path, **fault)
    run, _ = build(tmp_path, repository)
    assert run.returncode != 0
    assert [text for text in messages if text not in run.stdout + run.stderr] == []
