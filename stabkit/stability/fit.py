"""Minimum-norm and ridge fits."""

from dataclasses import dataclass, field

import numpy as np

from stabkit._data.arguments import as_flag, as_number
from stabkit._data.labels import Data, Labelled
from stabkit._data.rows import Rows
from stabkit._data.sample import Sample, read_sample
from stabkit._numerics.kernel_matrix import KernelMatrix
from stabkit._numerics.pseudoinverse import Pseudoinverse
from stabkit.kernels import MAX_ROWS, KernelLike, as_kernel
from stabkit.models import Fitted, Model, feature_model, kernel_model


@dataclass(frozen=True, eq=False, repr=False)
class KernelFit(Fitted):
    r"""What `fit_kernel` found: :math:`b + \sum_i c_i k(\cdot, x_i)` (chapter 1).

    Attributes
    ----------
    kernel : callable
        As given.
    ridge : float
        As given.
    coef : array or Series
        :math:`c`, one number for each row of X.
    intercept : float
        :math:`b`, which is 0 unless it was asked for.
    norm : float
        :math:`\|f\|_H = \sqrt{c^\top K c}`, which leaves out the intercept.
    rank : int
        The rank of K, after any weights and the centring that an intercept brings.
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
    intercept: float = field(default=0.0, repr=False, kw_only=True)


def fit_kernel(
    X: Data,
    y: Data,
    kernel: KernelLike,
    *,
    ridge: float = 0.0,
    max_rows: float = MAX_ROWS,
    intercept: bool = False,
    sample_weight: Data = None,
) -> KernelFit:
    r"""Fit the least-squares function of least norm, or a ridge fit (chapter 1).

    .. math::

        f = \sum_i c_i k(\cdot, x_i)

    .. math::

        c = (K + \text{ridge}\,I)^\dagger y

    With no ridge, f interpolates the sample whenever some function can. With weights w
    and an intercept b, the fit minimises

    .. math::

        \sum_i w_i (y_i - b - f(x_i))^2 + \text{ridge}\,\|f\|_H^2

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
    intercept : bool
        Add a free constant, which the ridge does not shrink.
    sample_weight : n numbers, optional
        As in scikit-learn, doubling every weight is the same as halving the ridge. A
        weight of 0 drops its row.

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
    given, ridge = (
        read_sample(X, y, sample_weight),
        as_number(ridge, "ridge", at_least=0),
    )
    sample = given.kept(copy=False)
    K = kernel_matrix(sample, kernel, intercept, max_rows)
    return fit_matrix(K, sample, kernel, ridge, given.rows)


def kernel_matrix(
    sample: Sample, kernel: KernelLike, intercept: bool, max_rows: float
) -> KernelMatrix:
    """K, with the weights and any intercept folded in. `K.scaled` does that to y."""
    intercept = as_flag(intercept, "intercept")
    return as_kernel(kernel).on(sample.X, max_rows, sample.rows.weights, intercept)


def fit_matrix(
    K: KernelMatrix, sample: Sample, kernel: KernelLike, ridge: float, rows: Rows
) -> KernelFit:
    """The fit to a `sample`, which holds those of the caller's `rows` that are kept."""
    # Theorem 1.3 with no ridge, and Theorem 1.6 with one.
    G, y = Pseudoinverse(K, ridge), K.scaled(sample.y)
    c = K.s * G.solve(y)
    G.warn_if_doubtful(y)
    K.warn_of_lost_rows(ridge)

    # Both are f = sum of c_i k(., x_i), in the form that predicts most accurately.
    if K.features is None:
        a = K.s * G.solve_in_range(y)
        f: Model = kernel_model(a, 0.0, kernel, sample.X, sample.columns)
    else:
        f = feature_model(G.weights(y), kernel, sample.columns)
    b = 0.0
    if K.intercept:
        b = float(
            np.average(sample.y - f.predict_table(sample.table), weights=K.weights)
        )
    facts = G.norm(y), G.rank, G.condition_number
    return KernelFit(
        kernel, ridge, rows.labelled(c), *facts, f.with_intercept(b), intercept=b
    )
