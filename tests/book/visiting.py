"""The site's pages, and a visit to one of them."""

import os
import re

import pytest
from playwright.sync_api import expect

from tools.chapters import CHAPTERS, ROOT

SOURCES = re.findall(r"(?:file|root): (\S+)", (ROOT / "_toc.yml").read_text())
GENERATED = ["search", "genindex", "_modules/stabkit/stability/fourier"]
PAGES = [f"{name}.html" for name in SOURCES + GENERATED]
CHAPTER_PAGES = [
    path.relative_to(ROOT).with_suffix(".html").as_posix() for path in CHAPTERS
]
SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 900}},
    "phone": {"viewport": {"width": 360, "height": 660}, "has_touch": True},
}


def chapter_page(number):
    return CHAPTER_PAGES[number - 1]


def unavailable(reason):
    if os.environ.get("STABKIT_REQUIRE_BROWSER"):
        pytest.fail(reason)
    pytest.skip(reason)


class Visit:
    """An open page, with all that it fetched and all that went wrong."""

    def __init__(self, context, site, path):
        self.page, self.site = context.new_page(), site
        self.faults, self.responses = [], []
        self.page.on("request", self.note_request)
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on("console", self.note_error)
        self.page.on("response", lambda response: self.responses.append(response))
        self.page.goto(site + path)
        self.page.evaluate("window.MathJax?.startup?.promise")

    def note_request(self, request):
        if not request.url.startswith((self.site, "data:", "blob:")):
            self.faults.append(f"outside request: {request.url}")

    def note_error(self, message):
        if message.type == "error":
            self.faults.append(f"{message.text} {message.location['url']}")


def shown(figure):
    """The figure's panels, once it has finished loading them."""
    expect(figure).not_to_have_attribute("aria-busy", "true")
    return figure.locator("img").evaluate_all(
        "images => Promise.all(images.map(i => i.decode().then(() => i.src)))"
    )
