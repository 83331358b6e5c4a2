"""Collinear columns, along which a linear model moves at no loss (chapter 14)."""

from dataclasses import dataclass

import numpy as np

from stabkit._data.columns import Columns
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.least_squares import LeastSquares
from stabkit._numerics.linalg import Array
from stabkit._numerics.tolerances import NOT_ROUNDING
from stabkit.reliance.classes.linear_cost import LinearCost
from stabkit.reliance.search.quadratics import LOWER, UPPER, Affine

# A combination of the group's columns that the others match to within this share of
# its size (a correlation above 0.99998) is collinear but for rounding. Percentages
# that are rounded to one decimal place, and sum to 100, come within it.
NEARLY_COLLINEAR = 5e-3
# A column takes part in a combination if it supplies this share of it. An inexact
# combination picks up a little of every column.
PART_OF_EXACT, PART_OF_INEXACT = 1e-6, 1e-2


@dataclass(frozen=True)
class Collinear:
    """Positions of the columns that tie a group to the rest, exactly or nearly."""

    exactly: frozenset[int] = frozenset()
    nearly: frozenset[int] = frozenset()

    def __or__(self, other: "Collinear") -> "Collinear":
        return Collinear(self.exactly | other.exactly, self.nearly | other.nearly)

    def warn(self, columns: Columns, where: str = "", end: str = "MCR+") -> None:
        cure = (
            "for a group that splits them. Put them in one group, or use a RidgeClass."
        )
        if names := list(columns.named(sorted(self.exactly))):
            warn(f"Columns {names} are collinear{where}, so {end} is infinite {cure}")
        if self.nearly - self.exactly:
            warn(
                f"Columns {list(columns.named(sorted(self.nearly)))} are collinear but "
                f"for their last digits, so {end} is huge and arbitrary {cure}"
            )


def without_free_moves(
    w: Affine, cost: LinearCost, fit: LeastSquares, columns: Columns
) -> tuple[Affine, frozenset[int], Collinear]:
    """Settle the moves that change the cost and not the loss.

    Returns the weights w after the move at which the cost is stationary, the ends
    that such moves make infinite, and the columns to blame.
    """
    unbounded, exactly, nearly = set[int](), frozenset[int](), frozenset[int]()
    if fit.null.size:
        # These moves change u by 1 each, and leave the residual v - u alone.
        P, moved, mixes = np.linalg.svd(cost.U @ fit.null, full_matrices=False)
        P, free = P[:, moved > 1], fit.null @ mixes[moved > 1].T / moved[moved > 1]
        curvatures, turn = np.linalg.eigh(P.T * cost.signs @ P)
        P, free, curved = P @ turn, free @ turn, np.abs(curvatures) > NOT_ROUNDING
        u_plus_v = cost.y - (cost.V - cost.U) @ w
        slopes = P.T * cost.signs @ u_plus_v

        unbounded = {UPPER if c > 0 else LOWER for c in curvatures[curved]}
        if _size(slopes[~curved]) > NOT_ROUNDING * _size(u_plus_v):
            unbounded = {LOWER, UPPER}
        w = w + -free[:, curved] / (2 * curvatures[curved]) @ slopes[curved]
        if unbounded:
            exactly = _taking_part(free, PART_OF_EXACT, fit, columns)

    # Along these, u moves far while the other columns almost cancel it.
    u = cost.U @ w.A
    if np.vdot(u, u) * NEARLY_COLLINEAR**2 > 1:
        _, gains, moves = np.linalg.svd(u, full_matrices=False)
        thin = gains * NEARLY_COLLINEAR > 1
        moves = w.A @ moves[thin].T / gains[thin]
        nearly = _taking_part(moves, PART_OF_INEXACT, fit, columns)
    return w, frozenset(unbounded), Collinear(exactly, nearly)


def _size(vector: Affine) -> float:
    return float(np.linalg.norm(np.column_stack([vector.a, vector.A])))


def _taking_part(
    moves: Array, share: float, fit: LeastSquares, columns: Columns
) -> frozenset[int]:
    return frozenset(columns.owners[(fit.spread * np.abs(moves.T) > share).any(axis=0)])
