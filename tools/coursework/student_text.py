"""Show a student's Markdown in Formgrader with any HTML in it left as text."""

from jinja2 import pass_context
from jinja2.runtime import Context
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath


@pass_context
def markdown_to_html(context: Context, source: str) -> str:
    pictures = context.get("cell", {}).get("attachments", {})
    renderer = IPythonRenderer(
        escape=True, allow_harmful_protocols=False, attachments=pictures
    )
    return MarkdownWithMath(renderer=renderer).render(source)
