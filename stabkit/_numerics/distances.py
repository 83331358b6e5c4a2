"""A function of the squared distances between rows, quickly and to the last digit."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from stabkit._numerics.linalg import CACHED_ENTRIES, Array, slices

# However long its rows, a block has enough of them for a fast matrix product.
FEWEST_ROWS = 32
# With fewer columns than this, subtracting is as fast as a matrix product.
FEW_COLUMNS = 8
# A squared distance below this share of |a|^2 has lost over three bits to cancellation.
NEAR = 1 / 8
# Redoing more than this share of a block's pairs is slower than redoing the block.
MANY = 1 / 16


def of_squared_distances(
    A: Array, B: Array, function: Callable[[Array], Array]
) -> Array:
    """The matrix whose entry (i, j) is function(|row i of A - row j of B|^2)."""
    matrix = np.empty((len(A), len(B)))
    step = max(FEWEST_ROWS, CACHED_ENTRIES // len(B))
    direct = A.shape[1] < FEW_COLUMNS or len(A) <= step
    with np.errstate(over="ignore", invalid="ignore"):
        by_product = None if direct else _distances_by_product(B)
        for where in slices(len(A), step):
            block = matrix[where]
            if A.shape[1] == 1:
                np.square(np.subtract(A[where], B.T, out=block), out=block)
            elif by_product is None or not by_product(A[where], block):
                cdist(A[where], B, "sqeuclidean", out=block)
            block[:] = function(block)
    return matrix


def _distances_by_product(B: Array) -> Callable[[Array, Array], bool]:
    """Prepare to find squared distances to B as |a|^2 + |b|^2 - 2 a'b.

    That is one matrix product, but it cancels when a and b are much nearer to each
    other than to the origin. So move the origin to the middle of B, and redo the
    near pairs by subtraction. The function returned gives False if they are many.
    """
    middle = np.median(B, axis=0)
    moved = B - middle
    right = np.vstack([-2 * moved.T, np.ones(len(B)), (moved**2).sum(axis=1)])

    def fill(A: Array, out: Array) -> bool:
        moved = A - middle
        lengths = np.einsum("ij,ij->i", moved, moved)
        np.matmul(np.column_stack([moved, lengths, np.ones(len(A))]), right, out=out)
        near = np.flatnonzero(~(out > NEAR * lengths[:, None]))
        if len(near) > MANY * out.size:
            return False
        i, j = np.divmod(near, len(B))
        differences = A[i] - B[j]
        out[i, j] = np.einsum("ij,ij->i", differences, differences)
        return True

    return fill
