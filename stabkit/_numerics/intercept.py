"""A free intercept fits any multiple of one vector, so the rest is fitted beside it."""

import numpy as np

from stabkit._numerics.linalg import Array


class Beside:
    """Coordinates for the n - 1 directions at right angles to a positive vector s.

    They come from a Householder reflection that takes s to the axis of its largest
    entry. Leaving that axis out needs no judgement of what is zero.
    """

    def __init__(self, s: Array) -> None:
        self.unit, self.pivot = s / np.linalg.norm(s), int(s.argmax())
        self.v = self.unit.copy()
        self.v[self.pivot] += 1

    def _reflected(self, columns: Array) -> Array:
        along = self.v @ columns / self.v[self.pivot]
        return np.asarray(columns - np.outer(self.v, along))

    def coordinates(self, columns: Array) -> Array:
        return np.delete(self._reflected(columns), self.pivot, axis=0)

    def vectors(self, coordinates: Array) -> Array:
        return self._reflected(np.insert(coordinates, self.pivot, 0.0, axis=0))
