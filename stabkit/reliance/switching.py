"""Switching: row i keeps its y, and borrows a group of columns from row j (chapter 9).

The *cost* of a switch is e_switch - e_orig. What is borrowed is the whole group, or in
a conditional switch only U, the part of it that the other columns do not predict
(chapter 19). A `Pairing` lists who borrows from whom, with any weights and strata.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from stabkit._data.table import Table
from stabkit._numerics.least_squares import LeastSquares
from stabkit._numerics.linalg import (
    BLOCK_ROWS,
    NOT_ROUNDING,
    ZERO_IN_ROWS,
    lengths,
    root_of_blocks,
)
from stabkit._types import Array, Mask, Names, Positions
from stabkit.reliance._engine.pairs import Pairing, Pairs


def cost_by_pairs(
    L: Callable[[Positions, Positions], Array], L_ii: Array, pairs: Pairs
) -> float:
    """Definition 9.1: the weighted mean, over the pairs, of L(i, j) - L(i, i)."""
    return math.fsum((weight * (L(i, j) - L_ii[i])).sum() for i, j, weight in pairs)


def linear_cost(u: Array, v: Array) -> Any:
    """Proposition 9.2: switching adds 2 Cov(u, v) to the loss of a linear model.

    u = X1 w1 is the part of the prediction that is switched, and v = y - X2 w2. They
    come centred and divided by the root of n - 1, so that u'v is their covariance.
    """
    return 2 * u.T @ v


@dataclass(frozen=True, eq=False)
class Switch:
    """A group's positions among the caller's columns, its names, and how it moves."""

    group: list[int]
    names: Names
    pairing: Pairing
    conditional: bool = False

    def check_reliance(self, reliance: float) -> None:
        """With unequal weights e_switch is no mean of losses, and can be negative."""
        if reliance < -NOT_ROUNDING and self.pairing.weights is not None:
            cure = "Cap the largest weights"
            if self.pairing.strata is not None:
                cure += ", or pool the small strata of within"
            raise ValueError(
                f"A reliance on {list(self.names)} comes to {reliance:.4g}, but a "
                "ratio of losses cannot be below 0. sample_weight gives some row far "
                f"more weight than the rows that it borrows from. {cure}."
            )

    def rows(self, table: Table) -> Callable[[Positions, Positions], Array]:
        """A function that gives rows i, with what they borrow from rows j."""
        inside = table.inside(self.group)
        U = self.residuals(table) if self.conditional else None

        def switched(i: Positions, j: Positions) -> Array:
            rows = table.take(i)
            if U is None:
                return np.where(inside, table.take(j), rows)
            rows[:, inside] += U[j] - U[i]
            return rows

        return switched

    def residuals(self, table: Table) -> Array:
        """U: the group, less its regression on the other columns and an intercept."""
        w = self.pairing.w
        (first,) = table.take(np.array([w.argmax()]))  # This keeps timestamps' digits.
        mean = sum(w[i] @ (X - first) for i, X in table.blocks(BLOCK_ROWS))

        def centred() -> Iterator[tuple[slice, Array]]:
            return ((i, X - first - mean) for i, X in table.blocks(BLOCK_ROWS))

        root = root_of_blocks(np.sqrt(w[i, None]) * X for i, X in centred())
        sizes = np.hypot(first + mean, lengths(root))
        T = self.residual_map(root, table.inside(self.group), sizes)
        return np.concatenate([X @ T for _, X in centred()])

    def residual_map(self, root: Array, inside: Mask, sizes: Array) -> Array:
        """T with U = (X - mean) T, from a root of X's covariance and its `sizes`."""
        T, X1 = np.zeros((len(inside), inside.sum())), root[:, inside]
        T[inside] = np.eye(inside.sum())
        if not inside.all():
            sizes = np.where(sizes > 0, sizes, 1.0)[~inside]
            T[~inside] = -LeastSquares(root[:, ~inside], sizes, ZERO_IN_ROWS).solve(X1)
        if X1.any() and (lengths(root @ T) <= NOT_ROUNDING * lengths(X1)).all():
            raise ValueError(
                f"The other columns predict {list(self.names)} exactly, so "
                "conditional=True leaves no residual to switch. Put the columns that "
                "repeat it in its group, or use more rows or fewer columns."
            )
        return T
