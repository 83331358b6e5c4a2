"""G, the inverse of K + ridge I, as leave-one-out needs it: by two routes."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.linalg import norm
from scipy.linalg.blas import dsymv, dtrmv
from scipy.linalg.lapack import dlange, dlauum, dpotrf, dtrtri

from stabkit._numerics.diagnostics import warn
from stabkit._numerics.kernel_matrix import KernelMatrix
from stabkit._numerics.linalg import Array, Mask
from stabkit._numerics.tolerances import (
    EPS,
    NORM_SHARE,
    NOT_ROUNDING,
    TOLERANCE,
    rounding_level,
)

# The fast route squares G's entries, so it needs K's size well inside float64's range.
SAFE_SIZES = 1e-100, 1e100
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
    def diagonal_of_KG(self) -> Array:
        """The leverages."""

    @abstractmethod
    def warn_if_doubtful(self, y: Array) -> None: ...


def factor(K: KernelMatrix, ridge: float) -> Inverse:
    """G by Cholesky if that is clearly accurate, and otherwise by eigenpairs."""
    if K.features is None:
        try:
            return CholeskyInverse(K, ridge)
        except np.linalg.LinAlgError:
            pass
    return SpectralInverse(K, ridge)


class CholeskyInverse(Inverse):
    """G = W'W, where W inverts the Cholesky factor. Raises if it may lose digits."""

    def __init__(self, K: KernelMatrix, ridge: float) -> None:
        # K is symmetric, and its transpose is laid out as LAPACK can overwrite it.
        A, n = K.gram(K.X).T, len(K.X)
        size = dlange("1", A)
        _require(SAFE_SIZES[0] < size < SAFE_SIZES[1])
        _require(ridge * EPS <= TOLERANCE * size)
        if ridge and not K.semidefinite:
            # A ridge can hide an indefinite K.
            margin = NOT_ROUNDING * A.diagonal().max()
            _require(not dpotrf(A + margin * np.eye(n), lower=True)[1])
        A[np.diag_indices(n)] += ridge
        L, failed = dpotrf(A, lower=True, overwrite_a=True)
        _require(not failed)
        W = dtrtri(L, lower=True, overwrite_c=True)[0]
        G_ii, noise = np.einsum("ij,ij->j", W, W), EPS * (size + ridge)
        # Both the trace of G and 1 / ridge are at least its largest eigenvalue.
        _require(noise <= TOLERANCE * max(1 / G_ii.sum(), ridge))
        GKG_ii = G_ii
        if ridge:
            # G K G = G - ridge G G, and dlauum gives the lower triangle of G.
            G = dlauum(W, lower=True, overwrite_c=True)[0]
            GG_ii = np.einsum("ij,ij->j", G, G) + np.einsum("ij,ij->i", G, G) - G_ii**2
            GKG_ii = G_ii - ridge * GG_ii
            _require(bool(np.all(noise * GG_ii <= TOLERANCE * GKG_ii)))
        # To save memory, G has taken the place of W if there is a ridge.
        self.triangle, self.ridge = W, ridge
        self.G_ii: Array = G_ii
        self.GKG_ii: Array = GKG_ii

    def solve(self, y: Array) -> Array:
        # Not G @ y, which would wake numpy's threads to compete with scipy's.
        if self.ridge:
            return np.asarray(dsymv(1.0, self.triangle, y, lower=True))
        W = self.triangle
        return np.asarray(dtrmv(W, dtrmv(W, y, lower=True), lower=True, trans=1))

    def diagonal(self) -> Array:
        return self.G_ii

    def root_diagonal_of_GKG(self) -> Array:
        return np.sqrt(self.GKG_ii)

    def diagonal_of_KG(self) -> Array:
        return 1 - self.ridge * self.G_ii

    def warn_if_doubtful(self, y: Array) -> None:
        """This route is taken only where there is no doubt."""


def _require(safe: bool) -> None:
    if not safe:
        raise np.linalg.LinAlgError("The Cholesky route may lose digits.")


class SpectralInverse(Inverse):
    """G = U diag(inverse) U' + P / ridge, where P = I - U U'."""

    def __init__(self, K: KernelMatrix, ridge: float) -> None:
        self.all_pairs, self.ridge = K.eigenpairs(), ridge
        self.pairs = pairs = self.all_pairs if ridge else self.all_pairs.resolved()
        self.features = K.X if K.features is None else K.features
        self.U, self.inverse = pairs.vectors, pairs.inverse(ridge)
        self.squares, n = self.U**2, len(self.U)

        self.P_ii = 1 - self.squares.sum(axis=1) if pairs.singular else np.zeros(n)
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
        P_y = self.pairs.outside_range(y, self.ridge)
        P_y[self.near] = P_y @ self.P_near
        return self._combine(self.U @ (self.inverse * (y @ self.U)), P_y)

    def diagonal(self) -> Array:
        return self._combine(self.squares @ self.inverse, self.P_ii)

    def root_diagonal_of_GKG(self) -> Array:
        roots = np.sqrt(self.pairs.values) * self.inverse
        unit = roots.max(initial=0.0) or 1.0
        return np.asarray(unit * np.sqrt(self.squares @ (roots / unit) ** 2))

    def diagonal_of_KG(self) -> Array:
        return self.squares @ (self.pairs.values * self.inverse)

    def warn_if_doubtful(self, y: Array) -> None:
        if self.all_pairs.warn_if_doubtful(self.ridge, self._worst_error()):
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
        moved = sizes > 0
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
