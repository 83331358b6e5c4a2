"""The rules of the package's layout, which the contributing guide states."""

import ast
from pathlib import Path

import pytest

TESTS, PACKAGE = Path(__file__).parent, Path(__file__).parents[1] / "stabkit"
MODULES = [
    path
    for path in sorted(PACKAGE.rglob("*.py"))
    if path.parent != PACKAGE or path.stem != "__init__"
]
LAYERS = [
    {"_numerics"},
    {"_data"},
    {"kernels"},
    {"models"},
    {"stability", "reliance"},
    {"notebook"},
]
each_module = pytest.mark.parametrize(
    "path", MODULES, ids=lambda path: str(path.relative_to(PACKAGE))
)


def imports(path):
    """The modules that this one loads, apart from any that wait for a call."""
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@each_module
def test_imports_run_one_way(path):
    own = path.relative_to(PACKAGE).with_suffix("").parts[0]
    (height,) = [i for i, layer in enumerate(LAYERS) if own in layer]
    allowed = {own}.union(*LAYERS[:height])
    for top, *inner in (module.split(".") for module in imports(path)):
        assert top != "stabkit" or inner[0] in allowed
        assert top not in ("matplotlib", "ipywidgets") or own == "notebook"
        if top == "stabkit" and path.parent.name == "search":
            assert inner[0].startswith("_") or inner[1] == "search"


@each_module
def test_a_tiny_or_huge_threshold_has_a_name(path):
    for function in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(function, ast.FunctionDef):
            numbers = [getattr(node, "value", None) for node in ast.walk(function)]
            floats = [x for x in numbers if type(x) is float and x]
            assert all(0.01 <= x <= 100 for x in floats), function.name


def test_unit_tests_are_named_after_the_modules_that_they_test():
    folders = [
        path.name for path in PACKAGE.iterdir() if (path / "__init__.py").exists()
    ]
    found = [path for name in folders for path in (TESTS / name).rglob("test_*.py")]
    strays = {
        path.name
        for path in found
        if not (PACKAGE / path.relative_to(TESTS)).with_stem(path.stem[5:]).exists()
    }
    assert strays == {"test_every_function.py"}
