"""Which g the search tries next. Bisection would do, in ten times the steps.

h(g) is concave, and its derivative is the minimiser's e_orig (equation 12.2). So each
step gives a tangent to h, and the tangents aim the next step.
"""

import math

from stabkit._numerics.linalg import EPS
from stabkit.reliance.quadratics import Point, Problem, Step

# The search stops when its value and bound agree to ten digits.
AGREEMENT = 1e-10
# A bound is h / max_loss - g, so it is known only to a few last digits of g.
ROUNDING_PER_G = 16 * EPS
# It also stops when no step could raise the bound by this share of that precision.
NO_GAIN = 1 / 8
# Until a g passes, the secant may give at most this multiple of a simpler guess.
LONGEST_STEP = 10
# The secant is trusted while its error shrinks about as fast as bisection's would.
SHRINKING = 0.6


def precision(problem: Problem, witness: Point, step: Step) -> float:
    """How near the witness's ratio must be to the bound."""
    return AGREEMENT * problem.size(witness) + ROUNDING_PER_G * abs(step.g)


def next_g(
    problem: Problem,
    steps: list[Step],
    fails: Step | None,
    passes: Step,
    witness: Point,
    bound: float,
) -> float | None:
    """A g between the last to fail and the last to pass; None if none could help."""
    close = precision(problem, witness, steps[-1])
    if fails is None or problem.ratio(witness) - bound <= close:
        return None
    # Newton's step towards h = 0. No smaller g can reach it.
    g = max(-f.e_switch / f.e_orig for f in (fails.f, passes.f))
    if not problem.is_good(fails.f):
        # The tangents lie above h, so no bound is higher than that where they cross.
        low, high, L = fails.f, passes.f, problem.max_loss
        run = max(low.e_orig - high.e_orig, EPS * low.e_orig)
        crossing = (high.cost - low.cost) / run - problem.sign
        highest = (high.e_switch - crossing * (L - high.e_orig)) / L
        if highest - bound <= NO_GAIN * close:
            return None
        g = max(g, _towards_the_limit(problem, steps, fails, passes, crossing))
    g = max(g, ROUNDING_PER_G - problem.sign)  # A shorter first step would round away.
    return g if fails.g < g < passes.g else None


def _towards_the_limit(
    problem: Problem, steps: list[Step], fails: Step, passes: Step, crossing: float
) -> float:
    """A guess at the g whose minimiser's e_orig is max_loss."""

    def linearised(step: Step) -> float:
        """A function of e_orig that is 1 at max_loss, and nearly linear in g."""
        spent = max(step.f.e_orig - problem.best.e_orig, EPS * problem.spare)
        return math.sqrt(problem.spare / spent)

    secant, errors = math.nan, [linearised(step) - 1 for step in steps]
    if len(steps) > 1 and errors[-1] != errors[-2]:
        run = steps[-1].g - steps[-2].g
        secant = steps[-1].g - errors[-1] * run / (errors[-1] - errors[-2])
    if math.isinf(passes.g):
        # Lengths are measured from g_0, where the mix is the cost alone.
        g_0 = -problem.sign
        length = (fails.g - g_0) / linearised(fails)
        if secant > fails.g:
            length = min(secant - g_0, LONGEST_STEP * length)
        return max(crossing, g_0 + length)
    # Use the secant while the minimiser's e_orig varies smoothly with g. At a duality
    # gap it jumps, and the tangents do better.
    *earlier, last = map(abs, errors)
    smooth = len(steps) == 2 or last < SHRINKING * min(earlier)
    return secant if smooth and fails.g < secant < passes.g else crossing
