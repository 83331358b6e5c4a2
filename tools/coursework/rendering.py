"""Render Markdown and LaTeX with no network, and leave any HTML in them as text."""

import html
import re
from xml.etree.ElementTree import tostring

from jinja2 import pass_context
from jinja2.runtime import Context
from latex2mathml.converter import convert_to_element
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath


class Renderer(IPythonRenderer):
    def mathml(self, latex: str, display: str) -> str:
        latex = re.sub(r"(?<=\{)(aligned|gathered)(?=\})", "align*", latex)
        try:
            formula = convert_to_element(latex, display=display)
        except Exception:  # The converter has no one exception for faulty LaTeX.
            return f"<code>{html.escape(latex)}</code>"
        for element in formula.iter():
            # The converter leaves its entities as text, and passes on links and styles.
            element.text = html.unescape(element.text or "")
            for name in element.attrib.keys() & {"href", "style", "class", "id"}:
                del element.attrib[name]
        return tostring(formula, encoding="unicode")

    def inline_math(self, body: str) -> str:
        return self.mathml(body, "inline")

    def block_math(self, body: str) -> str:
        return self.mathml(body, "block")

    def latex_environment(self, name: str, body: str) -> str:
        return self.mathml(rf"\begin{{{name}}}{body}\end{{{name}}}", "block")

    def image(self, text: str, url: str, title: str | None = None) -> str:
        if url.removeprefix("attachment:") in self.attachments:
            return super().image(text, url, title)
        return f"[picture: {text}]"


@pass_context
def markdown_to_html(context: Context, source: str) -> str:
    renderer = Renderer(
        escape=True,
        allow_harmful_protocols=False,
        exclude_anchor_links=True,
        attachments=context.get("cell", {}).get("attachments", {}),
    )
    return MarkdownWithMath(renderer=renderer).render(source)
