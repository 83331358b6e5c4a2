"""A free intercept fits any multiple of one vector, so the rest is fitted beside it."""

import numpy as np

from stabkit._numerics.linalg import CACHED_ENTRIES, Array, slices


class Beside:
    """Coordinates for the n - 1 directions at right angles to a positive vector s.

    They come from a Householder reflection that takes s to the axis of its largest
    entry. Leaving that axis out needs no judgement of what is zero.
    """

    def __init__(self, s: Array) -> None:
        self.unit, self.pivot = s / np.linalg.norm(s), int(s.argmax())
        self.v = np.delete(self.unit, self.pivot)
        self.scale = 1 / (1 + self.unit[self.pivot])

    def coordinates(self, columns: Array) -> Array:
        along = self.scale * (self.unit @ columns + columns[self.pivot])
        return _less_outer(np.delete(columns, self.pivot, axis=0), self.v, along)

    def vectors(self, coordinates: Array) -> Array:
        along, p = self.v @ coordinates, self.pivot
        columns = np.concatenate([coordinates[:p], along[None], coordinates[p:]])
        _less_outer(columns, self.unit, self.scale * along)
        columns[p] = -along
        return columns


def _less_outer(matrix: Array, left: Array, right: Array) -> Array:
    """Subtract an outer product in place, in blocks that stay in the cache."""
    if matrix.flags.f_contiguous and not matrix.flags.c_contiguous:
        return _less_outer(matrix.T, right, left).T
    for i in slices(len(left), 1 + CACHED_ENTRIES // max(len(right), 1)):
        matrix[i] -= left[i, None] * right
    return matrix
