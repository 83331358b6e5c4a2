"""Switching: row i keeps its y, and borrows a group of columns from row j (chapter 9).

A switched loss is a mean over the n(n - 1) pairs with i != j. Any model can visit the
pairs. A linear model needs only a covariance, and a kernel that factorises over the
columns needs only sums over single rows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from stabkit._data.arguments import as_size_limit
from stabkit._data.table import Table
from stabkit._numerics.linalg import BLOCK_ROWS, Array, Positions, slices
from stabkit._numerics.progress import with_progress
from stabkit.kernels import Kernel

# The pairs of 5,000 rows, which a quick model predicts in seconds.
MAX_PAIRS = 25_000_000


@dataclass(frozen=True)
class Switch:
    """A group's positions among the caller's columns, and n: None in a population."""

    group: list[int]
    n: int | None

    def pairs(self, size: int) -> Iterator[tuple[Positions, Positions]]:
        """Every i with every j != i, `size` pairs at a time."""
        n = self.n or 0
        blocks, count = slices(n * (n - 1), size), math.ceil(n * (n - 1) / size)
        for block in with_progress(blocks, count, "blocks of pairs"):
            shift, i = np.divmod(np.arange(block.start, block.stop), n)
            yield i, (i + shift + 1) % n

    def random_pairs(
        self, size: int, permutations: int, rng: np.random.Generator
    ) -> Iterator[tuple[Positions, Positions]]:
        """n pairs from each random cycle, in which every j != i is as likely."""
        for _ in with_progress(range(permutations), permutations, "permutations"):
            i = rng.permutation(self.n or 0)
            j = np.roll(i, 1)
            for block in slices(len(i), size):
                yield i[block], j[block]

    def linear_cost(self, u: Any, v: Any) -> Any:
        """e_switch - e_orig = 2 Cov(u, v), for u = X1 w1 and v = y - X2 w2.

        This is Proposition 9.2. The caller makes u @ v their covariance with
        denominator n, and n / (n - 1) turns that into the book's. They are arrays for
        one model, and `Affine` for a class.
        """
        return 2 * (self.n / (self.n - 1) if self.n else 1.0) * u @ v

    def kernel_factors(
        self, kernel: Kernel, table: Table, D: Array, *, borrowed: bool
    ) -> Iterator[tuple[slice, Array]]:
        """Blocks of A = k(X1, D1) if `borrowed`, and otherwise of C = k(X2, D2).

        For a kernel that factorises, pair (i, j) has the features C[i] * A[j]
        (Exercise 13.3).
        """
        side = table.inside(self.group) == borrowed
        blocks, count = table.blocks(BLOCK_ROWS), math.ceil(len(table) / BLOCK_ROWS)
        for i, X in with_progress(blocks, count, "blocks of rows"):
            if side.any():
                yield i, kernel.checked(X[:, side], D[:, side])
            else:
                yield i, np.ones((len(X), len(D)))

    def without_own_rows(self, e_all: Any, e_orig: Any) -> Any:
        """e_switch, from the mean loss over all n² pairs, in which i may equal j."""
        return e_all + 1 / ((self.n or math.inf) - 1) * (e_all - e_orig)


def check_pairs(n: int, max_pairs: float, cure: str) -> None:
    if n * (n - 1) > as_size_limit(max_pairs, "max_pairs"):
        raise ValueError(
            f"The {n:,} rows of X make {n * (n - 1):,} pairs, more than "
            f"max_pairs={max_pairs:,.0f}. {cure}, or raise max_pairs."
        )
