"""What a switch costs a linear model: 2 Cov(u, v), as in Proposition 9.2."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stabkit._numerics.linalg import Array, Mask, orthonormal


@dataclass(frozen=True, eq=False)
class LinearCost:
    """The sum over a few rows of 2 u v, where u = U w and v = y - V w.

    u is the part of the prediction that is switched, and v is y less the part that
    stays. In a difference of two costs, the second one's rows have `signs` of -1.
    """

    U: Array
    V: Array
    y: Array
    signs: Array

    def __call__(self, w: Any) -> Any:
        """A number for an array of weights, and a `Quadratic` for an `Affine` one."""
        return (2 * self.signs[:, None] * self.U @ w) @ (self.y - self.V @ w)

    def __sub__(self, other: "LinearCost") -> "LinearCost":
        return LinearCost(
            np.vstack([self.U, other.U]),
            np.vstack([self.V, other.V]),
            np.append(self.y, other.y),
            np.append(self.signs, -other.signs),
        )


def linear_cost(root: Array, inside: Mask, T: Array | None = None) -> LinearCost:
    """From a root of the covariance of (X, y). X1 is switched, or X T if T is given."""
    X = root[:, :-1]
    # Only the directions that u can take add to Cov(u, v).
    rows = orthonormal(X[:, inside] if T is None else X @ T).T @ root
    X, y = rows[:, :-1], rows[:, -1]
    U = X * inside
    if T is not None:
        U[:, inside] = X @ T
    return LinearCost(U, X - U, y, np.ones(len(y)))
