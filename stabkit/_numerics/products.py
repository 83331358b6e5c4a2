"""Sums over all n^2 pairs of rows, when pair (i, j) has the features C[i] * A[j]."""

from collections.abc import Iterable

import numpy as np

from stabkit._numerics.linalg import Array, extend_root, lengths
from stabkit._numerics.progress import with_progress
from stabkit._numerics.tolerances import EPS


def root_of_blocks(blocks: Iterable[Array]) -> Array:
    """A triangle R with R'R = A'A, from the rows of A a block at a time."""
    root = None
    for block in blocks:
        root = extend_root(block[:0] if root is None else root, block)
    assert root is not None
    return root


def whitened_product(root_A: Array, root_C: Array, basis: Array) -> Array:
    """basis'((A'A) * (C'C)) basis, for a basis that would magnify its rounding.

    That product is Z'Z, where each row of Z is a row of A's root times a row of C's.
    So Z can be whitened first, and squared last.
    """
    A, C = _along_axes(root_A), _along_axes(root_C)
    gram, sizes = np.zeros((basis.shape[1],) * 2), lengths(C.T)
    negligible = EPS * np.linalg.norm(A[0]) * sizes[0]
    for row in with_progress(A, len(A), "directions"):
        Z = (C[sizes * np.linalg.norm(row) > negligible] * row) @ basis
        gram += Z.T @ Z
    return gram


def _along_axes(root: Array) -> Array:
    """Another root, whose rows shrink as fast as possible."""
    _, sizes, axes = np.linalg.svd(root, full_matrices=False)
    return np.asarray(sizes[:, None] * axes)
