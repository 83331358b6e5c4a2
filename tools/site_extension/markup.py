"""Read a page's HTML, and the parts of it that we count on finding."""

from pathlib import Path

from bs4 import BeautifulSoup, Tag


def parse(path: Path) -> BeautifulSoup:
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def required(tag: Tag | None) -> Tag:
    """The result of a search that fails only if Sphinx or the theme has changed."""
    if tag is None:
        raise LookupError("The page's HTML lacks a tag that the extension expects.")
    return tag
