"""The Rashomon set: a class's losses, a loss limit, and the search that joins them."""

import math
from collections.abc import Hashable, Mapping

from stabkit._numerics.diagnostics import each_warning_once
from stabkit._numerics.progress import with_progress
from stabkit.reliance.classes.base import ClassLosses, Collinear, GroupLosses
from stabkit.reliance.results import ClassReliance, End, SearchStep
from stabkit.reliance.search.dual import Found, find_end
from stabkit.reliance.search.good_models import LOWER, UPPER, GoodModels, Ruler
from stabkit.reliance.switching import Switch
from stabkit.reliance.table import RelianceTable

# The best model, fitted some other way, may beat the least loss by this share of it.
SAME_LOSS = 1e-10


class RashomonSet:
    """The models of a class whose e_orig is at most `max_loss` (chapter 10)."""

    def __init__(self, losses: ClassLosses, max_loss: float) -> None:
        check_not_empty(losses, max_loss)
        self.losses, self.max_loss = losses, max_loss

    def table(self, groups: Mapping[Hashable, list[int]]) -> RelianceTable:
        """The range of reliance on each group."""
        columns, least_loss = self.losses.columns, self.losses.least_loss
        best, results, collinear = self.losses.best_model(), {}, Collinear()
        with each_warning_once():
            for label, group in with_progress(groups.items(), len(groups), "groups"):
                of_group = self.losses.of_group(Switch(group, self.losses.n))
                collinear |= of_group.collinear
                lower, upper = (self._end(of_group, sign) for sign in (LOWER, UPPER))
                results[label] = ClassReliance(
                    columns.named(group), lower, upper, self.max_loss, least_loss, best
                )
        collinear.warn(columns)
        return RelianceTable(results, self.max_loss, least_loss)

    def reliance(self, group: list[int]) -> ClassReliance:
        return self.table({"": group})[""]

    def bounds(self, group: list[int]) -> tuple[list[float], Collinear]:
        """The bounds on the two ends, with no time spent on their witnesses."""
        of_group = self.losses.of_group(Switch(group, self.losses.n))
        searches = (self._search(of_group, sign, False) for sign in (LOWER, UPPER))
        return [_bound(good, found) for good, found in searches], of_group.collinear

    def _search(
        self, of_group: GroupLosses, sign: int, cross_gap: bool
    ) -> tuple[GoodModels, Found]:
        good = GoodModels(of_group.quadratics, self.max_loss, sign)
        found = find_end(good, cross_gap=cross_gap)
        self.losses.warn_if_doubtful(of_group.quadratics, found.witness.z)
        return good, found

    def _end(self, of_group: GroupLosses, sign: int) -> End:
        good, found = self._search(of_group, sign, True)
        witness, e_orig = found.witness, good.loss_after_shift(found.witness)
        return End(
            value=good.reliance_at(good.slope(witness)),
            bound=_bound(good, found),
            # Moving a free intercept by t adds t² to both losses.
            model=of_group.model(witness.z, math.sqrt(e_orig - witness.e_orig)),
            e_orig=e_orig,
            e_switch=e_orig + sign * witness.cost,
            steps=tuple(_as_step(good, ruler) for ruler in found.rulers),
            # Under a norm limit, finding the best model took a QP1QC too.
            solves=found.solves + (self.losses.r is not None),
        )


def check_not_empty(losses: ClassLosses, max_loss: float) -> None:
    if max_loss < losses.least_loss * (1 - SAME_LOSS):
        raise ValueError(
            f"The Rashomon set is empty: the loss limit is {max_loss:.10g}, but "
            f"the least loss possible in model_class is {losses.least_loss:.10g}. "
            "Raise epsilon or max_loss, or widen the class."
        )


def _bound(good: GoodModels, found: Found) -> float:
    """The floor as a reliance, which is never negative."""
    return max(0.0, good.reliance_at(found.floor))


def _as_step(good: GoodModels, ruler: Ruler) -> SearchStep:
    """The ruler in the g and h of Definition 12.1."""
    e_orig, cost = ruler.contact.e_orig, good.sign * ruler.contact.cost
    if good.sign == LOWER:
        g, h = ruler.g - 1, ruler.h
    else:
        g, h = -1 / (ruler.g + 1), ruler.h / (ruler.g + 1)
    return SearchStep(g, h, e_orig, e_orig + cost, good.reliance_at(good.floor(ruler)))
