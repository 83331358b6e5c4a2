"""The global minimum of a quadratic, convex or not, over an ellipsoid (chapter 11)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh, solve_triangular

from stabkit._data.arguments import as_number
from stabkit._data.labels import as_names, row_index
from stabkit._data.table import read_coefficients, read_symmetric
from stabkit._numerics.linalg import EPS, unit_diagonal
from stabkit._types import Array, Data

# An entry of q below this share of the problem's size is 0, lest a division overflow.
NEGLIGIBLE = 1e-200
# Newton's method stops a few last digits from the sphere, in far fewer steps than this.
ON_THE_SPHERE, MAX_STEPS = 1e-15, 200
# Up to this size, LAPACK's fast method is QR iteration anyway.
ALWAYS_QR = 25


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

        \min_{x^\top M x \,\le\, r}\ x^\top Q x - 2 q^\top x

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
    sizes = np.abs(Q).max(axis=1)
    order = (-sizes).argsort()
    Q = Q.take(order, 0).take(order, 1)
    if not math.isfinite(sum(sizes.tolist()) * len(q)):
        raise ValueError("The quadratic overflows float64. Rescale the data.")
    # numpy where it will do: its threads and scipy's slow each other down.
    slow = uneven and len(q) > ALWAYS_QR
    eigenvalues, vectors = eigh(Q, driver="ev") if slow else np.linalg.eigh(Q)
    rotated, multiplier = minimise_diagonal(eigenvalues, q[order] @ vectors, r)
    z = np.empty_like(q)
    z[order] = vectors @ rotated
    return z, multiplier


def minimise_diagonal(eigenvalues: Array, p: Array, r: float) -> tuple[Array, float]:
    """The same for a diagonal Q: the three cases of Proposition 11.5."""
    lowest = int(eigenvalues.argmin())
    m_0, z = max(0.0, -float(eigenvalues[lowest])), np.zeros_like(p)
    if r == 0:
        return z, math.inf if p.any() else m_0

    # Work in units where r is 1, and so is the largest number.
    shifted, p = eigenvalues + m_0, p / math.sqrt(r)
    size = np.maximum(shifted, sizes := np.abs(p)).max()
    nonzero = sizes > NEGLIGIBLE * size
    z[nonzero], excess = _solve_secular(shifted[nonzero] / size, p[nonzero] / size)
    # With an excess this is the easy case. Without, it is interior if m_0 is 0.
    if excess == 0 and m_0 > 0 and z @ z < 1:
        z[lowest] = math.sqrt(1 - z @ z)  # The hard case.
    return z * math.sqrt(r), float(m_0 + excess * size)


def _solve_secular(shifted: Array, p: Array) -> tuple[Array, float]:
    """z = p / (lambda + m) at the least m >= m_0 with N(m) <= 1, and m - m_0.

    `shifted` is lambda + m_0, and N(m) is z'z (equation 11.2). Solving for the excess
    m - m_0 keeps its digits however small it is, so a nearly hard case needs no care.
    """
    excess = float((np.abs(p) - shifted).max(initial=0.0))
    for _ in range(MAX_STEPS):
        z = p / (divisors := shifted + excess)
        length = math.sqrt(z @ z)
        if length <= 1 + ON_THE_SPHERE:
            break
        # 1 / length is concave in the excess, so Newton's method never overshoots.
        excess += (length - 1) * length**2 / float(z @ (z / divisors))
    return z / max(length, 1.0), excess


def _read(Q: Data, q: Data, M: Data) -> tuple[Array, Array, Array]:
    """The three as arrays, matched to the order of Q by any labels that they have."""
    (Q, columns), names = read_symmetric(Q, "Q"), read_symmetric(M, "M")[1].names
    labelled = columns.names is None and row_index(q) is not None
    if labelled and names not in (None, as_names(q.index)):
        raise ValueError(
            "The labels of q and M differ, and Q has none to match them to. "
            "Pass Q as a DataFrame, or put q and M in the order of Q."
        )
    return Q, read_coefficients(q, "q", columns), read_symmetric(M, "M", columns)[0]
