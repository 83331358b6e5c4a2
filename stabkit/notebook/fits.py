"""Plots of a fit: which rows move it, and how its error depends on the ridge."""

import itertools
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

from stabkit._data.labels import row_index
from stabkit.notebook.style import colours

if TYPE_CHECKING:
    from stabkit.stability.loo import LeaveOneOut
    from stabkit.stability.tuning import Tuning

# So many of the most influential rows are named.
NAMED = 3
# So that the dip shows, errors stop at this multiple of those at the greatest ridge.
SHOWN = 2
# The names of more kernels than this would hide the curves.
FEW = 4


def plot_influence(loo: "LeaveOneOut", ax: Axes | None) -> Axes:
    ax, r = ax or _new_axes(), np.asarray(loo.residuals)
    x, influence = np.asarray(loo.leverage), np.asarray(loo.cooks_distance)
    label, measure = "leverage", "Cook's distance"
    counted = x > 0  # Not the rows of weight 0.
    if np.isnan(influence).sum() > counted.sum() / 2:
        x = influence = np.asarray(loo.distances)
        label, measure = "distance that the fit moves without the row", "distance"

    ax.axhline(0, color=colours.grey, linewidth=1, linestyle="--")
    ax.plot(x[counted], r[counted], "o", color=colours.blue, markersize=4, alpha=0.6)
    # A row with no Cook's distance has leverage 1, and so decides its own fit.
    most = np.argsort(-np.nan_to_num(influence, nan=np.inf), kind="stable")[:NAMED]
    ax.plot(x[most], r[most], "D", color=colours.orange, label=f"greatest {measure}")
    names = row_index(loo.residuals)
    # The names go above, beside and below, lest those of close rows overprint.
    for i, height in zip(most[np.argsort(-r[most])], (7, -3, -13), strict=False):
        ax.annotate(
            str(i if names is None else names[i]),
            (x[i], r[i]),
            xytext=(-7, height),
            textcoords="offset points",
            horizontalalignment="right",
            parse_math=False,
            usetex=False,
        )
    ax.margins(0.1)
    ax.set(xlabel=label, ylabel="leave-one-out residual")
    ax.legend()
    return ax


def plot_tuning(tuning: "Tuning", ax: Axes | None) -> Axes:
    ax, order = ax or _new_axes(), np.argsort(tuning.ridges)
    ridges, least = tuning.ridges[order], tuning.errors.min()
    styles = itertools.cycle(["-", "--", "-.", ":", (0, (6, 1, 1, 1, 1, 1))])
    for kernel, errors, colour, style in zip(
        tuning.kernels, tuning.errors, itertools.cycle(colours), styles
    ):
        name = getattr(kernel, "__name__", repr(kernel)).lstrip("_")
        if width := getattr(kernel, "bandwidth", None):
            name = f"{type(kernel).__name__}({width:.3g})"
        ax.plot(ridges, errors[order], color=colour, linestyle=style, label=name)
    ax.plot(tuning.ridge, least, "*", color=colours.black, markersize=12, label="best")

    if ridges[0] > 0:
        ax.set_xscale("log")
    elif ridges[-1] > 0:
        ax.set_xscale("symlog", linthresh=ridges[ridges > 0][0])
    if least > 0:
        ax.set_yscale("log")
        if tuning.errors.max() > (top := SHOWN * tuning.errors[:, order[-1]].max()):
            ax.set_ylim(least * (least / top) ** 0.05, top)
    ax.set(xlabel="ridge", ylabel="leave-one-out error")
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    for text in ax.legend(**beside if len(tuning.kernels) > FEW else {}).get_texts():
        text.set(parse_math=False, usetex=False)
    return ax


def _new_axes() -> Axes:
    return pyplot.subplots(figsize=(6.4, 4), layout="constrained")[1]
