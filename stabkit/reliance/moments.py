"""Means and covariances: all that a linear or a ridge class needs from the rows."""

from dataclasses import dataclass

import numpy as np

from stabkit.inputs import Array, Data, Names
from stabkit.reliance.matrices import (
    diagonal_scale,
    lengths,
    square_root,
    symmetric_table,
)
from stabkit.reliance.problem import check_least_loss
from stabkit.reliance.rows import Rows


@dataclass(frozen=True, eq=False)
class Moments:
    """The first two moments of (X, y), y last."""

    mean: Array
    # root'root is the covariance, with denominator n, so its rows can stand in for
    # the centred data.
    root: Array
    # n / (n - 1) in a sample, where no row is paired with itself; 1 in a population.
    pair_factor: float
    columns: Names | None
    # Below these shares of the columns' size, a combination is zero, or is doubtful.
    resolution: float
    doubtful: float

    def design(self, intercept: bool) -> tuple[Array, Array]:
        """A few rows (X, y) on which w's squared error is its e_orig."""
        rows = self.root if intercept else np.vstack([self.mean, self.root])
        return rows[:, :-1], rows[:, -1]

    def sizes(self) -> Array:
        """Each column's root mean square, which sets the size of its rounding."""
        sizes = np.hypot(self.mean, lengths(self.root))
        return np.where(sizes > 0, sizes, 1.0)

    def intercept(self, coef: Array) -> float:
        return float(self.mean[-1] - self.mean[:-1] @ coef)

    def check_least_loss(self, least_loss: float, coef: Array) -> None:
        size = float(np.linalg.norm(self.sizes() * np.append(coef, 1.0)))
        check_least_loss(
            least_loss, (self.resolution * size) ** 2, (self.doubtful * size) ** 2
        )


def sample_moments(rows: Rows, y: Array) -> Moments:
    """One pass over the rows, or two if the columns are nearly collinear."""
    # Subtracting a typical value stops timestamps from cancelling, and turns a
    # constant column into exact zeros.
    some = slice(None, None, max(1, rows.count // 64))
    sample = np.sort(np.column_stack([rows.take(some), y[some]]), axis=0)
    origin = sample[len(sample) // 2]
    mean, covariance = _covariance(rows, y, origin)

    varies = covariance.diagonal() > 0
    spread = sample[-1] - sample[0]
    if ((spread > 0) & (spread < 1e-140)).any():
        raise ValueError("X or y holds numbers too small to square. Rescale them.")
    scale = diagonal_scale(covariance)[varies]
    correlation = covariance[varies][:, varies] / np.outer(scale, scale)
    eigenvalues, axes = np.linalg.eigh(correlation)
    root = np.zeros_like(covariance)
    if eigenvalues.min(initial=1.0) > 1e-5:
        root[: len(scale), varies] = np.sqrt(eigenvalues)[:, None] * axes.T * scale
    else:
        # Squaring lost the thin directions. Measure again along these axes.
        rotation = np.zeros((len(origin), len(scale)))
        rotation[varies] = axes / scale[:, None]
        _, rotated = _covariance(rows, y, origin + mean, rotation)
        root[: len(scale), varies] = square_root(rotated) @ axes.T * scale
    pair_factor = rows.count / (rows.count - 1)
    return Moments(origin + mean, root, pair_factor, rows.columns, 2e-14, 1e-11)


def _covariance(
    rows: Rows, y: Array, origin: Array, rotation: Array | None = None
) -> tuple[Array, Array]:
    """The mean and the covariance of ((X, y) - origin) @ rotation."""
    size = min(rows.count, 1024)
    buffer, ones = np.empty((size, len(origin))), np.ones(size)
    width = len(origin) if rotation is None else rotation.shape[1]
    total, products = np.zeros(width), np.zeros((width, width))
    with np.errstate(invalid="ignore", over="ignore"):
        for where, X in rows.blocks(size):
            block = buffer[: len(X)]
            block[:, :-1], block[:, -1] = X, y[where]
            block -= origin
            if rotation is not None:
                block = block @ rotation
            total += ones[: len(X)] @ block
            products += block.T @ block
    if not np.isfinite(products).all():
        rows.checked()
        raise ValueError("X or y holds numbers too large to square. Rescale them.")
    mean = total / rows.count
    return mean, products / rows.count - np.outer(mean, mean)


def population_moments(cov: Data) -> Moments:
    """The moments of variables with mean 0 and the given covariance."""
    table = symmetric_table(cov, "cov")
    covariance = table.values
    if len(covariance) < 2:
        raise ValueError("cov is 1 by 1. Pass the covariance of (X, y), with y last.")
    scale = diagonal_scale(covariance)
    if np.linalg.eigvalsh(covariance / np.outer(scale, scale))[0] < -1e-12:
        raise ValueError(
            "cov is not positive semidefinite, so no data has this covariance. "
            "Check its entries, and compute them all in float64 from the same rows."
        )
    columns = None if table.columns is None else table.columns[:-1]
    # The matrix came squared, so its root has only half the digits.
    return Moments(
        np.zeros(len(scale)), square_root(covariance), 1.0, columns, 2e-7, 1e-5
    )
