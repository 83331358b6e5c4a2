"""Sums over all n² pairs with no pair formed, for a kernel that factorises.

With A = k(X1, D1) and C = k(X2, D2), pair (i, j) has the features C[i] * A[j]
(Exercise 13.3). Here each row of A ends in (1, 1) and each row of C in (1, y_i). So
the product also ends in the intercept's 1 and the pair's y.

The rounding in A'A is a share of A's largest directions, and whitening blows it up
along the smallest. So the largest are kept apart as rows, to be whitened first and
squared last. Only the rest, whose entries are at most `safe`, is squared first.
"""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from stabkit._data.table import Table
from stabkit._numerics.diagnostics import with_progress
from stabkit._numerics.linalg import (
    BLOCK_ROWS,
    NOT_ROUNDING,
    SMALLEST,
    pivoted_cholesky,
    root_of_blocks,
)
from stabkit._types import Array, Mask
from stabkit.kernels import RBF, Kernel, Standardised, as_kernel, evaluate, on_columns
from stabkit.models import KernelModel

# With more large directions than this share, it is quicker to turn to all of them.
MANY = 1 / 4

# The matrix large'large + rest, as (large, rest).
Gram: TypeAlias = tuple[Array, Array]


def weighted_rows(K: Array, y: Array, w: Array) -> Array:
    """The rows of (K, 1, y), each times the root of its weight."""
    rows, s = np.empty((len(K), K.shape[1] + 2)), np.sqrt(w)
    np.multiply(K, s[:, None], out=rows[:, :-2])
    rows[:, -2], rows[:, -1] = s, y * s
    return rows


def factor_rows(
    k: Kernel, D: Array, table: Table, side: Mask, last: Array, p: Array
) -> Iterator[Array]:
    """Blocks of A or of C: the kernel on one `side` of the columns, and then `last`."""
    _check_factors(k, table.take(slice(10)), D, side)
    k = on_columns(k, side)
    blocks, count = table.blocks(BLOCK_ROWS), math.ceil(len(table) / BLOCK_ROWS)
    for i, X in with_progress(blocks, count, "blocks of rows"):
        if side.any():
            yield weighted_rows(evaluate(k, X[:, side], D[:, side]), last[i], p[i])
        else:
            yield weighted_rows(np.ones((len(X), len(D))), last[i], p[i])


def _check_factors(k: Kernel, X: Array, D: Array, side: Mask) -> None:
    """Refuse somebody's kernel if it declares a product and is not one."""
    if isinstance(k.kernel if isinstance(k, Standardised) else k, RBF):
        return
    if side.all() or not side.any():
        return
    A, C = (evaluate(on_columns(k, s), X[:, s], D[:, s]) for s in (side, ~side))
    if not np.allclose(A * C, evaluate(k, X, D), rtol=NOT_ROUNDING, atol=SMALLEST):
        raise ValueError(
            "kernel declares factorises, but it is not the product of its formula on "
            "the group's columns and on the others. Remove that declaration."
        )


def cost_without_pairs(
    f: KernelModel, X: Table, y: Array, L_ii: Array, group: list[int], i: Any, p: Array
) -> float:
    """The sum of p_i p_j (L(i, j) - L(i, i)) over the rows i, for one model.

    A sum of squares over j needs only a root R of A'A. Unlike a class, one model need
    not form that matrix, in which large coefficients would cancel.
    """
    k, inside, X = as_kernel(f.kernel), X.inside(group), X.subset(i)
    A = factor_rows(k, f.dictionary, X, inside, np.ones(len(X)), p)
    C = factor_rows(k, f.dictionary, X, ~inside, y[i] - f.intercept, p)
    R, v = root_of_blocks(A), np.append(f.coef, [0.0, -1.0])
    return math.fsum(np.sum((rows * v @ R.T) ** 2) for rows in C) - float(p @ L_ii[i])


def split_gram(blocks: Iterator[Array], axes: Array, count: int, safe: float) -> Gram:
    """A'A, from blocks of rows, which may be overwritten.

    The first `count` of the orthonormal `axes` hold all of A's kernel that is large.
    """
    # numpy's product is slow with a single column, or with strides.
    R, V = len(axes), axes[:, : max(count, 2)].copy()
    if not count:
        return np.zeros((0, R)), np.asarray(sum(A.T @ A for A in blocks))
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
    sizes = np.append(G.diagonal()[:-2], [0, 0])  # The last two are not whitened.
    large = pivoted_cholesky(G.__getitem__, sizes, safe, len(G))[1]
    return large @ back, back.T @ (G - large.T @ large) @ back


def entrywise_product(AA: Gram, CC: Gram, basis: Array) -> Array:
    """basis'(A'A * C'C) basis, where * multiplies entry by entry.

    The large parts' product is Z'Z, where a row of Z is a row of one times a row of
    the other.
    """
    (A, A_rest), (C, C_rest) = AA, CC
    product = basis.T @ (A_rest * (C.T @ C + C_rest) + (A.T @ A) * C_rest) @ basis
    few, many = sorted([A, C], key=len)
    for row in with_progress(few, len(few), "directions"):
        Z = (many * row) @ basis
        product += Z.T @ Z
    return product
