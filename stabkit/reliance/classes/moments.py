"""Means and covariances: all that a linear or a ridge class needs from the rows."""

from dataclasses import dataclass

import numpy as np

from stabkit._data.columns import Columns
from stabkit._data.labels import Data
from stabkit._data.sample import Sample
from stabkit._data.vectors import read_symmetric
from stabkit._numerics.covariance import mean_and_root
from stabkit._numerics.linalg import Array, Mask, lengths, square_root, unit_diagonal
from stabkit.models import LinearModel, linear_model
from stabkit.reliance.classes.base import check_least_loss
from stabkit.reliance.switching import Switch

# Below these shares of the columns' size, a combination of them is zero, or doubtful.
# Rows give it to a hundred last digits. A covariance came squared, and gives half.
FROM_ROWS, FROM_COVARIANCE = (2e-14, 1e-11), (2e-7, 1e-5)
# A correlation matrix that was computed in float64 has no eigenvalue below minus this.
ROUNDED_CORRELATION = 1e-12
# So many rows, evenly spaced, give each column's typical value.
TYPICAL_ROWS = 64


@dataclass(frozen=True, eq=False)
class Moments:
    """The mean of (X, y), and a `root` whose root'root is their covariance.

    The root's few rows stand in for the n centred rows: sums of products over them are
    covariances, with denominator n. In a population n is None.
    """

    mean: Array
    root: Array
    n: int | None
    columns: Columns

    @property
    def X(self) -> Array:
        return self.root[:, :-1]

    @property
    def y(self) -> Array:
        return self.root[:, -1]

    def inside(self, switch: Switch) -> Mask:
        return np.isin(self.columns.owners, switch.group)

    def design(self, intercept: bool) -> tuple[Array, Array]:
        """A few rows (X, y) on which w's squared error is its e_orig."""
        rows = self.root if intercept else np.vstack([self.mean, self.root])
        return rows[:, :-1], rows[:, -1]

    def model(self, w: Array, intercept: bool, shift: float = 0.0) -> LinearModel:
        """The model with weights w. A free intercept is the best one, plus `shift`."""
        w_0 = float(self.mean[-1] - self.mean[:-1] @ w) + shift if intercept else 0.0
        return linear_model(w, w_0, self.columns)

    @property
    def resolutions(self) -> tuple[float, float]:
        return FROM_ROWS if self.n else FROM_COVARIANCE

    def sizes(self) -> Array:
        """Each column's root mean square, which sets the size of its rounding."""
        sizes = np.hypot(self.mean, lengths(self.root))
        return np.where(sizes > 0, sizes, 1.0)

    def check_least_loss(self, least_loss: float, w: Array) -> None:
        size = float(np.linalg.norm(self.sizes() * np.append(w, 1.0)))
        check_least_loss(
            least_loss, *((share * size) ** 2 for share in self.resolutions)
        )


def sample_moments(sample: Sample) -> Moments:
    some = slice(None, None, max(1, sample.n // TYPICAL_ROWS))
    typical = np.column_stack([sample.table.take(some), sample.y[some]])
    mean, root = mean_and_root(sample.table.blocks, sample.y, typical)
    return Moments(mean, root, sample.n, sample.columns)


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
    return Moments(np.zeros(d + 1), square_root(matrix.values), None, columns)
