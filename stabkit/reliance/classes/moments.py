"""Means and covariances: all that a linear or a ridge class needs from the rows."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stabkit._data.columns import Columns
from stabkit._data.labels import Data
from stabkit._data.sample import Sample
from stabkit._data.vectors import read_symmetric
from stabkit._numerics.covariance import mean_and_root
from stabkit._numerics.linalg import (
    BLOCK_ROWS,
    Array,
    lengths,
    slices,
    square_root,
    unit_diagonal,
)
from stabkit._numerics.products import root_of_blocks
from stabkit._numerics.tolerances import ZERO_IN_ROWS
from stabkit.models import LinearModel, linear_model
from stabkit.reliance.classes.base import ClassLosses, check_least_loss
from stabkit.reliance.classes.linear_cost import LinearCost, linear_cost
from stabkit.reliance.pairing import Pairing
from stabkit.reliance.search.extremes import LinearFunctions
from stabkit.reliance.switching import Switch

# Below these shares of the columns' size, a combination of them is zero, or doubtful.
# A covariance came squared, and gives half the digits that rows do.
FROM_ROWS, FROM_COVARIANCE = (ZERO_IN_ROWS, 1e-11), (2e-7, 1e-5)
# A correlation matrix that was computed in float64 has no eigenvalue below minus this.
ROUNDED_CORRELATION = 1e-12
# So many rows, evenly spaced, give each column's typical value.
TYPICAL_ROWS = 64


@dataclass(frozen=True, eq=False)
class Moments:
    """The mean of (X, y), and a `root` whose root'root is their covariance.

    The root's few rows stand in for the n centred rows: sums of products over them are
    covariances, with denominator n. In a population there is no `sample`.
    """

    mean: Array
    root: Array
    columns: Columns
    sample: Sample | None = None

    def design(self, intercept: bool) -> tuple[Array, Array]:
        """A few rows (X, y) on which w's squared error is its e_orig."""
        rows = self.root if intercept else np.vstack([self.mean, self.root])
        return rows[:, :-1], rows[:, -1]

    def root_between_pairs(self, pairing: Pairing) -> Array:
        """A root of the covariance in Proposition 9.2, whose denominator is n - 1."""
        if self.sample is None or pairing.strata is None:
            return np.asarray(np.sqrt(pairing.correction) * self.root)
        rows = pairing.centred(np.column_stack([self.sample.X, self.sample.y]))
        return root_of_blocks(rows[block] for block in slices(len(rows), BLOCK_ROWS))

    @property
    def resolutions(self) -> tuple[float, float]:
        return FROM_ROWS if self.sample else FROM_COVARIANCE

    @cached_property
    def sizes(self) -> Array:
        """Each column's root mean square, which sets the size of its rounding."""
        sizes = np.hypot(self.mean, lengths(self.root))
        return np.where(sizes > 0, sizes, 1.0)

    def check_least_loss(self, least_loss: float, w: Array) -> None:
        size = float(np.linalg.norm(self.sizes * np.append(w, 1.0)))
        check_least_loss(
            least_loss, *((share * size) ** 2 for share in self.resolutions)
        )


class MomentLosses(ClassLosses[LinearCost]):
    """What the linear and the ridge class share: each model is a vector of weights."""

    def __init__(self, moments: Moments, intercept: bool) -> None:
        self.moments, self.intercept, self.columns = moments, intercept, moments.columns
        self._last_root: tuple[Pairing, Array] | None = None

    @abstractmethod
    def combinations(self, A: Array, offset: float, shift: float) -> LinearFunctions:
        """offset + A w, plus `shift` times any move of a free intercept."""

    def model(self, w: Array, shift: float = 0.0) -> LinearModel:
        """The model with weights w. A free intercept is the best one, plus `shift`."""
        mean = self.moments.mean
        w_0 = float(mean[-1] - mean[:-1] @ w) + shift if self.intercept else 0.0
        return linear_model(w, w_0, self.columns)

    def cost(self, switch: Switch) -> LinearCost:
        # The groups of a table share their pairs.
        if self._last_root is None or self._last_root[0] is not switch.pairing:
            root = self.moments.root_between_pairs(switch.pairing)
            self._last_root = switch.pairing, root
        root, inside = self._last_root[1], self.columns.inside(switch.group)
        if not switch.conditional:
            return linear_cost(root, inside)
        X, sizes = self.moments.root[:, :-1], self.moments.sizes[:-1]
        return linear_cost(root, inside, switch.residual_map(X, inside, sizes))

    def predictions(self, X: Array) -> LinearFunctions:
        if not self.intercept:
            return self.combinations(X, 0.0, 0.0)
        return self.combinations(X - self.moments.mean[:-1], self.moments.mean[-1], 1.0)

    def coefficients(self, contrasts: Array) -> LinearFunctions:
        return self.combinations(contrasts, 0.0, 0.0)


def sample_moments(sample: Sample) -> Moments:
    p = sample.rows.shares
    some = np.arange(0, sample.n, max(1, sample.n // TYPICAL_ROWS))
    if p is not None:
        some = np.searchsorted(p.cumsum(), (some + 0.5) / sample.n)
    typical = np.column_stack([sample.table.take(some), sample.y[some]])
    mean, root = mean_and_root(sample.table.blocks, sample.y, p, typical)
    return Moments(mean, root, sample.columns, sample)


def population_moments(cov: Data) -> Moments:
    """The moments of variables with mean 0 and the given covariance, y last."""
    matrix = read_symmetric(cov, "cov")
    d, names = len(matrix.values) - 1, matrix.labels
    if not d:
        raise ValueError("cov is 1 by 1. Pass the covariance of (X, y), with y last.")
    if np.linalg.eigvalsh(unit_diagonal(matrix.values)[0])[0] < -ROUNDED_CORRELATION:
        raise ValueError(
            "cov is not positive semidefinite, so no data has this covariance. "
            "Check its entries, and compute them all in float64 from the same rows."
        )
    columns = Columns(d, names and names[:-1])
    return Moments(np.zeros(d + 1), square_root(matrix.values), columns)
