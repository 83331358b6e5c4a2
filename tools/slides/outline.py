"""Choose what a deck shows, as a list of topics. Each is one slide, or a few."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile
from string import ascii_uppercase

from bs4 import Tag

from tools.site_extension.markup import required
from tools.slides.background import background
from tools.slides.chapter import NOTES, OPENING, Block, Chapter
from tools.slides.passages import element, passages

OBJECTIVES, SUMMARY, QUESTIONS = "In this chapter", "Summary", "Check yourself"
STATEMENTS = ("definition", "result")
PROMPT_WORDS = 60  # Four lines. More would crowd the picture.
FOLDED = ":scope > :not(summary)"


@dataclass
class Topic:
    kind: str
    heading: str
    parts: list[Tag]  # A slide may end between two parts.


def outline(chapter: Chapter) -> list[Topic]:
    summary = listed(chapter, SUMMARY, "summary")
    main = list(takewhile(lambda block: block.section != SUMMARY, chapter.blocks))
    main = [block for block in main if block.section not in (OPENING, OBJECTIVES)]
    notes = chapter.section(NOTES)
    shown = [
        *(block for block in main + notes if block.kind in STATEMENTS),
        *(block for block in main if block.kind == "figure"),
        *votes(chapter, main),
        *chapter.section(SUMMARY),
    ]
    added = background(main + chapter.section(SUMMARY) + notes, shown)

    topics = [*opening(chapter), listed(chapter, OBJECTIVES, "objectives")]
    topics += lesson(chapter, main, shown, added)
    # Before the summary, which would give their answers away.
    topics += questions(chapter)
    topics += [summary, *lesson(chapter, notes, shown, added)]
    return join_short_set_ups(topics)


def opening(chapter: Chapter) -> Iterator[Topic]:
    blocks = chapter.section(OPENING)
    question = list(takewhile(lambda block: block.kind == "prose", blocks))
    rest = blocks[len(question) :]
    if not question or not rest or rest[0].kind != "figure":
        raise chapter.lacks("an opening question with a picture after it")
    yield Topic("title", chapter.title, prose(question))
    yield from figure(chapter.title, rest[0])
    if afterwards := prose(rest[1:]):
        yield Topic("text", chapter.title, afterwards)


def listed(chapter: Chapter, title: str, kind: str) -> Topic:
    """A section's list, with what leads into it and any table that follows."""
    tags = [block.tag for block in chapter.section(title)]
    lead = list(takewhile(lambda tag: tag.name not in ("ul", "ol"), tags))
    if len(lead) == len(tags):
        raise chapter.lacks(f'a section "{title}" with a list in it')
    items = tags[len(lead)]
    points = [
        element([f'<{items.name} start="{number}">{item}</{items.name}>'], "point")
        for number, item in enumerate(items.select(":scope > li"), start=1)
    ]
    tables = passages(tag for tag in tags[len(lead) :] if tag.table)
    return Topic(kind, title, [*passages(lead), *points, *tables])


def lesson(
    chapter: Chapter, blocks: list[Block], shown: list[Block], added: dict[Block, Tag]
) -> Iterator[Topic]:
    """The chosen blocks in the book's order, under their sections' headings."""
    chosen = [block for block in blocks if block in shown or block in added]
    groups = groupby(chosen, lambda block: (heading_of(block), is_text(block)))
    for (heading, text), group in groups:
        if text:
            yield Topic("text", heading, list(text_parts(list(group), added)))
            continue
        run = list(group)
        while run:
            block = run.pop(0)
            if block.kind == "predict":
                yield from vote(chapter, heading, block, run.pop(0), run.pop(0))
            else:
                yield from figure(heading, block)


def is_text(block: Block) -> bool:
    return block.kind in ("prose", "proof", *STATEMENTS)


def text_parts(blocks: list[Block], added: dict[Block, Tag]) -> Iterator[Tag]:
    for set_up, group in groupby(
        blocks, lambda b: b.kind == "prose" and b not in added
    ):
        if set_up:
            yield from prose(list(group))
        else:
            yield from (added.get(block) or statement(block) for block in group)


def votes(chapter: Chapter, blocks: list[Block]) -> Iterator[Block]:
    """Each "Predict", with its set-up, its figure and its answer."""
    places = [i for i, block in enumerate(blocks) if block.kind == "predict"]
    if not places:
        raise chapter.lacks('a paragraph that opens with "**Predict.**"')
    for place in places:
        three = blocks[place : place + 3]
        if [block.kind for block in three] != ["predict", "figure", "answer"]:
            where = heading_of(blocks[place])
            raise chapter.lacks(f'a figure and an answer after "Predict" in "{where}"')
        yield from set_up(blocks, place) + three


def set_up(blocks: list[Block], place: int) -> list[Block]:
    """The prose between a "Predict" and the heading above it."""
    heading = heading_of(blocks[place])
    earlier = takewhile(
        lambda block: block.kind == "prose" and heading_of(block) == heading,
        reversed(blocks[:place]),
    )
    return list(earlier)[::-1]


def vote(
    chapter: Chapter, heading: str, predict: Block, experiment: Block, answer: Block
) -> Iterator[Topic]:
    # "Look at Figure 6.1" needs that picture to be fresh in the mind.
    cited = {link["href"] for link in predict.tag.select("a[href^='#fig-']")}
    for block in chapter.blocks:
        if f"#{block.tag.get('id')}" in cited:
            yield from figure(heading, block)
    prompt = element([predict.tag], "prompt")
    yield Topic("vote", heading, [element([prompt, experiment.tag], "picture")])
    title = required(answer.tag.summary).decode_contents()
    yield Topic("answer", title, passages(answer.tag.select(FOLDED)))


def join_short_set_ups(topics: list[Topic]) -> list[Topic]:
    """A line of set-up goes above its question, if there is room."""
    joined: list[Topic] = []
    for topic in topics:
        if topic.kind == "vote":
            before, prompt = joined[-1], required(topic.parts[0].div)
            words = sum(len(tag.get_text().split()) for tag in [*before.parts, prompt])
            belongs = (before.kind, before.heading) == ("text", topic.heading)
            if belongs and words <= PROMPT_WORDS:
                prompt.insert(0, *joined.pop().parts)
        joined.append(topic)
    return joined


def figure(heading: str, block: Block) -> Iterator[Topic]:
    """Two panels to a slide, unless a slider moves them all."""
    count = 1 if block.tag.input else len(block.tag.select("img"))
    for first in range(0, count, 2):
        picture = element([block.tag], "picture")
        for place, panel in enumerate(picture.select("img")[:count]):
            if place not in (first, first + 1):
                panel.decompose()
        yield Topic("figure", heading, [picture])


def questions(chapter: Chapter) -> Iterator[Topic]:
    """Each question with its lettered options, and then again with their replies."""
    blocks = chapter.section(QUESTIONS)
    starts = [i for i, block in enumerate(blocks) if block.kind == "question"]
    if not starts:
        raise chapter.lacks(f'a section "{QUESTIONS}" with questions in it')
    for start, end in zip(starts, [*starts[1:], len(blocks)], strict=True):
        wording = [block.tag for block in blocks[start:end] if block.kind != "option"]
        options = [block.tag for block in blocks[start:end] if block.kind == "option"]
        if not options:
            raise chapter.lacks(f'the options of a question in "{QUESTIONS}"')
        asked, answered = passages(wording), passages(wording)
        for letter, option in zip(ascii_uppercase, options, strict=False):
            words = required(option.summary).decode_contents()
            choice = f"<b>{letter}</b><p>{words}</p>"
            reply = element(option.select(FOLDED), "reply")
            verdict = "right" if reply.get_text().startswith("Yes.") else "wrong"
            asked.append(element([choice], "option"))
            answered.append(element([choice, reply], f"option {verdict}"))
        yield Topic("question", QUESTIONS, asked)
        yield Topic("answer", f"{QUESTIONS}: the answer", answered)


def heading_of(block: Block) -> str:
    """A subsection's title stands alone, unless it would pass for a plain claim."""
    if block.subsection and block.section.startswith(("Where it breaks", NOTES)):
        return f"{block.section.partition(':')[0]}: {block.subsection}"
    return block.subsection or block.section


def prose(blocks: list[Block]) -> list[Tag]:
    return passages(block.tag for block in blocks if block.kind == "prose")


def statement(block: Block) -> Tag:
    """A box of passages, so that one too tall for a slide can be cut between them."""
    inside = required(block.tag.div) if block.kind == "result" else block.tag
    box = element(passages(inside.select(":scope > *")), f"statement {block.kind}")
    if block.tag.has_attr("id"):
        box["id"] = block.tag["id"]
    return box
