"""The good models, and what a ruler proves about them (chapter 12).

One search serves both ends. Put cost = e_switch - e_orig at the lower end, and its
negative at the upper. The search minimises the slope cost / e_orig, which is MR - 1 or
1 - MR. Its g is Definition 12.1's g + 1 at the lower end. At the upper end it is s - 1,
with s = -1 / g as in the proof of Lemma 12.5. So `floor` is Lemma 12.2 at one end, and
Lemma 12.3 at the other.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stabkit._numerics.linalg import Array
from stabkit._numerics.tolerances import EPS
from stabkit.reliance.search.qp1qc import minimise_in_ball
from stabkit.reliance.search.quadratics import Quadratic, Quadratics

# Less spare loss than this share is rounding, and is not spent on the intercept.
NO_SPARE_LOSS = 1e-9
# Past this ratio of a squared prediction to the loss, a fast QP1QC loses five digits.
UNEVEN = 1e5
# Precision is relative to the reliance, or to this if the reliance is nearer to 0.
NEAR_ZERO = 0.01
# A norm limit this many times beyond every good model is as good as any further one,
# whose rulers would touch models too vast to compute with.
FAR = 1e8


@dataclass(frozen=True, eq=False)
class Point:
    """A model z, and its place in the plane."""

    z: Array
    e_orig: float
    cost: float


@dataclass(frozen=True, eq=False)
class Ruler:
    """The line cost + g e_orig = h. It lies under every model, and meets `contact`."""

    g: float
    contact: Point

    @property
    def h(self) -> float:
        return self.contact.cost + self.g * self.contact.e_orig


class GoodModels:
    """The models with e_orig at most `max_loss`, as seen from one end."""

    def __init__(self, quadratics: Quadratics, max_loss: float, sign: int) -> None:
        self.quadratics, self.sign = quadratics, sign
        self.best = self.point(quadratics.best)
        self.max_loss = max(max_loss, self.best.e_orig)
        self.spare = self.max_loss - self.best.e_orig
        if quadratics.r and (flattest := float(quadratics.e_orig.scales.min())):
            # The loss limit alone keeps a good model's norm within twice this.
            reach = math.hypot(*quadratics.best, math.sqrt(self.max_loss) / flattest)
            if math.sqrt(quadratics.r) > FAR * reach:
                self.quadratics = replace(quadratics, r=(FAR * reach) ** 2)

    def point(self, z: Array) -> Point:
        return Point(z, self.quadratics.e_orig(z), self.sign * self.quadratics.cost(z))

    def __contains__(self, point: Point) -> bool:
        # With no norm limit, every point was sought among the good models.
        return self.quadratics.r is None or point.e_orig <= self.max_loss * (1 + EPS)

    def lay_ruler(self, g: float) -> Ruler:
        """h(g), the least cost + g e_orig in the class, by one QP1QC."""
        if self.quadratics.r is None:
            # Theorem 12.7: the good models are a ball. Its multiplier turns the ruler.
            z, m = minimise_in_ball(*self.mix(g), self.spare)
            return Ruler(g + m, self.point(z))
        return Ruler(g, self.minimiser(g))

    def minimiser(self, g: float, extras: Sequence[Quadratic] = ()) -> Point:
        """The model of least cost + g e_orig + `extras`, under the norm limit."""
        (Q, q), r = self.mix(g), self.quadratics.r or 0.0
        for extra in extras:
            Q, q = Q + extra.Q, q + extra.q
        return self.point(minimise_in_ball(Q, q, r, uneven=self.uneven)[0])

    @property
    def uneven(self) -> bool:
        largest = self.quadratics.e_orig.scales.max() ** 2 * (self.quadratics.r or 0.0)
        return bool(largest > UNEVEN * self.best.e_orig)

    def mix(self, g: float) -> tuple[Array, Array]:
        """The Q and q of cost + g e_orig."""
        e_orig, cost = self.quadratics.e_orig, self.quadratics.cost
        Q = self.sign * cost.Q
        Q.flat[:: len(Q) + 1] += g * e_orig.scales**2
        return Q, self.sign * cost.q + g * e_orig.scales * e_orig.targets

    def passes(self, ruler: Ruler) -> bool:
        return ruler.h >= 0 and ruler.contact in self

    def floor(self, ruler: Ruler) -> float:
        """Lemma 12.2: no good model's slope is below h / max_loss - g.

        For h < 0 the same holds with the least loss in place of max_loss.
        """
        h = ruler.h
        return h / (self.max_loss if h >= 0 else self.best.e_orig) - ruler.g

    def loss_after_shift(self, point: Point) -> float:
        """Its e_orig, once a free intercept has been moved to lower its slope.

        Moving it by t adds t² to e_orig, and nothing to the cost. So a positive slope
        is least at e_orig = max_loss.
        """
        helps = self.quadratics.free_intercept and point.cost > 0 and self.quadratics.r
        spare = self.max_loss - point.e_orig > NO_SPARE_LOSS * self.max_loss
        return self.max_loss if helps and spare else point.e_orig

    def slope(self, point: Point) -> float:
        return point.cost / self.loss_after_shift(point)

    def size(self, point: Point) -> float:
        return max(abs(self.reliance_at(self.slope(point))), NEAR_ZERO)

    def reliance_at(self, slope: float) -> float:
        return 1 + self.sign * slope

    def last_towards(self, point: Point, member: Point) -> Point:
        """The last good model on the line from the good `member` to `point`."""
        if point in self:
            return point
        # Along the line, e_orig is member.e_orig + 2 b t + a t².
        step = point.z - member.z
        a = float(np.sum((self.quadratics.e_orig.scales * step) ** 2))
        b = float(self.quadratics.e_orig.gradient(member.z) @ step) / 2
        spare = max(self.max_loss - member.e_orig, 0.0)
        root = math.hypot(b, math.sqrt(a) * math.sqrt(spare))
        if root == 0:
            return member
        t = spare / (root + b) if b > 0 else (root - b) / a
        return self.point(member.z + min(t, 1.0) * step)
