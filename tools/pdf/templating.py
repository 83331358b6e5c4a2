"""The HTML that the PDF adds to the site's own."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
)


def render(template: str, **values: object) -> str:
    return TEMPLATES.get_template(template).render(values)
