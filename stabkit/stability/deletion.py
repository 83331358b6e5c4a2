"""What deleting each row does, read off a Cholesky factor or off eigenpairs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import norm
from scipy.linalg.blas import dtrmv
from scipy.linalg.lapack import dlange, dlauum, dpotrf, dtrtri

from stabkit.diagnostics import warn
from stabkit.inputs import Array
from stabkit.kernels import Kernel
from stabkit.stability.factors import (
    EPS,
    NORM_SHARE,
    TOLERANCE,
    Factors,
    rounding_level,
    warn_if_doubtful,
)
from stabkit.stability.gram import INDEFINITE, gram_matrix, is_built_in


class Deletions(NamedTuple):
    residuals: Array
    reach: Array  # sqrt((G K G)_ii): how far the fit moves per unit of residual
    leverage: Array


def by_cholesky(X: Array, y: Array, kernel: Kernel, ridge: float) -> Deletions | None:
    """The fast route. It gives None unless its answer is clearly accurate."""
    # K is symmetric, and its transpose is laid out as LAPACK can overwrite it.
    K, n = gram_matrix(kernel, X).T, len(X)
    size = dlange("1", K)
    if not 1e-100 < size < 1e100 or ridge * EPS > TOLERANCE * size:
        return None
    if ridge and not is_built_in(kernel):
        # A ridge can hide an indefinite K.
        margin = INDEFINITE * K.diagonal().max()
        if dpotrf(K + margin * np.eye(n), lower=True)[1]:
            return None
    K[np.diag_indices(n)] += ridge
    L, failed = dpotrf(K, lower=True, overwrite_a=True)
    if failed:
        return None
    W = dtrtri(L, lower=True, overwrite_c=True)[0]  # G = W'W
    diagonal = np.einsum("ij,ij->j", W, W)
    noise = EPS * (size + ridge)
    # Both the trace of G and 1 / ridge are at least its largest eigenvalue.
    if not noise <= TOLERANCE * max(1 / diagonal.sum(), ridge):
        return None
    # Not W @ y, which would wake numpy's threads to compete with scipy's.
    residuals = dtrmv(W, dtrmv(W, y, lower=True), lower=True, trans=1) / diagonal
    if not ridge:
        return Deletions(residuals, np.sqrt(diagonal), np.ones(n))
    G = dlauum(W, lower=True, overwrite_c=True)[0]  # its lower triangle
    squared = np.einsum("ij,ij->j", G, G) + np.einsum("ij,ij->i", G, G) - diagonal**2
    reach_squared = diagonal - ridge * squared
    if np.any(noise * squared > TOLERANCE * reach_squared):
        return None
    return Deletions(residuals, np.sqrt(reach_squared), 1 - ridge * diagonal)


def by_eigenpairs(factors: Factors, X: Array, y: Array, ridge: float) -> Deletions:
    """The general route: G is U diag(inverse) U' + P / ridge, with P = I - U U'."""
    warned = warn_if_doubtful(factors, _error(factors, ridge), ridge)
    if not ridge:
        factors = factors.resolved()
    residuals, doubtful = _residuals(factors, X, y, ridge)
    if doubtful.any() and not warned:
        warn(
            f"The row at position {doubtful.argmax()} of X has a leverage at or near "
            "1 and the fit without it is ill-conditioned, so its residual and "
            "distance are doubtful. Check that row for an outlier, rescale the "
            f"columns, or fit with {'a larger ridge' if ridge else 'ridge > 0'}."
        )
    squares, inverse = factors.vectors**2, factors.inverse(ridge)
    gains = np.sqrt(factors.values) * inverse
    unit = gains.max(initial=0.0) or 1.0  # keeps the squares from underflowing
    reach = unit * np.sqrt(squares @ (gains / unit) ** 2)
    return Deletions(residuals, reach, squares @ (factors.values * inverse))


def _error(factors: Factors, ridge: float) -> float:
    """The relative error to expect in the worst residual or distance."""
    error = factors.error(ridge)
    if not ridge or not factors.rank:
        return error
    inverse = factors.inverse(ridge)
    weights = (factors.vectors * (inverse / inverse.max())) ** 2
    blur, reach_squared = weights @ factors.blur, weights @ factors.values
    moved = reach_squared > 0
    return float(np.max(NORM_SHARE * blur[moved] / reach_squared[moved], initial=error))


def _residuals(
    factors: Factors, X: Array, y: Array, ridge: float
) -> tuple[Array, NDArray[np.bool_]]:
    """Each (G y)_i / G_ii as top / bottom, and which of them are doubtful."""
    U, inverse = factors.vectors, factors.inverse(ridge)
    spectral = inverse * (y @ U)
    top, bottom = U @ spectral, U**2 @ inverse
    error = np.full_like(top, EPS * norm(spectral))  # in top
    if factors.singular:
        outside = factors.outside(y, ridge)
        share, gap = _null_parts(factors, outside)
        slack = EPS + np.sqrt(U**2 @ factors.felt_tilt(ridge) ** 2)  # in P e_i
        # A row of leverage 1 has P e_i = 0, and keeps its ratio. For the others,
        # multiplying through by the ridge leaves a ratio that holds at ridge 0 too.
        shared = np.sqrt(gap) > rounding_level(len(y)) / EPS * slack
        for total, null_part in (
            (top, share),
            (bottom, gap),
            (error, slack * norm(outside)),
        ):
            total[shared] = ridge * total[shared] + null_part[shared]
        if not shared.all():
            # Here P e_i may be too small to see, and yet outweigh the ridge.
            features = X if factors.features is None else factors.features
            unsure = ~shared & ((slack > 1e-9) | _dwarfs_a_column(features))
            error[unsure] += slack[unsure] * norm(y) / ridge if ridge else np.inf
    size = np.abs(top) + bottom * np.abs(y).max()
    return top / bottom, error > TOLERANCE * size


def _null_parts(factors: Factors, outside: Array) -> tuple[Array, Array]:
    """P y, given as `outside`, and the diagonal of P, accurate even when tiny."""
    U = factors.vectors
    share, gap = outside.copy(), 1 - np.einsum("ij,ij->i", U, U)
    # Near leverage 1 that subtraction cancels, so measure P e_i itself. Leverages
    # sum to the rank, so these columns take little more room than U does.
    near = np.flatnonzero(gap < 1e-3)
    columns = np.zeros((len(U), len(near)))
    columns[near, np.arange(len(near))] = 1.0
    columns = factors.project_out(columns)
    share[near], gap[near] = outside @ columns, (columns**2).sum(axis=0)
    return share, gap


def _dwarfs_a_column(X: Array) -> NDArray[np.bool_]:
    """Rows beside which the rest of a column, though not zero, looks like zero."""
    sizes = np.abs(X)
    second, first = np.partition(sizes, -2, axis=0)[-2:]
    dwarfed = (second > 0) & (second < 1e-6 * first)
    return np.isin(np.arange(len(X)), sizes.argmax(axis=0)[dwarfed])
