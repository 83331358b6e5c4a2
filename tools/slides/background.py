"""Find the passages without which a result or a vote cannot be read.

The book explains a symbol where it first uses it, and sets a new term in italics. So a
slide needs the passage that first has each of its symbols and terms, and the one that
holds each equation that it links to. Those passages may need others in turn.
"""

import re
from dataclasses import dataclass
from itertools import groupby

from bs4 import Tag

from tools.slides.chapter import Block
from tools.slides.sentences import element, passages, sentences
from tools.slides.vocabulary import introduces, uses

# A sentence with one of these words leans on the sentence before it.
LEANS_BACK = re.compile(
    r"^\s*(?:That|So|Then|Hence|But|Yet|Both|Each|Together|When it|The first)\b"
    r"|^[^,:]*\b(?i:it|its|they|their|this(?! chapter)|these|those|such)\b"
)


@dataclass(eq=False)
class Passage:
    block: Block  # The block in which it starts.
    whole: Tag
    core: Tag  # Without the sentences at either end that explain nothing new.
    new: set[str]
    leans_on: "Passage | None"


def read_passages(blocks: list[Block]) -> list[Passage]:
    found: list[Passage] = []
    known: set[str] = set()
    for _, group in groupby(blocks, lambda b: (b.kind, b.section, b.subsection)):
        run, previous = {id(block.tag): block for block in group}, None
        for tags in passages(block.tag for block in run.values()):
            block, parts = run[id(tags[0])], sentences(tags)
            news = []
            for sentence in parts:
                news.append(introduces(sentence, block.kind) - known)
                known |= news[-1]
            first, last = core_of(parts, news)
            core = "".join(part.decode_contents() for part in parts[first : last + 1])
            whole = element("".join(map(str, tags)), "passage")
            leans = first == 0 and LEANS_BACK.match(parts[0].get_text())
            new = set().union(*news)
            previous = Passage(
                block, whole, element(core, "passage"), new, previous if leans else None
            )
            found.append(previous)
    return found


def core_of(parts: list[Tag], news: list[set[str]]) -> tuple[int, int]:
    """The first and the last sentence that are worth projecting."""
    places = [i for i, s in enumerate(parts) if news[i] or s.select("div, ol, ul")]
    first, last = min(places, default=0), max(places, default=len(parts) - 1)
    while first > 0 and LEANS_BACK.match(parts[first].get_text()):
        first -= 1
    return first, last


def background(blocks: list[Block], shown: list[Block]) -> dict[Block, Tag]:
    """What must be added to the blocks `shown`, by the block in which it starts."""
    everything = read_passages(blocks)
    added: dict[Block, Tag] = {}
    wanted: set[str] = set()
    supports: set[Passage | None] = set()
    # Backwards, since a passage can need only those before it.
    for passage in reversed(everything):
        block = passage.block
        if block in shown:
            tag = passage.whole
        elif not (passage.new & wanted or passage in supports):
            continue
        elif block.kind == "proof":
            formula = passage.whole.select_one("div.math:has(.equation-number)")
            tag = added[block] = element(f"From the proof: {formula}", "passage")
        else:
            tag = added[block] = passage.core
            supports.add(passage.leans_on)
        wanted |= uses(tag, block.kind, set().union(*(p.new for p in everything)))
    return added
