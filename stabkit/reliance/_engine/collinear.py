"""Collinear columns, along which a linear model moves at no loss (chapter 14)."""

import numpy as np

from stabkit._data.columns import Columns
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.least_squares import LeastSquares
from stabkit._numerics.linalg import NOT_ROUNDING, Array, Positions
from stabkit.reliance._engine.moments import SplitRows
from stabkit.reliance.quadratics import LOWER, UPPER, Affine, Collinear

# A combination of the group's columns that the others match to within this share of
# its size (a correlation above 0.99998) is collinear but for rounding. Percentages
# that are rounded to one decimal place, and sum to 100, come within it.
NEARLY_COLLINEAR = 5e-3
# A column takes part in a combination if it supplies this share of it. An inexact
# combination picks up a little of every column.
PART_OF_EXACT, PART_OF_INEXACT = 1e-6, 1e-2


def settle_free_moves(
    w: Affine, rows: SplitRows, fit: LeastSquares, columns: Columns
) -> tuple[Affine, set[int], Collinear]:
    """Settle the moves that change the cost and not the loss.

    Returns the weights w after the move at which the cost is stationary, the ends
    that such moves make infinite, and the columns to blame.
    """
    (X1, X2, y, signs), unbounded, collinear = rows, set[int](), Collinear()

    def taking_part(moves: Array, share: float) -> Positions:
        return columns.owners[(fit.spread * np.abs(moves.T) > share).any(axis=0)]

    if fit.null.size:
        # These moves change u by 1 each, and leave the residual v - u alone.
        P, moved, mixes = np.linalg.svd(X1 @ fit.null, full_matrices=False)
        P, free = P[:, moved > 1], fit.null @ mixes[moved > 1].T / moved[moved > 1]
        curvatures, turn = np.linalg.eigh(P.T * signs @ P)
        P, free, curved = P @ turn, free @ turn, np.abs(curvatures) > NOT_ROUNDING
        # A column for the constant term, and one for each entry of z.
        u_plus_v = np.column_stack([y - (X2 - X1) @ w.a, (X1 - X2) @ w.A])
        slopes = P.T * signs @ u_plus_v

        unbounded = {UPPER if c > 0 else LOWER for c in curvatures[curved]}
        if np.linalg.norm(slopes[~curved]) > NOT_ROUNDING * np.linalg.norm(u_plus_v):
            unbounded = {LOWER, UPPER}
        move = -free[:, curved] / (2 * curvatures[curved]) @ slopes[curved]
        w = Affine(w.a + move[:, 0], w.A + move[:, 1:])
        if unbounded:
            collinear |= {(j, True) for j in taking_part(free, PART_OF_EXACT)}

    # Along these, u moves far while the other columns almost cancel it.
    u = X1 @ w.A
    if np.vdot(u, u) * NEARLY_COLLINEAR**2 > 1:
        _, gains, moves = np.linalg.svd(u, full_matrices=False)
        thin = gains * NEARLY_COLLINEAR > 1
        moves = w.A @ moves[thin].T / gains[thin]
        collinear |= {(j, False) for j in taking_part(moves, PART_OF_INEXACT)}
    return w, unbounded, collinear


def warn_of_collinear(
    collinear: Collinear, columns: Columns, where: str = "", end: str = "MCR+"
) -> None:
    exactly = {j for j, exact in collinear if exact}
    nearly = {j for j, exact in collinear if not exact}
    cure = "for a group that splits them. Put them in one group, or use a RidgeClass."
    if names := list(columns.named(sorted(exactly))):
        warn(f"Columns {names} are collinear{where}, so {end} is infinite {cure}")
    if nearly - exactly:
        warn(
            f"Columns {list(columns.named(sorted(nearly)))} are collinear but "
            f"for their last digits, so {end} is huge and arbitrary {cure}"
        )
