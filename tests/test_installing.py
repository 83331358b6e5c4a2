"""The package as an analyst gets it: a wheel, beside its four dependencies alone."""

import importlib.metadata
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import stabkit

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder that holds the unpacked wheel, and links to what it depends on."""
    folder = tmp_path_factory.mktemp("installed")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    for name in ("numpy", "scipy", "narwhals", "tqdm"):
        link(folder, name)
    return folder


def link(folder, name):
    package = importlib.metadata.distribution(name)
    for top in {file.parts[0] for file in package.files} - {".."}:
        (folder / top).symlink_to(package.locate_file(top))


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


def test_the_version_is_the_wheel_s(installed):
    assert (installed / f"stabkit-{stabkit.__version__}.dist-info").is_dir()


WITHOUT_PANDAS = """
import copy, dataclasses, importlib.util, pickle
import numpy as np, polars, pyarrow, stabkit as sk
assert importlib.util.find_spec("pandas") is None
a, b, y = np.random.default_rng(0).normal(size=(3, 30))
town = np.array(["Ayr", "Ely", "Rye"] * 10)
plain = np.column_stack([b, a, town[:, None] == np.unique(town)])
expected = sk.model_class_reliance(sk.LinearClass(), plain, y, [2, 3, 4], epsilon=1)
frame = polars.DataFrame({"b": b, "a": a, "town": town.tolist()})
frame = frame.cast({"town": polars.Categorical})
towns = pyarrow.array(town.tolist()).dictionary_encode()
for X in frame, pyarrow.table({"town": towns, "a": a, "b": b}):
    found = sk.reliance_table(sk.LinearClass(), X, y, epsilon=1)["town"].upper
    assert np.isclose(found.value, expected.upper.value)
    again = sk.model_reliance(found.model, frame, y, "town")
    assert np.isclose(again.ratio, found.value)
    assert "'town_Ely'" in repr(found.model)
    named = sk.LinearModel({"a": 3, "b": 0})
    copies = dataclasses.replace(named), pickle.loads(pickle.dumps(named))
    for model in named, copy.deepcopy(named), *copies:
        assert np.allclose(model.predict(X.select(["b", "a"])), 3 * a)
print("agreed")
"""


def test_polars_and_pyarrow_need_no_pandas(installed, tmp_path):
    for path in installed.iterdir():
        (tmp_path / path.name).symlink_to(path)
    for package in importlib.metadata.distributions():
        if package.name.startswith(("polars", "pyarrow")):
            link(tmp_path, package.name)
    run = run_alone(tmp_path, WITHOUT_PANDAS)
    assert run.stdout == "agreed\n", run.stderr
