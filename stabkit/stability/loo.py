"""All n leave-one-out fits from one factorisation."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import norm
from scipy.linalg.lapack import dlange, dlauum, dpotrf, dtrtri

from stabkit.diagnostics import warn
from stabkit.inputs import Array, Data, Labelled, as_number, as_sample, labelled
from stabkit.kernels import Kernel
from stabkit.stability.factors import (
    EPS,
    TOLERANCE,
    Factors,
    rounding_level,
    warn_if_doubtful,
)
from stabkit.stability.features import has_features
from stabkit.stability.gram import (
    INDEFINITE,
    MAX_ROWS,
    check_size,
    factorise,
    gram_matrix,
    is_built_in,
)


@dataclass(frozen=True, eq=False)
class LeaveOneOut:
    r"""What `leave_one_out` found; :math:`f_{S_i}` is the fit without row i.

    Attributes
    ----------
    residuals : array or Series
        :math:`r_i = y_i - f_{S_i}(x_i)`.
    distances : array or Series
        :math:`\|f_S - f_{S_i}\|_H`, how far the fit moves without row i.
    mse : float
        The leave-one-out error: the mean of :math:`r_i^2`.
    cv_loo : float
        `mse`, less the mean squared training error.
    """

    residuals: Labelled = field(repr=False)
    distances: Labelled = field(repr=False)
    mse: float
    cv_loo: float


class _Rows(NamedTuple):
    residuals: Array
    reach: Array  # sqrt((G K G)_ii): how far the fit moves per unit of residual
    leverage: Array


def leave_one_out(
    X: Data, y: Data, kernel: Kernel, *, ridge: float = 0.0, max_rows: int = MAX_ROWS
) -> LeaveOneOut:
    r"""Remove each row in turn, at the cost of one fit (chapters 4 to 6).

    With :math:`G = (K + \text{ridge}\,I)^{-1}`,

    .. math::

        r_i = \frac{(G y)_i}{G_{ii}}, \qquad
        \|f_S - f_{S_i}\|_H = |r_i| \sqrt{(G K G)_{ii}}

    For a singular K and no ridge, the answer is the limit as the ridge falls to 0.

    Parameters
    ----------
    X, y, kernel, ridge, max_rows
        As for `fit_kernel`. The ridge stays the same when a row is removed.

    Returns
    -------
    LeaveOneOut

    Warns
    -----
    NumericalWarning
        If rounding may have changed the answer by more than about 1 part in 100,000.

    Examples
    --------
    Without its first row, this line through the origin has slope 2, not 1.5:

    >>> from stabkit import Linear, leave_one_out
    >>> loo = leave_one_out([1, 1], [1, 2], Linear())
    >>> loo.residuals.round(6), loo.distances.round(6)
    (array([-1.,  1.]), array([0.5, 0.5]))
    """
    table, target = as_sample(X, y, min_rows=2)
    ridge = as_number(ridge, "ridge", at_least=0)
    check_size(table.values, kernel, max_rows)
    rows = None
    if not has_features(kernel, table.values):
        rows = _by_cholesky(table.values, target, kernel, ridge)
    if rows is None:
        factors = factorise(table.values, kernel, max_rows)
        rows = _by_eigenpairs(factors, table.values, target, ridge)
    residuals, reach, leverage = rows
    return LeaveOneOut(
        labelled(residuals, table.index),
        labelled(np.abs(residuals) * reach, table.index),
        float(np.mean(residuals**2)),
        # The training residual is (1 - leverage) r; this form avoids a subtraction.
        float(np.mean(residuals**2 * leverage * (2 - leverage))),
    )


def _by_cholesky(X: Array, y: Array, kernel: Kernel, ridge: float) -> _Rows | None:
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
    residuals = (W @ y) @ W / diagonal
    if not ridge:
        return _Rows(residuals, np.sqrt(diagonal), np.ones(n))
    G = dlauum(W, lower=True, overwrite_c=True)[0]  # its lower triangle
    squared = np.einsum("ij,ij->j", G, G) + np.einsum("ij,ij->i", G, G) - diagonal**2
    reach_squared = diagonal - ridge * squared
    if np.any(10 * noise * squared > TOLERANCE * reach_squared):
        return None
    return _Rows(residuals, np.sqrt(reach_squared), 1 - ridge * diagonal)


def _by_eigenpairs(factors: Factors, X: Array, y: Array, ridge: float) -> _Rows:
    """The general route: G is U diag(inverse) U' + P / ridge, with P = I - U U'."""
    warned = warn_if_doubtful(factors, _error(factors, ridge), ridge)
    if not ridge:
        factors = factors.resolved()
    U, inverse = factors.vectors, factors.inverse(ridge)
    squares = U**2
    top, bottom = U @ (inverse * (y @ U)), squares @ inverse
    if factors.singular:
        rows = X if factors.features is None else factors.features
        doubtful = _add_null_space(factors, rows, y, ridge, top, bottom)
        if doubtful.size and not warned:
            warn(
                f"The row at position {doubtful[0]} of X has a leverage so near 1 "
                "that the fit without it is ill-conditioned, and its residual and "
                "distance are doubtful. Check that row for an outlier, or fit with "
                f"{'a larger ridge' if ridge else 'ridge > 0'}."
            )
    gains = np.sqrt(factors.values) * inverse
    unit = gains.max(initial=0.0) or 1.0  # keeps the squares from underflowing
    reach = unit * np.sqrt(squares @ (gains / unit) ** 2)
    return _Rows(top / bottom, reach, squares @ (factors.values * inverse))


def _error(factors: Factors, ridge: float) -> float:
    """The relative error to expect in the worst residual or distance."""
    error = factors.error(ridge)
    if not ridge or not factors.rank:
        return error
    inverse = factors.inverse(ridge)
    weights = (factors.vectors * (inverse / inverse.max())) ** 2
    blur, reach_squared = weights @ factors.blur, weights @ factors.values
    moved = reach_squared > 0
    return float(np.max(blur[moved] / reach_squared[moved], initial=error))


def _add_null_space(
    factors: Factors, X: Array, y: Array, ridge: float, top: Array, bottom: Array
) -> NDArray[np.intp]:
    """Add P's share to each residual top / bottom; return the doubtful positions.

    A row of leverage 1 has P e_i = 0 and keeps its ratio. For the others, both
    parts are multiplied by the ridge, which leaves a ratio that holds at ridge 0.
    """
    U, n = factors.vectors, len(y)
    outside = factors.outside(y)
    share, gap = outside.copy(), 1 - np.einsum("ij,ij->i", U, U)
    # Near leverage 1 that subtraction cancels, so measure P e_i itself.
    near = np.flatnonzero(gap < 1e-3)
    columns = np.zeros((n, len(near)))
    columns[near, np.arange(len(near))] = 1.0
    columns = factors.project_out(columns)
    share[near], gap[near] = outside @ columns, (columns**2).sum(axis=0)

    slack = EPS + np.sqrt(U**2 @ factors.tilt**2)  # the error in P e_i
    shared = np.sqrt(gap) > rounding_level(n) / EPS * slack
    top[shared] = ridge * top[shared] + share[shared]
    bottom[shared] = ridge * bottom[shared] + gap[shared]

    error = slack * norm(outside) + np.sqrt(gap) * factors.leak(y) * outside.any()
    size = np.abs(top) + bottom * np.abs(y).max()
    doubtful = shared & (error > TOLERANCE * size)
    if not shared.all():
        hidden = slack * norm(y) > TOLERANCE * ridge * size
        doubtful |= ~shared & hidden & _dwarfs_a_column(X)
    return np.flatnonzero(doubtful)


def _dwarfs_a_column(X: Array) -> NDArray[np.bool_]:
    """Rows beside which the rest of a column, though not zero, looks like zero."""
    sizes = np.abs(X)
    second, first = np.partition(sizes, -2, axis=0)[-2:]
    dwarfed = (second > 0) & (second < 1e-6 * first)
    return np.isin(np.arange(len(X)), sizes.argmax(axis=0)[dwarfed])
