"""Which rows borrow from which, and how much each pair counts (chapters 9 and 19).

Row i borrows from each other row j of its stratum, and the pair counts w_i w_j. With p
the weights as shares of their stratum, and L(i, j) the pair's loss, a stratum's cost is

    sum over i and j of p_i p_j (L(i, j) - L(i, i)) / (1 - p'p).

The strata count by their total weights. With one stratum and equal weights, this is the
mean over the n(n - 1) pairs with i != j.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from stabkit._data.arguments import as_flag, as_size_limit
from stabkit._data.sample import Rows
from stabkit._numerics.diagnostics import with_progress
from stabkit._numerics.linalg import slices
from stabkit._types import Array, Data, Mask, Positions

# The pairs of 5,000 rows, which a quick model predicts in seconds.
MAX_PAIRS = 25_000_000
# A stratum of so few rows is quicker to visit than to sum by a shortcut.
FEW_ROWS = 30
# A shortcut divides by 1 - p'p, so below this it would lose two digits.
LOPSIDED = 0.01

# Blocks of rows i, the rows j that they borrow from, and each pair's weight.
Pairs: TypeAlias = Iterator[tuple[Positions, Positions, Array]]


class TooManyPairs(ValueError):
    """Lets a caller make do with an estimate."""


@dataclass(frozen=True, eq=False)
class Pairing:
    """The pairs of n rows; n is None in a population.

    Attributes
    ----------
    weights
        Positive, or None for equal weights.
    strata
        Each row's stratum, counted from 0, or None for a single stratum.
    copies
        In a resample, how many rows each row stands for. Its copies pair up too.
    max_pairs
        The most pairs that may be visited.
    """

    n: int | None
    weights: Array | None = None
    strata: Positions | None = None
    copies: Positions | None = None
    max_pairs: float = MAX_PAIRS

    @cached_property
    def stratum(self) -> Positions:
        """Each row's stratum."""
        return np.zeros(self.n or 0, np.intp) if self.strata is None else self.strata

    @cached_property
    def w(self) -> Array:
        """The weights, as shares of the whole."""
        w = np.ones(len(self.stratum)) if self.weights is None else self.weights
        return np.asarray(w / w.sum())

    @cached_property
    def p(self) -> Array:
        """The weights, as shares of their strata."""
        return self.w / self._totals(self.w)[self.stratum]

    @cached_property
    def others(self) -> Array:
        """1 - p, found as a sum where it would cancel."""
        heavy = self.p > 0.75
        return np.where(heavy, self._totals(self.p * ~heavy)[self.stratum], 1 - self.p)

    @cached_property
    def distinct(self) -> Array:
        """1 - p'p: in each stratum, the chance that two draws give different rows."""
        own_copies = 0 if self.copies is None else self.p * (1 - 1 / self.copies)
        return self._totals(self.p * (self.others + own_copies))

    @cached_property
    def q(self) -> Array:
        """Pair (i, j) has the weight q_i p_j. A row alone in its stratum has q = 0."""
        distinct = self.distinct[self.stratum]
        paired = self.w * (distinct > 0)
        return np.asarray(paired / paired.sum() / np.where(distinct > 0, distinct, 1))

    @property
    def correction(self) -> float:
        """1 / (1 - p'p) for a single stratum: with equal weights, n / (n - 1)."""
        if self.weights is None:
            return self.n / (self.n - 1) if self.n else 1.0
        return 1 / float(self.distinct[0])

    def centred(self, values: Array) -> Array:
        """Rows whose sums of products are the columns' covariances within strata."""
        # Measuring from the stratum's first row turns a constant into exact zeros.
        values = values - values[self._order[self._starts]][self.stratum]
        means = csr_array((self.p, (self.stratum, np.arange(len(values))))) @ values
        return np.asarray(np.sqrt(self.q)[:, None] * (values - means[self.stratum]))

    def resampled(self, counts: Positions) -> tuple[Positions, "Pairing"]:
        """The rows that were drawn, and their pairs, given each row's count."""
        rows = np.flatnonzero(counts)
        drawn = replace(self, n=len(rows), weights=self.w[rows] * counts[rows])
        if self.strata is None:
            return rows, replace(drawn, copies=counts[rows])
        # In a small stratum, pairing a row with its copies would hide the cost.
        labels, strata = np.unique(self.strata[rows], return_inverse=True)
        if len(labels) == len(rows):
            raise ValueError("No stratum of within has two rows. Use more rows.")
        return rows, replace(drawn, strata=strata)

    def cost_by_strata(
        self, shortcut: Callable[[Any, Array], Any], by_pairs: Callable[[Mask], Any]
    ) -> Any:
        """The cost, with `by_pairs` called only on a mask of the strata that need it.

        For each other stratum, `shortcut(rows, p)` gives the sum over all i and j of
        p_i p_j (L(i, j) - L(i, i)).
        """
        visit = self.distinct < LOPSIDED
        if self.strata is not None:
            visit |= self._sizes <= FEW_ROWS
        cost, factors = by_pairs(visit) if visit.any() else 0.0, self._totals(self.q)
        for k in with_progress(np.flatnonzero(~visit), int(np.sum(~visit)), "strata"):
            members = self._order[self._starts[k] :][: self._sizes[k]]
            rows = slice(None) if self.strata is None else members
            cost += factors[k] * shortcut(rows, self.p[rows])
        return cost

    def pairs(self, size: int, cure: str, among: Mask | None = None) -> Pairs:
        """Each pair with i != j, `size` at a time, in all strata or `among` some."""
        counts = self._sizes * (self._sizes - 1) * (True if among is None else among)
        limited = counts if among is None else counts[self._sizes > FEW_ROWS]
        check_pairs(len(self.stratum), int(limited.sum()), self.max_pairs, cure)
        return self._pairs(size, counts)

    def _pairs(self, size: int, counts: Positions) -> Pairs:
        ends = counts.cumsum()
        blocks, total = slices(int(ends[-1]), size), math.ceil(ends[-1] / size)
        for block in with_progress(blocks, total, "blocks of pairs"):
            pair = np.arange(block.start, block.stop)
            k = 0 if self.strata is None else np.searchsorted(ends, pair, "right")
            start, m = self._starts[k], self._sizes[k]
            shift, a = np.divmod(pair - (ends[k] - counts[k]), m)
            i, j = self._order[start + a], self._order[start + (a + shift + 1) % m]
            yield i, j, self.q[i] * self.p[j]

    def random_pairs(
        self, size: int, permutations: int, rng: np.random.Generator
    ) -> Pairs:
        """n pairs from each random cycle of the strata. Each j != i is as likely."""
        before = np.arange(len(self.stratum)) - 1
        before[self._starts] += self._sizes
        chance = permutations / (self._sizes - 1)[self.stratum]
        for _ in with_progress(range(permutations), permutations, "permutations"):
            cycle = rng.permutation(len(self.stratum))
            cycle = cycle[np.argsort(self.stratum[cycle], kind="stable")]
            for block in slices(len(cycle), size):
                i, j = cycle[block], cycle[before[block]]
                yield i, j, self.q[i] * self.p[j] / chance[i]

    def _totals(self, values: Array) -> Array:
        return np.asarray(np.bincount(self.stratum, values), dtype=np.float64)

    @cached_property
    def _sizes(self) -> Positions:
        return np.bincount(self.stratum)

    @cached_property
    def _order(self) -> Positions:
        """The rows, one stratum after another. Stratum k begins at `_starts[k]`."""
        return np.argsort(self.stratum, kind="stable")

    @cached_property
    def _starts(self) -> Positions:
        return np.asarray(self._sizes.cumsum() - self._sizes)


def check_pairs(n: int, count: int, max_pairs: float, cure: str) -> None:
    if count > as_size_limit(max_pairs, "max_pairs"):
        raise TooManyPairs(
            f"The {n:,} rows of X make {count:,} pairs, more than "
            f"max_pairs={max_pairs:,.0f}. {cure}, or raise max_pairs."
        )


def read_pairing(
    rows: Rows, within: Data, conditional: bool, max_pairs: float
) -> Pairing:
    """The pairs of the rows that count, in the strata that `within` gives."""
    strata = None
    if as_flag(conditional, "conditional") and within is not None:
        raise ValueError(
            "Pass at most one of within and conditional. To condition on the strata "
            "too, make them a category in X."
        )
    if within is not None:
        strata, labels = rows.read_labels(within, "within")
        if len(alone := np.flatnonzero(np.bincount(strata) < 2)):
            raise ValueError(
                f"The stratum {labels[alone[0]]!r} of within has one row"
                f"{'' if rows.weights is None else ' of positive weight'}, which has "
                f"no other to borrow from (strata like this: {len(alone):,} of "
                f"{len(labels):,}). Pool small strata, or drop their rows."
            )
    return Pairing(rows.count, rows.shares, strata, max_pairs=max_pairs)
