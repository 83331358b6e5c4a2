"""Bounds on how far an interpolant moves when one row is removed (chapters 5 to 7)."""

import math
from dataclasses import dataclass

from scipy.linalg import norm

from stabkit._data.labels import Summary
from stabkit._data.sample import read_sample
from stabkit._numerics.inverse import Pseudoinverse
from stabkit._types import Data
from stabkit.kernels import KernelLike, as_kernel
from stabkit.stability.fit import MAX_ROWS, kernel_matrix


@dataclass(frozen=True, repr=False)
class StabilityBounds(Summary):
    """What `stability_bounds` found (chapters 5 to 7).

    Attributes
    ----------
    printed : float
        The published formula: the condition-number bound (Lemma 6.3), or for `Linear`
        the linear bound (Theorem 5.4). It is a bound only if `valid`.
    sharp : float
        The sharp bound (Theorem 7.1), or infinity if not `valid`.
    valid : bool
        Whether an interpolant exists: y is in the range of K, to within rounding.
    """

    printed: float
    sharp: float
    valid: bool


def stability_bounds(
    X: Data, y: Data, kernel: KernelLike, *, max_rows: float = MAX_ROWS
) -> StabilityBounds:
    r"""Bound every leave-one-out distance of the minimum-norm fit (chapters 5 to 7).

    With :math:`\lambda_{\min}` the least nonzero eigenvalue of K,

    .. math::

        \text{sharp} = \frac{\|y\|}{\sqrt{\lambda_{\min}}}

    .. math::

        \text{printed} = \|K^{1/2}\|\,\|K^\dagger\|\,\text{cond}(K)\,\|y\|

    The second is :math:`\text{cond}(K)^{3/2}` times the first. For `Linear`, the
    printed bound :math:`\|X^\dagger\|\,\|y\|` is already sharp.

    Parameters
    ----------
    X, y, kernel, max_rows
        As for `fit_kernel`.

    Returns
    -------
    StabilityBounds

    Warns
    -----
    NumericalWarning
        If rounding makes the least eigenvalue doubtful.

    Examples
    --------
    >>> from stabkit import RBF, leave_one_out, stability_bounds
    >>> sample = [0, 1, 3], [1, 0, 2], RBF(1.0)
    >>> bounds = stability_bounds(*sample)
    >>> bool(leave_one_out(*sample).distances.max() < bounds.sharp < bounds.printed)
    True
    """
    sample = read_sample(X, y)
    G = Pseudoinverse(kernel_matrix(kernel, sample.X, max_rows))
    G.warn_of_error()
    valid = not G.outside_range(sample.y).any()
    if not G.rank:
        return StabilityBounds(0.0, 0.0 if valid else math.inf, valid)

    lambda_min, cond = G.values[-1], G.condition_number
    sharp = float(norm(sample.y)) / math.sqrt(lambda_min)
    printed = sharp if as_kernel(kernel).linear else cond**1.5 * sharp
    return StabilityBounds(printed, sharp if valid else math.inf, valid)
