"""G, the inverse of K + ridge I, as leave-one-out needs it; and the sure route."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import norm

from stabkit._numerics.diagnostics import warn
from stabkit._numerics.kernel_matrix import KernelMatrix
from stabkit._numerics.linalg import BLOCK_ROWS, Array, Mask, slices
from stabkit._numerics.tolerances import EPS, NORM_SHARE, TOLERANCE, rounding_level

# Below this, 1 - leverage has lost three digits to cancellation.
NEAR_LEVERAGE_ONE = 1e-3
# A row of P that is taken for zero is doubtful if it could be longer than this, or if
# the row exceeds the rest of a column by the factor below, and so hides it.
HIDDEN_ROW, DWARFED = 1e-9, 1e-6


class Inverse(ABC):
    """What chapter 6 reads off G.

    For a singular K, some rows of G grow as 1 / ridge. `solve` and `diagonal` then
    both give that row times the ridge, so that their ratio has a limit at ridge 0.
    """

    @abstractmethod
    def solve(self, y: Array) -> Array:
        """G y."""

    @abstractmethod
    def diagonal(self) -> Array:
        """G_ii."""

    @abstractmethod
    def root_diagonal_of_GKG(self) -> Array:
        """The square root of (G K G)_ii, which itself may underflow."""

    @abstractmethod
    def diagonal_of_H(self) -> Array:
        """The leverages, where the hat matrix H is I - ridge G."""

    @abstractmethod
    def one_less_H(self) -> Array:
        """1 - H_ii, with its digits intact: exactly 0 for a row of leverage 1."""

    @abstractmethod
    def diagonal_of_HH(self) -> Array: ...

    def warn_if_doubtful(self, y: Array) -> None:  # noqa: B027
        """Only a route that may lose digits need say anything."""


class SpectralInverse(Inverse):
    """G = U diag(inverse) U' + P / ridge, where P = I - U U' - free free'."""

    def __init__(self, K: KernelMatrix, ridge: float) -> None:
        self.all_pairs, self.ridge = K.eigenpairs, ridge
        self.pairs = pairs = self.all_pairs if ridge else self.all_pairs.resolved()
        self.light = K.light
        self.features = K.X if K.features is None else K.features
        self.U, self.inverse = pairs.vectors, pairs.inverse(ridge)
        self.squares, n = self.U**2, len(self.U)

        self.free_ii, self.P_ii = (pairs.free**2).sum(axis=1), np.zeros(n)
        if pairs.singular:
            self.P_ii = 1 - self.squares.sum(axis=1) - self.free_ii
        # Near leverage 1 that subtraction cancels, so measure P e_i itself. Leverages
        # sum to the rank, so these columns take little more room than U does.
        self.near = np.flatnonzero(pairs.singular & (self.P_ii < NEAR_LEVERAGE_ONE))
        units = np.zeros((n, len(self.near)))
        units[self.near, np.arange(len(self.near))] = 1.0
        self.P_near = pairs.project_out(units)
        self.P_ii[self.near] = (self.P_near**2).sum(axis=0)
        self.P_error = EPS + np.sqrt(self.squares @ pairs.projection_errors(ridge) ** 2)
        # A row of leverage 1 has P e_i = 0. The others grow as 1 / ridge.
        self.grows = np.sqrt(self.P_ii) > rounding_level(n) / EPS * self.P_error

    def _combine(self, along_U: Array, along_P: Array) -> Array:
        return np.where(self.grows, self.ridge * along_U + along_P, along_U)

    def solve(self, y: Array) -> Array:
        return self._combine(self.U @ (self.inverse * (y @ self.U)), self._P(y))

    def _P(self, y: Array) -> Array:
        P_y = self.pairs.outside_range(y, self.ridge)
        P_y[self.near] = P_y @ self.P_near
        return P_y

    def sums_of_squared_residuals(self, y: Array, ridges: Array) -> Array:
        """The sum of (`solve` / `diagonal`)², at each ridge from this one's up."""
        inverses = np.column_stack([self.pairs.inverse(ridge) for ridge in ridges])
        along, sums = inverses * (y @ self.U)[:, None], np.zeros(len(ridges))
        P_y, P_ii = self._P(y) * self.grows, self.P_ii * self.grows
        for i in slices(len(y), BLOCK_ROWS):
            scale = np.where(self.grows[i, None], ridges, 1.0)
            G_y = scale * (self.U[i] @ along) + P_y[i, None]
            G_ii = scale * (self.squares[i] @ inverses) + P_ii[i, None]
            sums += ((G_y / G_ii) ** 2).sum(axis=0)
        return sums

    def diagonal(self) -> Array:
        return self._combine(self.squares @ self.inverse, self.P_ii)

    def root_diagonal_of_GKG(self) -> Array:
        roots = np.sqrt(self.pairs.values) * self.inverse
        unit = roots.max(initial=0.0) or 1.0
        return np.asarray(unit * np.sqrt(self.squares @ (roots / unit) ** 2))

    def diagonal_of_H(self) -> Array:
        return np.asarray(
            self.squares @ (self.pairs.values * self.inverse) + self.free_ii
        )

    def one_less_H(self) -> Array:
        return self.diagonal() * np.where(self.grows, 1.0, self.ridge)

    def diagonal_of_HH(self) -> Array:
        shrinkage = self.pairs.values * self.inverse
        return np.asarray(self.squares @ shrinkage**2 + self.free_ii)

    def warn_if_doubtful(self, y: Array) -> None:
        self.warn_of_residuals(y, self._worst_error())

    def warn_of_residuals(self, y: Array, error: float | None = None) -> None:
        if self.all_pairs.warn_if_doubtful(self.ridge, error):
            return
        if (doubtful := self._doubtful_rows(y)).any():
            warn(
                f"The row at position {doubtful.argmax()} of X has a leverage at or "
                "near 1 and the fit without it is ill-conditioned, so its residual and "
                "distance are doubtful. Check that row for an outlier, rescale the "
                "columns, or fit with "
                + ("a larger ridge." if self.ridge else "ridge > 0.")
            )

    def _worst_error(self) -> float:
        """The relative error that the eigenvalues bring to any residual or distance."""
        pairs, error = self.all_pairs, self.all_pairs.error(self.ridge)
        if not self.ridge or not pairs.rank:
            return error
        shares = self.squares * (self.inverse / self.inverse.max()) ** 2
        errors, sizes = shares @ pairs.value_errors, shares @ pairs.values
        moved = (sizes > 0) & ~self.light
        return float(np.max(NORM_SHARE * errors[moved] / sizes[moved], initial=error))

    def _doubtful_rows(self, y: Array) -> Mask:
        """Where the error in (G y)_i matters."""
        P_y = self.pairs.outside_range(y, self.ridge)
        along_U = np.full_like(y, EPS * norm(self.inverse * (y @ self.U)))
        error = self._combine(along_U, self.P_error * norm(P_y))
        if self.pairs.singular and not self.grows.all():
            # Here P e_i may be too small to see, and yet outweigh the ridge.
            hidden = (self.P_error > HIDDEN_ROW) | _dwarfs_a_column(self.features)
            rows = hidden & ~self.grows
            error[rows] += (
                self.P_error[rows] * norm(y) / self.ridge if self.ridge else np.inf
            )
        size = np.abs(self.solve(y)) + self.diagonal() * np.abs(y).max()
        return np.asarray(error > TOLERANCE * size)


def _dwarfs_a_column(X: Array) -> Mask:
    """Rows beside which the rest of a column, though not zero, looks like zero."""
    sizes = np.abs(X)
    second, first = np.partition(sizes, -2, axis=0)[-2:]
    dwarfed = (second > 0) & (second < DWARFED * first)
    return np.isin(np.arange(len(X)), sizes.argmax(axis=0)[dwarfed])
