"""The Makefile's targets and Binder's scripts, on temporary copies."""

import json
import re
import shutil
import sys
from importlib.metadata import packages_distributions, requires

import nbformat
import pytest

from tests.coursework.handing_in import (
    ROOT,
    SETS,
    copy_repository,
    read_grades,
    run,
    save,
    snapshot,
    solved,
    type_in,
    write_small_set,
)
from tools.chapters import CHAPTERS, MARKDOWN_PAGES, prose
from tools.check_python import allowed
from tools.coursework.sets import read_notebook


@pytest.fixture
def clone(tmp_path):
    folder = copy_repository(tmp_path / "a clone")
    run(folder, "git", "init")
    run(folder, "git", "add", ".")
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    run(folder, "git", *author, "-c", "commit.gpgsign=false", "commit", "-m", "Start")
    return folder


def make_with(tools, builder=""):
    """`make` with our own environment, and a line of shell for a site builder."""
    tools.mkdir(exist_ok=True)
    for name, body in [
        ("python", f'exec "{sys.executable}" "$@"'),
        ("jupyter-book", builder),
    ]:
        (tools / name).write_text(f"#!/bin/sh\n{body}\n")
        (tools / name).chmod(0o755)
    # A variable reaches a nested `make` too. Without it, that would install the copy
    # into our own environment.
    return ["make", "READY=", f"BIN={tools}"]


def test_slides_and_pdf_build_again_unless_the_last_build_finished(clone, tmp_path):
    pages = "mkdir _build/html; touch _build/html/index.html"
    for builder, finished in [(pages, True), (f"{pages}; exit 1", False)]:
        make = make_with(tmp_path / "bin", builder)
        assert (run(clone, *make, "book", check=False).returncode == 0) == finished
        for target in "slides", "pdf":
            plan = run(clone, *make, "--dry-run", target).stdout
            assert ("make book" not in plan) == finished
    stopped = run(clone, *make, "--keep-going", "slides", "pdf", check=False)
    assert stopped.returncode and not re.search(r"tools\.(slides|pdf)", stopped.stdout)
    assert "pip install" not in stopped.stdout


def test_a_private_course_from_release_to_marks_to_the_site(clone, tmp_path):
    make = make_with(tmp_path / "bin")
    private = tmp_path / "lecturer's own sets"
    small = write_small_set(private)
    before, released = snapshot(private), clone / "book/coursework/release"

    run(clone, *make, "coursework", f"SOURCE={private}")
    assert [path.name for path in released.rglob("*.ipynb")] == ["small.ipynb"]

    save(solved(small), tmp_path / "handed in/s 1/small.ipynb")
    inbox = f"SUBMISSIONS={tmp_path / 'handed in'}"
    run(clone, *make, "grade", inbox, f"SOURCE={private}")
    assert read_grades(clone / "grades.csv")["s 1", "small"]["automatic"] == "3"
    type_in(clone / "grades.csv", ("s 1", "small"), written="2")
    run(clone, *make, "feedback")
    assert "5 / 7" in (clone / "feedback/s 1/small/small.html").read_text()
    assert "SUBMISSIONS=folder" in run(clone, *make, "grade", check=False).stderr

    run(clone, *make, "book", f"SOURCE={private}")
    assert sorted(path.name for path in released.glob("[!.]*")) == list(SETS)
    assert snapshot(private) == before
    assert run(clone, "git", "status", "--porcelain").stdout == ""


def test_postbuild_installs_the_package_and_the_student_notebooks(clone, tmp_path):
    site = tmp_path / "site"
    run(
        clone,
        "binder/postBuild",
        REPO_DIR=str(clone),
        PIP_TARGET=str(site),
        PIP_NO_INDEX="1",
    )
    assert (site / "stabkit/__init__.py").exists()
    source = clone / "book/coursework/source"
    assert sorted(clone.rglob("*.ipynb")) == [source / s.path for s in SETS.values()]
    for problem_set in SETS.values():
        notebook = nbformat.read(source / problem_set.path, as_version=4)
        assert notebook.cells == problem_set.student_version.cells
        assert (source.with_name("release") / problem_set.path).exists()


@pytest.mark.parametrize("case", ["by hand", "another repository", "uncommitted work"])
def test_postbuild_refuses_a_developers_checkout(clone, tmp_path, case):
    variables = {"PIP_TARGET": str(tmp_path / "site"), "PIP_NO_INDEX": "1"}
    if case == "another repository":
        variables["REPO_DIR"] = str(tmp_path)
    if case == "uncommitted work":
        variables["REPO_DIR"] = str(clone)
        write_small_set(clone / "book/coursework/source")
    before = snapshot(clone / "book")
    result = run(clone, "binder/postBuild", check=False, **variables)
    assert result.returncode == 1
    assert ("uncommitted" if case == "uncommitted work" else "Binder") in result.stderr
    assert snapshot(clone / "book") == before


def python_that_claims(minor, folder):
    """This interpreter, reporting another version."""
    folder.mkdir()
    claim = (
        f"import runpy, sys; sys.version_info = (3, {minor}, 0); del sys.argv[0]; "
        "runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    script = folder / "python"
    script.write_text(
        "#!/bin/sh\n"
        f'case "$1" in *.py) exec "{sys.executable}" -c "{claim}" "$@";; esac\n'
        f'exec "{sys.executable}" "$@"\n'
    )
    script.chmod(0o755)
    return script


@pytest.mark.parametrize(
    ("target", "minor", "needed"),
    [("lab", 10, "3.11 to 3.14"), ("lab", 15, "3.11 to 3.14"), ("lowest", 12, "3.11")],
)
def test_another_python_is_refused_at_once(clone, tmp_path, target, minor, needed):
    (clone / "tests").mkdir()
    (clone / "tests/requirements-lowest.txt").touch()
    other = python_that_claims(minor, tmp_path / "other")
    result = run(clone, "make", target, f"PYTHON={other}", check=False)
    assert result.returncode
    assert re.search(f"needs Python {needed}, but .* Python 3.{minor}", result.stderr)
    assert list(clone.glob(".venv*")) == []


def test_the_pages_and_the_workflow_follow_the_range_of_pythons():
    versions = [f"3.{minor}" for minor in allowed()]
    pages = [*ROOT.glob("*.md"), *MARKDOWN_PAGES]
    text = "".join(prose(page) for page in pages if page.name != "CHANGELOG.md")
    ranges = re.findall(r"Python (3\.\d+) to (3\.\d+)", text)
    assert set(ranges) == {(versions[0], versions[-1])}
    workflow = (ROOT / ".github/workflows/book.yml").read_text()
    assert f"python: {json.dumps(versions)}" in workflow


@pytest.mark.parametrize(
    ("minor", "kept"), [(10, False), (11, True), (14, True), (15, False)]
)
def test_a_failed_environment_does_not_spoil_the_next_try(clone, minor, kept):
    (clone / ".venv").mkdir()
    python_that_claims(minor, clone / ".venv/bin")
    (clone / ".venv/left").touch()
    # The install that follows is not under test, so `true` stands in for its Python.
    (clone / "quiet").mkdir()
    (clone / "quiet/python").symlink_to(shutil.which("true"))
    run(clone, "make", ".venv/.ready", f"PYTHON={sys.executable}", "BIN=quiet")
    assert (clone / ".venv/left").exists() == kept
    assert (clone / ".venv/pyvenv.cfg").exists() != kept


# Libraries choose what to import by platform, so only our own code is refused.
AS_ON_WINDOWS = """
import builtins, runpy, sys

def refuse(name, scope=None, *rest, real=builtins.__import__, **options):
    ours = (scope or {}).get("__package__") == "tools.coursework"
    if ours and name in {"fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"}:
        raise ModuleNotFoundError(name)
    return real(name, scope, *rest, **options)

builtins.__import__ = refuse
del sys.argv[:2]
runpy.run_module(sys.argv[0], run_name="__main__")
"""


@pytest.mark.parametrize("page", ["README.md", "book/appendix/install.md"])
def test_the_commands_without_make_give_the_problem_sets_on_windows(clone, page):
    commands = (
        r"pip install .* nbgrader\npython (-m tools.*)\npython -m jupyterlab book"
    )
    (release,) = re.findall(commands, prose(ROOT / page))
    run(clone, sys.executable, "-c", AS_ON_WINDOWS, *release.split())
    links = re.findall(r"\((release/.*?)\)", prose(clone / "book/coursework/index.md"))
    assert sorted(clone.glob("book/coursework/release/*/*")) == [
        clone / "book/coursework" / link for link in links
    ]


def test_readers_get_one_blas_thread_unless_they_ask_for_more(clone):
    show = "binder/start", "printenv", "OPENBLAS_NUM_THREADS"
    assert run(clone, *show, OPENBLAS_NUM_THREADS="").stdout == "1\n"
    assert run(clone, *show, OPENBLAS_NUM_THREADS="4").stdout == "4\n"
    assert "binder/start" in run(clone, "make", "--dry-run", "lab").stdout


def pins(path):
    return dict(re.findall(r"^([\w.-]+)==(\S+)", (ROOT / path).read_text(), re.M))


def test_binder_has_the_tested_versions_and_no_tools_for_authors():
    readers = pins("binder/requirements.txt")
    assert readers.items() <= pins("requirements.txt").items()
    assert not readers.keys() & {"playwright", "mypy", "sphinx", "pytest", "ruff"}


def test_binder_and_the_plain_commands_install_all_that_the_chapters_import():
    text = "\n".join(c.source for p in CHAPTERS for c in read_notebook(p).cells)
    lines = r"^ *(?:import (\w+)[\w.]*(?: as \w+)?$|from (\w+)[\w.]* import )"
    modules = {a or b for a, b in re.findall(lines, text, re.M)}
    modules -= {"stabkit", *sys.stdlib_module_names}
    needed = {packages_distributions()[module][0].lower() for module in modules}
    assert "statsmodels" in needed
    assert needed <= pins("binder/requirements.txt").keys()

    with_package = {re.match(r"[\w-]+", line)[0] for line in requires("stabkit")}
    for page in "README.md", "book/appendix/install.md":
        (named,) = re.findall(
            r'\[notebook\]" (jupyterlab .*)', (ROOT / page).read_text()
        )
        assert needed <= {*named.split(), *with_package, "ipython"}
