"""A release gives nothing away, and destroys nothing."""

import pytest
from nbformat.v4 import new_code_cell, new_notebook

from tests.coursework.handing_in import save, snapshot, write_small_set
from tools.coursework.release import release
from tools.coursework.sets import CourseworkError


@pytest.fixture
def small(tmp_path):
    return write_small_set(tmp_path / "source")


def test_a_release_replaces_the_last_one(small, tmp_path):
    (small.source / "small/data.csv").write_text("1,2")
    written = release(small.source, tmp_path / "release")
    assert [path.name for path in written] == ["small.ipynb", "data.csv"]
    other = write_small_set(tmp_path / "other", "later")
    release(other.source, tmp_path / "release")
    assert [path.name for path in (tmp_path / "release").glob("[!.]*")] == ["later"]
    assert not (tmp_path / "set-aside").exists()


@pytest.mark.parametrize("name", ["notes.txt", "small/small.ipynb"])
def test_added_and_edited_files_are_set_aside(small, tmp_path, name):
    release(small.source, tmp_path / "release")
    fresh = snapshot(tmp_path / "release")
    (tmp_path / "release" / name).write_text("mine")
    release(small.source, tmp_path / "release")
    assert snapshot(tmp_path / "release") == fresh
    (kept,) = tmp_path.glob(f"set-aside/*/release/{name}")
    assert kept.read_text() == "mine"


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("HIDDEN TESTS", "hidden test"),
        ("HIDDEN TESTS", "HIDDEN TEST"),
        ("HIDDEN TESTS", "HIDEN TESTS"),
        ("BEGIN HIDDEN", "BEGN HIDDEN"),
        ("### BEGIN HIDDEN TESTS", ""),
        ("BEGIN SOLUTION", "BEGIN SOLUTON"),
        ("### END SOLUTION", ""),
        ("assert double(1) == 2", "### AUTOTEST double(1)"),
        ('"solution": true', '"solution": false'),
        ('"cells"', "cells"),
    ],
)
def test_a_faulty_source_leaves_the_last_release(small, tmp_path, right, wrong):
    release(small.source, tmp_path / "release")
    before, path = snapshot(tmp_path / "release"), small.source / small.path
    path.write_text(path.read_text().replace(right, wrong))
    with pytest.raises(CourseworkError, match="small.ipynb"):
        release(small.source, tmp_path / "release")
    assert snapshot(tmp_path / "release") == before


def test_a_notebook_of_rough_work_is_not_released(small, tmp_path):
    save(
        new_notebook(cells=[new_code_cell("answer = 42")]), small.source / "rough.ipynb"
    )
    with pytest.raises(CourseworkError, match="no nbgrader answer cell"):
        release(small.source, tmp_path / "release")


@pytest.mark.parametrize("folder", ["source", ".", "source/release"])
def test_the_source_is_never_the_target(small, tmp_path, folder):
    before = snapshot(tmp_path)
    with pytest.raises(CourseworkError, match="overlaps"):
        release(small.source, tmp_path / folder)
    assert snapshot(tmp_path) == before
