"""Find the passages without which a result or a vote cannot be read.

The book explains a symbol where it first uses it, and sets a new term in italics. So a
slide needs the passage that first has each of its symbols and terms, and the one that
holds each equation that it links to. Those passages may need others in turn.

A passage is taken whole: a formula without its "With no ridge" would be false.
"""

import re
from dataclasses import dataclass
from itertools import groupby

from bs4 import Tag

from tools.slides.chapter import NOTES, Block
from tools.slides.passages import element, runs
from tools.slides.vocabulary import introduces, uses

TABLE_ROWS = 8  # A longer table is for looking things up.
# A passage that opens like this leans on the one before it.
LEANS_BACK = re.compile(
    r"(?:That|This(?! chapter)|These|Such|So|Then|Hence|But|Its?|His|Here|By that)\b"
)


@dataclass(eq=False)
class Passage:
    block: Block  # The block in which it starts.
    tag: Tag
    new: set[str]
    leans_on: "Passage | None"


def read_passages(blocks: list[Block]) -> list[Passage]:
    found: list[Passage] = []
    known: set[str] = set()
    for _, group in groupby(blocks, lambda b: (b.kind, b.section, b.subsection)):
        # By identity, since two tags with the same text are equal.
        block_of = {id(block.tag): block for block in group}
        previous = None
        for run in runs(block.tag for block in block_of.values()):
            block, tag = block_of[id(run[0])], element(run, "passage")
            new = introduces(tag, block.kind) - known
            known |= new
            leans = tag.table or LEANS_BACK.match(tag.get_text())
            previous = Passage(block, tag, new, previous if leans else None)
            found.append(previous)
    return found


def background(blocks: list[Block], shown: list[Block]) -> dict[Block, Tag]:
    """What must be added to the blocks `shown`, by the block in which it starts."""
    everything = read_passages(blocks)
    names = set().union(*(passage.new for passage in everything))
    added: dict[Block, Tag] = {}
    wanted: set[str] = set()
    supports: set[Passage | None] = set()
    # Backwards, since a passage can need only those before it.
    for passage in reversed(everything):
        block, tag = passage.block, passage.tag
        if block not in shown:
            if not (stands_out(passage) or passage.new & wanted or passage in supports):
                continue
            if block.kind == "proof":
                formulas = tag.select("a[id^='eq-'], div.math:has(.equation-number)")
                tag = element(["<p>From the proof:</p>", *formulas], "passage")
            else:
                supports.add(passage.leans_on)
                if not tag.select("div.math"):
                    tag = element([*printed_above(block), *tag.contents], "passage")
            added[block] = tag
        wanted |= uses(tag, block.kind, names)
    return added


def stands_out(passage: Passage) -> bool:
    """A numbered equation or a short table is a result, though it has no box."""
    if passage.block.kind != "prose" or passage.block.section == NOTES:
        return False
    rows = len(passage.tag.select("tr"))
    return 0 < rows <= TABLE_ROWS or bool(passage.tag.select(".equation-number"))


def printed_above(block: Block) -> list[Tag]:
    """The output on which a paragraph comments, if it comes straight after code."""
    cell = block.tag.find_previous_sibling()
    if cell is None or cell.select(".stabkit-folded"):
        return []
    return list(cell.select(".cell_output :is(pre, table)"))
