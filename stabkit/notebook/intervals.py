"""Plots of ranges over the good models: of reliance, coefficients and predictions."""

import math
import textwrap
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

from stabkit._numerics.linalg import Array
from stabkit.notebook.style import colours
from stabkit.reliance.results import ClassReliance, has_gap
from stabkit.reliance.table import Extras

# More ranges than this have no room for their labels.
LABELLED = 40
# A longer label would squeeze the plot, so it gets two lines of this length.
LINE = 32
RANGE: dict[str, Any] = {"color": colours.blue, "linewidth": 2.5, "markersize": 5}


def plot_intervals(
    table: Mapping[Hashable, ClassReliance], extras: Extras | None, ax: Axes | None
) -> Axes:
    """Draw one interval for each label, the first at the top."""
    own_figure, ax = ax is None, ax or _new_axes(len(table) + 2 * bool(extras))
    ends = [end for result in table.values() for end in (result.lower, result.upper)]
    shown = [1.0, *(x for end in ends for x in (end.value, end.bound))]
    if extras:
        shown += [*extras.reference, *np.ravel(extras.intervals or [])]
    edge = _edges(np.array(shown))[1]

    ax.axvline(1, color=colours.grey, linewidth=1, linestyle="--")
    legend = {}
    for row, result in enumerate(table.values()):
        values = [result.lower.value, result.upper.value]
        (line,) = ax.plot(values, [row, row], "o-", zorder=3, **RANGE)
        legend["attained by a model"] = line
        for end in filter(has_gap, (result.lower, result.upper)):
            infinite = math.isinf(end.bound)
            (line,) = ax.plot(
                [end.value, edge if infinite else end.bound],
                [row, row],
                color=colours.orange,
                linestyle=":",
                marker=">" if infinite else "|",
                markersize=8 if infinite else 12,
                markeredgewidth=1.5,
                markevery=[1],
            )
            legend["no finite bound" if infinite else "proved bound"] = line
    if extras:
        legend |= _draw_extras(ax, extras, edge)

    _label_rows(ax, list(map(str, table)))
    ax.set(xlabel="model reliance (1 means none)", ylabel="group")
    if extras and own_figure:
        ax.figure.legend(legend.values(), legend, loc="outside upper center", ncols=3)
    elif len(legend) > 1:
        ax.legend(legend.values(), legend.keys())
    return ax


def _draw_extras(ax: Axes, extras: Extras, edge: float) -> dict[str, Any]:
    rows, legend = range(len(extras.reference)), {}
    (legend["reference model"],) = ax.plot(
        extras.reference, rows, "D", color=colours.black, markersize=5, zorder=4
    )
    for row, lower, upper in zip(rows, *extras.intervals or ([], []), strict=False):
        (legend[f"{100 * extras.level:g}% interval"],) = ax.plot(
            [lower, min(upper, edge)],
            [row, row],
            "|-",
            color=colours.grey,
            linewidth=1.2,
            zorder=1,
            markersize=9,
            markevery=[0] if math.isinf(upper) else None,
        )
        if math.isinf(upper):
            ax.plot(edge, row, ">", color=colours.grey, zorder=1)
    return legend


def plot_ranges(
    labels: list[str], lower: Array, upper: Array, quantity: str, ax: Axes | None
) -> Axes:
    """Draw each range. An infinite one ends in arrows."""
    many, rows = len(labels) > LABELLED, np.arange(len(labels))
    ax = ax or _new_axes(10 if many else len(labels))
    zero = [0.0] if quantity == "coefficient" else []
    left, right = _edges(np.concatenate([lower, upper, zero]))
    infinite, lower, upper = np.isinf(upper), lower.clip(left), upper.clip(None, right)
    for x in zero:
        ax.axvline(x, color=colours.grey, linewidth=1, linestyle="--")
    if many:
        order = np.argsort(lower + upper)
        lower, upper, infinite = lower[order], upper[order], infinite[order]
        ax.hlines(rows, lower, upper, color=colours.blue, linewidth=0.8)
        ax.set_ylabel(f"{quantity}s, in order of their middles")
    else:
        for row in rows:
            style = ":" if infinite[row] else "o-"
            ax.plot([lower[row], upper[row]], [row, row], style, **RANGE)
        _label_rows(ax, labels)
        ax.set_ylabel("column" if zero else "row")
    for x, arrow in ((left, "<"), (right, ">")):
        ax.plot([x] * infinite.sum(), rows[infinite], arrow, color=colours.orange)
    ax.set_xlabel(f"{quantity}: its range over the good models")
    return ax


def _new_axes(rows: int) -> Axes:
    return pyplot.subplots(figsize=(6.4, 1.4 + 0.3 * rows), layout="constrained")[1]


def _edges(values: Array) -> tuple[float, float]:
    """Where to end an infinite range: a little beyond every finite value."""
    finite = values[np.isfinite(values)]
    least, most = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    margin = 0.15 * (most - least or 1.0)
    return least - margin, most + margin


def _label_rows(ax: Axes, labels: list[str]) -> None:
    labels = [_fitted(label) for label in labels]
    ax.set_yticks(range(len(labels)), labels, parse_math=False, usetex=False)
    ax.set_ylim(len(labels) - 0.5, -0.5)


def _fitted(label: str) -> str:
    if len(label) <= LINE:
        return label
    lines = textwrap.wrap(label, LINE)
    return "\n".join(lines if len(lines) <= 2 else [lines[0], "…" + label[1 - LINE :]])
