"""G, the pseudoinverse of K + ridge I, and how far rounding may have moved a fit."""

import math

import numpy as np
from scipy.linalg import norm

from stabkit._numerics.diagnostics import warn
from stabkit._numerics.kernel_matrix import KernelMatrix
from stabkit._numerics.linalg import (
    EPS,
    KERNEL_CURE,
    NORM_SHARE,
    TOLERANCE,
    Array,
    rounding_level,
)

# A relative error of this size leaves not even the first digit.
NO_DIGIT = 0.1
# A squared distance within this many times its error of zero is zero. One that is
# negative by the larger multiple is no rounding error.
ZERO, NEGATIVE = 4, 100


class Pseudoinverse:
    """G = U diag(inverse) U' + P / ridge, where P = I - U U' - free free'.

    With no ridge, the eigenvalues that rounding has lost are taken to be zero.
    """

    def __init__(self, K: KernelMatrix, ridge: float = 0.0) -> None:
        self.K, self.ridge, self.warned = K, ridge, False
        self.pairs = pairs = K.eigenpairs if ridge else K.eigenpairs.resolved()
        self.U, self.values, self.rank = pairs.vectors, pairs.values, pairs.rank
        self.inverse = 1 / (self.values + ridge)
        # The relative error to expect from a solve.
        self.error = float(np.max(pairs.value_errors * self.inverse, initial=0.0))
        # The vectors' errors, discounted where the ridge swamps the eigenvalue.
        self.turns = pairs.vector_errors * self.values * self.inverse

    @property
    def condition_number(self) -> float:
        """Of the nonzero spectrum of K + ridge I; NaN if that matrix is zero."""
        if not self.rank:
            return 1.0 if self.ridge else math.nan
        least = 0.0 if self.ridge and self.pairs.singular else float(self.values[-1])
        return (float(self.values[0]) + self.ridge) / (least + self.ridge)

    def solve(self, y: Array) -> Array:
        """c = G y."""
        outside = self.outside_range(y) / self.ridge if self.ridge else 0.0
        return self.solve_in_range(y) + outside

    def solve_in_range(self, y: Array) -> Array:
        """c without P y / ridge, which adds the zero function and can be huge."""
        return self.U @ self.along_U(y)

    def along_U(self, y: Array) -> Array:
        """U'c."""
        return (y @ self.U) * self.inverse

    def weights(self, y: Array) -> Array:
        """w = F'c, for a K that came with its features F."""
        assert self.pairs.directions is not None
        return self.pairs.directions @ (np.sqrt(self.values) * self.along_U(y))

    def norm(self, y: Array) -> float:
        """The square root of c'K c."""
        return float(norm(np.sqrt(self.values) * self.along_U(y)))

    def project_out(self, columns: Array) -> Array:
        """Apply P, twice, to keep a small result's digits."""
        for _ in range(2):
            columns = columns - self.U @ (self.U.T @ columns)
            columns -= self.pairs.free @ (self.pairs.free.T @ columns)
        return columns

    def outside_range(self, y: Array) -> Array:
        """P y, the part of y that no function fits; exactly zero if it is rounding."""
        if self.pairs.singular:
            part, turned = self.project_out(y), self.turns * (y @ self.U)
            if norm(part) > rounding_level(len(y)) * (norm(y) + norm(turned) / EPS):
                return part
        return np.zeros_like(y)

    def outside_span(self, v: Array) -> tuple[Array, float]:
        """The part of the weights v that is 0 on X, and the error in its length."""
        assert self.pairs.directions is not None
        if self.rank == len(v):
            return np.zeros_like(v), 0.0
        part = v - self.pairs.directions @ (v @ self.pairs.directions)
        return part, (EPS + self.error) * norm(v) * part.any()

    def distance_to_span(self, g_X: Array, a: Array, K_Z: Array) -> tuple[float, float]:
        """The root of a'K_Z a - g_X' G g_X, which may cancel, and its error."""
        squared = a @ K_Z @ a - self.norm(g_X) ** 2
        size = np.abs(a) @ np.abs(K_Z) @ np.abs(a)
        error = EPS * size + self.pairs.value_errors @ self.along_U(g_X) ** 2
        if squared < -max(NEGATIVE * error, TOLERANCE * size) and not self.warned:
            raise ValueError(
                f"kernel is not positive semidefinite on centres. {KERNEL_CURE}"
            )
        distance = math.sqrt(squared) if squared > ZERO * error else 0.0
        return distance, math.sqrt(distance**2 + error) - distance

    def warn_if_cancelled(self, norm: float, error: float) -> None:
        if error > TOLERANCE * norm and not self.warned:
            warn(
                "The added function nearly cancels, so its norm is doubtful. Move the "
                "centres away from the rows of X, or use smaller amounts."
            )

    def warn_if_doubtful(self, y: Array) -> None:
        """Warn if rounding may show in the coefficients, weights or norm of y's fit."""
        if y.any():
            self.warn_of_error(self._error_in_fit(y / norm(y)) if self.rank else 0.0)

    def warn_of_error(self, error: float = 0.0) -> None:
        """Warn if a solve's relative error matters, or this further one."""
        error, whole = max(error, self.error), len(self.K.eigenpairs.values)
        if len(self.values) < whole:
            cause = (
                "The kernel matrix has lost rank to rounding (it keeps "
                f"{self.rank} of {whole} directions), so this is the "
                "answer to a smoother problem than the one posed."
            )
        elif error <= TOLERANCE:
            return
        else:
            harmed, harm = "the answer", f"a relative error near {error:.0e}"
            if self.K.F is None and self.error <= TOLERANCE:
                harmed = "a norm or distance (but no prediction or residual)"
            cause = (
                "The kernel matrix is ill-conditioned (condition number "
                f"{self.condition_number:.0e}), so {harmed} may have "
                f"{harm if error < NO_DIGIT else 'no true digit'}."
            )
        self.warned = True
        warn(
            f"{cause} Fit with {'a larger ridge' if self.ridge else 'ridge > 0'}, or "
            "remove the cause: nearly identical rows, nearly dependent or badly scaled "
            "columns, or too wide a bandwidth."
        )

    def _error_in_fit(self, y: Array) -> float:
        """The relative error to expect in the fit to a y of length 1."""
        F, V, value_errors = self.K.F, self.pairs.directions, self.pairs.value_errors
        along, roots = self.along_U(y), np.sqrt(self.values)
        # The second term keeps a fit that is rightly zero from looking inaccurate.
        size = self.norm(y) + roots[0] * self.inverse[0]
        errors = [NORM_SHARE * (norm(np.sqrt(value_errors) * along) / size) ** 2]
        if F is not None and V is not None:
            # An error e in a singular value moves its weight by about
            # e |y - fit| / (value + ridge).
            unfitted = norm(self.outside_range(y)) + norm(self.ridge * along)
            e = value_errors / (roots + np.sqrt(self.values + value_errors))
            errors.append(unfitted * np.max(e * self.inverse) / size)
            # F w should equal K c, but its terms can cancel.
            F_w, K_c = F @ self.weights(y), self.U @ (self.values * along)
            errors.append(np.abs(F_w - K_c).max() / np.abs(y).max())
            if len(V) > len(y):
                # w = F'c carries an error of EPS |F|'|c|. Its part outside the span
                # of the rows changes no fitted value, so the check above misses it.
                terms = np.abs(self.U @ along) @ np.abs(F)
                outside = np.maximum(1 - (V**2).sum(axis=1), 0)
                errors.append(EPS * norm(terms * np.sqrt(outside)) / size)
        return float(max(errors))
