"""The Sphinx extension that turns plain notebooks into the book's site."""

from pathlib import Path

from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.environment import BuildEnvironment

from tools import running
from tools.site_extension import api, links, pages, repository, search


def name_the_cache(_app: Sphinx, config: Config) -> None:
    config.nb_execution_cache_path = str(running.CACHE)


def run_chapters(_app: Sphinx, env: BuildEnvironment, names: list[str]) -> None:
    """Fill the cache, or MyST-NB would run the chapters one by one, with no frames."""
    paths = [Path(env.doc2path(name)) for name in names]
    running.run_all([path for path in paths if path.suffix == ".ipynb"])


def empty_icon_script(app: Sphinx, error: Exception | None) -> None:
    """The theme loads 1.5 MB of script for icons that its web font already draws."""
    if error is None:
        Path(app.outdir, "_static/scripts/fontawesome.js").write_text("")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", name_the_cache)
    app.connect("config-inited", repository.add_header_button)
    app.connect("env-before-read-docs", run_chapters)
    app.connect("source-read", repository.fill_in_address)
    # After Napoleon has laid the docstring out.
    app.connect("autodoc-process-docstring", api.link_docstring, priority=600)
    app.connect("autodoc-process-signature", api.hide_private_arguments)
    # Before Sphinx collects the files to download.
    app.connect("doctree-read", links.prepare_links, priority=400)
    app.connect("html-page-context", pages.finish_page)
    app.connect("html-page-context", repository.add_binder_button)
    app.connect("build-finished", search.write_index)
    app.connect("build-finished", empty_icon_script)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
