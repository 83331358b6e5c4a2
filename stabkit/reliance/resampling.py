"""The bootstrap (chapter 15). A resample is the same rows, with other weights."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stabkit._data.arguments import Seed, as_count, as_generator, as_probability
from stabkit._data.labels import Data
from stabkit._data.rows import Rows
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.linalg import Array, Positions
from stabkit._numerics.progress import with_progress
from stabkit.reliance.classes.collinear import Collinear
from stabkit.reliance.ends import Search, is_empty
from stabkit.reliance.setting import Setting
from stabkit.reliance.switching import Switch

# With fewer clusters than this, the resamples are too alike to be trusted.
FEW_CLUSTERS = 10


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """How to resample. `clusters` gives each row's cluster, counted from 0."""

    resamples: int
    level: float
    clusters: Positions
    rng: np.random.Generator
    progress: bool

    def draw(self) -> Positions:
        """How many times each row is drawn, when whole clusters are."""
        count = self.clusters.max() + 1
        drawn = self.rng.integers(count, size=count)
        return np.bincount(drawn, minlength=count)[self.clusters]

    def bounds(
        self, setting: Setting, whole: Search, switches: Sequence[Switch]
    ) -> Array:
        """The bounds on MCR- and MCR+: 2 by switches by resamples."""
        bounds, collinear = np.empty((2, len(switches), self.resamples)), Collinear()
        every, empty = range(self.resamples), 0
        bar = with_progress(every, self.resamples, "resamples", at_once=True)
        for b in bar if self.progress else every:
            try:
                rows, pairing = switches[0].pairing.resampled(self.draw())
                losses, max_loss = setting.resampled(rows, pairing.w)
                # The source's method stops at an empty set. A table goes on.
                if whole.close_gaps and is_empty(losses, max_loss):
                    max_loss, empty = losses.least_loss, empty + 1
                search = replace(whole, losses=losses, max_loss=max_loss)
                drawn = [replace(switch, pairing=pairing) for switch in switches]
                bounds[..., b], here = search.bounds(drawn)
                collinear |= here
            except ValueError as error:
                raise ValueError(f"In resample {b + 1}: {error}") from None

        if empty:
            warn(
                f"In {empty} of {self.resamples} resamples no model met the loss "
                "limit, so the best one stood in, and the intervals may be too narrow. "
                "Raise epsilon or tolerance, or widen the class."
            )
        bounds[0] = bounds[0].clip(switches[0].least_reliance)
        infinite = np.isinf(bounds[1]).any(axis=0).sum()
        where = f" in {infinite} of {self.resamples} resamples"
        collinear.warn(setting.sample.columns, where)
        return bounds

    def interval(self, bounds: Array) -> tuple[Array, Array]:
        """The tail points of each switch's bounds, rounded outwards."""
        tail = (1 - self.level) / 2
        # Each tail must expect a resample. Rounding first stops 1 - 0.9, a hair under
        # 0.1, from asking for one more.
        if self.resamples < (needed := math.ceil(round(1 / tail, 3))):
            warn(
                f"{self.resamples} resamples are too few for level={self.level:g}, so "
                f"the interval is too narrow. Pass resamples={needed} or more, or a "
                "lower level."
            )
        return (
            np.quantile(bounds[0], tail, axis=-1, method="lower"),
            np.quantile(bounds[1], 1 - tail, axis=-1, method="higher"),
        )


def read_bootstrap(
    rows: Rows, resamples: int, level: float, clusters: Data, rng: Seed, progress: bool
) -> Bootstrap:
    return Bootstrap(
        as_count(resamples, "resamples"),
        as_probability(level, "level", 0.95),
        np.arange(rows.count) if clusters is None else _read_clusters(rows, clusters),
        as_generator(rng),
        progress,
    )


def _read_clusters(rows: Rows, clusters: Data) -> Positions:
    codes, labels = rows.read_labels(clusters, "clusters")
    if len(labels) == 1:
        raise ValueError(
            f"clusters has the single label {labels[0]!r}, so every resample would be "
            "the same. Pass smaller clusters, or None if the rows are independent."
        )
    if len(labels) < FEW_CLUSTERS:
        warn(
            f"clusters has only {len(labels)} labels, so the intervals may be far too "
            "narrow. Use smaller clusters, if they are independent."
        )
    return codes
