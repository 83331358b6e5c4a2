"""The eigenpairs of a kernel matrix, and how far rounding may have moved them."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import norm

from stabkit.diagnostics import warn
from stabkit.inputs import Array

EPS = float(np.finfo(np.float64).eps)
# Error estimates are good to a small factor, so warn well before an error of 1e-5.
TOLERANCE = 2e-6
# A norm is a root of a sum over eigenvalues, so it feels only this share of their blur.
NORM_SHARE = 1 / 8


def rounding_level(size: int) -> float:
    """The relative size below which a factorisation's output counts as zero."""
    return 4 * math.sqrt(size) * EPS


@dataclass(frozen=True, eq=False)
class Factors:
    """K = U diag(values) U', without the eigenvalues that are truly zero.

    Attributes
    ----------
    vectors, values
        U, with orthonormal columns, and the eigenvalues, largest first.
    blur
        How far rounding may have moved each eigenvalue.
    tilt
        How far rounding may have turned each vector out of the range of K.
    rank
        How many eigenvalues stand clear of rounding. Any others are lost: they
        should be positive, but their size is unknown.
    features, directions
        F and V, when K = F F' was factored as F = U diag(values)^(1/2) V'.
    """

    vectors: Array
    values: Array
    blur: Array
    tilt: Array
    rank: int
    features: Array | None = None
    directions: Array | None = None

    @property
    def lost_rank(self) -> bool:
        return self.rank < len(self.values)

    @property
    def singular(self) -> bool:
        return len(self.values) < len(self.vectors)

    def inverse(self, ridge: float) -> Array:
        """The eigenvalues of G, the pseudoinverse of K + ridge I, along U."""
        kept = len(self.values) if ridge else self.rank
        inverse = np.zeros_like(self.values)
        inverse[:kept] = 1 / (self.values[:kept] + ridge)
        return inverse

    def resolved(self) -> "Factors":
        """These factors with every lost eigenvalue taken to be zero."""
        kept = slice(self.rank)
        return Factors(
            self.vectors[:, kept],
            self.values[kept],
            self.blur[kept],
            self.tilt[kept],
            self.rank,
            self.features,
            None if self.directions is None else self.directions[:, kept],
        )

    def project_out(self, columns: Array) -> Array:
        """Apply P = I - U U', twice, so that a small result is still accurate."""
        for _ in range(2):
            columns = columns - self.vectors @ (self.vectors.T @ columns)
        return columns

    def felt_tilt(self, ridge: float) -> Array:
        """`tilt`, discounted where the ridge treats a vector as null in any case."""
        return self.tilt * self.values * self.inverse(ridge)

    def leak(self, y: Array, ridge: float) -> float:
        """The length that rounding alone could give to P y."""
        return float(EPS * norm(y) + norm(self.felt_tilt(ridge) * (y @ self.vectors)))

    def outside(self, y: Array, ridge: float = 0.0) -> Array:
        """P y, the part of y that no function fits; exactly zero if it is rounding."""
        if self.singular:
            part = self.project_out(y)
            if norm(part) > rounding_level(len(y)) / EPS * self.leak(y, ridge):
                return part
        return np.zeros_like(y)

    def condition_number(self, ridge: float = 0.0) -> float:
        """Of the nonzero spectrum of K + ridge I; NaN if that matrix is zero."""
        if not self.rank:
            return 1.0 if ridge else math.nan
        least = self.values[self.rank - 1]
        if ridge:
            least = 0.0 if self.singular else self.values[-1]
        return (float(self.values[0]) + ridge) / (float(least) + ridge)

    def error(self, ridge: float = 0.0) -> float:
        """The relative error to expect from solving with K + ridge I."""
        if self.lost_rank and not ridge:
            return math.inf
        return float(np.max(self.blur * self.inverse(ridge), initial=0.0))


def warn_if_doubtful(factors: Factors, error: float, ridge: float = 0.0) -> bool:
    """Warn if the estimated relative `error` matters, and say whether it did."""
    if error <= TOLERANCE:
        return False
    if factors.lost_rank and not ridge:
        cause = (
            "The kernel matrix has lost rank to rounding (it keeps "
            f"{factors.rank} of {len(factors.values)} directions), so this is the "
            "answer to a smoother problem than the one posed."
        )
    else:
        size = f"a relative error near {error:.0e}" if error < 0.1 else "no true digit"
        harmed = "the answer"
        if factors.features is None and factors.error(ridge) <= TOLERANCE:
            harmed = "a norm or distance (but no prediction or residual)"
        cause = (
            "The kernel matrix is ill-conditioned (condition number "
            f"{factors.condition_number(ridge):.0e}), so {harmed} may have {size}."
        )
    warn(
        f"{cause} Fit with {'a larger ridge' if ridge else 'ridge > 0'}, or remove "
        "the cause: nearly identical rows, nearly dependent or badly scaled columns, "
        "or too wide a bandwidth."
    )
    return True
