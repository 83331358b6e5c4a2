"""A small course that has been marked once, for each test to carry on from."""

import shutil

import pytest

from tests.coursework.handing_in import Term, cell, save, solved, write_small_set


@pytest.fixture(scope="session")
def first_week(tmp_path_factory):
    term = Term(tmp_path_factory.mktemp("term"))
    small = write_small_set(term.source)
    notebook = solved(small)
    save(notebook, term.folder / "week 1/0012345/small.ipynb")
    cell(notebook, "small-treble").source = "def treble(x): return 3"
    cell(notebook, "small-why").source = "Déjà vu; <b>twice</b>."
    save(notebook, term.folder / "week 1/José/small.ipynb")
    term.grade("week 1")
    return term


@pytest.fixture
def term(first_week, tmp_path):
    """0012345 has 3 out of 3 for the code, and José has 1."""
    return Term(shutil.copytree(first_week.folder, tmp_path / "term"))
