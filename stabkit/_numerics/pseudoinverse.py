"""G, the pseudoinverse of K + ridge I, as a fit needs it."""

import math

import numpy as np
from scipy.linalg import norm

from stabkit._numerics.diagnostics import warn
from stabkit._numerics.kernel_matrix import KernelMatrix
from stabkit._numerics.linalg import KERNEL_CURE, Array
from stabkit._numerics.tolerances import EPS, NORM_SHARE, TOLERANCE

# A squared distance within this many times its error of zero is zero. One that is
# negative by the larger multiple is no rounding error.
ZERO, NEGATIVE = 4, 100


class Pseudoinverse:
    """G = U diag(1 / (values + ridge)) U' + P / ridge, where P = I - U U'."""

    def __init__(self, K: KernelMatrix, ridge: float = 0.0) -> None:
        self.pairs, self.ridge = K.eigenpairs, ridge
        self.rank = self.pairs.rank
        self.condition_number = self.pairs.condition_number(ridge)
        self.warned = False

    def solve(self, y: Array) -> Array:
        """c = G y."""
        if not self.ridge:
            return self.solve_in_range(y)
        outside = self.pairs.outside_range(y, self.ridge)
        return self.solve_in_range(y) + outside / self.ridge

    def solve_in_range(self, y: Array) -> Array:
        """c without P y / ridge, which adds the zero function and can be huge."""
        return self.pairs.vectors @ self._along_vectors(y)

    def weights(self, y: Array) -> Array:
        """w = F'c, for a K that came with its features F."""
        assert self.pairs.directions is not None
        return self.pairs.directions @ self._coordinates(y)

    def norm(self, y: Array) -> float:
        """The square root of c'K c."""
        return float(norm(self._coordinates(y)))

    def _along_vectors(self, y: Array) -> Array:
        return (y @ self.pairs.vectors) * self.pairs.inverse(self.ridge)

    def _coordinates(self, y: Array) -> Array:
        """The fit to y, in an orthonormal basis of the functions that X spans."""
        return np.sqrt(self.pairs.values) * self._along_vectors(y)

    def outside_span(self, v: Array) -> tuple[Array, float]:
        """The part of the weights v that is 0 on X, and the error in its length."""
        pairs = self.pairs.resolved()
        assert pairs.directions is not None
        if pairs.rank == len(v):
            return np.zeros_like(v), 0.0
        part = v - pairs.directions @ (v @ pairs.directions)
        return part, (EPS + pairs.error()) * norm(v) * part.any()

    def distance_to_span(self, g_X: Array, a: Array, K_Z: Array) -> tuple[float, float]:
        """The root of a'K_Z a - g_X' G g_X, which may cancel, and its error."""
        squared = a @ K_Z @ a - self.norm(g_X) ** 2
        size = np.abs(a) @ np.abs(K_Z) @ np.abs(a)
        error = EPS * size + self.pairs.value_errors @ self._along_vectors(g_X) ** 2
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
        self.warned = self.pairs.warn_if_doubtful(self.ridge, self._error(y))

    def _error(self, y: Array) -> float:
        """The relative error to expect in a fit's coefficients, weights and norm."""
        pairs, ridge = self.pairs, self.ridge
        if not y.any():
            return 0.0
        if not pairs.rank:
            return pairs.error(ridge)
        y = y / norm(y)
        inverse, roots = pairs.inverse(ridge), np.sqrt(pairs.values)
        along = self._along_vectors(y)
        # The second term keeps a fit that is rightly zero from looking inaccurate.
        size = self.norm(y) + roots[0] * inverse[0]
        errors = [
            pairs.error(ridge),
            NORM_SHARE * (norm(np.sqrt(pairs.value_errors) * along) / size) ** 2,
        ]
        if pairs.features is not None and pairs.directions is not None:
            # An error e in a singular value moves its weight by about
            # e |y - fit| / (value + ridge).
            unfitted = norm(pairs.outside_range(y, ridge)) + norm(ridge * along)
            e = pairs.value_errors / (
                roots + np.sqrt(pairs.values + pairs.value_errors)
            )
            errors.append(unfitted * np.max(e * inverse) / size)
            # F w should equal K c, but its terms can cancel.
            F_w, K_c = (
                pairs.features @ self.weights(y),
                pairs.vectors @ (pairs.values * along),
            )
            errors.append(np.abs(F_w - K_c).max() / np.abs(y).max())
            if len(pairs.directions) > len(y):
                # w = F'c carries an error of EPS |F|'|c|. Its part outside the span
                # of the rows changes no fitted value, so the check above misses it.
                terms = np.abs(pairs.vectors @ along) @ np.abs(pairs.features)
                outside = np.maximum(1 - (pairs.directions**2).sum(axis=1), 0)
                errors.append(EPS * norm(terms * np.sqrt(outside)) / size)
        return float(max(errors))
