"""The book's parts, pages and sections, read from `_toc.yml` and the built site."""

from dataclasses import dataclass
from pathlib import Path

from bs4 import Tag
from sphinx_external_toc.parsing import parse_toc_yaml

from tools.site_extension.markup import parse, required


@dataclass
class Section:
    title: str
    anchor: str


@dataclass
class Page:
    """A page of the site, which is a chapter or an appendix on paper."""

    path: str
    title: str
    anchor: str
    sections: list[Section]
    article: Tag


@dataclass
class Part:
    title: str
    pages: list[Page]


@dataclass
class Book:
    title: str
    author: str
    introduction: Page
    parts: list[Part]

    @property
    def pages(self) -> list[Page]:
        return [self.introduction, *(p for part in self.parts for p in part.pages)]


def anchor_in_book(path: str, anchor: str = "") -> str:
    """Every chapter has a #summary, so in one document an anchor needs its page."""
    name = path.removesuffix(".html").replace("/", "-")
    return f"{name}.{anchor}" if anchor else name


def heading_text(heading: Tag) -> str:
    """Without the # that links to the heading."""
    return heading.get_text().removesuffix("#")


def read_page(site: Path, name: str) -> Page:
    path = f"{name}.html"
    article = required(parse(site / path).article)
    sections = [
        Section(heading_text(required(s.h2)), anchor_in_book(path, str(s["id"])))
        for s in article.select("section:has(> h2)")
    ]
    title = heading_text(required(article.h1))
    return Page(path, title, anchor_in_book(path), sections, article)


def read_book(site: Path, toc: Path) -> Book:
    root = parse_toc_yaml(toc).root
    parts = [
        Part(tree.caption or "", [read_page(site, name) for name in tree.files()])
        for tree in root.subtrees
    ]
    # The landing page bears the book's own title, which the title page has taken.
    introduction = read_page(site, root.docname)
    title, introduction.title = introduction.title, "Introduction"
    required(introduction.article.h1).string = introduction.title
    byline = required(parse(site / introduction.path).select_one(".component-author"))
    author = byline.get_text(strip=True).removeprefix("By ")
    return Book(title, author, introduction, parts)
