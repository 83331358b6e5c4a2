"""Find members of the Rashomon set whose reliance is as extreme as possible."""

import math
from dataclasses import dataclass

import numpy as np

from stabkit.inputs import Array
from stabkit.reliance.matrices import EPS
from stabkit.reliance.problem import Problem


@dataclass(frozen=True, eq=False)
class Point:
    """A model, its e_orig, and its e_switch - e_orig (negated at the upper end)."""

    z: Array
    loss: float
    rise: float


class RashomonSet:
    """The models within `max_loss`, scored so that lower is better at either end."""

    def __init__(self, problem: Problem, max_loss: float, sign: int) -> None:
        self.problem, self.sign = problem, sign
        self.best = self.point(problem.best)
        self.max_loss = max(max_loss, self.best.loss)
        self.room = self.max_loss - self.best.loss

    def point(self, z: Array) -> Point:
        return Point(z, self.problem.e_orig(z), self.sign * self.problem.rise(z))

    def holds(self, point: Point) -> bool:
        # With no norm limit, every point was sought inside the set.
        return self.problem.limit is None or point.loss <= self.max_loss * (1 + EPS)

    def loss_at_end(self, point: Point) -> float:
        """Moving a free intercept adds to both losses, which pulls reliance to 1."""
        if self.problem.free_intercept and point.rise > 0 and self.problem.limit:
            spare = self.max_loss - point.loss
            return self.max_loss if spare > 1e-9 * self.max_loss else point.loss
        return point.loss

    def score(self, point: Point) -> float:
        return point.rise / self.loss_at_end(point)

    def reliance(self, point: Point) -> float:
        return 1 + self.sign * self.score(point)

    def pulled_inside(self, point: Point, member: Point) -> Point:
        """The last model in the set on the straight line from `member` to `point`."""
        if self.holds(point):
            return point
        step = point.z - member.z
        curve = float(np.sum((self.problem.e_orig.scales * step) ** 2))
        slope = float(self.problem.e_orig.gradient(member.z) @ step) / 2
        spare = max(self.max_loss - member.loss, 0.0)
        root = math.sqrt(slope**2 + curve * spare)
        if root == 0:
            return member
        share = spare / (root + slope) if slope > 0 else (root - slope) / curve
        return self.point(member.z + min(share, 1.0) * step)

    def descend(self, start: Point) -> Point:
        """A local search from `start`, under both limits. It returns a member."""
        from scipy.optimize import minimize  # Slow to import, and seldom needed.

        problem, limit = self.problem, self.problem.limit
        if limit is None:
            return start
        # In these units the set is about 1 wide in every direction.
        unit = 1 / np.sqrt(problem.e_orig.scales**2 / self.room + 1 / limit)
        size = self.reliance(self.pulled_inside(start, self.best))

        def objective(u: Array) -> tuple[float, Array]:
            point = self.point(start.z + unit * u)
            loss, slope = point.loss, self.sign * problem.rise.gradient(point.z)
            if problem.free_intercept and point.rise > 0:
                loss = self.max_loss
            else:
                slope -= point.rise / loss * problem.e_orig.gradient(point.z)
            return point.rise / (loss * size), unit * slope / (loss * size)

        def spare(u: Array) -> list[float]:
            z = start.z + unit * u
            loss, norm = problem.e_orig(z), float(z @ z)
            return [(self.max_loss - loss) / self.room, 1 - norm / limit]

        def spare_slopes(u: Array) -> Array:
            z = start.z + unit * u
            return -unit * [problem.e_orig.gradient(z) / self.room, 2 * z / limit]

        # A symmetric problem can leave the start on a saddle, so step off it a little.
        nudge = 1e-3 * np.sin(np.arange(1.0, len(unit) + 1))
        found = minimize(
            objective,
            nudge,
            jac=True,
            method="SLSQP",
            constraints={"type": "ineq", "fun": spare, "jac": spare_slopes},
            options={"ftol": 1e-14, "maxiter": 300},
        )
        z = start.z + unit * found.x
        if not np.isfinite(z).all():
            return self.best
        # Local searches often stop just outside a limit.
        z *= math.sqrt(limit / max(z @ z, limit))
        return self.pulled_inside(self.point(z), self.best)
