"""The guide's commands for JupyterHub, as printed, on a real local exchange."""

import re
import sys
from datetime import UTC, datetime, timedelta

import pytest
from dateutil.parser import parse
from nbgrader.api import Gradebook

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
from tools.coursework.gradebook import Course

NAME = "set1-minimum-norm"
GUIDE = (ROOT / "book/appendix/teaching.md").read_text()


def blocks(heading, language="sh"):
    section = GUIDE.split(f"# {heading}\n")[1].split("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", section, re.S)


(COPY,) = blocks("Keep a private source")
RELEASE, STUDENT, COLLECT, DUE, GRADE, RETURN, READ = blocks("On JupyterHub")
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


def test_a_set_goes_out_and_feedback_comes_back_under_any_name(shell, tmp_path):
    shell("lecturer", RELEASE)
    shell("student", FETCH)
    fetched = tmp_path / "student" / SETS[NAME].path
    assert "HIDDEN" not in fetched.read_text()
    fetched.unlink()
    save(solved(SETS[NAME]), fetched.with_name("my answers (1).ipynb"))
    before = datetime.now(UTC).replace(microsecond=0)
    shell("student", SUBMIT)
    after = datetime.now(UTC)
    shell("lecturer", COLLECT)
    course = tmp_path / "lecturer/my course"
    save(SETS[NAME].student_version, course / "submitted/by-email" / SETS[NAME].path)
    shell("lecturer", DUE)
    shell("lecturer", GRADE)

    table = course / "grades.csv"
    rows = {k: r for k, r in read_grades(table).items() if r["status"] != "missing"}
    assert rows.pop(("by-email", NAME))["handed_in"] == ""
    ((key, row),) = rows.items()
    assert (row["set"], row["automatic"]) == (NAME, "16")
    time = parse(row["handed_in"])
    assert before <= time <= after
    due = parse(re.search('--duedate="(.*?)"', DUE)[1])
    late = max((time - due) / timedelta(hours=1), 0)
    assert float(row["hours_late"]) == pytest.approx(late, rel=1e-5, abs=0.011)

    type_in(table, key, written="3", comment="Well argued.")
    told = shell("lecturer", f'make feedback GRADES="{table}"').stdout
    assert re.findall("cannot deliver .*/feedback/(.*?)/", told) == ["by-email"]
    shell("lecturer", RETURN)
    shell("student", READ)
    (page,) = fetched.parent.glob("feedback/*/*.html")
    assert "Well argued." in page.read_text()
    assert "19 / 20" in page.read_text()


def test_lateness_follows_the_due_date_and_the_notebook_that_counts(term):
    def hand_in(notebook, time):
        save(notebook, term.folder / "hub/José/small/small.ipynb")
        (term.folder / "hub/José/small/timestamp.txt").write_text(time)
        row = term.grade("hub")["José", "small"]
        return row["handed_in"], row["hours_late"]

    small, shown = term.sets["small"], "2026-03-02 10:30:00 UTC"
    assert hand_in(solved(small), "2026-03-02 11:30:00.25 +0100") == (shown, "")
    for due, hours in ("09:00:00", "1.51"), ("10:30:00", "0.01"), ("11:00:00", "0"):
        with Course(term.course) as course:
            course.update_or_create_assignment("small", duedate=f"2026-03-02 {due} UTC")
        assert term.refresh()["José", "small"]["hours_late"] == hours
    assert hand_in(small.student_version, "2026-03-09 10:30:00 UTC") == (shown, "0")
    assert hand_in(solved(small), "2026-03-02 11:30:00 CET") == (shown, "0")
    changed = solved(small)
    changed.cells[-1].source = "On reflection."
    assert hand_in(changed, "2026-03-09 10:30:00 XYZT") == ("", "")

    for due, hours in ("03-09 10:00:00", "0.5"), ("03-09 10:15:00", "0.25"):
        with Gradebook(f"sqlite:///{term.folder}/gradebook.db") as hub:
            hub.update_or_create_assignment("small", duedate=f"2026-{due} UTC")
        assert hand_in(changed, "2026-03-09 10:30:00 UTC")[1] == hours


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
