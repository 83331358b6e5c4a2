"""Read a chapter's built page as a list of blocks, each with its kind and section."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bs4 import Tag

from tools.site_extension.markup import parse, required

OPENING = ""  # The section of all that comes before the first heading.
NOTES = "Notes on the sources"
# The first selector that a tag matches gives its kind. Code matches none.
KINDS = {
    "blockquote:has(> div > p > strong:first-child)": "result",
    "div.alert": "definition",
    "figure": "figure",
    "details.option": "option",
    "details": "answer",
    "p, ul, ol, div.math, div:has(> table.table)": "prose",
}
# A paragraph's bold opening can say more.
OPENINGS = {"Proof": "proof", "Predict.": "predict", "Question ": "question"}


class ChapterError(Exception):
    """A chapter is not built, or lacks a part that its deck needs."""


@dataclass(eq=False)
class Block:
    tag: Tag
    kind: str
    section: str  # The title of its section, and of its subsection if it has one.
    subsection: str


@dataclass
class Chapter:
    page: Path
    book: str
    number: str
    title: str
    blocks: list[Block]

    def section(self, title: str) -> list[Block]:
        return [block for block in self.blocks if block.section == title]

    def lacks(self, part: str) -> ChapterError:
        return ChapterError(
            f"Cannot make the slides of {self.page.stem}: it lacks {part}. "
            "The contributing guide gives a chapter's shape."
        )


def read_chapter(page: Path) -> Chapter:
    if not page.exists():
        raise ChapterError(f"{page} is not built. Run `make book` first.")
    soup = parse(page)
    top = required(soup.select_one("article section"))
    for link in top.select(".headerlink"):
        link.decompose()
    number = required(top.select_one("h1 .section-number")).extract().get_text()
    blocks = list(blocks_of(top, OPENING, ""))
    mark_proofs(blocks)
    book = required(soup.title).get_text().rpartition(" — ")[2]
    title = required(top.h1).decode_contents()
    return Chapter(page, book, number.strip(". "), title, blocks)


def blocks_of(parent: Tag, section: str, subsection: str) -> Iterator[Block]:
    for tag in parent.select(":scope > *"):
        if tag.name == "section":
            title = required(tag.select_one("h2, h3, h4")).decode_contents()
            yield from blocks_of(tag, section or title, title if section else "")
        elif kind := kind_of(tag):
            yield Block(tag, kind, section, subsection)


def kind_of(tag: Tag) -> str | None:
    if tag.name == "p" and tag.strong:
        for opening, kind in OPENINGS.items():
            if tag.decode_contents().startswith(f"<strong>{opening}"):
                return kind
    return next((kind for css, kind in KINDS.items() if tag.css.match(css)), None)


def mark_proofs(blocks: list[Block]) -> None:
    """A proof runs on from its first paragraph to its closing square."""
    for before, block in zip(blocks, blocks[1:], strict=False):
        ended = re.search(r"∎\s*$", before.tag.get_text())
        if before.kind == "proof" and not ended and block.kind == "prose":
            block.kind = "proof"
