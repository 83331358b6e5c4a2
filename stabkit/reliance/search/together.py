"""The floors of many problems with no norm limit, at once. This is only for speed.

With e_orig = least + z'z, and the cost in its own axes, h(g) has a formula:
c + g least - sum of q² / (eigenvalue + g). So all the searches can bisect together.
"""

import math
from collections.abc import Sequence

import numpy as np

from stabkit._numerics.linalg import Array
from stabkit.reliance.search.quadratics import LOWER, UPPER, Quadratics

# g exceeds its least possible value by between these multiples of the cost's size.
LEAST_EXCESS, GREATEST_EXCESS = 1e-30, 1e16
# Halving the range of the excess's logarithm so often finds it to twelve digits.
BISECTIONS = 47


def floors_together(problems: Sequence[Quadratics], max_loss: float) -> Array:
    """The floor at each end of problems of one size: 2 by problems."""
    least, costs = problems[0].e_orig.constant, [p.cost for p in problems]
    max_loss, sign = max(max_loss, least), np.array([[LOWER], [UPPER]])
    eigenvalues, axes = np.linalg.eigh(np.array([cost.Q for cost in costs]))
    q = np.einsum("kij,ki->kj", axes, np.array([cost.q for cost in costs]))
    c, eigenvalues = sign * [cost.c for cost in costs], sign[..., None] * eigenvalues

    # Below this g, h is minus infinity.
    g_0 = np.maximum(-eigenvalues.min(axis=2), 0)
    shifted = eigenvalues + g_0[..., None]
    size = 1 + np.abs(eigenvalues).max(axis=2) + np.abs(c) / least
    low, high = np.log(LEAST_EXCESS * size), np.log(GREATEST_EXCESS * size)
    for _ in range(BISECTIONS):
        excess = np.exp(middle := (low + high) / 2)
        z, g = q / (shifted + excess[..., None]), g_0 + excess
        # The least of cost + g z'z, which is h - g least.
        lowest = c - (z * q).sum(axis=2)
        fails = (lowest < -g * least) | ((z * z).sum(axis=2) > max_loss - least)
        low, high = np.where(fails, middle, low), np.where(fails, high, middle)

    # Lemma 12.2, as in `GoodModels.floor`.
    floors = np.minimum((lowest - g * (max_loss - least)) / max_loss, lowest / least)
    unbounded = [[end in p.unbounded for p in problems] for end in (LOWER, UPPER)]
    return np.where(unbounded, -math.inf, floors)
