"""Minimum-norm and ridge fits."""

from dataclasses import dataclass, field

from stabkit._data.arguments import as_number
from stabkit._data.labels import Data, Labelled
from stabkit._data.sample import read_sample
from stabkit._numerics.pseudoinverse import Pseudoinverse
from stabkit.kernels import MAX_ROWS, KernelLike, as_kernel
from stabkit.models import Fitted, Model, feature_model, kernel_model


@dataclass(frozen=True, eq=False, repr=False)
class KernelFit(Fitted):
    r"""What `fit_kernel` found: :math:`f = \sum_i c_i k(\cdot, x_i)` (chapter 1).

    Attributes
    ----------
    kernel : callable
        As given.
    ridge : float
        As given.
    coef : array or Series
        :math:`c`, one number for each row of X.
    norm : float
        :math:`\|f\|_H = \sqrt{c^\top K c}`.
    rank : int
        The rank of K.
    condition_number : float
        The largest eigenvalue of K + ridge I over the least nonzero one.
    """

    kernel: KernelLike
    ridge: float
    coef: Labelled = field(repr=False)
    norm: float
    rank: int
    condition_number: float
    _model: Model = field(repr=False)


def fit_kernel(
    X: Data,
    y: Data,
    kernel: KernelLike,
    *,
    ridge: float = 0.0,
    max_rows: float = MAX_ROWS,
) -> KernelFit:
    r"""Fit the least-squares function of least norm, or a ridge fit (chapter 1).

    .. math::

        f = \sum_i c_i k(\cdot, x_i)

    .. math::

        c = (K + \text{ridge}\,I)^\dagger y

    With no ridge, f interpolates the sample whenever some function can.

    Parameters
    ----------
    X : array, nested list or DataFrame, n by d
        One row a sample. A flat list is one column, and a category is one 0/1
        column for each level.
    y : array, list or Series
        One target a row.
    kernel : callable
        ``kernel(A, B)`` gives a positive semidefinite kernel's matrix.
        scikit-learn's serve too, but a ``WhiteKernel`` term is 0 when called so:
        pass its noise level as `ridge`.
    ridge : float
        The number added to the diagonal of K.
    max_rows : int
        Refuse to form a matrix with more entries than a K of this many rows. `Linear`
        forms none, and `Polynomial` only its features if they are few.

    Returns
    -------
    KernelFit

    Warns
    -----
    NumericalWarning
        If rounding may have changed the answer by more than about 1 part in 100,000.
        Rows or columns that are dependent to the last digit count as dependent.

    Examples
    --------
    No function passes through both (0, 0) and (0, 1), so the fit takes their mean:

    >>> from stabkit import RBF, fit_kernel
    >>> fit = fit_kernel([0, 0, 1], [0, 1, 2], RBF(1.0))
    >>> fit.predict([0, 1]).round(6), fit.rank
    (array([0.5, 2. ]), 2)
    """
    sample, ridge = read_sample(X, y), as_number(ridge, "ridge", at_least=0)
    X, y = sample.X, sample.y

    # Theorem 1.3 with no ridge, and Theorem 1.6 with one.
    K = as_kernel(kernel).on(X, max_rows)
    G = Pseudoinverse(K, ridge)
    c = G.solve(y)
    G.warn_if_doubtful(y)

    # Both are f = sum of c_i k(., x_i), in the form that predicts most accurately.
    if K.features is None:
        f: Model = kernel_model(G.solve_in_range(y), 0.0, kernel, X, sample.columns)
    else:
        f = feature_model(G.weights(y), kernel, sample.columns)
    return KernelFit(
        kernel, ridge, sample.by_row(c), G.norm(y), G.rank, G.condition_number, f
    )
