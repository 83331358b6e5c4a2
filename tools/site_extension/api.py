"""The API page: links from its docstrings, and signatures without private parts."""

import re
from typing import Any

from sphinx.application import Sphinx

import stabkit
import stabkit.notebook

CHAPTERS = re.compile(r"\b[Cc]hapters?\s+\d+(?:(?:,|,?\s+and|\s+to)\s+\d+)*")
# In backticks, or in the bold that Napoleon gives to the name of a warning.
NAME = re.compile(r"(?<![`:*])(`|\*\*)(?P<name>(?P<top>\w+)(?:\.\w+)?)\1")
# Private arguments are keyword-only and come last, so the star may go with them.
PRIVATE_ARGUMENTS = re.compile(r"(?:, \*)?, _\w+.*(?=\)$)")
HOMES = {
    name: module.__name__
    for module in (stabkit, stabkit.notebook)
    for name in module.__all__
}


def link_docstring(
    app: Sphinx, _what: str, _name: str, _object: Any, _options: Any, lines: list[str]
) -> None:
    pages = {
        int(match[1]): page
        for page in app.env.found_docs
        if (match := re.search(r"/(\d\d)-[^/]*$", page))
    }

    def link_chapter(number: re.Match[str]) -> str:
        return f":doc:`{number[0]} </{pages[int(number[1])]}>`"

    def link_chapters(mention: re.Match[str]) -> str:
        return re.sub(r"(?:[Cc]hapters? )?(\d+)", link_chapter, mention[0])

    text = NAME.sub(link_name, "\n".join(lines))
    lines[:] = CHAPTERS.sub(link_chapters, text).split("\n")


def link_name(mention: re.Match[str]) -> str:
    if home := HOMES.get(mention["top"]):
        return f":py:obj:`{mention['name']} <{home}.{mention['name']}>`"
    return mention[0]


def hide_private_arguments(_app: Sphinx, *details: Any) -> tuple[str | None, Any]:
    *_, signature, returns = details
    return signature and PRIVATE_ARGUMENTS.sub("", signature), returns
