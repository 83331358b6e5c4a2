"""Fit nbgrader's Formgrader to a course that `make grade` also writes to."""

from typing import Any

from nbconvert import HTMLExporter
from nbgrader import utils
from nbgrader.server_extensions.formgrader.base import BaseHandler
from traitlets.config import Config

from tools.coursework.exchange import parse_utc
from tools.coursework.feedback import TEMPLATES
from tools.coursework.rendering import markdown_to_html

render = BaseHandler.render


def forget_marks(handler: BaseHandler) -> None:
    """Formgrader's one session would go on serving the marks that it first read."""
    handler.gradebook.db.remove()


def without_exchange(handler: BaseHandler, name: str, **values: Any) -> Any:
    """The exchange is used from the lecturer's own folder, so do not warn of it."""
    values |= {"exchange_missing": False, "course_id": True}
    return render(handler, name, **values)


def configure(c: Config) -> None:
    # These have no setting.
    BaseHandler.on_finish, BaseHandler.render = forget_marks, without_exchange
    HTMLExporter.extra_loaders = [TEMPLATES.loader]  # type: ignore[assignment]
    utils.parse_utc = parse_utc
    # The Autograde button marks as `make grade` does.
    c.Autograde.autograde_preprocessors = [
        "tools.coursework.execute.Execute",
        "nbgrader.preprocessors.SaveAutoGrades",
    ]
    c.HTMLExporter.filters = {"markdown2html": markdown_to_html}
    # nbgrader's own pages would show the hidden checks, in the code and in tracebacks.
    c.GenerateFeedback.preprocessors = [
        "nbgrader.preprocessors.GetGrades",
        "nbgrader.preprocessors.ClearHiddenTests",
        "nbgrader.preprocessors.ClearMarkScheme",
        "nbgrader.preprocessors.ClearOutput",
        "nbconvert.preprocessors.CSSHTMLHeaderPreprocessor",
    ]
