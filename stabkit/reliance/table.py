"""The ranges of several groups, shown together."""

import html
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from stabkit.reliance.results import ClassReliance, describe

HEADINGS = ("group", "MCR-", "MCR+")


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

    def __getitem__(self, label: Hashable) -> ClassReliance:
        return self._results[label]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def plot(self, ax: Any = None) -> Any:
        """Draw each range as an interval, on `ax` or on new axes, and return the axes.

        A dotted line runs on to a bound that no witness attains, and ends in an arrow
        if the bound is infinite. This needs the ``notebook`` extra.
        """
        from stabkit.notebook.intervals import plot_intervals

        return plot_intervals(self, ax)

    def _cells(self) -> list[tuple[str, str, str]]:
        return [
            (str(label), describe(result.lower), describe(result.upper))
            for label, result in self.items()
        ]

    def _caption(self) -> str:
        return (
            f"Reliance of the models with loss at most {self.max_loss:.5g} "
            f"(least loss {self.least_loss:.5g})"
        )

    def __repr__(self) -> str:
        rows = [HEADINGS, *self._cells()]
        first, second, third = (max(len(row[j]) for row in rows) for j in range(3))
        lines = [f"{a:<{first}}  {b:>{second}}  {c:>{third}}" for a, b, c in rows]
        return "\n".join([self._caption(), *lines])

    def _repr_html_(self) -> str:
        head = "".join(f'<th scope="col">{heading}</th>' for heading in HEADINGS)
        body = "".join(
            f'<tr><th scope="row">{_as_text(label)}</th>'
            f"<td>{lower}</td><td>{upper}</td></tr>"
            for label, lower, upper in self._cells()
        )
        return (
            '<table class="dataframe tex2jax_ignore mathjax_ignore">'
            f"<caption>{self._caption()}</caption>"
            f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        )


def _as_text(label: str) -> str:
    # MathJax pairs dollar signs only within one run of text.
    return html.escape(label).replace("$", "<span>$</span>")
