"""Sliders and plot style: the only part of stabkit that draws.

`figures` shows a `drawing`, which is a function of its `sliders`: live `in_jupyter`,
and as ready-made frames `on_site`. Both use `rasterise` to turn a figure into pixels.
"""

try:
    import ipywidgets  # noqa: F401
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        "Plotting needs stabkit's notebook extra. Install it with "
        'pip install ".[notebook]" in the repository, or with '
        "pip install matplotlib ipywidgets."
    ) from error

from stabkit.notebook.answers import folded
from stabkit.notebook.figures import explore, show
from stabkit.notebook.sliders import Slider
from stabkit.notebook.style import colours, panels

__all__ = ["Slider", "colours", "explore", "folded", "panels", "show"]
