"""The losses of models that are linear in some features, under a norm limit."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from stabkit._data.sample import Sample
from stabkit._numerics.linalg import BLOCK_ROWS, Array, square_root
from stabkit._numerics.tolerances import LARGEST
from stabkit.models import FeatureModel, Model
from stabkit.reliance.classes.base import ClassLosses, GroupLosses, check_least_loss
from stabkit.reliance.classes.ridge import best_in_ball
from stabkit.reliance.search.quadratics import Quadratic, Quadratics, SumOfSquares
from stabkit.reliance.switching import Switch

# The features are squared before they are factored, so their root has half the digits.
RESOLUTION = 1e-7
# A loss is a difference of larger terms. Below these shares of them it is zero, or has
# fewer than seven digits.
ZERO, DOUBTFUL = 1e-14, 1e-9


class FeatureLosses(ClassLosses):
    """The models offset + features(x)'a, where a = basis @ z and z'z <= r.

    This is Proposition 13.4. Every feature may depend on every column, so the columns
    are switched first and the features computed afterwards, for each pair of rows.
    """

    r: float
    # `minimise` sets these. It turns the given basis by `axes`, so that e_orig, kept
    # both in full and as a sum of squares, is diagonal in z.
    axes: Array
    basis: Array
    e_orig: Quadratic
    e_orig_diagonal: SumOfSquares
    best: Array
    # The size of the terms whose difference is the least loss.
    size: float

    def __init__(
        self,
        sample: Sample,
        features: Callable[[Array], Array],
        basis: Array,
        r: float,
        offset: float = 0.0,
    ) -> None:
        self.table, self.columns, self.n = sample.table, sample.columns, sample.n
        self.features, self.r, self.offset = features, r, offset
        self.y = sample.y - offset
        if np.abs(self.y).max() > LARGEST:
            raise ValueError("y less offset is too large to square. Rescale both.")
        self.fit(basis)
        check_least_loss(self.least_loss, ZERO * self.size, DOUBTFUL * self.size)

    def fit(self, basis: Array) -> None:
        rows = self.table.blocks(BLOCK_ROWS)
        K_orig = ((self.features(X) @ basis, self.y[i]) for i, X in rows)
        self.minimise(mean_squared_error(K_orig), basis)

    def e_switch(self, switch: Switch) -> Quadratic:
        pairs = switch.pairs(BLOCK_ROWS)
        rows = ((i, self.table.mixed(i, j, switch.group)) for i, j in pairs)
        K_switch = ((self.features(X) @ self.basis, self.y[i]) for i, X in rows)
        return mean_squared_error(K_switch)

    def of_group(self, switch: Switch) -> GroupLosses:
        # Switching costs a constant model nothing, so c is 0 but for rounding.
        cost = replace(self.e_switch(switch) - self.e_orig, c=0.0)
        quadratics = Quadratics(self.e_orig_diagonal, cost, self.r, self.best)
        return GroupLosses(quadratics, lambda z, _: self.model(self.basis @ z))

    def minimise(self, e_orig: Quadratic, basis: Array) -> None:
        """Turn the basis to the principal axes of e_orig, and find the best model."""
        Q, q, c = e_orig.Q, e_orig.q, e_orig.c
        root = square_root(np.block([[Q, q[:, None]], [q, c]]))
        self.e_orig_diagonal, self.axes, self.best = best_in_ball(
            root[:, :-1], root[:, -1], self.r, RESOLUTION
        )
        self.basis, self.e_orig = basis @ self.axes, e_orig.along(self.axes)
        self.least_loss = self.e_orig_diagonal(self.best)
        self.size = c + float(Q.diagonal() @ (self.axes @ self.best) ** 2)

    def model(self, a: Array) -> Model:
        return FeatureModel(a, self.offset, self.features, self.columns)

    def best_model(self) -> Model:
        return self.model(self.basis @ self.best)


def mean_squared_error(blocks: Iterable[tuple[Array, Array]]) -> Quadratic:
    """The mean of (y - K z)², as a function of z, from blocks of K and y."""
    Q, q, c, count = np.zeros(()), np.zeros(()), 0.0, 0
    for K, y in blocks:
        Q, q, c, count = Q + K.T @ K, q + y @ K, c + float(y @ y), count + len(y)
    return Quadratic(Q / count, q / count, c / count)
