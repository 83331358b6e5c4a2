"""A browser, and the built site on a loopback server."""

import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

from tests.book.visiting import SCREENS, Visit, unavailable
from tools.chapters import ROOT
from tools.pdf.chromium import find_chromium

LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="module")
def browser():
    try:
        path = find_chromium()
    except SystemExit:
        unavailable("Chromium is not on PATH; install it, or set STABKIT_CHROMIUM.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[LOOPBACK_ONLY])


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    """The site's address. It is under a sub-path, as it is on GitHub Pages."""
    if not (ROOT / "_build/html/index.html").exists():
        unavailable("The site is not built; run `make book`.")
    handler = functools.partial(QuietHandler, directory=ROOT / "_build")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/html/"
        server.shutdown()


@pytest.fixture(scope="module")
def window(browser):
    """One window for each kind of screen. Opening one costs more than a page does."""

    @functools.cache
    def open_window(screen, **options):
        context = browser.new_context(**SCREENS[screen] | options)
        context.new_page()  # It would close with its last tab.
        return context

    return open_window


@pytest.fixture
def visit(window, site):
    visits = []

    def open_page(path, screen="desktop", **options):
        visits.append(Visit(window(screen, **options), site, path))
        return visits[-1]

    yield open_page
    for opened in visits:
        opened.page.close()
