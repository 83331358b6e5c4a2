"""The package as an analyst gets it: a wheel, beside numpy and scipy alone."""

import ast
import importlib.metadata
import re
import subprocess
import sys
import zipfile

import pytest

from tools.chapters import ROOT


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder that holds the unpacked wheel, and links to numpy and scipy."""
    folder = tmp_path_factory.mktemp("installed")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    for name in ("numpy", "scipy"):
        package = importlib.metadata.distribution(name)
        for top in {file.parts[0] for file in package.files} - {".."}:
            (folder / top).symlink_to(package.locate_file(top))
    return folder


def run_alone(folder, program):
    # -S leaves site-packages out, so only the folder's contents can be imported.
    command = [sys.executable, "-S", "-E", "-W", "error", "-c", program]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_readme_example_prints_what_the_readme_says(installed):
    readme = (ROOT / "README.md").read_text()
    program, output = re.search(
        r"```python\n(.*?)```\s*```text\n(.*?)```", readme, re.S
    ).groups()
    run = run_alone(installed, program)
    assert (run.stderr, run.stdout) == ("", output)


def test_plotting_without_the_extra_says_what_to_install(installed):
    run = run_alone(
        installed,
        "import stabkit as sk; X, y = [[0], [1], [2], [4]], [0, 2, 1, 5]\n"
        "sk.reliance_table(sk.LinearClass(), X, y, epsilon=0.1).plot()",
    )
    assert "ImportError" in run.stderr and "[notebook]" in run.stderr


def test_the_wheel_ships_type_information_and_nothing_of_the_book(installed):
    assert (installed / "stabkit/py.typed").exists()
    assert not {"book", "tests", "tools"} & {path.name for path in installed.iterdir()}


@pytest.mark.parametrize(
    ("files", "forbidden"),
    [
        ("stability/*.py", "stabkit.reliance|stabkit.notebook|matplotlib|ipywidgets"),
        ("reliance/*.py", "stabkit.stability|matplotlib|ipywidgets"),
        ("[!_]*.py", r"stabkit\.(stability|reliance|notebook)|matplotlib|ipywidgets"),
    ],
)
def test_imports_run_one_way(files, forbidden):
    imports = [
        ast.unparse(node)
        for path in (ROOT / "stabkit").glob(files)
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    assert imports
    assert [line for line in imports if re.search(forbidden, line)] == []
