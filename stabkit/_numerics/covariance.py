"""The mean and the covariance of a large table, without losing digits to squaring."""

from collections.abc import Callable, Iterator

import numpy as np

from stabkit._numerics.linalg import BLOCK_ROWS, Array, square_root, unit_diagonal
from stabkit._numerics.tolerances import SMALLEST

# A correlation matrix with a smaller eigenvalue keeps under eleven digits along it.
THIN = 1e-5


def mean_and_root(
    blocks: Callable[[int], Iterator[tuple[slice, Array]]],
    y: Array,
    p: Array | None,
    typical: Array,
) -> tuple[Array, Array]:
    """The mean of (X, y), and a square root of its covariance with denominator n.

    `blocks` gives the rows of X, `p` any weights, which sum to 1, and `typical` a few
    rows of (X, y). It takes one pass, or two if the columns are nearly collinear.
    """
    # Subtracting a typical value stops timestamps from cancelling, and turns a
    # constant column into exact zeros.
    typical = np.sort(typical, axis=0)
    origin, spread = typical[len(typical) // 2], typical[-1] - typical[0]
    if ((spread > 0) & (spread < SMALLEST)).any():
        raise ValueError("X or y holds numbers too small to square. Rescale them.")
    if len(y) < len(origin):
        rows = np.column_stack([np.vstack([X for _, X in blocks(len(y))]), y])
        return _of_wide_table(rows, p, origin)
    mean, covariance = _one_pass(blocks(BLOCK_ROWS), y, p, origin)

    varies = covariance.diagonal() > 0
    correlation, scale = unit_diagonal(covariance[varies][:, varies])
    eigenvalues, axes = np.linalg.eigh(correlation)
    root = np.zeros_like(covariance)
    if eigenvalues.min(initial=1.0) > THIN:
        root[: len(scale), varies] = np.sqrt(eigenvalues)[:, None] * axes.T * scale
    else:
        # Squaring lost the thin directions. Measure again along these axes.
        rotation = np.zeros((len(origin), len(scale)))
        rotation[varies] = axes / scale[:, None]
        _, rotated = _one_pass(blocks(BLOCK_ROWS), y, p, origin + mean, rotation)
        root[: len(scale), varies] = square_root(rotated) @ axes.T * scale
    return origin + mean, root


def _of_wide_table(rows: Array, p: Array | None, origin: Array) -> tuple[Array, Array]:
    """With fewer rows than columns, the centred rows are the smallest root."""
    p = np.full(len(rows), 1 / len(rows)) if p is None else p
    with np.errstate(invalid="ignore", over="ignore"):
        rows -= origin
        mean = p @ rows
        root = np.sqrt(p)[:, None] * (rows - mean)
        _check_finite(root * root)
    return origin + mean, root


def _one_pass(
    blocks: Iterator[tuple[slice, Array]],
    y: Array,
    p: Array | None,
    origin: Array,
    rotation: Array | None = None,
) -> tuple[Array, Array]:
    """The mean and the covariance of ((X, y) - origin) @ rotation."""
    ones = np.ones(BLOCK_ROWS)
    width = len(origin) if rotation is None else rotation.shape[1]
    total, products = np.zeros(width), np.zeros((width, width))
    with np.errstate(invalid="ignore", over="ignore"):
        for where, X in blocks:
            # Laid out like X, since copying across the grain is slow.
            block = np.empty_like(X, shape=(len(X), len(origin)))
            block[:, :-1], block[:, -1] = X, y[where]
            block -= origin
            if rotation is not None:
                block = block @ rotation
            total += (ones[: len(X)] if p is None else p[where]) @ block
            if p is not None:
                block *= np.sqrt(p[where, None])
            products += block.T @ block
    _check_finite(products)
    count = len(y) if p is None else 1
    return total / count, products / count - np.outer(total / count, total / count)


def _check_finite(squares: Array) -> None:
    if not np.isfinite(squares).all():
        raise ValueError("X or y holds numbers too large to square. Rescale them.")
