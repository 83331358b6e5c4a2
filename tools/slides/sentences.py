"""Cut prose into passages and sentences, keeping each formula with its sentence."""

import re
from collections.abc import Iterable

from bs4 import BeautifulSoup, Tag

# A displayed formula has its full stop inside the TeX, and its number after that.
FULL_STOP = re.compile(r"[.?!][)”]?\s*(\\end\{\w+\}\s*)*(\\\]\s*(\([\d.]+\))?)?\s*$")


def element(html: str, classes: str = "") -> Tag:
    """A new `div`. Slides are built from copies, so the page stays whole."""
    soup = BeautifulSoup(f'<div class="{classes}">{html}</div>', "html.parser")
    return soup.select("div")[0]


def passages(tags: Iterable[Tag]) -> list[list[Tag]]:
    """Paragraphs, each with the formulas and lists that its last sentence runs into."""
    groups: list[list[Tag]] = []
    for tag in tags:
        last = groups[-1][-1] if groups else None
        if last and not last.table and not FULL_STOP.search(last.get_text()):
            groups[-1].append(tag)
        else:
            groups.append([tag])
    return groups


def sentences(passage: list[Tag]) -> list[Tag]:
    found = [""]
    ended = False
    for tag in passage:
        for node in tag.children if tag.name == "p" else [tag]:
            # Only bare text is cut, so that "et al. (2017)" in a link stays whole.
            if isinstance(node, Tag):
                words = [(str(node), node.get_text())]
            else:
                escaped = str(node).replace("&", "&amp;").replace("<", "&lt;")
                words = [(word, word) for word in re.split(r"(\s+)", escaped) if word]
            for html, text in words:
                if ended and text.isspace():
                    found.append("")
                found[-1] += html
                ended = bool(FULL_STOP.search(text))
    return [element(html, "sentence") for html in found if html.strip()]
