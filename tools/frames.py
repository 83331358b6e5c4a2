"""Draw every stop of a chapter's sliders in advance, for the static site.

This is an IPython extension, which runs in the chapter's own kernel. The site's
`sliders.js` reads its markup.
"""

import html
import itertools
import json
import math
from typing import Any

from IPython.display import publish_display_data
from matplotlib.figure import Figure

from stabkit.notebook.figures import Picture, Slider
from stabkit.notebook.style import Panel, cut_panels, panels_html

MAX_FRAMES = 100
Values = tuple[Any, ...]  # one for each slider

pictures: list[Picture] = []  # in the order in which the chapter showed them
frames: dict[tuple[Picture, Values], list[Panel]] = {}


def load_ipython_extension(shell: Any) -> None:
    def note_and_show(picture: Picture) -> None:
        pictures.append(picture)
        picture._ipython_display_()

    shell.display_formatter.ipython_display_formatter.for_type(Picture, note_and_show)


def publish() -> None:
    publish_display_data({"application/json": list(map(figure_html, pictures))})


def draw(picture: Picture, values: Values) -> Figure:
    """Add a frame. The tests draw theirs in this way too, so none is drawn twice."""
    figure = picture.at(values)
    frames[picture, values] = cut_panels(figure)
    return figure


def figure_html(picture: Picture) -> str:
    """The controls, and every frame, with the last slider varying fastest."""
    stops = [slider.values for slider in picture.sliders.values()]
    if (count := math.prod(map(len, stops))) > MAX_FRAMES:
        raise ValueError(
            f"The sliders of {picture.alt!r} need {count} frames and the site allows "
            f"{MAX_FRAMES} a figure. Give them fewer values."
        )
    uris = []
    for values in itertools.product(*stops):
        if (picture, values) not in frames:
            draw(picture, values)
        uris.append([panel.uri for panel in frames[picture, values]])
    parts = [control_html(slider) for slider in picture.sliders.values()]
    parts.append(panels_html(frames[picture, picture.start], picture.alt))
    if stops:
        parts.append(f'<script type="application/json">{json.dumps(uris)}</script>')
    return f'<div class="stabkit-figure">{"".join(parts)}</div>'


def control_html(slider: Slider) -> str:
    label = html.escape(slider.label)
    caption = html.escape(slider.captions[slider.position])
    return (
        f'<div class="stabkit-slider"><span>{label}: <output>{caption}</output></span>'
        f'<input type="range" min="0" max="{len(slider.values) - 1}" '
        f'value="{slider.position}" autocomplete="off" aria-label="{label}" '
        f'aria-valuetext="{caption}" '
        f'data-captions="{html.escape(json.dumps(slider.captions))}"></div>'
    )
