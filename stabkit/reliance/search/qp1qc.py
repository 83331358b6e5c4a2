"""The global minimum of a quadratic, convex or not, over an ellipsoid."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh, solve_triangular

from stabkit._data.arguments import as_number
from stabkit._data.labels import Data, as_names, row_index
from stabkit._data.vectors import read_coefficients, read_symmetric
from stabkit._numerics.linalg import Array, unit_diagonal
from stabkit._numerics.tolerances import EPS

# An entry of q below this share of the problem's size is 0, lest a division overflow.
NEGLIGIBLE = 1e-200
# Newton's method stops a few last digits from the sphere, in far fewer steps than this.
ON_THE_SPHERE, MAX_STEPS = 1e-15, 200


@dataclass(frozen=True, eq=False)
class QP1QCSolution:
    """What `solve_qp1qc` returns (chapter 11).

    Attributes
    ----------
    x : array
        A global minimiser.
    value : float
        The minimum.
    multiplier : float
        The number m that certifies it. It is infinite if r is 0 and q is not.
    """

    x: Array
    value: float
    multiplier: float


def solve_qp1qc(Q: Data, q: Data, M: Data, r: float) -> QP1QCSolution:
    r"""Minimise a quadratic, globally, under one quadratic limit (chapter 11).

    .. math::

        \min_x\ x^\top Q x - 2 q^\top x \quad\text{subject to}\quad x^\top M x \le r

    A feasible x is a global minimum exactly when, for some :math:`m \ge 0`,
    :math:`(Q + mM) x = q`, :math:`Q + mM` is positive semidefinite, and
    :math:`m (r - x^\top M x) = 0`.

    Parameters
    ----------
    Q : p by p matrix
        Symmetric. It may be indefinite or singular.
    q : p numbers
    M : p by p matrix
        Symmetric and positive definite.
    r : float
        At least 0.

    Examples
    --------
    The hard case, where q has no part along the lowest eigenvector of Q:

    >>> solution = solve_qp1qc([[-1, 0], [0, 0.5]], [0, -0.5], np.eye(2), 1)
    >>> round(solution.value, 6), solution.multiplier
    (-1.166667, 1.0)
    """
    Q, q, M = _read(Q, q, M)
    r = as_number(r, "r", at_least=0)

    # With x = basis @ z, the ellipsoid becomes a ball.
    basis = ball_basis(M, "M")
    z, m = minimise_in_ball(basis.T @ Q @ basis, basis.T @ q, r)
    x = basis @ z
    return QP1QCSolution(x, float(x @ (Q @ x - 2 * q)), m)


def ball_basis(M: Array, name: str) -> Array:
    """The matrix for which w = basis @ z turns w'Mw into z'z."""
    if np.linalg.eigvalsh(unit_diagonal(M)[0])[0] <= 4 * len(M) * EPS:
        raise ValueError(
            f"{name} is not positive definite, so it leaves some direction unlimited. "
            "Add a positive number to its diagonal."
        )
    return np.asarray(solve_triangular(np.linalg.cholesky(M).T, np.eye(len(M))))


def minimise_in_ball(
    Q: Array, q: Array, r: float, *, uneven: bool = True
) -> tuple[Array, float]:
    """The minimiser of z'Qz - 2q'z over z'z <= r, and its multiplier.

    `uneven` says that the rows of Q may differ greatly in size. QR iteration, with the
    largest rows first, then keeps small eigenvalues that the faster method would lose.
    """
    if not len(q):
        return q, 0.0
    order = np.argsort(-np.abs(Q).max(axis=1))
    Q = Q[order][:, order]
    if not np.isfinite(np.abs(Q).sum()):
        raise ValueError("The quadratic overflows float64. Rescale the data.")
    # numpy where it will do: its threads and scipy's slow each other down.
    eigenvalues, vectors = eigh(Q, driver="ev") if uneven else np.linalg.eigh(Q)
    rotated, multiplier = minimise_diagonal(eigenvalues, q[order] @ vectors, r)
    z = np.empty_like(q)
    z[order] = vectors @ rotated
    return z, multiplier


def minimise_diagonal(eigenvalues: Array, q: Array, r: float) -> tuple[Array, float]:
    """The same for a diagonal Q, by Newton's method on the secular equation."""
    lowest = int(eigenvalues.argmin())
    least_multiplier = max(0.0, -float(eigenvalues[lowest]))
    z = np.zeros_like(q)
    if r == 0:
        return z, math.inf if q.any() else least_multiplier

    # The unknown is the multiplier's excess over its least value. That keeps its
    # digits however small it is, so a nearly hard case needs no threshold.
    gaps, pull = eigenvalues + least_multiplier, q / math.sqrt(r)
    size = max(gaps.max(), np.abs(pull).max())
    active = np.abs(pull) > NEGLIGIBLE * size
    gaps, pull = gaps[active] / size, pull[active] / size
    excess = float((np.abs(pull) - gaps).max(initial=0.0))
    for _ in range(MAX_STEPS):
        # 1 / length is concave in the excess, so Newton's method never overshoots.
        shifted = gaps + excess
        unit = pull / shifted
        length = math.sqrt(unit @ unit)
        if length <= 1 + ON_THE_SPHERE:
            break
        excess += (length - 1) * length**2 / float(unit @ (unit / shifted))

    z[active] = unit / max(length, 1.0)
    if excess == 0 and least_multiplier > 0 and length < 1:
        z[lowest] = math.sqrt(1 - length**2)  # The hard case.
    return z * math.sqrt(r), float(least_multiplier + excess * size)


def _read(Q: Data, q: Data, M: Data) -> tuple[Array, Array, Array]:
    """The three as arrays, matched to the order of Q by any labels that they have."""
    Q, M = read_symmetric(Q, "Q"), read_symmetric(M, "M")
    labelled = Q.labels is None and row_index(q) is not None
    if labelled and M.labels not in (None, as_names(q.index)):
        raise ValueError(
            "The labels of q and M differ, and Q has none to match them to. "
            "Pass Q as a DataFrame, or put q and M in the order of Q."
        )
    return Q.values, read_coefficients(q, "q", Q.columns), M.ordered(Q.columns)
