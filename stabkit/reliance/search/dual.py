"""The search for one end: find the smallest g whose ruler passes (chapter 12)."""

import math
from dataclasses import dataclass

from stabkit._numerics.diagnostics import warn
from stabkit._numerics.tolerances import EPS
from stabkit.reliance.search.aiming import next_g, precision
from stabkit.reliance.search.good_models import GoodModels, Point, Ruler
from stabkit.reliance.search.witness import among_best_models, local_search

# Far more than any problem has needed. The bound holds wherever the search stops.
MAX_RULERS = 200
# Spare loss in the last digit of the limit is none at all.
LAST_DIGIT = 2 * EPS
# A miss of this many times the search's precision is a duality gap, and not rounding.
GAP_IN_PRECISIONS = 100
# No model can be under the floor. If one is, by this share, then digits were lost.
CONTRADICTION = 1e-6


@dataclass(frozen=True, eq=False)
class Found:
    """A good model, a `floor` under every good model's slope, and the work done."""

    witness: Point
    floor: float
    rulers: list[Ruler]
    solves: int


def find_end(good: GoodModels, *, cross_gap: bool = True) -> Found:
    """The least slope. `cross_gap` seeks a better witness, and never a better floor."""
    if good.sign in good.quadratics.unbounded:
        return Found(good.best, -math.inf, [], 0)
    if good.spare <= LAST_DIGIT * good.max_loss or good.quadratics.r == 0:
        witness, solves = among_best_models(good)
        return Found(witness, good.slope(witness), [], solves)

    witness, floor, rulers = good.best, -math.inf, list[Ruler]()
    fails, passes = None, Ruler(math.inf, good.best)
    # At any smaller g, the best model alone makes h negative.
    g: float | None = max(0.0, -good.best.cost / good.best.e_orig)
    while g is not None and len(rulers) < MAX_RULERS:
        rulers.append(ruler := good.lay_ruler(g))
        floor = max(floor, good.floor(ruler))
        if good.passes(ruler):
            passes = ruler
        else:
            fails = ruler
        between = good.last_towards((fails or ruler).contact, passes.contact)
        witness = min(witness, between, passes.contact, key=good.slope)
        g = next_g(good, rulers, fails, passes, witness, floor)

    gap, close = good.slope(witness) - floor, precision(good, witness, rulers[-1])
    if gap > GAP_IN_PRECISIONS * close and fails and cross_gap:
        # The best ruler bridges a dent, so look on each side of it.
        nearby = [local_search(good, side.contact) for side in (fails, passes)]
        witness = min(witness, *nearby, key=good.slope)
    return Found(witness, _checked(floor, good, witness), rulers, len(rulers))


def _checked(floor: float, good: GoodModels, witness: Point) -> float:
    slope = good.slope(witness)
    if floor - slope > CONTRADICTION * good.size(witness):
        warn(
            "Rounding has put a model beyond the search's bound, so this end is "
            "doubtful. Standardise the columns, or use a smaller norm limit."
        )
    return min(floor, slope)
