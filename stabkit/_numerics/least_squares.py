"""Least squares on columns that may be collinear, or of very different sizes."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import lapack, norm, qr, solve_triangular, svd

from stabkit._numerics.linalg import Array, Mask, lengths
from stabkit._numerics.tolerances import EPS, NOT_ROUNDING

# A combination of the group's columns that the others match to within this share of
# its size (a correlation above 0.99998) is collinear but for rounding. Percentages
# that are rounded to one decimal place, and sum to 100, come within it.
NEARLY_COLLINEAR = 5e-3
# A column takes part in a combination if it supplies this share of it. An inexact
# combination picks up a little of every column.
PART_OF_EXACT, PART_OF_INEXACT = 1e-6, 1e-2
# Past this ratio of a squared prediction to a squared target, the fast SVD's rounding
# in the large columns drowns the small ones.
UNEVEN = 1e4


@dataclass(frozen=True, eq=False)
class Coordinates:
    """The weights w + W z, whose residual is r + R z and whose loss is |r|^2 + z'z.

    `collinear` and `nearly_collinear` mark columns that tie the group to the rest.
    """

    w: Array
    W: Array
    r: Array
    R: Array
    collinear: Mask
    nearly_collinear: Mask


class LeastSquares:
    """The fit of y on X. Its last rows are `centred`, and any other holds the means.

    A combination of columns is zero below `resolution` times their `sizes`.
    """

    def __init__(
        self, X: Array, y: Array, centred: Array, sizes: Array, resolution: float
    ) -> None:
        self.centred, self.sizes, self.resolution = centred, sizes, resolution
        # Pivoting moves to the end the columns that the others already span.
        axes, triangle, order = qr(
            X / sizes, mode="economic", pivoting=True, check_finite=False
        )
        pivots = np.abs(triangle.diagonal())
        rank = int(np.sum(pivots > resolution))
        self.kept, spanned, self.pivots = order[:rank], order[rank:], pivots[:rank]

        # Any weights are w + whiten @ u + null @ anything, at a loss of u'u more.
        self.whiten = np.zeros((len(order), rank))
        if rank:
            inverse = lapack.dtrtri(triangle[:rank, :rank])[0]
            self.whiten[self.kept] = inverse / sizes[self.kept, None]
        self.null: Array = -self.whiten @ triangle[:rank, rank:]
        self.null[spanned] = np.diag(1 / sizes[spanned])
        axes = axes[:, :rank]
        self.w: Array = self.whiten @ (y @ axes)
        residual = y - axes @ (y @ axes)
        self.loss = float(residual @ residual)
        self.axes, self.residual = axes[-len(centred) :], residual[-len(centred) :]

    def coordinates(self, inside: Mask) -> Coordinates:
        """The directions, at most two for each column inside, that reliance feels."""
        X1, w, whiten = self.centred[:, inside], self.w, self.whiten
        spread = lengths(self.centred)
        shared = self._shared_directions(inside, spread)
        if shared.size:
            # Moving along these costs no loss, so take the move of least e_switch.
            move = shared @ (X1 @ shared[inside]).T
            w = w - move @ (X1 @ w[inside] + self.residual / 2)
            whiten = whiten - move @ (X1 @ whiten[inside] - self.axes / 2)

        # u matters only where it moves X1 w1, or moves the residual along X1.
        span, triangle = np.linalg.qr(X1)
        _, gains, moves = np.linalg.svd(triangle @ whiten[inside], full_matrices=False)
        basis = np.linalg.qr(np.hstack([moves.T, self.axes.T @ span]))[0]
        # Along these, X1 w1 moves far while the other columns almost cancel it.
        thin = gains * NEARLY_COLLINEAR > 1
        nearly_shared = whiten @ moves[thin].T / gains[thin]
        sizes = spread[:, None]
        return Coordinates(
            w,
            whiten @ basis,
            self.residual,
            -self.axes @ basis,
            np.asarray((sizes * abs(shared) > PART_OF_EXACT).any(axis=1)),
            np.asarray((sizes * abs(nearly_shared) > PART_OF_INEXACT).any(axis=1)),
        )

    def _shared_directions(self, inside: Mask, spread: Array) -> Array:
        """Null directions that move X1 w1, by 1 each."""
        if not self.null.size:
            return self.null
        noise = NOT_ROUNDING * lengths(spread[:, None] * self.null)
        noise += self.resolution * lengths(self.sizes[:, None] * self.null)
        null = self.null / noise
        _, moved, mixes = np.linalg.svd(
            self.centred[:, inside] @ null[inside], full_matrices=False
        )
        return np.asarray(null @ mixes[moved > 1].T / moved[moved > 1])


def clearly_interpolates(X: Array, y: Array, intercept: bool) -> bool:
    """Whether y is in the range of a wide X, judged from the n by n matrix X X'."""
    if intercept:
        X, y = X[1:] - X[0], y[1:] - y[0]
    sizes = np.abs(X).max(axis=0)
    X = X / np.where(sizes > 0, sizes, 1.0)
    gram = X @ X.T
    faint = NOT_ROUNDING * gram.diagonal().max()
    L, order, rank, _ = lapack.dpstrf(gram, tol=faint, lower=True)
    if not rank:
        return False
    # The first rows are independent, and can be fitted. The others then have no choice.
    y = y[order - 1]
    fitted = L[rank:, :rank] @ solve_triangular(L[:rank, :rank], y[:rank], lower=True)
    return bool(norm(y[rank:] - fitted) <= len(y) * EPS * norm(y))


def principal_axes(
    F: Array, y: Array, r: float, resolution: float
) -> tuple[Array, Array, float, Array]:
    """Write |y - F axes z|^2 as constant + |scales * z - targets|^2.

    Returns the scales, targets, constant and axes, accurately for z'z <= r. A scale
    is 0 if the columns along its axis cancel to within `resolution` of their size.
    """
    sizes = lengths(F)
    order = np.argsort(-sizes)
    # QR iteration, largest columns first, keeps small columns beside very large ones.
    uneven = sizes.max() ** 2 * r > UNEVEN * (y @ y)
    decompose = partial(svd, lapack_driver="gesvd") if uneven else np.linalg.svd
    left, scales, right = decompose(F[:, order], full_matrices=False)
    axes = right.T[np.argsort(order)]
    flat = scales <= resolution * (sizes @ np.abs(axes)) + EPS**2 * sizes.max()
    scales, targets = np.where(flat, 0, scales), np.where(flat, 0, y @ left)
    residual = y - left @ targets
    return scales, targets, float(residual @ residual), axes
