"""Choose a kernel and a ridge by the exact leave-one-out error (chapters 4 and 17)."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

import stabkit.stability.grids as grids
from stabkit._data.arguments import as_count, as_flag, as_number
from stabkit._data.labels import Summary
from stabkit._data.sample import Rows, Sample, read_sample
from stabkit._numerics.diagnostics import each_warning_once, warn, with_progress
from stabkit._numerics.inverse import Pseudoinverse, SpectralInverse
from stabkit._numerics.kernel_matrix import KernelMatrix, diagonal
from stabkit._numerics.linalg import LARGEST, SPANNED, orthonormal, pivoted_cholesky
from stabkit._numerics.tall import Blocks
from stabkit._types import Array, Data, Positions
from stabkit.kernels import (
    Kernel,
    KernelLike,
    Linear,
    Standardised,
    as_kernel,
    evaluate,
    gram,
)
from stabkit.stability.clusters import read_clusters, sums_of_squared_residuals
from stabkit.stability.fit import MAX_ROWS, KernelFit, fit_matrix, sample_matrix
from stabkit.stability.loo import LeaveOneOut, leave_out
from stabkit.stability.scales import Scales

# Centres represent a fit if they miss it by under this share of its own error.
CLOSE_ENOUGH = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Summary):
    """What `tune` found (chapters 4 and 17).

    Attributes
    ----------
    kernel : callable
        The kernel with the least leave-one-out error. If the columns were standardised,
        it is the kernel on the standardised ones.
    ridge : float
        Its ridge.
    fit : KernelFit
        The fit with those two. It takes raw rows, and a linear one has its `weights` in
        raw units.
    errors : array
        The leave-one-out error, with a row for each kernel and a column for each
        ridge. The least is a little too hopeful, since it was chosen for being least.
    kernels : tuple
        The kernels tried.
    ridges : array
        The ridges tried.
    """

    kernel: KernelLike
    ridge: float
    fit: KernelFit = field(repr=False)
    errors: Array = field(repr=False)
    kernels: tuple[KernelLike, ...] = field(repr=False)
    ridges: Array = field(repr=False)
    _given: Sample = field(repr=False)
    _intercept: bool = field(repr=False)
    _standardise: bool = field(repr=False)
    _clusters: Positions | None = field(repr=False)

    @each_warning_once()
    def leave_one_out(self) -> LeaveOneOut:
        """`leave_one_out` for the tuned fit (chapter 17).

        It has the fit's kernel, ridge, intercept, weights and clusters, so its `mse` is
        the least of `errors`. The scales stay the same when a row is removed.

        Examples
        --------
        >>> from stabkit import Linear
        >>> tuned = tune([0, 1, 2, 3], [0, 2, 2, 4], Linear(), ridges=[1])
        >>> tuned.leave_one_out().residuals.round(2)
        array([-1.33,  0.71, -0.71,  1.33])
        """
        k, options = self._kernel_for(self._given), (self._intercept, self._clusters)
        return leave_out(self._given, k, self.ridge, math.inf, *options)

    @each_warning_once()
    def good_models(
        self, X: Data, y: Data, *, tolerance: float = 0.05, sample_weight: Data = None
    ) -> Any:
        r"""The `RashomonSet` of models that are about as good as the fit (chapter 13).

        A model must be good twice. On the training rows, its objective J may pass the
        fit's by `tolerance` times the leave-one-out error, where

        .. math::

            n J(f) &= \sum_i (y_i - f(x_i))^2 \\
                   &\quad + \text{ridge}\,\|f\|_H^2

        On the held-out rows X and y, its loss may pass the fit's by that share. With
        weights, the sum is weighted and n is their total. A kernel model's centres are
        as many of the training rows as the ranges need.

        This is Definition 13.9. The set describes models that are as good as the fit on
        these rows. On fresh ones some do worse, above all where the ridge is tiny. The
        set need not hold the true function, and with few training rows it does not.

        Parameters
        ----------
        X, y
            Raw rows that `tune` has not seen, and with `clusters` from other clusters.
            Rows that are largely the training rows are refused.
        tolerance : float
            0.05 allows 5% more.
        sample_weight : n numbers, optional
            The weights of these rows, as for `rashomon_set`.

        Examples
        --------
        >>> rng = np.random.default_rng(0)
        >>> X = rng.normal(size=(400, 2)) * [1, 1000]
        >>> y = np.sin(2 * X[:, 0]) + rng.normal(size=400) / 2
        >>> table = tune(X[:200], y[:200]).good_models(X[200:], y[200:]).table()
        >>> table[0].lower.value > 3, table[1].lower.value > 1
        (True, False)
        """
        from stabkit.reliance.near_fit import NearFit

        sample, f = self._given.kept(copy=False), self.fit._model
        w = sample.rows.w
        errors = sample.y - f.predict_table(sample.table)
        J = float((w @ errors**2 + self.ridge * self.fit.norm**2) / w.sum())
        r = as_number(tolerance, "tolerance", at_least=0) * float(self.errors.min())
        k = as_kernel(self._kernel_for(sample))
        near = NearFit(sample, k, self.ridge, self._intercept, r, J, f)
        clustered = self._clusters is not None
        return near.good_models(X, y, tolerance, sample_weight, clustered)

    def _kernel_for(self, sample: Sample) -> KernelLike:
        if not self._standardise:
            return self.kernel
        return Scales(sample).standardised(self.kernel, self._intercept)

    def model_class(self, headroom: float = 2, centres: int = 200) -> Any:
        r"""The class around the fit, for `rashomon_set` (chapter 13).

        .. math:: \|f\|_H^2 \le \text{headroom} \cdot \|\text{fit}\|_H^2

        `Linear` gives a `RidgeClass`. Any other kernel gives a `KernelClass`, whose
        offset is the fit's intercept and whose dictionary is the training rows. If
        they are more than `centres`, at most that many are chosen by pivoted Cholesky,
        with a warning if they cannot represent the fit. Like the fit, the class
        takes raw rows, and refuses a level that was not seen in training. The fit is
        its default `reference`.

        This is the source's class. Some of its models overfit the rows on which it is
        judged, so its ranges are too wide: for your own data, use `good_models`.

        Examples
        --------
        >>> from stabkit import Linear
        >>> tuned = tune([0, 1, 2, 3], [0, 2, 2, 4], Linear(), ridges=[1])
        >>> tuned.fit.weights.round(6), round(tuned.model_class().max_squared_norm, 6)
        (array([1.]), 2.0)
        """
        from stabkit.reliance.classes import RidgeClass
        from stabkit.reliance.kernel_class import KernelClass
        from stabkit.reliance.near_fit import check_width

        r = as_number(headroom, "headroom", above=0) * self.fit.norm**2
        sample, count = self._given.kept(copy=False), as_count(centres, "centres")
        k = as_kernel(kernel := self._kernel_for(sample))
        around: Any = {"_trained_on": sample.columns, "_fit": self.fit._model}
        if k.linear:
            M = None
            if isinstance(k, Standardised):
                check_width(sample.columns.width)
                M = np.diag(np.minimum(k.scale**2, LARGEST))
            return RidgeClass(r, M, self._intercept, **around)
        D, offset = sample.raw, self.fit.intercept
        if sample.n > count:
            D = D.take(_choose_centres(sample, k, count, self.fit, self.errors.min()))
        rows = nw.to_native(D.data, pass_through=True)
        return KernelClass(kernel, rows, r, offset, max_centres=count, **around)

    def plot(self, ax: Any = None) -> Any:
        """Draw the errors, on `ax` or on new axes, and return the axes.

        This needs the ``notebook`` extra.
        """
        from stabkit.notebook.plots import plot_tuning

        return plot_tuning(self.kernels, self.ridges, self.errors, self.ridge, ax)


@each_warning_once()
def tune(
    X: Data,
    y: Data,
    kernels: KernelLike | Iterable[KernelLike] | None = None,
    ridges: Data = None,
    *,
    intercept: bool = True,
    sample_weight: Data = None,
    max_rows: float = MAX_ROWS,
    standardise: bool | None = None,
    clusters: Data = None,
) -> Tuning:
    r"""Find the kernel and the ridge of least leave-one-out error (chapters 4 and 17).

    .. math::

        \text{error} = \frac{\sum_i w_i r_i^2}{\sum_i w_i}

    Here :math:`r_i` is the residual of `leave_one_out`. One eigendecomposition of each
    kernel's matrix serves every ridge. With no kernels, the result is the same in any
    units.

    Parameters
    ----------
    X, y, intercept, sample_weight, max_rows
        As for `fit_kernel`, except that there is an intercept by default.
    kernels : a kernel, or a list of them, optional
        By default `Linear`, and Gaussians from a bandwidth of the root of half the
        number of columns. That is halved and doubled for as long as it helps, and
        halved further while the rows are dense enough to show finer detail.
    ridges : numbers from 0 up, optional
        By default, four to each power of ten, over a range that suits the size of K.
        With no kernels, those below n / 100,000 are left out unless they lower the
        error by a tenth, since they make `Tuning.good_models` too loose.
    standardise : bool, optional
        Give each numeric column a deviation of 1, and with an intercept a mean of 0, on
        these rows. A constant column is then ignored. By default this is done only if
        there are no `kernels`. The fit and its models take raw rows either way.
    clusters : n labels, optional
        Leave out whole clusters, as in `leave_one_out`.

    Returns
    -------
    Tuning

    Warns
    -----
    NumericalWarning
        If the best ridge is at the edge of its grid, or the best of three or more
        bandwidths that you passed is at their edge. A better one may lie beyond. Also
        if you pass `kernels` and no `standardise`, and the scales are very unequal.

    Examples
    --------
    >>> from stabkit import RBF
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(-3, 3, size=100)
    >>> y = 5 + np.sin(2 * x) + rng.normal(size=100) / 10
    >>> tuned = tune(x, y, [RBF(b) for b in (0.1, 1.0, 10.0)])
    >>> tuned.kernel, tuned.fit.predict([0.8]).round(1)
    (RBF(bandwidth=1.0), array([6.]))
    """
    given = _copy(read_sample(X, y, sample_weight, min_rows=2))
    sample, labels = given.kept(copy=False), read_clusters(given.rows, clusters)
    own, scales = kernels is not None, Scales(sample)
    shape = sample.n, scales.varying
    tried = (
        grids.read_kernels(kernels) if own else grids.default_kernels(*shape, max_rows)
    )
    scaled = not own if standardise is None else as_flag(standardise, "standardise")

    def on_raw_rows(k: KernelLike) -> KernelLike:
        return scales.standardised(k, intercept) if scaled else k

    def matrix(k: KernelLike) -> KernelMatrix:
        return sample_matrix(on_raw_rows(k), sample, max_rows, intercept)

    matrices = list(map(matrix, tried))
    grid = (
        grids.default_ridges(matrices) if ridges is None else grids.read_ridges(ridges)
    )
    unit_free = not grid.any() and tried == (Linear(),)  # Least squares.
    if own and standardise is None and not unit_free:
        scales.warn_if_unequal()
    kept = None if labels is None else labels[given.rows.kept]
    errors, best_K = list[Array](), matrices[0]

    def attempt(K: KernelMatrix) -> None:
        nonlocal best_K  # Only the best kernel's eigenvectors are kept.
        errors.append(_errors(K, K.scaled(sample.y), grid, kept))
        if errors[-1].min() < np.min(errors[:-1], initial=np.inf):
            best_K = K

    for _ in with_progress(tried, len(tried), "kernels"):
        attempt(matrices.pop(0))
    while not own and (further := grids.further_kernel(tried, errors, *shape)):
        tried += (further,)
        attempt(matrix(further))

    table, shown = np.array(errors), np.ones(len(grid), dtype=bool)
    if not own and ridges is None:
        shown = grids.worth_using(grid / (best_K.s @ best_K.s), table)
    best, column = np.unravel_index(table[:, shown].argmin(), table[:, shown].shape)
    kernel, ridge = tried[best], float(grid[shown][column])
    grids.warn_of_ridge_at_edge(ridge, grid, table[best], by_default=ridges is None)
    if own:
        grids.warn_of_bandwidth_at_edge(kernel, tried, table.min(axis=1))

    K = best_K if best == table.min(axis=1).argmin() else matrix(kernel)
    fit = fit_matrix(K, sample, on_raw_rows(kernel), ridge, given.rows)
    found = kernel, ridge, replace(fit, kernel=kernel), table[:, shown], tried
    return Tuning(*found, grid[shown], given, bool(intercept), scaled, labels)


def _errors(
    K: KernelMatrix, y: Array, ridges: Array, clusters: Positions | None
) -> Array:
    """Theorem 6.1 for every ridge. The rows of y and K carry the weights."""
    if clusters is None and isinstance(K.F, Blocks):
        clusters = np.arange(len(y))  # That route needs only a block at a time.
    sums = np.empty(len(ridges))
    # With no ridge, an eigenvalue that rounding has hidden is treated differently.
    for some in filter(np.any, (ridges == 0, ridges > 0)):
        if clusters is None:
            rows = SpectralInverse(K, ridges[some].min())
            sums[some] = rows.sums_of_squared_residuals(y, ridges[some])
            rows.warn_of_residuals(y)
        else:
            G = Pseudoinverse(K, ridges[some].min())
            sums[some] = sums_of_squared_residuals(G, y, clusters, ridges[some])
            G.warn_of_error()
    return sums / (K.s @ K.s)


def _copy(sample: Sample) -> Sample:
    """All the rows, in memory that the caller cannot change."""
    n, index, weights = sample.n, sample.rows.index, sample.rows.weights
    return replace(replace(sample, rows=Rows(n)).kept(), rows=Rows(n, index, weights))


def _choose_centres(
    sample: Sample, k: Kernel, count: int, fit: KernelFit, error: float
) -> Positions:
    """At most `count` rows whose kernel functions nearly span those of all the rows."""
    X, w, k_xx = sample.X, sample.rows.shares, diagonal(partial(gram, k), sample.X)
    w = np.full(len(X), 1 / len(X)) if w is None else w
    # In turn, take a row whose k(., x) is far from the span of those so far, and where
    # they miss the fit. Distance alone would spend the centres on outlying rows.
    f = fit._model.predict_table(sample.table) - fit.intercept
    pivots, R = pivoted_cholesky(
        lambda i: evaluate(k, X[[i]], X)[0], k_xx, SPANNED * k_xx, count, f, w
    )

    # The rows of R span the values, on X, of the models on these centres.
    f, U = np.sqrt(w) * f, orthonormal((np.sqrt(w) * R).T)
    miss = float(np.sum((f - U @ (f @ U)) ** 2))
    if miss > CLOSE_ENOUGH * error and len(pivots) == count:
        warn(
            f"The {count:,} centres cannot represent the fit: the nearest model misses "
            f"it by {miss / error:.0%} of its leave-one-out error. So the class's "
            "models may all be worse than the fit. Pass "
            f"centres={min(2 * count, sample.n)} or more, or use a wider kernel."
        )
    return np.sort(pivots)
