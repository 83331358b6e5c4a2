"""All that the search knows of a model class: two quadratics and at most one limit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from scipy.linalg import svd

from stabkit.diagnostics import warn
from stabkit.inputs import Array
from stabkit.reliance.matrices import EPS, lengths
from stabkit.reliance.models import Model
from stabkit.reliance.qp1qc import minimise_diagonal


@dataclass(eq=False)
class Quadratic:
    """The function z'Qz - 2q'z."""

    Q: Array
    q: Array

    def __call__(self, z: Array) -> float:
        return float(z @ (self.Q @ z - 2 * self.q))

    def gradient(self, z: Array) -> Array:
        return 2 * (self.Q @ z - self.q)


class Product(Quadratic):
    """The quadratic (a + Az)'(b + Bz), evaluated as written so that less cancels."""

    def __init__(self, a: Array, A: Array, b: Array, B: Array) -> None:
        half = A.T @ B / 2
        super().__init__(half + half.T, -(b @ A + a @ B) / 2)
        self.factors = a, A, b, B

    def __call__(self, z: Array) -> float:
        a, A, b, B = self.factors
        return float((a + A @ z) @ (b + B @ z))


@dataclass(frozen=True, eq=False)
class SumOfSquares:
    """The quadratic floor + |scales * z - targets|², kept so that nothing cancels."""

    scales: Array
    targets: Array
    floor: float

    def __call__(self, z: Array) -> float:
        misfit = self.scales * z - self.targets
        return self.floor + float(misfit @ misfit)

    def gradient(self, z: Array) -> Array:
        return 2 * self.scales * (self.scales * z - self.targets)


@dataclass(frozen=True, eq=False)
class Problem:
    """A model class and a group of columns, in coordinates z."""

    e_orig: SumOfSquares
    # e_switch - e_orig. The zero model, in every class, makes it 0.
    rise: Quadratic
    # The class is z'z <= limit. With no limit, e_orig must be floor + z'z.
    limit: float | None
    # The z of least e_orig; the shortest, if there are several.
    best: Array
    # The model at z, with its intercept (if free) moved by the second argument.
    model: Callable[[Array, float], Model]
    free_intercept: bool
    # Positions of collinear columns along which e_switch grows and e_orig does not.
    collinear: tuple[int, ...] = ()


class Study(Protocol):
    """What a model class learns from the rows once, for every group and loss limit."""

    least_loss: float

    def best_model(self) -> Model: ...

    def problem(self, group: list[int]) -> Problem: ...


def diagonalise(
    features: Array, target: Array, limit: float, resolution: float
) -> tuple[SumOfSquares, Array, Array]:
    """Rotate |target - features @ w|² onto its axes, and minimise it over w'w <= limit.

    Returns the loss as a function of z, the rotation in w = rotation @ z, and the best
    z. An axis is flat if its columns cancel to within `resolution` of their size.
    """
    sizes = lengths(features)
    order = np.argsort(-sizes)
    # QR iteration, largest columns first, keeps small columns beside very large ones.
    graded = sizes.max() ** 2 * limit > 1e4 * (target @ target)
    decompose = partial(svd, lapack_driver="gesvd") if graded else np.linalg.svd
    left, scales, right = decompose(features[:, order], full_matrices=False)
    rotation = right.T[np.argsort(order)]
    flat = scales <= resolution * (sizes @ np.abs(rotation)) + EPS**2 * sizes.max()
    scales, targets = np.where(flat, 0, scales), np.where(flat, 0, target @ left)
    residual = target - left @ targets
    best, _ = minimise_diagonal(scales**2, scales * targets, limit)
    return SumOfSquares(scales, targets, float(residual @ residual)), rotation, best


def check_least_loss(least_loss: float, zero: float, doubtful: float) -> None:
    """Refuse a class whose least loss is 0 to rounding, and warn if it is nearly so."""
    if least_loss <= zero:
        raise ValueError(
            f"model_class interpolates these rows: its least loss is {least_loss:.3g}, "
            "zero to rounding, and reliance divides by the loss. Use more rows, drop "
            "any column that gives y away, or set a smaller max_squared_norm in a "
            "RidgeClass or a KernelClass."
        )
    if least_loss <= doubtful:
        warn(
            f"model_class nearly interpolates these rows: its least loss is "
            f"{least_loss:.3g}, so rounding may show in the reliance. Use more rows, "
            "or a smaller norm limit."
        )
