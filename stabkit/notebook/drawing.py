"""A figure as a function of its sliders."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matplotlib import rc_context
from matplotlib.figure import Figure

from stabkit.notebook.sliders import Slider
from stabkit.notebook.style import TEXT_SETTINGS


@dataclass(frozen=True, eq=False)
class Picture:
    """A drawing function, its description, and a slider for each of its arguments."""

    draw: Callable[..., Figure]
    alt: str
    sliders: dict[str, Slider]

    def __post_init__(self) -> None:
        if not self.alt.strip():
            raise ValueError("alt is empty. Describe what the figure shows.")
        for name, slider in self.sliders.items():
            if not isinstance(slider, Slider):
                raise TypeError(f"{name} must be a Slider(label, values).")

    @property
    def start(self) -> list[int]:
        return [slider.position for slider in self.sliders.values()]

    def at(self, positions: Sequence[int]) -> Figure:
        """Draw the figure with each slider at the given stop."""
        stops = zip(self.sliders.items(), positions, strict=True)
        with rc_context(TEXT_SETTINGS):
            figure = self.draw(**{name: s.values[i] for (name, s), i in stops})
        if not isinstance(figure, Figure):
            raise TypeError(
                f"The drawing function returned {figure!r}. End it with "
                "`return figure`."
            )
        return figure
