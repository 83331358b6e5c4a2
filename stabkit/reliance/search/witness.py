"""Find a witness where no ruler touches one: in a dent, or with no loss to spare."""

import math

import numpy as np

from stabkit._numerics.linalg import Array
from stabkit.reliance.search.good_models import GoodModels, Point
from stabkit.reliance.search.qp1qc import minimise_in_ball

# A squared norm within this share of its limit is on the limit, to rounding.
ON_THE_LIMIT = 1e-14
# A local search runs until rounding stops it, which takes far fewer steps than this.
UNTIL_ROUNDING = {"ftol": 1e-14, "maxiter": 300}
# A symmetric problem can leave the start on a saddle, so step this far off it.
NUDGE = 1e-3


def among_best_models(good: GoodModels) -> tuple[Point, int]:
    """The witness with no loss to spare, and the number of QP1QCs solved for it."""
    quadratics, z = good.quadratics, good.best.z.copy()
    flat = quadratics.e_orig.scales == 0
    if not quadratics.r or not flat.any() or z @ z >= quadratics.r * (1 - ON_THE_LIMIT):
        return good.best, 0
    # A model can move only where the loss is flat.
    Q = good.sign * quadratics.cost.Q[np.ix_(flat, flat)]
    q = -good.sign * quadratics.cost.gradient(z)[flat] / 2
    z[flat], _ = minimise_in_ball(Q, q, quadratics.r - float(z @ z))
    return good.point(z), 1


def local_search(good: GoodModels, start: Point) -> Point:
    """A good model whose slope is locally least, found from `start`."""
    from scipy.optimize import minimize  # Slow to import, and seldom needed.

    e_orig, cost, r = good.quadratics.e_orig, good.quadratics.cost, good.quadratics.r
    if r is None:
        return start
    # In these units the good models are about 1 wide in every direction.
    unit: Array = 1 / np.sqrt(e_orig.scales**2 / good.spare + 1 / r)
    size = good.size(good.last_towards(start, good.best))

    def slope(u: Array) -> tuple[float, Array]:
        point = good.point(start.z + unit * u)
        loss, gradient = point.e_orig, good.sign * cost.gradient(point.z)
        if good.quadratics.free_intercept and point.cost > 0:
            loss = good.max_loss  # As in `loss_after_shift`.
        else:
            gradient -= point.cost / loss * e_orig.gradient(point.z)
        return point.cost / (loss * size), unit * gradient / (loss * size)

    def limits(u: Array) -> list[float]:
        z = start.z + unit * u
        return [(good.max_loss - e_orig(z)) / good.spare, 1 - float(z @ z) / r]

    def limit_gradients(u: Array) -> Array:
        z = start.z + unit * u
        rows: Array = np.array([e_orig.gradient(z) / good.spare, 2 * z / r])
        return -unit * rows

    found = minimize(
        slope,
        NUDGE * np.sin(np.arange(1.0, len(unit) + 1)),
        jac=True,
        method="SLSQP",
        constraints={"type": "ineq", "fun": limits, "jac": limit_gradients},
        options=UNTIL_ROUNDING,
    )
    z = start.z + unit * found.x
    if not np.isfinite(z).all():
        return good.best
    # Local searches often stop just outside a limit.
    z *= math.sqrt(r / max(z @ z, r))
    return good.last_towards(good.point(z), good.best)
