"""The class of linear models under a norm limit."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import identity

from stabkit._data.arguments import as_flag, as_number
from stabkit._data.columns import Columns
from stabkit._data.labels import Data
from stabkit._data.raw import private_copy
from stabkit._data.sample import Sample
from stabkit._data.table import Table
from stabkit._data.vectors import read_symmetric
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.least_squares import principal_axes
from stabkit._numerics.linalg import Array, check_positive_definite, complement, lengths
from stabkit.models import LinearModel
from stabkit.reliance.classes.base import (
    GroupLosses,
    ModelClass,
    need_feature_bound,
    unbounded,
)
from stabkit.reliance.classes.linear_cost import LinearCost
from stabkit.reliance.classes.moments import MomentLosses, Moments, sample_moments
from stabkit.reliance.search.extremes import LinearFunctions
from stabkit.reliance.search.qp1qc import ball_basis, minimise_diagonal
from stabkit.reliance.search.quadratics import Affine, Quadratics, SumOfSquares

# Beside the square of a term this many times the residual, the loss keeps three digits.
VAST = 3e6


@dataclass(frozen=True, eq=False)
class RidgeClass(ModelClass):
    r"""Linear models whose coefficients lie in an ellipsoid (chapters 13 and 14).

    .. math:: f(x) = w_0 + x^\top w, \qquad w^\top M w \le r

    The limit keeps the range finite when columns are collinear. It depends on the
    columns' units, so standardise them or put their scales into M. There may be far
    more columns than rows: with no `penalty`, the work then grows only as d.

    Parameters
    ----------
    max_squared_norm : float
        r, at least 0.
    penalty : d by d matrix, optional
        M, symmetric and positive definite; by default the identity. A DataFrame is
        matched to the columns of X by name. A category has a row for each level.
    intercept : bool
        Whether :math:`w_0` is free, and outside the limit. Otherwise it is 0.

    Examples
    --------
    >>> from stabkit import model_class_reliance
    >>> X, y = [[0, 1], [1, 0], [2, 2], [3, 1], [4, 3]], [1, 0, 4, 5, 6]
    >>> result = model_class_reliance(RidgeClass(1.0), X, y, 0, epsilon=0.1)
    >>> round(float(np.sum(result.upper.model.coef**2)), 6)
    1.0
    """

    max_squared_norm: float
    penalty: Data = None
    intercept: bool = True

    def __post_init__(self) -> None:
        as_number(self.max_squared_norm, "max_squared_norm", at_least=0)
        as_flag(self.intercept, "intercept")
        if self.penalty is not None:
            M = read_symmetric(self.penalty, "penalty").values
            check_positive_definite(M, "penalty")
            object.__setattr__(self, "penalty", private_copy(self.penalty))

    def losses(self, sample: Sample) -> "RidgeLosses":
        return self.losses_from_moments(sample_moments(sample))

    def losses_from_moments(self, moments: Moments) -> "RidgeLosses":
        basis, r = self._basis(moments.columns), float(self.max_squared_norm)
        return RidgeLosses(moments, basis, r, self.intercept)

    def predictions_within(self, feature_bound: float | None) -> tuple[float, float]:
        """Lemma 13.5."""
        if self.intercept:
            raise unbounded("has a free intercept")
        if feature_bound is None:
            raise need_feature_bound("x' inv(penalty) x")
        return 0.0, math.sqrt(feature_bound * self.max_squared_norm)

    def ball_features(self, table: Table) -> Array:
        return np.asarray(table.values @ self._basis(table.columns))

    def _basis(self, columns: Columns) -> Any:
        if self.penalty is None:
            return identity(
                columns.width, format="csr"
            )  # d by d may not fit in memory.
        M = read_symmetric(self.penalty, "penalty").ordered(columns)
        return ball_basis(M, "penalty")


class RidgeLosses(MomentLosses):
    """The weights are w = basis @ axes @ z, so that the limit is the ball z'z <= r.

    With more columns than rows, the axes span only what the rows can see.
    """

    r: float

    def __init__(self, moments: Moments, basis: Any, r: float, intercept: bool) -> None:
        super().__init__(moments, intercept)
        self.basis, self.r = basis, r
        X, y = moments.design(intercept)
        self.e_orig, self.axes, self.best = best_in_ball(
            X @ basis, y, r, moments.resolutions[0]
        )
        self.wide = self.axes.shape[1] < len(self.axes)
        self.w = Affine(np.zeros(len(self.axes)), basis @ self.axes)
        self.least_loss = self.e_orig(self.best)
        moments.check_least_loss(self.least_loss, self.w(self.best))
        flat = np.abs(self.w.A[:, self.e_orig.scales == 0])
        if (
            math.sqrt(r) * (lengths(X) @ flat).max(initial=0)
            > VAST * self.least_loss**0.5
        ):
            warn(
                "max_squared_norm is so large that models can have vast coefficients "
                "which cancel on collinear columns, so rounding makes the bounds "
                "doubtful. Standardise the columns, or use a LinearClass."
            )

    def on(self, sample: Sample) -> "RidgeLosses":
        return RidgeLosses(sample_moments(sample), self.basis, self.r, self.intercept)

    def best_model(self) -> LinearModel:
        return self.model(self.w(self.best))

    def for_search(self, cost: LinearCost) -> GroupLosses:
        w, e_orig, best = self.w, self.e_orig, self.best
        if self.wide:
            # A switch makes new rows, which see further directions that add no loss.
            further = complement(self.axes, (cost.U @ self.basis).T)
            w = Affine(w.a, np.hstack([w.A, self.basis @ further]))
            scales, targets, best = (
                np.pad(vector, (0, further.shape[1]))
                for vector in (e_orig.scales, e_orig.targets, best)
            )
            e_orig = SumOfSquares(scales, targets, e_orig.constant)
        return GroupLosses(
            Quadratics(e_orig, cost(w), self.r, best, self.intercept),
            lambda z, shift: self.model(w(z), shift),
            float(cost(w(best))),
        )

    def combinations(self, A: Array, offset: float, shift: float) -> LinearFunctions:
        seen = A @ self.w.A
        unseen = lengths((A @ self.basis - seen @ self.axes.T).T) if self.wide else 0.0
        return LinearFunctions(Affine(np.full(len(A), offset), seen), shift, unseen)


def best_in_ball(
    F: Array, y: Array, r: float, resolution: float
) -> tuple[SumOfSquares, Array, Array]:
    """The loss |y - F axes z|², its principal axes, and its best z with z'z <= r."""
    scales, targets, constant, axes = principal_axes(F, y, r, resolution)
    best, _ = minimise_diagonal(scales**2, scales * targets, r)
    return SumOfSquares(scales, targets, constant), axes, best
