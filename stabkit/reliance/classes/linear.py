"""The class of all linear models."""

from dataclasses import dataclass

import numpy as np

from stabkit._data.arguments import as_flag
from stabkit._data.sample import Sample
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.least_squares import LeastSquares, clearly_interpolates
from stabkit.models import LinearModel
from stabkit.reliance.classes.base import (
    ClassLosses,
    Collinear,
    GroupLosses,
    ModelClass,
    unbounded,
)
from stabkit.reliance.classes.moments import Moments, sample_moments
from stabkit.reliance.search.quadratics import Affine, Quadratics, SumOfSquares
from stabkit.reliance.switching import Switch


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

    def losses(self, sample: Sample, max_pairs: float) -> ClassLosses:
        n, d = sample.n, sample.columns.width
        if d >= n and clearly_interpolates(sample.X, sample.y, self.intercept):
            raise ValueError(
                f"model_class interpolates these rows: {d:,} columns can fit {n:,} "
                "rows exactly, and reliance divides by the loss. Use more rows, fewer "
                "columns, or a RidgeClass with a small max_squared_norm."
            )
        return self.losses_from_moments(sample_moments(sample))

    def losses_from_moments(self, moments: Moments) -> ClassLosses:
        return LinearLosses(moments, self.intercept)

    def predictions_within(self, feature_bound: float | None) -> tuple[float, float]:
        raise unbounded("has no norm limit")


class LinearLosses(ClassLosses):
    """Least squares, and coordinates z around it in which e_orig grows by z'z."""

    def __init__(self, moments: Moments, intercept: bool) -> None:
        self.moments, self.intercept = moments, intercept
        self.columns, self.n = moments.columns, moments.n
        zero, doubtful = moments.resolutions
        X, y = moments.design(intercept)
        self.fit = fit = LeastSquares(X, y, moments.X, moments.sizes()[:-1], zero)
        self.least_loss = fit.loss

        moments.check_least_loss(fit.loss, fit.w)
        if thin := set(self.columns.owners[fit.kept[fit.pivots < doubtful]]):
            warn(
                f"Columns {list(self.columns.named(sorted(thin)))} differ from a "
                "constant, or from a mix of the others, only in their last digits, so "
                "the range is doubtful. Drop or centre them, or use a RidgeClass."
            )

    def best_model(self) -> LinearModel:
        return self.moments.model(self.fit.w, self.intercept)

    def of_group(self, switch: Switch) -> GroupLosses:
        inside = self.moments.inside(switch)
        around = self.fit.coordinates(inside)
        w, residual = Affine(around.w, around.W), Affine(around.r, around.R)

        # Proposition 9.2. As u plus the residual, v = y - X2 w2 cancels less.
        u = self.moments.X[:, inside] @ w[inside]
        cost = switch.linear_cost(u, u + residual)

        origin, owners = np.zeros(w.A.shape[1]), self.columns.owners
        e_orig = SumOfSquares(origin + 1, origin, self.least_loss)
        infinite = bool(around.collinear.any())
        return GroupLosses(
            Quadratics(e_orig, cost, None, origin, self.intercept, infinite),
            lambda z, shift: self.moments.model(w(z), self.intercept, shift),
            Collinear(
                frozenset(owners[around.collinear]),
                frozenset(owners[around.nearly_collinear]),
            ),
        )
