"""The interval plot of a reliance table."""

import math
from collections.abc import Hashable, Mapping

from matplotlib import pyplot
from matplotlib.axes import Axes

from stabkit.notebook.style import colours
from stabkit.reliance.results import ClassReliance, has_gap


def plot_intervals(
    table: Mapping[Hashable, ClassReliance], ax: Axes | None = None
) -> Axes:
    """Draw one interval for each label, the first at the top."""
    if ax is None:
        _, ax = pyplot.subplots(
            figsize=(6.4, 1.4 + 0.3 * len(table)), layout="constrained"
        )
    ends = [end for result in table.values() for end in (result.lower, result.upper)]
    finite = [
        x for end in ends for x in (end.value, end.bound, 1.0) if math.isfinite(x)
    ]
    edge = max(finite) + 0.15 * (max(finite) - min(finite) or 1.0)

    ax.axvline(1, color=colours.grey, linewidth=1, linestyle="--")
    legend = {}
    for row, result in enumerate(table.values()):
        values = [result.lower.value, result.upper.value]
        (line,) = ax.plot(
            values,
            [row, row],
            "o-",
            color=colours.blue,
            linewidth=2.5,
            markersize=5,
            zorder=3,
        )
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

    ax.set_yticks(
        range(len(table)),
        [str(label) for label in table],
        parse_math=False,
        usetex=False,
    )
    ax.set_ylim(len(table) - 0.5, -0.5)
    ax.set_xlabel("model reliance (1 means none)")
    ax.set_ylabel("group")
    if len(legend) > 1:
        ax.legend(legend.values(), legend.keys())
    return ax
