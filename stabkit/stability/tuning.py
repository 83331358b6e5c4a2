"""Choose a kernel and a ridge by the exact leave-one-out error (chapters 4 and 17)."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from stabkit._data.arguments import as_count, as_number
from stabkit._data.labels import Summary
from stabkit._data.sample import Sample, read_sample
from stabkit._data.table import read_vector
from stabkit._numerics.diagnostics import each_warning_once, warn, with_progress
from stabkit._numerics.inverse import SpectralInverse
from stabkit._numerics.kernel_matrix import KernelMatrix, diagonal
from stabkit._numerics.linalg import lengths, orthonormal, pivoted_cholesky
from stabkit._types import Array, Data, Positions
from stabkit.kernels import Kernel, KernelLike, as_kernel, evaluate, gram
from stabkit.stability.fit import MAX_ROWS, KernelFit, fit_matrix, kernel_matrix

# The default ridges run between these multiples of the trace of K: from the least that
# rounding leaves alone, to one that leaves almost nothing of the fit.
LEAST_RIDGE, GREATEST_RIDGE, PER_DECADE = 1e-8, 10.0, 4
# They also reach this share of the faintest feature's sum of squares.
BELOW_FAINTEST = 1e-4
# Errors that differ by less than this share have levelled off.
LEVEL = 1e-3
# A row this near the span, as a share of its k(x, x), would add only rounding.
SPANNED = 1e-11
# Centres represent a fit if they miss it by under this share of its own error.
CLOSE_ENOUGH = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Summary):
    """What `tune` found (chapters 4 and 17).

    Attributes
    ----------
    kernel : callable
        The kernel with the least leave-one-out error.
    ridge : float
        Its ridge.
    fit : KernelFit
        The fit with those two.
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
    _sample: Sample = field(repr=False)
    _intercept: bool = field(repr=False)

    def model_class(self, headroom: float = 2, centres: int = 200) -> Any:
        r"""The class around the fit, for `rashomon_set` (chapter 13).

        .. math:: \|f\|_H^2 \le \text{headroom} \cdot \|\text{fit}\|_H^2

        `Linear` gives a `RidgeClass`. Any other kernel gives a `KernelClass`, whose
        offset is the fit's intercept and whose dictionary is the training rows. If
        they are more than `centres`, at most that many are chosen by pivoted Cholesky,
        with a warning if they cannot represent the fit. Like the fit, the class
        refuses a level that was not seen in training.

        Examples
        --------
        >>> from stabkit import Linear
        >>> tuned = tune([0, 1, 2, 3], [0, 2, 2, 4], Linear(), ridges=[1])
        >>> tuned.fit.weights.round(6), round(tuned.model_class().max_squared_norm, 6)
        (array([1.]), 2.0)
        """
        from stabkit.reliance.classes import RidgeClass
        from stabkit.reliance.kernel_class import KernelClass

        r = as_number(headroom, "headroom", above=0) * self.fit.norm**2
        count, k = as_count(centres, "centres"), as_kernel(self.kernel)
        sample, columns = self._sample, self._sample.columns
        if k.linear:
            return RidgeClass(r, intercept=self._intercept, _trained_on=columns)
        D, offset = sample.raw, self.fit.intercept
        if sample.n > count:
            D = D.take(_choose_centres(sample, k, count, self.fit, self.errors.min()))
        rows = nw.to_native(D.data, pass_through=True)
        return KernelClass(
            self.kernel, rows, r, offset, max_centres=count, _trained_on=columns
        )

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
    kernels: KernelLike | Iterable[KernelLike],
    ridges: Data = None,
    *,
    intercept: bool = True,
    sample_weight: Data = None,
    max_rows: float = MAX_ROWS,
) -> Tuning:
    r"""Find the kernel and the ridge of least leave-one-out error (chapters 4 and 17).

    .. math::

        \text{error} = \frac{\sum_i w_i r_i^2}{\sum_i w_i}

    Here :math:`r_i` is the residual of `leave_one_out`. One eigendecomposition of each
    kernel's matrix serves every ridge. A ridge and a bandwidth depend on the columns'
    units, so standardise the numeric ones first.

    Parameters
    ----------
    X, y, intercept, sample_weight, max_rows
        As for `fit_kernel`, except that there is an intercept by default.
    kernels : a kernel, or a list of them
    ridges : numbers from 0 up, optional
        By default, four to each power of ten, over a range that suits the size of K.

    Returns
    -------
    Tuning

    Warns
    -----
    NumericalWarning
        If the best ridge is at the edge of its grid, or the best bandwidth is at the
        edge of three or more. A better one may lie beyond.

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
    given = read_sample(X, y, sample_weight, min_rows=2)
    sample, kernels = given.kept(), _read_kernels(kernels)
    X, w = sample.X, sample.rows.weights
    matrices = [kernel_matrix(k, X, max_rows, w, intercept) for k in kernels]
    grid = _default_ridges(matrices) if ridges is None else _read_ridges(ridges)

    errors, best, best_K = np.full((len(kernels), len(grid)), np.inf), 0, matrices[0]
    for k in with_progress(range(len(kernels)), len(kernels), "kernels"):
        K = matrices.pop(0)  # Only the best kernel's eigenvectors are kept.
        errors[k] = _errors(K, K.scaled(sample.y), grid)
        if errors[k].min() < errors[best].min():
            best, best_K = k, K

    kernel, ridge = kernels[best], float(grid[errors[best].argmin()])
    _warn_of_ridge_at_edge(ridge, grid, errors[best], by_default=ridges is None)
    _warn_of_bandwidth_at_edge(kernel, kernels, errors.min(axis=1))
    fit = fit_matrix(best_K, sample, kernel, ridge, given.rows)
    return Tuning(kernel, ridge, fit, errors, kernels, grid, sample, bool(intercept))


def _errors(K: KernelMatrix, y: Array, ridges: Array) -> Array:
    """Theorem 6.1 for every ridge. The rows of y and K carry the weights."""
    errors = np.empty(len(ridges))
    # With no ridge, an eigenvalue that rounding has hidden is treated differently.
    for some in filter(np.any, (ridges == 0, ridges > 0)):
        G = SpectralInverse(K, ridges[some].min())
        errors[some] = G.sums_of_squared_residuals(y, ridges[some]) / (K.s @ K.s)
        G.warn_of_residuals(y)
    return errors


def _read_kernels(kernels: Any) -> tuple[KernelLike, ...]:
    several = isinstance(kernels, Iterable) and not isinstance(kernels, str)
    if not (found := tuple(kernels) if several else (kernels,)):
        raise ValueError("kernels is empty. Pass at least one, such as RBF(1.0).")
    if not all(map(callable, found)):
        raise TypeError(
            "kernels must be a kernel such as RBF(1.0) or Linear(), or a list of them, "
            f"not {kernels!r}."
        )
    return found


def _read_ridges(ridges: Data) -> Array:
    grid = read_vector([ridges] if np.isscalar(ridges) else ridges, "ridges").copy()
    if grid.min() < 0:
        raise ValueError(f"ridges holds {grid.min():g}. Pass numbers from 0 up.")
    return grid


def _default_ridges(matrices: list[KernelMatrix]) -> Array:
    ends = []
    for K in matrices:
        if K.features is None:
            parts = np.array([K.s**2 @ diagonal(K.gram, K.X)])
        else:
            parts = lengths(K.scaled(K.features)) ** 2
        if (trace := parts.sum()) > 0:
            faintest = BELOW_FAINTEST * parts[parts > 0].min()
            ends += [min(LEAST_RIDGE * trace, faintest), GREATEST_RIDGE * trace]
    if not ends:
        raise ValueError("Every column of X is constant, so there is nothing to tune.")
    count = 1 + round(PER_DECADE * np.log10(max(ends) / min(ends)))
    return np.geomspace(min(ends), max(ends), count)


def _warn_of_ridge_at_edge(
    ridge: float, ridges: Array, errors: Array, by_default: bool
) -> None:
    # The default grid runs so low that the error has usually levelled off there.
    level = by_default and errors[PER_DECADE] <= (1 + LEVEL) * errors[0]
    if ridges.min() < ridge == ridges.max():
        cure = "Add larger ridges. If the largest still wins, X does not predict y"
    elif 0 < ridge == ridges.min() < ridges.max() and not level:
        cure = "Add smaller ridges, or try a narrower kernel"
    else:
        return
    warn(f"The best of the ridges, {ridge:.3g}, is at the edge of their grid. {cure}.")


def _warn_of_bandwidth_at_edge(
    best: Any, kernels: tuple[Any, ...], errors: Array
) -> None:
    alike = [kernel for kernel in kernels if type(kernel) is type(best)]
    widths = sorted({k.bandwidth for k in alike if hasattr(k, "bandwidth")})
    if len(widths) >= 3 and best.bandwidth in (widths[0], widths[-1]):
        cure = f"Add a {'narrower' if best.bandwidth == widths[0] else 'wider'} one"
        if errors.max() <= (1 + LEVEL) * errors.min():
            cure = "All do about equally well, so check that X is standardised"
        warn(
            f"The best of the kernels has its bandwidth, {best.bandwidth:.3g}, at the "
            f"edge of their grid. {cure}."
        )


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
