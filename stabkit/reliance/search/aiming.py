"""Which g to try next, and when to stop. Bisection would do, in ten times the steps.

h(g) is concave, and its derivative is the contact's e_orig (equation 12.2). So each
ruler gives a tangent to h, and the tangents aim the next ruler.
"""

import math

from stabkit._numerics.tolerances import EPS
from stabkit.reliance.search.good_models import GoodModels, Point, Ruler

# The search stops when its value and bound agree to ten digits.
AGREEMENT = 1e-10
# Until a ruler passes, one secant may go at most this many times further than planned.
LONGEST_LEAP = 10
# The secant is trusted while it shrinks the miss about as fast as halving would.
SHRINKING = 0.6


def precision(good: GoodModels, witness: Point, ruler: Ruler) -> float:
    """How near a slope must be to the floor. Rounding in a floor grows with g."""
    return AGREEMENT * good.reliance(good.slope(witness)) + 16 * EPS * ruler.g


def next_g(
    good: GoodModels,
    rulers: list[Ruler],
    fails: Ruler | None,
    passes: Ruler,
    witness: Point,
    floor: float,
) -> float | None:
    """A g between the last to fail and the last to pass; None if none could help."""
    close = precision(good, witness, rulers[-1])
    if fails is None or good.slope(witness) - floor <= close:
        return None
    # Newton's step towards h = 0. No smaller g can reach it.
    g = max(-ruler.contact.cost / ruler.contact.e_orig for ruler in (fails, passes))
    if fails.contact not in good:
        if _best_floor(good, fails, passes) - floor <= close / 8:
            return None
        g = max(g, _towards_the_limit(good, rulers, fails, passes))
    return g if fails.g < g < passes.g else None


def _crossing(fails: Ruler, passes: Ruler) -> float:
    """The g at which the tangents to h at two rulers meet."""
    low, high = fails.contact, passes.contact
    return (high.cost - low.cost) / max(low.e_orig - high.e_orig, EPS * low.e_orig)


def _best_floor(good: GoodModels, fails: Ruler, passes: Ruler) -> float:
    """No ruler gives a higher floor than this, since the tangents lie above h."""
    spare = good.max_loss - passes.contact.e_orig
    return (passes.contact.cost - _crossing(fails, passes) * spare) / good.max_loss


def _towards_the_limit(
    good: GoodModels, rulers: list[Ruler], fails: Ruler, passes: Ruler
) -> float:
    """A guess at the g whose contact's e_orig is max_loss."""

    def nearness(ruler: Ruler) -> float:
        """1 at the loss limit, and nearly proportional to g."""
        spent = max(ruler.contact.e_orig - good.best.e_orig, EPS * good.spare)
        return math.sqrt(good.spare / spent)

    secant, misses = math.nan, [nearness(ruler) - 1 for ruler in rulers]
    if len(rulers) > 1 and misses[-1] != misses[-2]:
        run = rulers[-1].g - rulers[-2].g
        secant = rulers[-1].g - misses[-1] * run / (misses[-1] - misses[-2])
    if math.isinf(passes.g):
        scaled = fails.g / nearness(fails)
        leap = min(secant, LONGEST_LEAP * scaled) if secant > fails.g else scaled
        return max(_crossing(fails, passes), leap)
    # The secant is fast where the contact slides, and the tangents where it jumps.
    slides = len(rulers) == 2 or abs(misses[-1]) < SHRINKING * min(
        map(abs, misses[:-1])
    )
    if slides and fails.g < secant < passes.g:
        return secant
    return _crossing(fails, passes)
