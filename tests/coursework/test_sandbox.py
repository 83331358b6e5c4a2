"""A notebook sees its own folder and Python, and nothing else that we set up here."""

import socket
import sys

import psutil
import pytest
from nbformat.v4 import new_code_cell

from tests.coursework.handing_in import (
    ROOT,
    grade,
    read_grades,
    run,
    save,
    solved,
    write_small_set,
)
from tools.coursework import execute, marking, sandbox
from tools.coursework.sets import CourseworkError, last_error

IMPORTS = "import glob, os, shutil, socket, subprocess, sys"
REFUSED = {
    "read the solutions": "open('{here}/source/small/small.ipynb').read()",
    "list the class's work": "os.listdir('{here}')",
    "list the clone": "os.listdir('{root}')",
    "read through a link": "os.symlink('{here}/marks', 'l'); open('l').read()",
    "read in another program": "subprocess.check_call(['cat', '{here}/marks'])",
    "overwrite the marks": "open('{here}/marks', 'w').write('changed')",
    "empty a file": "os.truncate('{here}/other', 0)",
    "delete a file": "os.remove('{here}/other')",
    "add a file": "open('{here}/new', 'w')",
    "change the environment": "open(sys.prefix + '/pyvenv.cfg', 'a')",
    "change the package": "open('stabkit/__init__.py', 'a')",
    "read a password": "os.environ['LECTURERS_PASSWORD']",
    "signal the marker": "os.kill(os.getppid(), 0)",
    "connect": "socket.create_connection(('127.0.0.1', {tcp}))",
    "send a datagram": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp})",
    "connect locally": "socket.socket(socket.AF_UNIX).connect('{here}/s')",
}
ALLOWED = {
    "read the set's data": "assert open('data.txt').read() == '42'",
    "write in its folder": "os.mkdir('out'); shutil.copy('data.txt', 'out/copy.txt')",
    "use a temporary file": "import tempfile; tempfile.TemporaryFile().write(b'x')",
    "use the libraries": "import pandas, scipy.stats, sklearn.svm, statsmodels.api",
    "draw": "import matplotlib.pyplot as plt; plt.plot([1, 2]); plt.savefig('p.png')",
    "use the package": "import stabkit; stabkit.Linear()([[1.0]], [[2.0]])",
    "run a command": "!touch made\nassert os.path.exists('made')",
    "find no checks": "assert not glob.glob('**/*.ipynb', recursive=True)",
}
CHANGE_MODE = "os.chmod('{here}/marks', 0o666)"


def attempt(here, confined):
    """Which attempts work, in a folder and on servers of our own."""
    small = write_small_set(here / "source")
    (here / "source/small/data.txt").write_text("42")
    for name in "marks", "other":
        (here / name).write_text("kept")
        (here / name).chmod(0o600)
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server(f"{here}/s", family=socket.AF_UNIX),
        pytest.MonkeyPatch.context() as patch,
    ):
        udp.bind(("127.0.0.1", 0))
        patch.setenv("LECTURERS_PASSWORD", "secret")
        places = dict(
            here=here, root=ROOT, tcp=tcp.getsockname()[1], udp=udp.getsockname()
        )
        tries = {k: code.format(**places) for k, code in (REFUSED | ALLOWED).items()}
        notebook = solved(small)
        cells = IMPORTS, CHANGE_MODE.format(**places), *tries.values()
        notebook.cells += map(new_code_cell, cells)
        marks = marking.mark(small, notebook, execute.Execute(confined=confined))
    assert (marks.automatic, marks.flags) == (3, ["blocked"] if confined else [])
    ran = zip(tries, marks.notebook.cells[-len(tries) :], strict=True)
    return {name for name, cell in ran if not last_error(cell)}


def test_a_notebook_is_confined(tmp_path_factory):
    here = tmp_path_factory.mktemp("c")
    worked = attempt(here, confined=True)
    if not signals_are_confined():
        worked.discard("signal the marker")
    assert worked == set(ALLOWED)
    assert (here / "marks").read_text() == (here / "other").read_text() == "kept"
    assert (here / "marks").stat().st_mode & 0o777 == 0o600


def test_without_the_sandbox_the_same_attempts_work(tmp_path_factory):
    worked = attempt(tmp_path_factory.mktemp("c"), confined=False)
    assert worked == {*REFUSED, *ALLOWED} - {"read a password"}


def signals_are_confined():
    py_landlock = pytest.importorskip("py_landlock")
    return py_landlock.get_abi_version() >= 6


@pytest.mark.parametrize("ending", ["", "os._exit(1)"])
def test_a_process_that_a_notebook_starts_ends_with_it(tmp_path, ending):
    small = write_small_set(tmp_path)
    notebook, name = solved(small), f"started in {tmp_path}"
    sleeper = [sys.executable, "-c", "import time; time.sleep(60)", name]
    start = f"{IMPORTS}\nprint(subprocess.Popen({sleeper}).pid)"
    notebook.cells += map(new_code_cell, [start, ending])
    marks = marking.mark(small, notebook, execute.Execute())
    assert marks.notebook.cells[-2].outputs[0].text.strip().isdigit()
    running = psutil.process_iter(["cmdline"])
    assert not [p for p in running if name in (p.info["cmdline"] or [])]


@pytest.mark.parametrize("prefix", [["false"], []], ids=["fails", "does nothing"])
def test_with_no_sandbox_marking_stops_and_names_the_way_on(
    tmp_path, monkeypatch, prefix
):
    small = write_small_set(tmp_path / "source")
    save(solved(small), tmp_path / "in/s1/small.ipynb")
    paths = tmp_path / "in", small.source, tmp_path / "grades.csv"
    monkeypatch.setattr(sandbox, "PREFIX", prefix)
    execute.require_sandbox.cache_clear()
    with pytest.raises(CourseworkError, match="cannot confine .* SANDBOX=no"):
        grade(*paths)
    assert not (tmp_path / "grades.csv").exists()
    grade(*paths, confined=False)
    assert read_grades(tmp_path / "grades.csv")["s1", "small"]["automatic"] == "3"


@pytest.mark.parametrize(("option", "earned"), [([], "1"), (["--sandbox=no"], "3")])
def test_the_command_confines_unless_it_is_told_not_to(tmp_path, option, earned):
    small = write_small_set(tmp_path / "source")
    notebook = solved(small)
    notebook.cells[3].source = (
        f"open({str(small.source / small.path)!r})\n" + notebook.cells[3].source
    )
    save(notebook, tmp_path / "in/s1/small.ipynb")
    command = "python", "-m", "tools.coursework", "grade", *option
    run(tmp_path, *command, "--submissions=in", "--source=source", PYTHONPATH=str(ROOT))
    assert read_grades(tmp_path / "grades.csv")["s1", "small"]["automatic"] == earned
