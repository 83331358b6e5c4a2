"""Turn a figure into pixels: one still, or one image a panel."""

import base64
import html
import io
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

PANEL_DPI = 160
CSS_PIXELS_PER_INCH = 96
# One parser for all frames: it remembers the labels that it has typeset. It comes
# from a renderer, since the kind that one needs varies with matplotlib's version.
_CANVAS: Any = FigureCanvasAgg(Figure(figsize=(1, 1)))
_FORMULAS = _CANVAS.get_renderer().mathtext_parser


def still(figure: Figure) -> bytes:
    """The whole figure as a PNG, small enough to store in a notebook."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=CSS_PIXELS_PER_INCH)
    return buffer.getvalue()


def panel_images(figure: Figure) -> list[Image.Image]:
    """Cut the figure into its panels, so that a narrow page can stack them."""
    figure.set_dpi(PANEL_DPI)
    canvas: Any = FigureCanvasAgg(figure)
    canvas.get_renderer().mathtext_parser = _FORMULAS
    canvas.draw()
    whole = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    boxes = [panel.bbox for panel in figure.subfigs] or [figure.bbox]
    return [
        whole.crop((box.x0, whole.height - box.y1, box.x1, whole.height - box.y0))
        for box in boxes
    ]


def data_uri(image: Image.Image) -> str:
    buffer = io.BytesIO()
    image.save(buffer, format="webp", quality=90, method=2)
    return "data:image/webp;base64," + base64.b64encode(buffer.getvalue()).decode()


def panels_html(figure: Figure, alt: str) -> str:
    """The panels in a row that wraps. The first carries the description."""
    scale = CSS_PIXELS_PER_INCH / PANEL_DPI
    tags = []
    for number, image in enumerate(panel_images(figure), start=1):
        text = alt if number == 1 else f"Panel {number} of the same figure."
        tags.append(
            f'<img src="{data_uri(image)}" alt="{html.escape(text)}" '
            f'width="{image.width * scale:.0f}" height="{image.height * scale:.0f}" '
            'style="max-width:100%;height:auto">'
        )
    return (
        '<div class="stabkit-panels" style="display:flex;flex-wrap:wrap;'
        f'justify-content:center;background:white">{"".join(tags)}</div>'
    )
