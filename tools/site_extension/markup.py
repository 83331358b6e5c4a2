"""Parts of a page's HTML that the extension counts on finding."""

from bs4 import Tag


def required(tag: Tag | None) -> Tag:
    """The result of a search that fails only if Sphinx or the theme has changed."""
    if tag is None:
        raise LookupError("The page's HTML lacks a tag that the extension expects.")
    return tag
