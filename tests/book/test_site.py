"""Every built page, in Chromium, at desktop and phone width."""

import re
from urllib.parse import urldefrag, urljoin

import pytest
from playwright.sync_api import expect

from tools.chapters import CHAPTERS, ROOT

SOURCES = re.findall(r"(?:file|root): (\S+)", (ROOT / "_toc.yml").read_text())
PAGES = [f"{source}.html" for source in SOURCES] + ["search.html", "genindex.html"]
CHAPTER_PAGES = [
    path.relative_to(ROOT).with_suffix(".html").as_posix() for path in CHAPTERS
]
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 900}},
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True},
}
PAGE_BUDGET = 2_000_000


class Visit:
    """An open page, with all that it fetched and all that went wrong."""

    def __init__(self, context, site, path):
        self.page, self.site = context.new_page(), site
        self.faults, self.responses = [], []
        self.page.route(lambda url: not url.startswith(site), self.refuse)
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", self.note_error)
        self.page.on("response", lambda response: self.responses.append(response))
        self.page.goto(site + path)
        self.page.evaluate("window.MathJax?.startup?.promise")

    def refuse(self, route):
        self.faults.append(f"outside request: {route.request.url}")
        route.abort()

    def note_error(self, message):
        if message.type == "error":
            self.faults.append(f"{message.text} {message.location['url']}")


@pytest.fixture
def visit(browser, site):
    contexts = []

    def open_page(path, screen="desktop"):
        contexts.append(browser.new_context(**SCREENS[screen]))
        return Visit(contexts[-1], site, path)

    yield open_page
    for context in contexts:
        context.close()


def shown(figure):
    """The figure's panels, once the browser has loaded them."""
    return figure.locator("img").evaluate_all(
        "images => Promise.all(images.map(i => i.decode().then(() => i.src)))"
    )


def check_sliders(page, screen):
    for figure in page.locator(".stabkit-figure").all():
        for slider in figure.locator("input").all():
            start = slider.input_value()
            slider.press("Home")
            first = shown(figure)
            slider.press("End")
            assert shown(figure) != first
            box = slider.bounding_box()
            point = slider.tap if screen == "phone" else slider.click
            point(position={"x": 2, "y": box["height"] / 2})
            assert shown(figure) == first
            slider.fill(start)


def check_maths(page):
    assert page.locator(".math:not(:has(mjx-container))").count() == 0
    assert page.locator("mjx-merror, mjx-mtext[style*='red']").count() == 0
    prose = page.evaluate(
        """() => {
            const article = document.querySelector("article, main").cloneNode(true);
            const typeset = article.querySelectorAll("pre, code, script, .math, .sig");
            typeset.forEach(element => element.remove());
            return article.textContent;
        }"""
    )
    assert not re.findall(r".{0,30}(?:\$|\\[a-z]{2}|\*\*).{0,30}", prose)


@pytest.mark.parametrize("screen", SCREENS)
@pytest.mark.parametrize("path", PAGES)
def test_page(visit, path, screen):
    opened = visit(path, screen)
    page = opened.page
    weight = sum(len(r.body()) for r in opened.responses if "/mathjax/" not in r.url)
    assert weight <= PAGE_BUDGET
    if path in CHAPTER_PAGES:
        assert page.locator("mjx-container").count() > 0
        assert page.locator(".stabkit-slider").count() > 0
        assert page.locator("article details[open]").count() == 0
    assert page.locator("article img:not([alt]), article img[alt='']").count() == 0
    check_sliders(page, screen)
    page.evaluate(
        "document.querySelectorAll('article details').forEach(d => d.open = true)"
    )
    check_maths(page)
    overflow = (
        "document.documentElement.scrollWidth - document.documentElement.clientWidth"
    )
    assert page.evaluate(overflow) == 0
    assert opened.faults == []


def test_a_phone_can_open_the_contents(visit):
    page = visit(PAGES[0], "phone").page
    page.locator(".primary-toggle:visible").tap()
    page.get_by_role("link", name="8. Double descent").tap(timeout=10_000)
    expect(page.locator("article h1")).to_contain_text("Double descent")


def test_every_chapter_is_in_the_contents():
    assert [page for page in PAGES if page in CHAPTER_PAGES] == CHAPTER_PAGES


def test_links_within_the_site_lead_somewhere(visit, site):
    page, links = visit(PAGES[0]).page, set()
    for path in PAGES:
        for href in re.findall(
            r'<a [^>]*href="([^"]*)"', page.request.get(site + path).text()
        ):
            links.add(urldefrag(urljoin(site + path, href)))
    inside = {link for link in links if link.url.startswith("http://127.0.0.1")}
    assert len(inside) > len(PAGES)
    responses = {url: page.request.get(url) for url in {link.url for link in inside}}
    assert [url for url, response in responses.items() if not response.ok] == []
    texts = {url: response.text() for url, response in responses.items()}
    assert [(u, a) for u, a in inside if a and f'id="{a}"' not in texts[u]] == []


def test_search_finds_a_chapter(visit):
    opened = visit("search.html?q=Vandermonde")
    result = opened.page.locator("#search-results a", has_text="Many perfect fits")
    result.first.click()
    expect(opened.page.locator("article h1")).to_contain_text("Many perfect fits")
    assert opened.faults == []
