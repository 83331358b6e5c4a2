"""The guide's commands for JupyterHub, as printed, on a real local exchange."""

import re
import sys

import pytest

from tests.coursework.handing_in import (
    ROOT,
    SETS,
    copy_repository,
    read_grades,
    run,
    save,
    solved,
    type_in,
)

NAME = "set1-minimum-norm"
GUIDE = (ROOT / "book/appendix/teaching.md").read_text()


def blocks(heading, language="sh"):
    section = GUIDE.split(f"# {heading}\n")[1].split("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", section, re.S)


(COPY,) = blocks("Keep a private source")
RELEASE, STUDENT, COLLECT, GRADE, RETURN, READ = blocks("On JupyterHub")
FETCH, SUBMIT = STUDENT.splitlines()


@pytest.fixture
def shell(tmp_path):
    """Runs commands as the lecturer, in the clone, or as the student, at home."""
    clone = copy_repository(tmp_path / "clone")
    (clone / ".venv/bin").mkdir(parents=True)
    (clone / ".venv/bin/python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"')
    (clone / ".venv/bin/python").chmod(0o755)
    (clone / ".venv/.ready").touch()
    for folder in "exchange", "etc", "lecturer", "student":
        (tmp_path / folder).mkdir()
    (config,) = blocks("On JupyterHub", "python")
    config = config.replace("/srv/nbgrader", str(tmp_path))
    (tmp_path / "etc/nbgrader_config.py").write_text(config)

    def shell(user, commands, check=True):
        return run(
            clone if user == "lecturer" else tmp_path / user,
            *("bash", "-e", "-c", commands),
            check=check,
            HOME=str(tmp_path / user),
            JUPYTER_CONFIG_DIR=str(tmp_path / "etc"),
            JUPYTER_DATA_DIR=str(tmp_path / user / ".data"),
        )

    shell("lecturer", COPY)
    return shell


def test_a_set_goes_out_and_its_feedback_comes_back(shell, tmp_path):
    shell("lecturer", RELEASE)
    shell("student", FETCH)
    fetched = tmp_path / "student" / SETS[NAME].path
    assert "HIDDEN" not in fetched.read_text()
    save(solved(SETS[NAME]), fetched)
    shell("student", SUBMIT)
    shell("lecturer", COLLECT)
    shell("lecturer", GRADE)

    table = tmp_path / "lecturer/my course/grades.csv"
    rows = {k: r for k, r in read_grades(table).items() if r["status"] != "missing"}
    ((key, row),) = rows.items()
    assert (row["set"], row["status"], row["automatic"]) == (NAME, "ok", "16")
    type_in(table, key, written="3", comment="Well argued.")
    shell("lecturer", f'make feedback GRADES="{table}"')
    shell("lecturer", RETURN)
    shell("student", READ)
    (page,) = fetched.parent.glob("feedback/*/*.html")
    assert "Well argued." in page.read_text()
    assert "19 / 20" in page.read_text()


def test_a_misspelt_marker_is_not_released_and_a_correction_is(shell, tmp_path):
    source = tmp_path / "lecturer/my course/source" / SETS[NAME].path
    outbound = tmp_path / "exchange/stability/outbound" / SETS[NAME].path
    right = source.read_text()
    shell("lecturer", RELEASE)
    first = outbound.read_text()

    source.write_text(right.replace("HIDDEN TESTS", "HIDDEN TEST"))
    assert "misspelt" in shell("lecturer", RELEASE, check=False).stderr
    assert outbound.read_text() == first

    source.write_text(right.replace("Problem set 1", "Corrected set 1"))
    shell("lecturer", RELEASE)
    assert "Corrected set 1" in outbound.read_text()
    assert "HIDDEN" not in outbound.read_text()
