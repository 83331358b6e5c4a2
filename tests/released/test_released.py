"""Programs written for the first release, commit bc84b73, keep working.

`interface.json` lists that release's public names, with their parameters and
attributes. `chapters.json` holds its chapters' code cells, and what each printed.
Both are records: add to the package, but do not edit them.
"""

import inspect
import json
from pathlib import Path
from pkgutil import resolve_name

import pytest

INTERFACE, CHAPTERS = (
    json.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    for name in ("interface.json", "chapters.json")
)


def written(parameter):
    default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
    return f"{parameter.kind.name.lower()} {parameter.name}{default}"


@pytest.mark.parametrize("path", INTERFACE)
def test_a_released_name_keeps_its_parameters_and_attributes(path):
    module, name = path.rsplit(".", 1)
    found, released = resolve_name(path), INTERFACE[path]
    assert name in resolve_name(module).__all__

    attributes = {*dir(found), *getattr(found, "__dataclass_fields__", ())}
    assert attributes >= set(released.get("attributes", ()))
    if "parameters" in released:
        parameters = inspect.signature(found).parameters.values()
        needed_or_old = [
            written(p)
            for p in parameters
            if written(p) in released["parameters"]
            or (p.kind != p.KEYWORD_ONLY or p.default is p.empty)
            and not p.name.startswith("_")
        ]
        assert needed_or_old == released["parameters"]


@pytest.mark.slow
@pytest.mark.parametrize("name", CHAPTERS)
def test_a_released_chapter_prints_what_it_did(name, capsys):
    namespace = {"display": lambda *_: None}
    for cell in CHAPTERS[name]:
        exec(cell["code"], namespace)
        assert capsys.readouterr().out == cell["printed"], cell["code"]
