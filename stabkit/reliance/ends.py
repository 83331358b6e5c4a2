"""The ends of a range: a class's losses and a loss limit, joined to the search."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from stabkit._data.labels import Names
from stabkit._numerics.linalg import Array
from stabkit._numerics.progress import with_progress
from stabkit.reliance.classes.base import ClassLosses, GroupLosses
from stabkit.reliance.classes.collinear import Collinear
from stabkit.reliance.results import ClassReliance, Comparison, End, SearchStep
from stabkit.reliance.search.dual import find_end
from stabkit.reliance.search.gap import close_gap
from stabkit.reliance.search.good_models import GoodModels, Ruler
from stabkit.reliance.search.quadratics import LOWER, UPPER, Quadratics
from stabkit.reliance.search.together import floors_together
from stabkit.reliance.search.warm import Guess, find_floor, guess_from
from stabkit.reliance.switching import Switch

# The best model, fitted some other way, may beat the least loss by this share of it.
SAME_LOSS = 1e-10
# From this many groups up, it is quicker to search them together.
SEVERAL = 3
ENDS = LOWER, UPPER


@dataclass(frozen=True, eq=False)
class Search:
    """Searches the models of a class whose e_orig is at most `max_loss` (chapter 10).

    Without `close_gaps` it is the source's method, and keeps the source's bounds.
    `guesses` holds where each group's ends were found, for a resample to start from.
    """

    losses: ClassLosses[Any]
    max_loss: float
    close_gaps: bool = False
    guesses: dict[tuple[Names, int], Guess | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if is_empty(self.losses, self.max_loss):
            raise ValueError(
                f"The Rashomon set is empty: the loss limit is {self.max_loss:.10g}, "
                "but the least loss possible in model_class is "
                f"{self.losses.least_loss:.10g}. Raise epsilon, tolerance or max_loss, "
                "or widen the class: with a larger norm limit, or more centres."
            )

    def ranges(
        self, switches: Mapping[Hashable, Switch]
    ) -> tuple[dict[Hashable, ClassReliance], list[float]]:
        """The range of reliance on each group, and the best model's own reliances."""
        losses, best = self.losses, self.losses.best_model()
        results, of_best, collinear = {}, [], Collinear()
        for label, switch in with_progress(switches.items(), len(switches), "groups"):
            problem = losses.for_search(losses.cost(switch))
            lower, upper = (self._end(problem, switch.names, end) for end in ENDS)
            lower = replace(lower, bound=max(lower.bound, switch.least_reliance))
            results[label] = ClassReliance(
                switch.names, lower, upper, self.max_loss, losses.least_loss, best
            )
            of_best.append(1 + problem.cost_of_best / losses.least_loss)
            collinear |= problem.collinear
        collinear.warn(losses.columns)
        return results, of_best

    def reliance(self, switch: Switch) -> ClassReliance:
        return self.ranges({"": switch})[0][""]

    def compare(self, a: Switch, b: Switch) -> Comparison:
        """MR_a - MR_b is (cost_a - cost_b) / e_orig: a reliance, less its 1."""
        problem = self.losses.for_search(self.losses.cost(a) - self.losses.cost(b))
        problem.collinear.warn(self.losses.columns, end="the range")
        lower, upper = (
            replace(
                end,
                value=end.value - 1,
                bound=end.bound - 1,
                e_switch=end.e_switch - end.e_orig,
                steps=(),
            )
            for end in (self._end(problem, (), sign) for sign in ENDS)
        )
        return Comparison(a.names, b.names, lower, upper, self.max_loss)

    def bounds(self, switches: Sequence[Switch]) -> tuple[Array, Collinear]:
        """The source's bounds, 2 by switches, with no time spent on witnesses."""
        floors, collinear = np.empty((2, len(switches))), Collinear()
        together = self.losses.r is None and len(switches) >= SEVERAL
        by_size: dict[int, dict[int, Quadratics]] = {}
        for k, switch in enumerate(switches):
            problem = self.losses.for_search(self.losses.cost(switch))
            collinear |= problem.collinear
            if together and (size := len(problem.quadratics.best)):
                by_size.setdefault(size, {})[k] = problem.quadratics
            else:
                floors[:, k] = [self._floor(problem, switch.names, end) for end in ENDS]
        for alike in by_size.values():
            floors[:, list(alike)] = floors_together([*alike.values()], self.max_loss)
        return np.array([1 + floors[0], 1 - floors[1]]), collinear

    def _floor(self, problem: GroupLosses, names: Names, sign: int) -> float:
        good = GoodModels(problem.quadratics, self.max_loss, sign)
        found = find_floor(good, guess := self.guesses.get((names, sign)))
        self.guesses[names, sign] = guess or guess_from(good, found)
        self.losses.warn_if_doubtful(problem.quadratics, found.witness.z)
        return found.floor

    def _end(self, problem: GroupLosses, names: Names, sign: int) -> End:
        good = GoodModels(problem.quadratics, self.max_loss, sign)
        found = find_end(good)
        self.guesses[names, sign] = guess_from(good, found)
        if self.close_gaps:
            found = close_gap(good, found)
        witness, e_orig = found.witness, good.loss_after_shift(found.witness)
        self.losses.warn_if_doubtful(problem.quadratics, witness.z)
        return End(
            value=good.reliance_at(good.slope(witness)),
            bound=good.reliance_at(found.floor),
            # Moving a free intercept by t adds t² to both losses.
            model=problem.model(witness.z, math.sqrt(e_orig - witness.e_orig)),
            e_orig=e_orig,
            e_switch=e_orig + sign * witness.cost,
            steps=tuple(_as_step(good, ruler) for ruler in found.rulers),
            # Under a norm limit, finding the best model took a QP1QC too.
            solves=found.solves + (self.losses.r is not None),
            _refined=self.close_gaps,
        )


def is_empty(losses: ClassLosses[Any], max_loss: float) -> bool:
    return max_loss < losses.least_loss * (1 - SAME_LOSS)


def _as_step(good: GoodModels, ruler: Ruler) -> SearchStep:
    """The ruler in the g and h of Definition 12.1."""
    e_orig, cost = ruler.contact.e_orig, good.sign * ruler.contact.cost
    if good.sign == LOWER:
        g, h = ruler.g - 1, ruler.h
    else:
        g, h = -1 / (ruler.g + 1), ruler.h / (ruler.g + 1)
    return SearchStep(g, h, e_orig, e_orig + cost, good.reliance_at(good.floor(ruler)))
