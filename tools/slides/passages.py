"""Group prose into passages, keeping each displayed formula with its sentence."""

import re
from collections.abc import Iterable

from bs4 import BeautifulSoup, Tag
from bs4.element import PageElement

# A displayed formula has its full stop inside the TeX, and its number after that.
FULL_STOP = re.compile(r"[.?!][)”]?\s*(\\end\{\w+\}\s*)*(\\\]\s*(\([\d.]+\))?)?\s*$")


def element(contents: Iterable[PageElement | str], classes: str) -> Tag:
    """A new `div`. It holds copies, so the page stays whole."""
    html = f'<div class="{classes}">{"".join(map(str, contents))}</div>'
    return BeautifulSoup(html, "html.parser").select("div")[0]


def runs(tags: Iterable[Tag]) -> list[list[Tag]]:
    """Paragraphs, each with the formulas and lists that its last sentence runs into."""
    groups: list[list[Tag]] = []
    for tag in tags:
        last = groups[-1][-1] if groups else None
        if last and not last.table and not FULL_STOP.search(last.get_text()):
            groups[-1].append(tag)
        else:
            groups.append([tag])
    return groups


def passages(tags: Iterable[Tag]) -> list[Tag]:
    return [element(run, "passage") for run in runs(tags)]
