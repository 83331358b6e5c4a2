"""The frames that the site shows in place of a live figure."""

import json
import re

import pytest

from stabkit.notebook import Slider, explore
from tests.notebook.test_figures import draw_swatches, on_show, read_values, swatches
from tools.frames import figure_html


def test_frames_run_with_the_last_slider_fastest():
    markup = figure_html(swatches())
    frames = json.loads(re.search(r'json">(.*)</script>', markup)[1])
    expected = [(red, blue) for red in (0, 1) for blue in (0, 0.5, 1)]
    assert [read_values(frame) for frame in frames] == expected
    assert on_show(markup) == (1, 0)


def test_text_stays_text_on_the_site():
    slider = Slider('"><b>', ["<b>", '"</script>'])
    display = explore(lambda name: draw_swatches(), alt='"><b>', name=slider)
    markup = figure_html(display)
    assert "<b>" not in markup
    assert markup.count("</script>") == 1


def test_too_many_frames_are_refused():
    with pytest.raises(ValueError, match="101 frames"):
        figure_html(explore(draw_swatches, alt="Red.", red=Slider("red", range(101))))
