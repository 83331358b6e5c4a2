"""Settings for Formgrader. `make grade` copies them into a new gradebook's folder."""

from tools.coursework.student_text import markdown_to_html

c = get_config()  # type: ignore[name-defined]  # noqa: F821

# The Autograde button marks as `make grade` does.
c.Autograde.autograde_preprocessors = [
    "tools.coursework.execute.Execute",
    "nbgrader.preprocessors.SaveAutoGrades",
]
c.HTMLExporter.filters = {"markdown2html": markdown_to_html}
# nbgrader's own feedback would show the hidden checks, in the code and in tracebacks.
c.GenerateFeedback.preprocessors = [
    "nbgrader.preprocessors.GetGrades",
    "nbgrader.preprocessors.ClearHiddenTests",
    "nbgrader.preprocessors.ClearMarkScheme",
    "nbgrader.preprocessors.ClearOutput",
    "nbconvert.preprocessors.CSSHTMLHeaderPreprocessor",
]
