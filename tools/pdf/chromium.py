"""Open a document in Chromium, and print it."""

import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page as Tab
from playwright.sync_api import sync_playwright
from pypdf import PdfReader

# The first that prints a page's footer from CSS.
OLDEST_VERSION = 131


def find_chromium() -> str:
    name = os.environ.get("STABKIT_CHROMIUM", "chromium")
    program = shutil.which(name)
    if program is None:
        sys.exit(
            f"The PDF is printed by Chromium, and {name!r} was not found. Install "
            "Chromium, or set STABKIT_CHROMIUM to the path of Chromium or Chrome."
        )
    return program


@contextmanager
def opened(program: str, document: Path) -> Iterator[Tab]:
    with sync_playwright() as playwright:
        # Hinting fits letters to a screen's pixels, and spaces them unevenly on paper.
        browser = playwright.chromium.launch(
            executable_path=program, args=["--font-render-hinting=none"]
        )
        if int(browser.version.partition(".")[0]) < OLDEST_VERSION:
            sys.exit(
                f"The PDF needs Chromium {OLDEST_VERSION} or later, and this is "
                f"{browser.version}. Update it, or set STABKIT_CHROMIUM to a newer one."
            )
        tab = browser.new_page()
        # Thousands of formulas take longer than Playwright would wait.
        tab.goto(document.as_uri(), timeout=0)
        tab.evaluate("typeset()")
        yield tab


def print_pages(tab: Tab, numbers: dict[str, int]) -> PdfReader:
    """Print the book, with these page numbers in its contents."""
    tab.evaluate("numbers => numberContents(numbers)", numbers)
    pdf = tab.pdf(prefer_css_page_size=True, print_background=True)
    return PdfReader(io.BytesIO(pdf))
