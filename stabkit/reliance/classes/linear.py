"""The class of all linear models."""

from dataclasses import dataclass

import numpy as np

from stabkit._data.arguments import as_flag
from stabkit._data.sample import Sample
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.least_squares import LeastSquares, clearly_interpolates
from stabkit._numerics.linalg import Array, orthonormal
from stabkit.models import LinearModel
from stabkit.reliance.classes.base import GroupLosses, ModelClass, unbounded
from stabkit.reliance.classes.collinear import without_free_moves
from stabkit.reliance.classes.linear_cost import LinearCost
from stabkit.reliance.classes.moments import MomentLosses, Moments, sample_moments
from stabkit.reliance.search.extremes import LinearFunctions
from stabkit.reliance.search.quadratics import Affine, Quadratics, SumOfSquares


@dataclass(frozen=True)
class LinearClass(ModelClass):
    r"""Every linear model, with no limit on its coefficients (chapter 10).

    .. math:: f(x) = w_0 + x^\top w

    One pass over the rows serves every group. There is no duality gap, so each end's
    value meets its bound, unless collinear columns make the upper end infinite. For
    an additive model, expand each variable into basis columns and group them.

    Parameters
    ----------
    intercept : bool
        Whether :math:`w_0` is free. Otherwise it is 0.

    Examples
    --------
    >>> from stabkit import model_class_reliance
    >>> X, y = [[0, 1], [1, 0], [2, 2], [3, 1], [4, 3]], [1, 0, 4, 5, 6]
    >>> result = model_class_reliance(LinearClass(), X, y, 0, epsilon=0.1)
    >>> result.lower.value < result.upper.value
    True
    """

    intercept: bool = True

    def __post_init__(self) -> None:
        as_flag(self.intercept, "intercept")

    def losses(self, sample: Sample) -> "LinearLosses":
        n, d = sample.n, sample.columns.width
        if d >= n and clearly_interpolates(sample.X, sample.y, self.intercept):
            raise ValueError(
                f"model_class interpolates these rows: {d:,} columns can fit {n:,} "
                "rows exactly, and reliance divides by the loss. Use more rows, fewer "
                "columns, or a RidgeClass with a small max_squared_norm."
            )
        return self.losses_from_moments(sample_moments(sample))

    def losses_from_moments(self, moments: Moments) -> "LinearLosses":
        return LinearLosses(moments, self.intercept)

    def predictions_within(self, feature_bound: float | None) -> tuple[float, float]:
        raise unbounded("has no norm limit")


class LinearLosses(MomentLosses):
    """Least squares, and coordinates z around it in which e_orig grows by z'z."""

    def __init__(self, moments: Moments, intercept: bool) -> None:
        super().__init__(moments, intercept)
        zero, doubtful = moments.resolutions
        X, y = moments.design(intercept)
        self.fit = fit = LeastSquares(X, moments.sizes[:-1], zero)
        self.w, self.least_loss = Affine(fit.solve(y), fit.whiten), fit.loss(y)
        self.best = np.zeros(len(fit.kept))
        self.e_orig = SumOfSquares(self.best + 1, self.best, self.least_loss)

        moments.check_least_loss(self.least_loss, self.w.a)
        if thin := set(self.columns.owners[fit.kept[fit.pivots < doubtful]]):
            warn(
                f"Columns {list(self.columns.named(sorted(thin)))} differ from a "
                "constant, or from a mix of the others, only in their last digits, so "
                "the range is doubtful. Drop or centre them, or use a RidgeClass."
            )

    def on(self, sample: Sample) -> "LinearLosses":
        return LinearClass(self.intercept).losses(sample)

    def best_model(self) -> LinearModel:
        return self.model(self.w.a)

    def for_search(self, cost: LinearCost) -> GroupLosses:
        w, infinite, collinear = without_free_moves(
            self.w, cost, self.fit, self.columns
        )
        # z matters only where it moves u or v: two directions for each column switched.
        basis = orthonormal((np.concatenate([cost.U, cost.V]) @ w.A).T)
        w, origin = Affine(w.a, w.A @ basis), np.zeros(basis.shape[1])
        e_orig = SumOfSquares(origin + 1, origin, self.least_loss)
        return GroupLosses(
            Quadratics(e_orig, cost(w), None, origin, self.intercept, infinite),
            lambda z, shift: self.model(w(z), shift),
            float(cost(self.w.a)),
            collinear,
        )

    def combinations(self, A: Array, offset: float, shift: float) -> LinearFunctions:
        values = Affine(offset + A @ self.w.a, A @ self.w.A)
        return LinearFunctions(values, shift, self.fit.unseen(A, shift).astype(float))
