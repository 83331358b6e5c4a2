"""The ranges of several groups, shown together."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from stabkit._data.labels import as_frame
from stabkit._numerics.linalg import Array
from stabkit.reliance.results import ClassReliance, advice_on_gaps, describe
from stabkit.reliance.text import as_html, as_text


@dataclass(frozen=True, eq=False)
class Extras:
    """What `RashomonSet.table` shows beside the ranges, in the order of the groups."""

    reference: list[float]
    # The bootstrap intervals' lower and upper ends, and their level.
    intervals: tuple[Array, Array] | None = None
    level: float = 0.95


@dataclass(frozen=True, eq=False)
class RelianceTable(Mapping[Hashable, ClassReliance]):
    """A mapping from each label to its `ClassReliance`, shown as a table (chapter 15).

    Attributes
    ----------
    max_loss : float
        The set holds the models whose e_orig is at most this, for every group.
    least_loss : float
        The least e_orig in the class.
    """

    _results: dict[Hashable, ClassReliance]
    max_loss: float
    least_loss: float
    _extras: Extras | None = field(default=None, kw_only=True)
    # `reliance_table` has no extras, and finds the reference's reliance only if asked.
    _reference: Callable[[], list[float]] = field(default=list, kw_only=True)

    def __getitem__(self, label: Hashable) -> ClassReliance:
        return self._results[label]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def to_frame(self) -> Any:
        """A pandas DataFrame, with a row for each group.

        ``reference`` is the reference model's own reliance, and by default the best
        model's. ``lower`` and ``upper`` are the bounds on the range. With resamples,
        ``ci_lower`` and ``ci_upper`` are the ends of the bootstrap interval.
        """
        columns: dict[str, Any] = {
            "reference": self._extras.reference if self._extras else self._reference(),
            "lower": [result.lower.bound for result in self.values()],
            "upper": [result.upper.bound for result in self.values()],
        }
        if self._extras and self._extras.intervals:
            columns["ci_lower"], columns["ci_upper"] = self._extras.intervals
        return as_frame(columns, tuple(self), "group")

    def plot(self, ax: Any = None) -> Any:
        """Draw each range as an interval, on `ax` or on new axes, and return the axes.

        A dotted line runs on to a bound that no witness attains, and ends in an arrow
        if the bound is infinite. A table from `rashomon_set` also marks the reference
        model, and any bootstrap intervals. This needs the ``notebook`` extra.
        """
        from stabkit.notebook.intervals import plot_intervals

        return plot_intervals(self, self._extras, ax)

    def _shown(self) -> tuple[str, list[list[str]], str]:
        lower = [result.lower for result in self.values()]
        upper = [result.upper for result in self.values()]
        columns = {"group": list(map(str, self))}
        if extras := self._extras:
            columns["reference"] = [f"{value:.4g}" for value in extras.reference]
        columns |= {"MCR-": [*map(describe, lower)], "MCR+": [*map(describe, upper)]}
        if extras and extras.intervals:
            columns[f"{100 * extras.level:g}% interval"] = [
                f"{a:.4g} to {b:.4g}" for a, b in zip(*extras.intervals, strict=True)
            ]
        caption = (
            f"Reliance of the models with loss at most {self.max_loss:.5g} "
            f"(least loss {self.least_loss:.5g})"
        )
        rows = [list(columns), *map(list, zip(*columns.values(), strict=True))]
        return caption, rows, advice_on_gaps(lower + upper)

    def __repr__(self) -> str:
        return as_text(*self._shown())

    def _repr_html_(self) -> str:
        return as_html(*self._shown())
