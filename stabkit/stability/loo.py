"""All n leave-one-out fits from one factorisation."""

from dataclasses import dataclass, field

import numpy as np

from stabkit._data.arguments import as_number
from stabkit._data.labels import Data, Labelled
from stabkit._data.sample import read_sample
from stabkit._data.summary import Summary
from stabkit._numerics.inverse import factor
from stabkit.kernels import MAX_ROWS, KernelLike, as_kernel


@dataclass(frozen=True, eq=False, repr=False)
class LeaveOneOut(Summary):
    r"""What `leave_one_out` found (chapters 4 to 6).

    Here :math:`f_{S_i}` is the fit without row i.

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


def leave_one_out(
    X: Data,
    y: Data,
    kernel: KernelLike,
    *,
    ridge: float = 0.0,
    max_rows: float = MAX_ROWS,
) -> LeaveOneOut:
    r"""Remove each row in turn, at the cost of one fit (chapters 4 to 6).

    With :math:`G = (K + \text{ridge}\,I)^{-1}`,

    .. math::

        r_i = \frac{(G y)_i}{G_{ii}}

    .. math::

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
    sample, ridge = read_sample(X, y, min_rows=2), as_number(ridge, "ridge", at_least=0)
    X, y = sample.X, sample.y

    # Theorem 6.1. For a singular K, `solve` and `diagonal` scale their rows alike, so
    # that the ratio has the limit of Proposition 6.5.
    K = as_kernel(kernel).on(X, max_rows)
    G = factor(K, ridge)
    residuals = G.solve(y) / G.diagonal()
    distances = abs(residuals) * G.root_diagonal_of_GKG()
    G.warn_if_doubtful(y)

    # Row i's training error is (1 - h_i) r_i, where h_i is its leverage.
    h = G.diagonal_of_KG()
    mse, cv_loo = np.mean(residuals**2), np.mean(residuals**2 * h * (2 - h))
    return LeaveOneOut(
        sample.by_row(residuals), sample.by_row(distances), float(mse), float(cv_loo)
    )
