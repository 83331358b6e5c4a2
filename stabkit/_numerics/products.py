"""Gram matrices of kernel features, for a basis that magnifies their rounding.

The rounding in A'A is a share of A's largest directions, and whitening blows it up
along the smallest. So the largest are kept apart as rows, to be whitened first and
squared last. Only the rest, whose entries are at most `safe`, is squared first.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from stabkit._numerics.linalg import Array, extend_root, pivoted_cholesky
from stabkit._numerics.progress import with_progress

# With more large directions than this share, it is quicker to turn to all of them.
MANY = 1 / 4


def root_of_blocks(blocks: Iterable[Array]) -> Array:
    """A triangle R with R'R = A'A, from the rows of A a block at a time."""
    root = None
    for block in blocks:
        root = extend_root(block[:0] if root is None else root, block)
    assert root is not None
    return root


@dataclass(frozen=True, eq=False)
class Gram:
    """The matrix large'large + rest."""

    large: Array
    rest: Array

    def whitened_product(self, other: "Gram", basis: Array) -> Array:
        """basis'(self * other) basis, where * multiplies entry by entry.

        The large parts' product is Z'Z, where a row of Z is a row of one times a row
        of the other.
        """
        few, many = sorted([self.large, other.large], key=len)
        whole = other.large.T @ other.large + other.rest
        rest = self.rest * whole + (self.large.T @ self.large) * other.rest
        product = basis.T @ rest @ basis
        for row in with_progress(few, len(few), "directions"):
            Z = (many * row) @ basis
            product += Z.T @ Z
        return product


def gram(
    blocks: Iterable[Array], scale: float, axes: Array, count: int, safe: float
) -> Gram:
    """`scale` A'A, from blocks of rows, which may be overwritten.

    The first `count` of the orthonormal `axes` hold all of A that is large.
    """
    # numpy's product is slow with a single column, or with strides.
    R, V = len(axes), axes[:, : max(count, 2)].copy()
    if not count:
        return Gram(np.zeros((0, R)), scale * np.asarray(sum(A.T @ A for A in blocks)))
    if count > MANY * R:
        G, back = np.asarray(sum(B.T @ B for B in (A @ axes for A in blocks))), axes.T
    else:
        count = V.shape[1]
        G, back = np.zeros((count + R, count + R)), np.vstack([V.T, np.eye(R)])
        for A in blocks:
            along = A @ V
            A -= along @ V.T
            G[:count, :count] += along.T @ along
            G[count:, :count] += A.T @ along
            G[count:, count:] += A.T @ A
        G[:count, count:] = G[count:, :count].T
    G = scale * G
    large = pivoted_cholesky(G.__getitem__, G.diagonal(), safe, len(G))[1]
    return Gram(large @ back, back.T @ (G - large.T @ large) @ back)
