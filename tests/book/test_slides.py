"""The decks, copied to another folder and opened with no network."""

import re
import shutil
from pathlib import PurePosixPath

import pytest
from playwright.sync_api import expect

from tests.book.visiting import Visit, chapter_page, shown, unavailable
from tools.chapters import CHAPTERS, ROOT, prose
from tools.site_extension.markup import parse
from tools.slides.chapter import ChapterError
from tools.slides.folder import write_decks

KERNELS = PurePosixPath(chapter_page(6)).name
STATEMENT = r"</a>\*\*((?:Theorem|Lemma|Proposition|Corollary|Definition) \d+\.\d+)"
# What reaches outside its slide's body, or lies over the text of a picture.
OVERFLOWS = """() => Reveal.getSlides().flatMap((slide, place) => {
  Reveal.slide(place);
  const room = slide.querySelector(".parts").getBoundingClientRect();
  const boxes = (css) => [...slide.querySelectorAll(css)]
    .map((tag) => [tag, tag.getBoundingClientRect()]).filter(([, box]) => box.height);
  const outside = boxes(".parts :is(p, li, pre, table, img, input, svg:not(svg *))")
    .filter(([tag]) => !tag.closest("mjx-assistive-mml"))
    .filter(([, b]) => b.right > room.right + 2 || b.left < room.left - 2
      || b.bottom > room.bottom + 4 || b.top < room.top - 4);
  const covered = boxes(".prompt, figcaption").filter(([, a]) => boxes("img, input")
    .some(([, b]) => a.left < b.right - 1 && b.left < a.right - 1
      && a.top < b.bottom - 1 && b.top < a.bottom - 1));
  return [...outside, ...covered].map(([tag]) => `slide ${place + 1}: ${tag.tagName}`);
})"""

each_chapter = pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if not (ROOT / "_build/slides/index.html").exists():
        unavailable("The slides are not built; run `make slides`.")
    copy = tmp_path_factory.mktemp("lecture") / "my slides"
    return shutil.copytree(ROOT / "_build/slides", copy)


@pytest.fixture(scope="module")
def projector(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 720}, offline=True)
    context.new_page()  # It would close with its last tab.
    return context


@pytest.fixture
def show(projector, folder):
    def open_deck(name):
        visit = Visit(projector, f"{folder.as_uri()}/", name)
        visit.page.wait_for_selector(".reveal.ready", timeout=120_000)
        return visit

    yield open_deck
    for page in projector.pages[1:]:
        page.close()


def words(markdown):
    """Its longest stretch with no markup, which must reach the slide unchanged."""
    plain = re.sub(r"\$.*?\$|\]\(.*?\)|<.*?>", "|", markdown, flags=re.S)
    return max(re.findall(r"[A-Za-z ,]+", plain), key=len).strip()


def go_to(locator):
    locator.evaluate("e => Reveal.slide(Reveal.getIndices(e.closest('section')).h)")


def test_the_index_lists_a_deck_named_after_each_chapter(folder):
    names = [f"{path.stem}.html" for path in CHAPTERS]
    assert [link["href"] for link in parse(folder / "index.html").select("a")] == names
    assert sorted(path.name for path in folder.glob("[0-9]*")) == names


@each_chapter
def test_a_deck_has_its_notebooks_question_results_votes_and_summary(folder, path):
    source, deck = prose(path), parse(folder / f"{path.stem}.html")

    def text(css):
        return " ".join(tag.get_text() for tag in deck.select(css))

    assert words(source.split("\n\n")[1]) in text(".title")
    for name in re.findall(STATEMENT, source.partition("\n## Exercises")[0]):
        assert name in text(".statement")

    prompts = re.findall(r"^\*\*Predict\.\*\*(.*)", source, re.M)
    for prompt, vote in zip(prompts, deck.select(".vote"), strict=True):
        assert words(prompt) in vote.get_text()
        assert vote.input
        assert "answer" in vote.find_next_sibling()["class"]

    ending = re.search(r"## Summary\n(.*?)\n## ", source, re.S)
    points = re.findall(r"^(?:-|\d+\.) (.*)", ending[1], re.M)
    assert points
    assert [point for point in points if words(point) not in text(".summary")] == []
    assert "Solution" not in text("h2")


def test_every_link_leads_to_a_slide(folder):
    decks = {path.name: parse(path) for path in folder.glob("*.html")}
    for name, deck in decks.items():
        for link in deck.select("a[href]"):
            target, _, anchor = link["href"].partition("#/")
            assert (target or name) in decks, link
            assert not anchor or decks[target or name].find(id=anchor), link


@each_chapter
def test_offline_a_deck_is_typeset_nothing_overflows_and_its_sliders_work(show, path):
    visit = show(f"{path.stem}.html")
    page = visit.page
    assert page.locator(".math:not(:has(svg)), [data-mjx-error]").count() == 0
    assert page.evaluate(OVERFLOWS) == []
    for figure in page.locator(".stabkit-figure:has(input)").all():
        go_to(figure)
        for slider in figure.locator("input").all():
            slider.press("Home")
            first = shown(figure)
            slider.press("End")
            assert shown(figure) != first
    assert visit.faults == []


@pytest.mark.parametrize("style", ["height: 900px", "width: 1300px"])
def test_an_overflow_would_be_noticed(show, style):
    page = show(KERNELS).page
    page.add_style_tag(content=f".title .parts p {{ {style} }}")
    assert "slide 1: P" in page.evaluate(OVERFLOWS)


@pytest.mark.parametrize(("width", "height"), [(1024, 768), (1920, 1080), (360, 660)])
def test_a_slide_fills_the_width_of_any_screen(show, width, height):
    page = show(KERNELS).page
    page.set_viewport_size({"width": width, "height": height})
    page.evaluate("Reveal.layout()")
    box = page.locator(".present .sheet").bounding_box()
    assert (box["x"], box["width"]) == pytest.approx((0, width), abs=1)
    assert box["y"] >= -1 and box["y"] + box["height"] <= height + 1


def test_arrows_move_a_chosen_slider_and_a_clicker_still_changes_slide(show):
    page = show(KERNELS).page
    slider = page.locator(".vote input").first
    go_to(slider)
    start = int(slider.input_value())
    for key in "s", "ArrowRight":
        page.keyboard.press(key)
    expect(page.locator("section.present.vote")).to_have_count(1)
    page.keyboard.press("PageDown")
    expect(page.locator("section.present.answer")).to_have_count(1)
    assert int(slider.input_value()) == start + 1


def test_a_chapter_that_lacks_a_part_is_named_and_the_old_decks_stay(folder, tmp_path):
    site = ROOT / "_build/html"
    markup = (site / chapter_page(6)).read_text(encoding="utf-8")
    page = tmp_path / KERNELS
    page.write_text(markup.replace("Predict.", "Guess."), encoding="utf-8")
    with pytest.raises(ChapterError, match=r"06-removing.*lacks.*Predict"):
        write_decks([page], site, folder)
    assert (folder / "index.html").exists()
