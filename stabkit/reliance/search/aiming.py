"""Which g to try next, and when to stop. Bisection would do, in ten times the steps.

h(g) is concave, and its derivative is the contact's e_orig (equation 12.2). So each
ruler gives a tangent to h, and the tangents aim the next ruler.
"""

import math

from stabkit._numerics.tolerances import EPS
from stabkit.reliance.search.good_models import GoodModels, Point, Ruler

# The search stops when its value and bound agree to ten digits.
AGREEMENT = 1e-10
# A floor is h / max_loss - g, so it is known only to a few last digits of g.
ROUNDING_PER_G = 16 * EPS
# It also stops when no ruler could raise the floor by this share of that precision.
NO_GAIN = 1 / 8
# Until a ruler passes, the secant may give at most this multiple of a simpler guess.
LONGEST_STEP = 10
# The secant is trusted while its error shrinks about as fast as bisection's would.
SHRINKING = 0.6


def precision(good: GoodModels, witness: Point, ruler: Ruler) -> float:
    """How near a slope must be to the floor."""
    return AGREEMENT * good.size(witness) + ROUNDING_PER_G * ruler.g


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
        if _best_floor(good, fails, passes) - floor <= NO_GAIN * close:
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

    def linearised(ruler: Ruler) -> float:
        """A function of e_orig that is 1 at max_loss, and nearly linear in g."""
        spent = max(ruler.contact.e_orig - good.best.e_orig, EPS * good.spare)
        return math.sqrt(good.spare / spent)

    secant, errors = math.nan, [linearised(ruler) - 1 for ruler in rulers]
    if len(rulers) > 1 and errors[-1] != errors[-2]:
        run = rulers[-1].g - rulers[-2].g
        secant = rulers[-1].g - errors[-1] * run / (errors[-1] - errors[-2])
    if math.isinf(passes.g):
        scaled = fails.g / linearised(fails)
        step = min(secant, LONGEST_STEP * scaled) if secant > fails.g else scaled
        return max(_crossing(fails, passes), step)
    # Use the secant while the contact's e_orig varies smoothly with g. At a dent it
    # jumps, and the tangents do better.
    smooth = len(rulers) == 2 or abs(errors[-1]) < SHRINKING * min(
        map(abs, errors[:-1])
    )
    if smooth and fails.g < secant < passes.g:
        return secant
    return _crossing(fails, passes)
