"""The chapters in JupyterLab, on loopback: readable, and live once run."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from tools.chapters import CHAPTERS

PATIENCE = 120_000  # milliseconds; generous, because nothing here is a speed test


@pytest.fixture(scope="module")
def open_in_lab(browser, tmp_path_factory):
    home, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    for chapter in CHAPTERS:
        shutil.copy(chapter, home)  # JupyterLab saves as it goes, so it gets copies.
    settings = home / "config/lab/user-settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    # Render the cells that are off screen too, so that all can be checked.
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    server = subprocess.Popen(
        [
            *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
            *("--ip=127.0.0.1", "--port=0", f"--IdentityProvider.token={token}"),
            "--LabApp.expose_app_in_browser=True",
            "--LabApp.extension_manager=readonly",
            "--LabApp.news_url=",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        ],
        cwd=home,
        env=os.environ
        | {"JUPYTER_CONFIG_DIR": f"{home}/config", "JUPYTER_RUNTIME_DIR": str(home)},
        stderr=subprocess.DEVNULL,
    )
    try:
        url = wait_for_address(home)
        context = browser.new_context(viewport={"width": 1280, "height": 1400})
        context.set_default_timeout(PATIENCE)

        def open_chapter(chapter):
            for earlier in context.pages:
                earlier.close()
            page = context.new_page()
            page.goto(f"{url}lab/tree/{chapter.name}?reset&token={token}")
            page.get_by_text("| Idle").wait_for()
            return page

        yield open_chapter
        context.close()
    finally:
        server.terminate()
        server.wait()


def wait_for_address(runtime):
    for _ in range(240):
        time.sleep(0.5)
        for record in runtime.glob("jpserver-*.json"):
            if text := record.read_text():
                return json.loads(text)["url"]
    pytest.fail("JupyterLab did not start.")


@pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda path: path.stem)
def test_chapter_reads_properly(open_in_lab, chapter):
    page = open_in_lab(chapter)
    notebook = page.locator(".jp-Notebook")
    expect(notebook.locator("details").last).to_contain_text("Solution")
    page.wait_for_function(
        """() => [...document.querySelectorAll(".jp-RenderedMarkdown")].every(cell => {
            const prose = cell.cloneNode(true);
            prose.querySelectorAll("pre, code, mjx-container").forEach(e => e.remove());
            return !/\\$|\\*\\*|:::|\\{[a-z]+\\}/.test(prose.textContent);
        })"""
    )
    assert notebook.locator("mjx-container").count() > 0
    assert notebook.locator("mjx-merror").count() == 0
    assert notebook.locator("details[open]").count() == 0
    assert notebook.locator(".jp-RenderedImage img").count() > 0


def test_live_slider_changes_the_figure(open_in_lab):
    page = open_in_lab(CHAPTERS[0])
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => 0)")
    figure = page.locator(".widget-vbox").first
    image = figure.locator("img").first
    before = image.get_attribute("src")
    figure.locator(".noUi-base").click(position={"x": 5, "y": 1})
    expect(image).not_to_have_attribute("src", before, timeout=PATIENCE)
    assert image.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
