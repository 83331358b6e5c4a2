"""G by a Cholesky factor: the fast route, which is taken only where it is accurate."""

import numpy as np
from scipy.linalg.blas import dsymv, dsyr, dtrmv
from scipy.linalg.lapack import dlange, dlauum, dpotrf, dtrtri

from stabkit._numerics.inverse import Inverse, SpectralInverse
from stabkit._numerics.kernel_matrix import KernelMatrix
from stabkit._numerics.linalg import Array, Positions
from stabkit._numerics.tolerances import EPS, NOT_ROUNDING, TOLERANCE, WELL_CONDITIONED

# This route squares G's entries, so it needs K's size well inside float64's range.
SAFE_SIZES = 1e-100, 1e100


def factor(K: KernelMatrix, ridge: float) -> Inverse:
    """G by Cholesky if that is clearly accurate, and otherwise by eigenpairs."""
    if K.features is None:
        try:
            return CholeskyInverse(K, ridge) if ridge else _with_no_ridge(K)
        except np.linalg.LinAlgError:
            pass
    return SpectralInverse(K, ridge)


def _with_no_ridge(K: KernelMatrix) -> Inverse:
    distinct, places, shares = K.merged()
    G = CholeskyInverse(distinct, 0.0)
    return G if distinct is K else WithRepeats(G, places, shares)


class CholeskyInverse(Inverse):
    """G = W'W - gg', where W inverts the Cholesky factor. Raises if it may lose digits.

    g is 0 without an intercept. With one, it is G s over the root of s'G s.
    """

    def __init__(self, K: KernelMatrix, ridge: float) -> None:
        # K is symmetric, and its transpose is laid out as LAPACK can overwrite it.
        A, n = K.formed().T, len(K.X)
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
        self.W = W = dtrtri(L, lower=True, overwrite_c=True)[0]
        G_ii, noise = np.einsum("ij,ij->j", W, W), EPS * (size + ridge)
        # Both the trace of G and 1 / ridge are at least its largest eigenvalue.
        _require(noise <= TOLERANCE * max(1 / G_ii.sum(), ridge))

        self.ridge, self.g = ridge, np.zeros(n)
        if K.intercept:
            G_s = self._times_W_W(K.s)
            self.g = G_s / np.sqrt(K.s @ G_s)
            _require(bool(np.all(WELL_CONDITIONED * (G_ii - self.g**2) > G_ii)))
        self.G_ii = self.GKG_ii = G_ii = G_ii - self.g**2
        self.off_diagonal = np.zeros(n)
        if ridge:
            # To save memory, the lower triangle of G takes the place of W.
            G = dlauum(W, lower=True, overwrite_c=True)[0]
            if K.intercept:
                G = dsyr(-1.0, self.g, lower=True, a=G, overwrite_a=True)
            np.fill_diagonal(G, 0.0)
            self.off_diagonal = np.einsum("ij,ij->j", G, G) + np.einsum(
                "ij,ij->i", G, G
            )
            np.fill_diagonal(G, G_ii)
            # G K G = G - ridge G G.
            self.G, GG_ii = G, self.off_diagonal + G_ii**2
            self.GKG_ii = np.maximum(G_ii - ridge * GG_ii, 0.0)
            _require(bool(np.all((noise * GG_ii <= TOLERANCE * self.GKG_ii) | K.light)))

    def _times_W_W(self, y: Array) -> Array:
        # Not @, which would wake numpy's threads to compete with scipy's.
        W_y = dtrmv(self.W, y, lower=True)
        return np.asarray(dtrmv(self.W, W_y, lower=True, trans=1))

    def solve(self, y: Array) -> Array:
        if self.ridge:
            return np.asarray(dsymv(1.0, self.G, y, lower=True))
        return self._times_W_W(y) - self.g * (self.g @ y)

    def diagonal(self) -> Array:
        return np.asarray(self.G_ii)

    def root_diagonal_of_GKG(self) -> Array:
        return np.asarray(np.sqrt(self.GKG_ii))

    def diagonal_of_H(self) -> Array:
        return np.maximum(1 - self.one_less_H(), 0.0)

    def one_less_H(self) -> Array:
        return np.asarray(self.ridge * self.G_ii)

    def diagonal_of_HH(self) -> Array:
        return self.diagonal_of_H() ** 2 + self.ridge**2 * self.off_diagonal


def _require(safe: bool) -> None:
    if not safe:
        raise np.linalg.LinAlgError("The Cholesky route may lose digits.")


class WithRepeats(Inverse):
    """G with no ridge, from the G of the distinct rows (Proposition 6.5).

    A repeated row is predicted by its copies. Row i holds `shares`[i]² of the weight
    of the distinct row at `places`[i].
    """

    def __init__(self, G: Inverse, places: Positions, shares: Array) -> None:
        self.G, self.places, self.shares = G, places, shares
        self.repeated = np.bincount(places)[places] > 1
        _require(bool(np.all(WELL_CONDITIONED * (1 - shares[self.repeated]) > 1)))

    def solve(self, y: Array) -> Array:
        merged = np.bincount(self.places, self.shares * y).astype(np.float64)
        # Measuring from one copy gives exact zeros where the copies agree.
        values, one = y / self.shares, np.zeros_like(merged)
        one[self.places] = values
        values -= one[self.places]
        values -= np.bincount(self.places, self.shares**2 * values)[self.places]
        alone = self.G.solve(merged)[self.places]
        return np.where(self.repeated, self.shares * values, alone)

    def diagonal(self) -> Array:
        return np.where(
            self.repeated, self.one_less_H(), self.G.diagonal()[self.places]
        )

    def root_diagonal_of_GKG(self) -> Array:
        return self.shares * self.G.root_diagonal_of_GKG()[self.places]

    def diagonal_of_H(self) -> Array:
        return self.shares**2

    def one_less_H(self) -> Array:
        return np.where(self.repeated, 1 - self.shares**2, 0.0)

    def diagonal_of_HH(self) -> Array:
        return self.shares**2
