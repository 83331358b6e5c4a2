"""Factor K = F F' from the features F, since forming K squares the conditioning."""

import numpy as np
from scipy.linalg.lapack import dgejsv

from stabkit._numerics.eigenpairs import Eigenpairs
from stabkit._numerics.linalg import Array, unit_diagonal
from stabkit._numerics.tolerances import (
    EPS,
    LARGEST,
    SMALLEST,
    WELL_CONDITIONED,
    check_scale,
    rounding_level,
)

# The slow SVD is worth its cost once bad units take two digits from the fast one.
BAD_UNITS = 100
# With so many rows for each column, and in all, products are several times as fast.
TALL, MANY_ROWS = 4, 2_000


def eigenpairs_from_features(features: Array) -> Eigenpairs:
    """Factor F F' by a thin SVD of F, which is never larger than F."""
    rows, columns = features.any(axis=1), features.any(axis=0)
    if rows.all() and columns.all():
        U, s, V, error, rank = _svd(features)
    else:
        # Set zero rows and columns aside, so that they stay exactly zero.
        left, s, right, error, rank = _svd(features[np.ix_(rows, columns)])
        U, V = (np.zeros((size, len(s))) for size in features.shape)
        U[rows], V[columns] = left, right
    check_scale(*s[:rank])
    angles = error / np.maximum(s, error)
    errors = error * (2 * s + error)
    return Eigenpairs(U, s**2, errors, angles, rank, U[:, :0], features, V)


def _svd(F: Array) -> tuple[Array, Array, Array, Array, int]:
    """U, s, V, the error in each s, and the number of s that can be trusted."""
    U, s, Vt = _thin_svd(F)
    if not s.size:
        return U, s, Vt.T, s, 0
    error = np.full_like(s, EPS * s[0])
    if s[-1] * WELL_CONDITIONED > s[0]:
        return U, s, Vt.T, error, len(s)
    # Units do not change the rank, so judge it with the units taken out.
    level = rounding_level(max(F.shape))
    balanced = np.linalg.svd(_balance(F), compute_uv=False)
    resolved = int((s > level * s[0]).sum())
    rank = max(resolved, int((balanced > level * balanced[0]).sum()))
    if rank == len(s) and balanced[-1] / balanced[0] > BAD_UNITS * s[-1] / s[0]:
        U, s, V = _jacobi_svd(F)
        relative = EPS * balanced[0] / balanced[-1]
        # That misses large columns that cancel exactly and leave their rounding beside
        # small ones. So also see what a change in the last digit does.
        signs = np.random.default_rng(0).choice([-1, 1], F.shape)
        change = np.abs(_jacobi_svd(F * (1 + 2 * EPS * signs))[1] - s)
        return U, s, V, np.minimum(error, np.maximum(relative * s, change)), rank
    return U[:, :rank], s[:rank], Vt[:rank].T, error[:rank], resolved


def _thin_svd(F: Array) -> tuple[Array, Array, Array]:
    """A tall F with clearly independent columns needs only matrix products."""
    tall = F.size and len(F) >= max(TALL * F.shape[1], MANY_ROWS)
    if tall and (first := _whitener(F)):
        # Squaring leaves Q not quite orthonormal, and a second round mends that.
        Q = F @ first[1]
        if second := _whitener(Q):
            turn, s, Vt = np.linalg.svd(second[0] @ first[0])
            return Q @ (second[1] @ turn), s, Vt
    return np.linalg.svd(F, full_matrices=False)


def _whitener(F: Array) -> tuple[Array, Array] | None:
    """A triangle R with R'R = F'F, and its inverse, if F'F is well conditioned."""
    with np.errstate(all="ignore"):
        gram, scale = unit_diagonal(F.T @ F)
    if SMALLEST < scale.min() <= scale.max() < LARGEST:
        values = np.linalg.eigvalsh(gram)
        if values[0] * WELL_CONDITIONED > values[-1]:
            R = np.linalg.cholesky(gram).T
            return R * scale, np.linalg.inv(R) / scale[:, None]
    return None


def _balance(F: Array) -> Array:
    """F with its columns, then its rows, scaled to a largest entry of 1."""
    F = F / np.abs(F).max(axis=0)
    balanced: Array = F / np.abs(F).max(axis=1, keepdims=True)
    return balanced


def _jacobi_svd(F: Array) -> tuple[Array, Array, Array]:
    """A slower SVD, whose accuracy does not depend on the units of rows or columns."""
    if len(F) < F.shape[1]:
        V, s, U = _jacobi_svd(F.T)
        return U, s, V
    # joba=2 pivots on rows and columns; jobr=0 and jobp=0 leave small values alone.
    s, U, V, scale, _, info = dgejsv(F, joba=2, jobr=0, jobp=0)
    if info:
        raise ValueError("The SVD of X did not converge. Rescale the columns of X.")
    return U, s * (scale[0] / scale[1]), V
