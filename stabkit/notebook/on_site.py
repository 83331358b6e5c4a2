"""A picture's sliders as frames drawn in advance, for the static site.

The site's `sliders.js` reads this markup.
"""

import html
import itertools
import json
import math

from stabkit.notebook.drawing import Picture
from stabkit.notebook.rasterise import data_uri, panel_images, panels_html
from stabkit.notebook.sliders import Slider

MAX_FRAMES = 100


def frames_html(picture: Picture) -> str:
    """Every frame, with the last slider varying fastest, and the controls."""
    sizes = [len(slider.values) for slider in picture.sliders.values()]
    if math.prod(sizes) > MAX_FRAMES:
        raise ValueError(
            f"These sliders need {math.prod(sizes)} frames and the site allows "
            f"{MAX_FRAMES} a figure. Give them fewer values."
        )
    parts = [_control(slider) for slider in picture.sliders.values()]
    parts.append(panels_html(picture.at(picture.start), picture.alt))
    if sizes:
        frames = [
            [data_uri(image) for image in panel_images(picture.at(positions))]
            for positions in itertools.product(*map(range, sizes))
        ]
        parts.append(f'<script type="application/json">{json.dumps(frames)}</script>')
    return f'<div class="stabkit-figure">{"".join(parts)}</div>'


def _control(slider: Slider) -> str:
    label = html.escape(slider.label)
    caption = html.escape(slider.captions[slider.position])
    return (
        f'<div class="stabkit-slider"><span>{label}: <output>{caption}</output></span>'
        f'<input type="range" min="0" max="{len(slider.values) - 1}" '
        f'value="{slider.position}" autocomplete="off" aria-label="{label}" '
        f'aria-valuetext="{caption}" '
        f'data-captions="{html.escape(json.dumps(slider.captions))}"></div>'
    )
