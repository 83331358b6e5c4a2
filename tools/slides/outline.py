"""Choose what a deck shows, as a list of topics. Each is one slide, or a few."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile
from string import ascii_uppercase

from bs4 import Tag

from tools.site_extension.markup import required
from tools.slides.background import background
from tools.slides.chapter import OPENING, Block, Chapter
from tools.slides.sentences import element, passages

OBJECTIVES, SUMMARY, QUESTIONS = "In this chapter", "Summary", "Check yourself"
NOTES = "Notes on the sources"
# A worksheet ends with this in place of a summary, and has no objectives or questions.
REPORT = "What to report"
STATEMENTS = ("definition", "result")
FOLDED = ":scope > :not(summary)"


@dataclass
class Topic:
    kind: str
    heading: str
    parts: list[Tag]  # A slide may end between two parts.


def outline(chapter: Chapter) -> list[Topic]:
    worksheet = bool(chapter.section(REPORT))
    ending = REPORT if worksheet else SUMMARY
    main = list(takewhile(lambda block: block.section != ending, chapter.blocks))
    main = [block for block in main if block.section not in (OPENING, OBJECTIVES)]
    last = listed(chapter, ending, "summary")
    notes = chapter.section(NOTES)
    shown = [
        *(block for block in main + notes if block.kind in STATEMENTS),
        *(block for block in main if block.kind == "figure"),
        *votes(chapter, main),
    ]
    added = background(main + notes, shown)

    topics = list(opening(chapter))
    if not worksheet:
        topics.append(listed(chapter, OBJECTIVES, "objectives"))
    topics += lesson(chapter, main, shown, added)
    if not worksheet:
        # Before the summary, which would give their answers away.
        topics += questions(chapter)
    return [*topics, last, *lesson(chapter, notes, shown, added)]


def opening(chapter: Chapter) -> Iterator[Topic]:
    blocks = chapter.section(OPENING)
    question = list(takewhile(lambda block: block.kind == "prose", blocks))
    rest = blocks[len(question) :]
    if not question or not rest or rest[0].kind != "figure":
        raise chapter.lacks("an opening question with a picture after it")
    yield Topic("title", chapter.title, prose(question))
    yield figure(chapter.title, rest[0])
    if rest[1:]:
        yield Topic("text", chapter.title, prose(rest[1:]))


def listed(chapter: Chapter, title: str, kind: str) -> Topic:
    """A section's list, with what leads into it and any table that follows."""
    tags = [block.tag for block in chapter.section(title)]
    lead = list(takewhile(lambda tag: tag.name not in ("ul", "ol"), tags))
    if len(lead) == len(tags):
        raise chapter.lacks(f'a section "{title}" with a list in it')
    items = tags[len(lead)]
    points = [
        element(f'<{items.name} start="{number}">{item}</{items.name}>', "point")
        for number, item in enumerate(items.select(":scope > li"), start=1)
    ]
    tables = [copy(tag, "passage") for tag in tags if tag.table]
    return Topic(kind, title, [*(copy(t, "passage") for t in lead), *points, *tables])


def lesson(
    chapter: Chapter, blocks: list[Block], shown: list[Block], added: dict[Block, Tag]
) -> Iterator[Topic]:
    """The chosen blocks in the book's order, under their sections' headings."""
    # Prose waits for the next result or vote, so that it never has a slide to itself.
    waiting: list[Tag] = []
    for heading, group in groupby(blocks, heading_of):
        section = list(group)
        results: list[Tag] = []
        for place, block in enumerate(section):
            if block in added:
                after_result = block.kind == "proof" and results
                (results if after_result else waiting).append(added[block])
            if block not in shown:
                continue
            if block.kind in STATEMENTS:
                results += [*waiting, statement(block)]
                waiting = []
            elif block.kind in ("predict", "figure") and results:
                yield Topic("results", heading, results)
                results = []
            if block.kind == "predict":
                waiting += prose(set_up(section, place))
                yield from vote(chapter, heading, waiting, block, section[place + 1])
                waiting = []
            elif block.kind == "figure" and section[place - 1].kind != "predict":
                yield figure(heading, block)
            elif block.kind == "answer":
                title = required(block.tag.summary).decode_contents()
                yield Topic("answer", title, joined(block.tag.select(FOLDED)))
        if results:
            yield Topic("results", heading, results)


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
    chapter: Chapter, heading: str, lead: list[Tag], predict: Block, experiment: Block
) -> Iterator[Topic]:
    if lead:
        yield Topic("text", heading, lead)
    # "Look at Figure 6.1" needs that picture to be fresh in the mind.
    cited = {link["href"] for link in predict.tag.select("a[href^='#fig-']")}
    for block in chapter.blocks:
        if f"#{block.tag.get('id')}" in cited:
            yield figure(heading, block)
    picture = copy(experiment.tag, "picture")
    picture.insert(0, copy(predict.tag, "prompt"))
    yield Topic("vote", heading, [picture])


def figure(heading: str, block: Block) -> Topic:
    return Topic("figure", heading, [copy(block.tag, "picture")])


def questions(chapter: Chapter) -> Iterator[Topic]:
    """Each question with its lettered options, and then again with their replies."""
    blocks = chapter.section(QUESTIONS)
    starts = [i for i, block in enumerate(blocks) if block.kind == "question"]
    if not starts:
        raise chapter.lacks(f'a section "{QUESTIONS}" with questions in it')
    for start, end in zip(starts, [*starts[1:], len(blocks)], strict=True):
        wording = "".join(str(b.tag) for b in blocks[start:end] if b.kind != "option")
        options = [block.tag for block in blocks[start:end] if block.kind == "option"]
        if not options:
            raise chapter.lacks(f'the options of a question in "{QUESTIONS}"')
        asked, answered = [element(wording, "prompt")], [element(wording, "passage")]
        for letter, option in zip(ascii_uppercase, options, strict=False):
            choice = (
                f"<b>{letter}</b><p>{required(option.summary).decode_contents()}</p>"
            )
            reply = element("".join(map(str, option.select(FOLDED))))
            reply["class"] = "reply"
            verdict = "right" if reply.get_text().startswith("Yes.") else "wrong"
            asked.append(element(choice, "option"))
            answered.append(element(f"{choice}{reply}", f"option {verdict}"))
        yield Topic("question", QUESTIONS, asked)
        yield Topic("answer", f"{QUESTIONS}: the answer", answered)


def heading_of(block: Block) -> str:
    """A subsection's title stands alone, unless it would pass for a plain claim."""
    if block.subsection and block.section.startswith(("Where it breaks", NOTES)):
        return f"{block.section}. {block.subsection}"
    return block.subsection or block.section


def copy(tag: Tag, classes: str) -> Tag:
    return element(str(tag), classes)


def joined(tags: list[Tag]) -> list[Tag]:
    return [element("".join(map(str, run)), "passage") for run in passages(tags)]


def prose(blocks: list[Block]) -> list[Tag]:
    return joined([block.tag for block in blocks if block.kind == "prose"])


def statement(block: Block) -> Tag:
    """A box of passages, so that one too tall for a slide can be cut between them."""
    inside = required(block.tag.div) if block.kind == "result" else block.tag
    box = element("", f"statement {block.kind}")
    box.extend(joined(inside.select(":scope > *")))
    if block.tag.has_attr("id"):
        box["id"] = block.tag["id"]
    return box
