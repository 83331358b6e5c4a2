"""Minimum-norm and ridge fits (chapter 1)."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from stabkit._data.arguments import as_flag, as_number, as_size_limit
from stabkit._data.sample import Rows, Sample, read_sample
from stabkit._numerics.inverse import Pseudoinverse
from stabkit._numerics.kernel_matrix import KernelMatrix
from stabkit._numerics.tall import Blocks, is_tall, tall_matrix
from stabkit._types import Array, Data, Labelled
from stabkit.kernels import Kernel, KernelLike, as_kernel, gram
from stabkit.models import (
    FeatureModel,
    Fitted,
    KernelModel,
    LinearModel,
    Model,
    feature_model,
    kernel_model,
)

# One kernel matrix of this many rows takes 200 MB, and seconds to factor.
MAX_ROWS = 5_000
# So few features are cheap to factor, however few the rows.
FEW_FEATURES = 500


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
        :math:`c`, one number for each row of X. A linear fit also has `weights`, with
        one for each column.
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
    given = read_sample(X, y, sample_weight)
    sample, ridge = given.kept(copy=False), as_number(ridge, "ridge", at_least=0)
    K = sample_matrix(kernel, sample, max_rows, intercept)
    return fit_matrix(K, sample, kernel, ridge, given.rows)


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
    f: KernelModel | LinearModel | FeatureModel
    if K.features is None:
        a = K.s * G.solve_in_range(y)
        f = kernel_model(a, 0.0, kernel, sample.X, sample.columns)
    else:
        f = feature_model(G.weights(y), as_kernel(kernel), sample.columns)
    if K.intercept:
        errors = sample.y - f.predict_table(sample.table)
        f = replace(f, intercept=float(np.average(errors, weights=K.weights)))
    facts = G.norm(y), G.rank, G.condition_number
    return KernelFit(kernel, ridge, rows.labelled(c), *facts, f, intercept=f.intercept)


def sample_matrix(
    kernel: KernelLike, sample: Sample, max_rows: float, intercept: bool
) -> KernelMatrix:
    """The `kernel_matrix` of a sample, whose categories may be too large to expand."""
    k, w, n, d = as_kernel(kernel), sample.rows.weights, sample.n, sample.columns.width
    check_rows(k, (n, d), _has_few_features(k, n, d), max_rows)
    if k.linear and sample.columns.levels and is_tall(n, d):
        features = Blocks(lambda rows: k.features(sample.table.take(rows)), n)
        with suppress(np.linalg.LinAlgError):
            return tall_matrix(features, w, as_flag(intercept, "intercept"))
    return kernel_matrix(k, sample.X, max_rows, w, intercept)


def kernel_matrix(
    kernel: KernelLike,
    X: Array,
    max_rows: float,
    weights: Array | None = None,
    intercept: bool = False,
) -> KernelMatrix:
    """K, with the weights and any intercept folded in. `K.scaled` does that to y.

    It is held as features if they cost about as little as K itself.
    """
    k, intercept = as_kernel(kernel), as_flag(intercept, "intercept")
    few = _has_few_features(k, *X.shape)
    check_rows(k, X.shape, few, max_rows)
    F, facts = k.features(X) if few else None, (k.semidefinite, k.definite)
    return KernelMatrix(X, partial(gram, k), F, *facts, weights, intercept)


def _has_few_features(k: Kernel, n: int, d: int) -> bool:
    return k.linear or k.feature_count(d) <= max(2 * n, FEW_FEATURES)


def check_rows(
    k: Kernel, shape: Sequence[int], as_features: bool, max_rows: float, name: str = "X"
) -> None:
    """Refuse to form a matrix that is larger than `max_rows` by `max_rows`."""
    (n, d), limit = shape, as_size_limit(max_rows, "max_rows")
    m = min(n, k.feature_count(d)) if as_features else n
    if n * m > limit**2 and not k.linear:
        most, gigabytes = limit**2 // m if m < n else limit, 8 * n * m / 10**9
        raise ValueError(
            f"{name} has {n:,} rows, and the limit is {most:,.0f}: each copy of "
            f"its {n:,} by {m:,} matrix takes {gigabytes:.2g} GB. Pass "
            f"max_rows={math.ceil(math.sqrt(n * m))} to go ahead, use fewer "
            "rows, or use Linear() on random_fourier_features."
        )
