"""A picture's sliders as ipywidgets, for a reader who has a kernel."""

import html
from typing import Any

import ipywidgets

from stabkit.notebook.drawing import Picture
from stabkit.notebook.rasterise import panels_html

# A widget dies with its kernel, and JupyterLab then shows an error in its place.
# These rules show the saved still instead, and hide it while the widget lives.
STILL_RULES = """
.jp-OutputArea .stabkit-still { display: block !important; max-width: 780px; }
.jp-OutputArea-child:has(.stabkit-live) + :has(.stabkit-still),
.jp-OutputArea-child:not(:has(.stabkit-live)):has(+ * .stabkit-still) { display: none; }
"""


def live_widget(picture: Picture) -> Any:
    """The controls above an image that redraws whenever one of them moves."""
    controls = [
        ipywidgets.SelectionSlider(
            options=slider.captions,
            index=slider.position,
            description=slider.label,
            style={"description_width": "initial"},
            layout={"width": "95%", "max_width": "36em"},
        )
        for slider in picture.sliders.values()
    ]
    image = ipywidgets.HTML(panels_html(picture.at(picture.start), picture.alt))

    def redraw(_change: object) -> None:
        try:
            figure = picture.at([control.index for control in controls])
            image.value = panels_html(figure, picture.alt)
        except Exception as error:
            # Jupyter hides a callback's error, which would leave a stale picture.
            image.value = f"<pre>{html.escape(repr(error))}</pre>"
            raise

    for control in controls:
        control.observe(redraw, names="index")
    box = ipywidgets.VBox([*controls, image], layout={"max_width": "780px"})
    return box.add_class("stabkit-live")


def saved_still(widget: Any) -> str:
    """The widget's picture, for a notebook that is reopened without its kernel."""
    return (
        f'<style>{STILL_RULES}</style><div class="stabkit-still" style="display:none">'
        "<p><i>To bring back the sliders, choose Run, then Run All Cells.</i></p>"
        f"{widget.children[-1].value}</div>"
    )
