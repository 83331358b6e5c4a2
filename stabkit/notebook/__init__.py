"""What a notebook needs: sliders, plot style, and the reader's own table.

This is the only part of stabkit that draws. `figures` puts a figure under sliders,
`style` gives it the book's look, and `answers` folds printed numbers away. `reading`
reads a CSV file and `checking` looks it over, both with the help of `formats`.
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
from stabkit.notebook.checking import check_table
from stabkit.notebook.figures import Slider, explore, show
from stabkit.notebook.reading import read_file
from stabkit.notebook.style import colours, panels

__all__ = [
    "Slider",
    "check_table",
    "colours",
    "explore",
    "folded",
    "panels",
    "read_file",
    "show",
]
