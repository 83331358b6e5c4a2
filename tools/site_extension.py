"""A Sphinx extension: slider frames, Binder buttons and lighter pages."""

import base64
import hashlib
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from sphinx.application import Sphinx
from sphinx.errors import ConfigError

INLINE_FRAME = re.compile(r"data:image/webp;base64,([A-Za-z0-9+/=]+)")


def binder_url(repository: str, notebook: str) -> str:
    """The address that opens `notebook` of a GitHub repository in JupyterLab."""
    match = re.fullmatch(
        r"(?:https://github\.com/)?([\w-]+/[\w.-]+?)(?:\.git)?/?", repository
    )
    if not match:
        raise ConfigError(
            f"STABKIT_REPOSITORY is {repository!r}. Set it to OWNER/NAME on GitHub."
        )
    path = quote(f"lab/tree/{notebook}")
    return f"https://mybinder.org/v2/gh/{match[1]}/HEAD?urlpath={path}"


def finish_page(
    app: Sphinx, page: str, _template: str, context: dict[str, Any], _doctree: object
) -> None:
    if "body" not in context:
        return

    def move_to_file(match: re.Match[str]) -> str:
        image = base64.b64decode(match[1])
        name = f"_frames/{hashlib.sha256(image).hexdigest()[:16]}.webp"
        path = Path(app.outdir, name)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(image)
        return str(context["pathto"](name, resource=True))

    # As files, frames load only when the reader moves a slider.
    context["body"] = INLINE_FRAME.sub(move_to_file, context["body"])

    repository = os.environ.get("STABKIT_REPOSITORY")
    if repository and context.get("page_source_suffix") == ".ipynb":
        url = binder_url(repository, f"{page}.ipynb")
        button = f'<a class="binder-button" href="{url}">Run this chapter in Binder</a>'
        context["body"] = context["body"].replace("</h1>", f"</h1>{button}", 1)


def empty_icon_script(app: Sphinx, error: Exception | None) -> None:
    """The theme loads 1.5 MB of script for icons that its web font already draws."""
    if error is None:
        Path(app.outdir, "_static/scripts/fontawesome.js").write_text("")


def setup(app: Sphinx) -> dict[str, bool]:
    # The chapters' kernels inherit this, and draw frames in place of widgets.
    os.environ["STABKIT_SITE"] = "1"
    app.connect("html-page-context", finish_page)
    app.connect("build-finished", empty_icon_script)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
