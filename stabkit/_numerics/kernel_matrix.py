"""A sample's kernel matrix, and the most accurate route to its eigenpairs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stabkit._numerics.eigenpairs import Eigenpairs
from stabkit._numerics.linalg import Array, kernel_eigh
from stabkit._numerics.svd import eigenpairs_from_features
from stabkit._numerics.tolerances import WELL_CONDITIONED, rounding_level

# Rows count as well separated once they are this many times too far apart for their
# closeness to explain a missing eigenvalue.
SEPARATED = 100


@dataclass(frozen=True, eq=False)
class KernelMatrix:
    """K for the rows of X. It is formed only when no better route is open.

    Attributes
    ----------
    X
    gram
        Gives the kernel matrix of any rows, as an array that may be overwritten.
    features
        F with K = F F', if the kernel has few enough features.
    semidefinite, definite
        What has been proved of K on distinct rows, and so needs no check.
    """

    X: Array
    gram: Callable[[Array], Array]
    features: Array | None
    semidefinite: bool
    definite: bool

    def eigenpairs(self) -> Eigenpairs:
        if self.features is not None:
            return eigenpairs_from_features(self.features)
        # Merging exact repeats removes their zero eigenvalues without any rounding.
        _, first, copy_of, counts = np.unique(
            self.X, axis=0, return_index=True, return_inverse=True, return_counts=True
        )
        order = np.argsort(first)
        rows, roots = self.X[first[order]], np.sqrt(counts[order])
        K = self.gram(rows)
        # So does setting aside the rows that the kernel sends to zero.
        live = K.any(axis=1)
        if not live.any():
            empty = np.zeros(0)
            return Eigenpairs(np.zeros((len(self.X), 0)), empty, empty, empty, rank=0)
        if not live.all():
            rows, roots, K = rows[live], roots[live], K[np.ix_(live, live)]
        values, live_vectors, noise = kernel_eigh(K * roots * roots[:, None], "X")
        vectors = np.zeros((len(first), len(K)))
        vectors[live] = live_vectors / roots[:, None]

        floor = max(rounding_level(len(K)) * values[0], 2 * noise)
        rank, angles = int((values > floor).sum()), np.zeros_like(values)
        may_be_singular = rank < len(K) and not self.definite
        if may_be_singular and _truly_singular(rows, K, values[:rank], floor):
            values, vectors = values[:rank], vectors[:, :rank]
            angles = noise / values
        return Eigenpairs(
            vectors[np.argsort(order)[copy_of.ravel()]],
            np.maximum(values, 0.0),
            np.full_like(values, noise),
            angles,
            rank,
        )


def _truly_singular(X: Array, K: Array, values: Array, floor: float) -> bool:
    """Whether K, on distinct rows, is singular by nature and not by rounding.

    Rounding hides an eigenvalue in three ways: the spectrum fades away gradually,
    X has a direction too faint to survive squaring, or rows nearly coincide.
    """
    condition = values[0] / values[-1]
    inputs = eigenpairs_from_features(X)
    if (
        condition > WELL_CONDITIONED
        or inputs.lost_rank
        or inputs.condition_number() > WELL_CONDITIONED**2
    ):
        return False
    # More well-separated rows than the rank must be dependent in their own right.
    diagonal, close = K.diagonal(), SEPARATED * floor * condition
    twins = np.tril(diagonal + diagonal[:, None] - 2 * K <= close, -1).any(axis=1)
    return int((~twins & (diagonal > close)).sum()) > len(values)
