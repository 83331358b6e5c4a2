"""The search index: an entry for each section, result, figure, term and public name.

Sphinx's own index holds whole pages, code included, and drops short numbers. So it
cannot tell "Lemma 5" from "Lemma 21". `book/_static/search.js` reads this one.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from bs4 import BeautifulSoup, Tag
from sphinx.application import Sphinx

from tools.site_extension.markup import required

LEFT_OUT = (
    ".cell, .highlight, .stabkit-figure, .equation-number, .headerlink, "
    ".binder-button, .viewcode-link, .toctree-wrapper"
)
ITEMS = "blockquote[id], p[id], figure[id], li[id]"


def words(tag: Tag) -> str:
    return " ".join(tag.get_text().split())


def within_a_line(displayed: str) -> str:
    """A displayed formula as an excerpt shows it. One of several lines is elided."""
    tex = displayed.removeprefix(r"\[").removesuffix(r"\]")
    return " … " if r"\\" in tex else rf" \({tex}\) "


def take(kind: str, anchor: str, name: Tag, whole: Tag) -> dict[str, str]:
    """An entry for `whole`, which leaves the page so that it is not indexed twice."""
    whole.extract()
    tags = ", ".join(words(tag.extract()) for tag in whole.select(".source-tag"))
    # Answers can be found, but an excerpt must not give one away.
    folded = " ".join(words(fold.extract()) for fold in whole.select("details"))
    title = words(name.extract()).rstrip(".:")
    return dict(
        kind=kind, id=anchor, title=title, tags=tags, text=words(whole), folded=folded
    )


def entries(article: Tag) -> Iterator[dict[str, str]]:
    """Innermost first, and last of all the page's own opening."""
    for noise in article.select(LEFT_OUT):
        noise.extract()
    for formula in article.select("div.math"):
        formula.string = within_a_line(words(formula))
    for block in article.select("td, th, dt, li"):
        block.append(" ")
    for entry in reversed(article.select("dl.py:has(> dt[id])")):
        signature = required(entry.dt)
        signature.string = name = str(signature["id"])
        yield take("name", name, signature, entry)
    for item in article.select(ITEMS):
        if item.strong:
            kind = "term" if item.name == "li" else "result"
            yield take(kind, str(item["id"]), item.strong, item)
    for section in reversed(article.select("section")):
        heading = required(section.find(["h1", "h2", "h3", "h4"]))
        kind = "page" if heading.name == "h1" else "section"
        yield take(kind, str(section["id"]), heading, section)


def write_index(app: Sphinx, error: Exception | None) -> None:
    if error is not None:
        return
    index = []
    for page in sorted(app.env.found_docs):
        markup = Path(app.outdir, f"{page}.html").read_text(encoding="utf-8")
        *parts, top = entries(required(BeautifulSoup(markup, "html.parser").article))
        index.append(
            {"url": f"{page}.html", "title": top["title"], "entries": [top, *parts]}
        )
    # A script, because a page opened from disk may not fetch JSON.
    script = f"const SEARCH_INDEX = {json.dumps(index, ensure_ascii=False)};"
    Path(app.outdir, "_static/search-index.js").write_text(script, encoding="utf-8")
