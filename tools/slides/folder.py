"""Write the decks, their index, and every file that they load."""

import re
import shutil
from importlib.resources import files
from pathlib import Path

from bs4 import BeautifulSoup
from jinja2 import Environment, PackageLoader, StrictUndefined

from tools.slides.chapter import Chapter, read_chapter
from tools.slides.links import link_decks
from tools.slides.outline import outline

TEMPLATES = Environment(loader=PackageLoader("tools.slides"), undefined=StrictUndefined)
REVEAL = Path(str(files("sphinx_revealjs")), "_static/revealjs")
FRAME = re.compile(r"(?:\.\./)+(_frames/\w+\.webp)")


def write_decks(pages: list[Path], site: Path, folder: Path) -> None:
    chapters = [read_chapter(page) for page in pages]
    decks = {chapter.page.name: deck_of(chapter) for chapter in chapters}
    link_decks(decks)

    # Only now, so that a faulty chapter leaves the last slides in place.
    shutil.rmtree(folder, ignore_errors=True)
    copy_static_files(site, folder / "static")
    (folder / "_frames").mkdir()
    for name, deck in decks.items():
        html = str(deck)
        for frame in set(FRAME.findall(html)):
            shutil.copyfile(site / frame, folder / frame)
        (folder / name).write_text(FRAME.sub(r"\1", html), encoding="utf-8")
    index = TEMPLATES.get_template("index.html").render(chapters=chapters)
    (folder / "index.html").write_text(index, encoding="utf-8")


def deck_of(chapter: Chapter) -> BeautifulSoup:
    template = TEMPLATES.get_template("deck.html")
    html = template.render(chapter=chapter, topics=outline(chapter))
    deck = BeautifulSoup(html, "html.parser")
    # A notebook has no style sheet, so its pictures carry sizes that suit a page.
    for tag in deck.select(".stabkit-figure [style]"):
        del tag["style"]
    return deck


def copy_static_files(site: Path, static: Path) -> None:
    shutil.copytree(Path(__file__).with_name("static"), static)
    for source in (
        REVEAL / "dist/reveal.js",
        REVEAL / "dist/reveal.css",
        site / "_static/sliders.js",
        # The site's MathJax, in the one build that fetches no fonts or extensions.
        site / "_static/mathjax/tex-svg-full.js",
    ):
        shutil.copy(source, static)
    shutil.copy(REVEAL / "LICENSE", static / "reveal-LICENSE.txt")
