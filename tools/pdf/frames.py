"""Paper has no sliders, so print a few more of a figure's frames, with its answer."""

import json
from dataclasses import dataclass
from itertools import product

from bs4 import BeautifulSoup, Tag

from tools.pdf.templating import render
from tools.site_extension.markup import required


@dataclass
class Slider:
    label: str
    captions: list[str]
    start: int

    def spread(self, count: int) -> list[int]:
        """Stops other than the start: the ends, then the middles of the widest gaps."""
        stops = range(len(self.captions))
        seen = [self.start]

        def novelty(stop: int) -> tuple[bool, int, int]:
            is_end = stop in (stops[0], stops[-1])
            return is_end, min(abs(stop - other) for other in seen), stop

        for _ in range(min(count, len(stops) - 1)):
            seen.append(max(set(stops).difference(seen), key=novelty))
        return sorted(seen[1:])


@dataclass
class Frame:
    setting: list[tuple[str, str]]
    panels: list[str]


def read_slider(control: Tag) -> Slider:
    captions = json.loads(str(control["data-captions"]))
    return Slider(str(control["aria-label"]), captions, int(str(control["value"])))


def chosen_stops(sliders: list[Slider], across: int) -> list[list[tuple[int, ...]]]:
    """Rows of settings. The first slider moves along a row, and the others between."""
    first, *others = sliders
    if not others:
        # Two frames are too few to show a trend.
        stops = first.spread(4 if across == 2 else across)
        starts = range(0, len(stops), across)
        return [[(stop,) for stop in stops[i : i + across]] for i in starts]
    rows = product(*([slider.start, *slider.spread(1)] for slider in others))
    return [[(stop, *row) for stop in first.spread(across)] for row in rows]


def chosen_frames(figure: Tag) -> list[list[Frame]]:
    sliders = [read_slider(control) for control in figure.select("input")]
    # The site lists every frame, with the last slider varying fastest.
    settings = product(*(range(len(slider.captions)) for slider in sliders))
    images = json.loads(required(figure.script).get_text())
    panels = dict(zip(settings, images, strict=True))

    def frame(stops: tuple[int, ...]) -> Frame:
        pairs = zip(sliders, stops, strict=True)
        return Frame([(s.label, s.captions[i]) for s, i in pairs], panels[stops])

    # A lone panel is wider than one of a pair, and must stay large enough to read.
    across = 2 if len(images[0]) == 1 else 3
    return [[frame(stops) for stops in row] for row in chosen_stops(sliders, across)]


def add_frames(article: Tag) -> None:
    for figure in article.select("figure:has(input)"):
        number = figure.select_one("figcaption > strong")
        name = number.get_text().rstrip(".") if number else "The picture"
        markup = render("frames.html", name=name, rows=chosen_frames(figure))
        frames = BeautifulSoup(markup, "html.parser")
        # They give the answer away, so they go in it, if one follows the code cell.
        after = [tag for tag in figure.find_next_siblings() if tag.name != "div"]
        if after and after[0].name == "details":
            after[0].append(frames)
        else:
            figure.insert_after(frames)
