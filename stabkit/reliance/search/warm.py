"""The source's floor, found quickly when a similar problem has been solved already.

Each ruler of the full search costs an eigendecomposition. But any g and m for which
cost + g e_orig + m z'z is convex prove a floor, for one Cholesky factor. So search in
a few directions around the earlier solution, and prove the answer with its g and m.
"""

import math
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from scipy.linalg import cho_solve

from stabkit._numerics.linalg import Array, complement
from stabkit.reliance.search.dual import Found, find_end
from stabkit.reliance.search.good_models import GoodModels, Ruler
from stabkit.reliance.search.quadratics import SumOfSquares

# g and m, the multipliers of the loss and of the norm at the best ruler.
Guess: TypeAlias = tuple[float, float]

# With fewer coordinates than this, the full search is as quick.
WORTHWHILE = 60
# Each round factors once, and adds the solution's first few derivatives in g and m.
ROUNDS, DERIVATIVES = 4, 3
# m is raised by these shares of itself, until the problem is convex.
RAISES = 1e-10, 1e-3, 0.1, 0.5, 2.0, 10.0
# The floor must come this near to the one that the full search would give.
AGREEMENT = 1e-8


def guess_from(good: GoodModels, found: Found) -> Guess | None:
    if not (found.rulers and good.quadratics.r):
        return None
    ruler = max(found.rulers, key=good.floor)
    (Q, q), z = good.mix(ruler.g), ruler.contact.z
    # At the contact, (Q + m I) z = q.
    return ruler.g, max(0.0, float(z @ (q - Q @ z)) / good.quadratics.r)


def find_floor(good: GoodModels, guess: Guess | None) -> Found:
    """What `find_end` gives, with no search across a gap, and perhaps no rulers."""
    r, basis = good.quadratics.r, np.zeros((len(good.best.z), 0))
    # Fewer models give a higher floor, so the full search's cannot pass `ceiling`.
    ceiling, witness = math.inf, good.best
    for _ in range(ROUNDS if len(basis) >= WORTHWHILE and not good.uneven else 0):
        if not (guess and r and (factored := _factor(good, *guess, r))):
            break
        g, (L, q, m) = guess[0], factored
        z = cho_solve((L.T, False), q, check_finite=False)
        lowest = good.point(z)
        ruler = Ruler(g, replace(lowest, cost=lowest.cost + m * (z @ z - r)))
        if ceiling - good.floor(ruler) <= AGREEMENT * good.size(witness):
            return Found(witness, min(good.floor(ruler), ceiling), [], 0)

        further = complement(basis, _directions(good, L, z))
        within, basis = _restricted(good, np.hstack([basis, further]))
        found = find_end(within, cross_gap=False)
        witness, ceiling = good.point(basis @ found.witness.z), found.floor
        guess = guess_from(within, found)
    return find_end(good, cross_gap=False)


def _factor(
    good: GoodModels, g: float, m: float, r: float
) -> tuple[Array, Array, float] | None:
    """The Cholesky factor of Q + m I, q, and the m that it took."""
    Q, q = good.mix(g)
    diagonal = Q.diagonal().copy()
    for share in RAISES:
        raised = m + share * (m or good.max_loss / r)
        np.fill_diagonal(Q, diagonal + raised)
        try:
            return np.asarray(np.linalg.cholesky(Q)), q, raised
        except np.linalg.LinAlgError:
            pass
    return None


def _directions(good: GoodModels, L: Array, z: Array) -> Array:
    """The best model, z, and directions that span z's derivatives in g and in m."""
    e_orig = good.quadratics.e_orig
    found, pushes = [good.best.z, z], [z, e_orig.gradient(z)]
    for _ in range(DERIVATIVES):
        # One at a time, which leaves scipy's threads asleep.
        moves = [cho_solve((L.T, False), push, check_finite=False) for push in pushes]
        found, pushes = found + moves, moves + [e_orig.scales**2 * m for m in moves]
    return np.column_stack(found)


def _restricted(good: GoodModels, basis: Array) -> tuple[GoodModels, Array]:
    """The models in the span of a basis, which is turned to keep e_orig diagonal."""
    class_, e_orig = good.quadratics, good.quadratics.e_orig
    left, scales, right = np.linalg.svd(e_orig.scales[:, None] * basis, False)
    basis, targets = basis @ right.T, e_orig.targets @ left
    missed = e_orig.targets - left @ targets
    within = replace(
        class_,
        e_orig=SumOfSquares(scales, targets, e_orig.constant + float(missed @ missed)),
        cost=class_.cost.along(basis),
        best=class_.best @ basis,
    )
    return GoodModels(within, good.max_loss, good.sign), basis
