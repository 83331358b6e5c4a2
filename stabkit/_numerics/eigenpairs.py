"""The eigenpairs of a kernel matrix, and how far rounding may have moved them."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import norm

from stabkit._numerics.diagnostics import warn
from stabkit._numerics.linalg import Array
from stabkit._numerics.tolerances import EPS, TOLERANCE, rounding_level

# A relative error of this size leaves not even the first digit.
NO_DIGIT = 0.1


@dataclass(frozen=True, eq=False)
class Eigenpairs:
    """K = U diag(values) U', without the eigenvalues that are truly zero.

    Attributes
    ----------
    vectors, values
        U, with orthonormal columns, and the eigenvalues, largest first.
    value_errors
        How far rounding may have moved each eigenvalue.
    vector_errors
        The angle by which rounding may have turned each vector out of the range of K.
    rank
        How many eigenvalues stand clear of rounding. Any others are lost: they
        should be positive, but their size is unknown.
    free
        The unit vector that an intercept fits, as a column; or no column. It is as if
        its eigenvalue were infinite.
    features, directions
        F and V, when K = F F' was factored as F = U diag(values)^(1/2) V'.
    """

    vectors: Array
    values: Array
    value_errors: Array
    vector_errors: Array
    rank: int
    free: Array
    features: Array | None = None
    directions: Array | None = None

    @property
    def lost_rank(self) -> bool:
        return self.rank < len(self.values)

    @property
    def singular(self) -> bool:
        return len(self.values) + len(self.free.T) < len(self.vectors)

    def inverse(self, ridge: float) -> Array:
        """The eigenvalues of G, the pseudoinverse of K + ridge I, along U."""
        kept = len(self.values) if ridge else self.rank
        inverse = np.zeros_like(self.values)
        inverse[:kept] = 1 / (self.values[:kept] + ridge)
        return inverse

    def resolved(self) -> "Eigenpairs":
        """These eigenpairs with every lost eigenvalue taken to be zero."""
        kept = slice(self.rank)
        return replace(
            self,
            vectors=self.vectors[:, kept],
            values=self.values[kept],
            value_errors=self.value_errors[kept],
            vector_errors=self.vector_errors[kept],
            directions=None if self.directions is None else self.directions[:, kept],
        )

    def project_out(self, columns: Array) -> Array:
        """Apply P = I - U U' - free free', twice, to keep a small result's digits."""
        for _ in range(2):
            columns = columns - self.vectors @ (self.vectors.T @ columns)
            columns -= self.free @ (self.free.T @ columns)
        return columns

    def projection_errors(self, ridge: float) -> Array:
        """`vector_errors`, discounted where the ridge swamps the eigenvalue."""
        return self.vector_errors * self.values * self.inverse(ridge)

    def outside_range(self, y: Array, ridge: float = 0.0) -> Array:
        """P y, the part of y that no function fits; exactly zero if it is rounding."""
        if self.singular:
            part = self.project_out(y)
            turned = self.projection_errors(ridge) * (y @ self.vectors)
            if norm(part) > rounding_level(len(y)) * (norm(y) + norm(turned) / EPS):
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
        return float(np.max(self.value_errors * self.inverse(ridge), initial=0.0))

    def warn_if_doubtful(self, ridge: float = 0.0, error: float | None = None) -> bool:
        """Warn if a relative `error`, by default a solve's, matters. Say if it did."""
        error = self.error(ridge) if error is None else error
        if error <= TOLERANCE:
            return False
        if self.lost_rank and not ridge:
            cause = (
                "The kernel matrix has lost rank to rounding (it keeps "
                f"{self.rank} of {len(self.values)} directions), so this is the "
                "answer to a smoother problem than the one posed."
            )
        else:
            harmed, harm = "the answer", f"a relative error near {error:.0e}"
            if self.features is None and self.error(ridge) <= TOLERANCE:
                harmed = "a norm or distance (but no prediction or residual)"
            cause = (
                "The kernel matrix is ill-conditioned (condition number "
                f"{self.condition_number(ridge):.0e}), so {harmed} may have "
                f"{harm if error < NO_DIGIT else 'no true digit'}."
            )
        warn(
            f"{cause} Fit with {'a larger ridge' if ridge else 'ridge > 0'}, or remove "
            "the cause: nearly identical rows, nearly dependent or badly scaled "
            "columns, or too wide a bandwidth."
        )
        return True
