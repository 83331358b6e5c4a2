"""The class of linear models under a norm limit."""

import math
from dataclasses import dataclass

import numpy as np

from stabkit._data.arguments import as_flag, as_number
from stabkit._data.columns import Columns
from stabkit._data.labels import Data
from stabkit._data.raw import private_copy
from stabkit._data.sample import Sample
from stabkit._data.table import Table
from stabkit._data.vectors import read_symmetric
from stabkit._numerics.least_squares import principal_axes
from stabkit._numerics.linalg import Array, check_positive_definite
from stabkit.models import LinearModel
from stabkit.reliance.classes.base import (
    ClassLosses,
    GroupLosses,
    ModelClass,
    need_feature_bound,
    unbounded,
)
from stabkit.reliance.classes.moments import Moments, sample_moments
from stabkit.reliance.search.qp1qc import ball_basis, minimise_diagonal
from stabkit.reliance.search.quadratics import Affine, Quadratics, SumOfSquares
from stabkit.reliance.switching import Switch


@dataclass(frozen=True, eq=False)
class RidgeClass(ModelClass):
    r"""Linear models whose coefficients lie in an ellipsoid (chapters 13 and 14).

    .. math:: f(x) = w_0 + x^\top w, \qquad w^\top M w \le r

    The limit keeps the range finite when columns are collinear. It depends on the
    columns' units, so standardise them or put their scales into M.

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

    def losses(self, sample: Sample, max_pairs: float) -> ClassLosses:
        return self.losses_from_moments(sample_moments(sample))

    def losses_from_moments(self, moments: Moments) -> ClassLosses:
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
        return table.values @ self._basis(table.columns)

    def _basis(self, columns: Columns) -> Array:
        if self.penalty is None:
            return np.eye(columns.width)
        M = read_symmetric(self.penalty, "penalty").ordered(columns)
        return ball_basis(M, "penalty")


class RidgeLosses(ClassLosses):
    """The weights are w = basis @ z, so that the limit is the ball z'z <= r."""

    def __init__(
        self, moments: Moments, basis: Array, r: float, intercept: bool
    ) -> None:
        self.moments, self.r, self.intercept = moments, r, intercept
        self.columns, self.n = moments.columns, moments.n
        X, y = moments.design(intercept)
        self.e_orig, axes, self.best = best_in_ball(
            X @ basis, y, r, moments.resolutions[0]
        )
        self.w = Affine(np.zeros(len(basis)), basis @ axes)
        self.least_loss = self.e_orig(self.best)
        moments.check_least_loss(self.least_loss, self.w(self.best))

    def model(self, z: Array, shift: float = 0.0) -> LinearModel:
        return self.moments.model(self.w(z), self.intercept, shift)

    def best_model(self) -> LinearModel:
        return self.model(self.best)

    def of_group(self, switch: Switch) -> GroupLosses:
        X, y, w = self.moments.X, self.moments.y, self.w
        inside = self.moments.inside(switch)

        # Proposition 9.2.
        u = X[:, inside] @ w[inside]
        v = y - X[:, ~inside] @ w[~inside]
        cost = switch.linear_cost(u, v)

        quadratics = Quadratics(self.e_orig, cost, self.r, self.best, self.intercept)
        return GroupLosses(quadratics, self.model)


def best_in_ball(
    F: Array, y: Array, r: float, resolution: float
) -> tuple[SumOfSquares, Array, Array]:
    """The loss |y - F axes z|², its principal axes, and its best z with z'z <= r."""
    scales, targets, constant, axes = principal_axes(F, y, r, resolution)
    best, _ = minimise_diagonal(scales**2, scales * targets, r)
    return SumOfSquares(scales, targets, constant), axes, best
