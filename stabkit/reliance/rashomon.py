"""The Rashomon set: a class's losses, a loss limit, and the search that joins them."""

import math
from collections.abc import Hashable, Iterable, Mapping

from stabkit._data.columns import Columns
from stabkit._numerics.diagnostics import each_warning_once, warn
from stabkit._numerics.progress import with_progress
from stabkit.reliance.classes.base import ClassLosses, GroupLosses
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
        if max_loss < losses.least_loss * (1 - SAME_LOSS):
            raise ValueError(
                f"The Rashomon set is empty: the loss limit is {max_loss:.10g}, but "
                f"the least loss possible in model_class is {losses.least_loss:.10g}. "
                "Raise epsilon or max_loss, or widen the class."
            )
        self.losses, self.max_loss = losses, max_loss
        # The columns found so far that tie a group to the rest.
        self.collinear: set[int] = set()
        self.nearly_collinear: set[int] = set()

    def table(self, groups: Mapping[Hashable, list[int]]) -> RelianceTable:
        """The range of reliance on each group."""
        columns, least_loss = self.losses.columns, self.losses.least_loss
        best, results = self.losses.best_model(), {}
        with each_warning_once():
            for label, group in with_progress(groups.items(), len(groups), "groups"):
                of_group = self._of_group(group)
                lower, upper = (self._end(of_group, sign) for sign in (LOWER, UPPER))
                results[label] = ClassReliance(
                    columns.named(group), lower, upper, self.max_loss, least_loss, best
                )
        warn_if_collinear(columns, self.collinear, self.nearly_collinear)
        return RelianceTable(results, self.max_loss, least_loss)

    def reliance(self, group: list[int]) -> ClassReliance:
        return self.table({"": group})[""]

    def bounds(self, group: list[int]) -> list[float]:
        """The bounds on the two ends, with no time spent on their witnesses."""
        of_group = self._of_group(group)
        searches = (self._search(of_group, sign, False) for sign in (LOWER, UPPER))
        return [max(0.0, good.reliance(found.floor)) for good, found in searches]

    def _of_group(self, group: list[int]) -> GroupLosses:
        of_group = self.losses.of_group(Switch(group, self.losses.n))
        self.collinear |= of_group.collinear
        self.nearly_collinear |= of_group.nearly_collinear
        return of_group

    def _search(
        self, of_group: GroupLosses, sign: int, cross_gap: bool
    ) -> tuple[GoodModels, Found]:
        good = GoodModels(of_group.quadratics, self.max_loss, sign)
        found = find_end(good, cross_gap=cross_gap)
        self.losses.warn_if_doubtful(of_group.quadratics, found.witness.z)
        return good, found

    def _end(self, of_group: GroupLosses, sign: int) -> End:
        good, found = self._search(of_group, sign, True)
        witness, e_orig = found.witness, good.final_loss(found.witness)
        return End(
            value=good.reliance(good.slope(witness)),
            bound=max(0.0, good.reliance(found.floor)),
            # Moving a free intercept by t adds t² to both losses.
            model=of_group.model(witness.z, math.sqrt(e_orig - witness.e_orig)),
            e_orig=e_orig,
            e_switch=e_orig + sign * witness.cost,
            steps=tuple(_as_step(good, ruler) for ruler in found.rulers),
            # Under a norm limit, finding the best model took a QP1QC too.
            solves=found.solves + (self.losses.r is not None),
        )


def _as_step(good: GoodModels, ruler: Ruler) -> SearchStep:
    """Undo the search's shear, to give the g and h of Definition 12.1."""
    e_orig, cost = ruler.contact.e_orig, good.sign * ruler.contact.cost
    if good.sign == LOWER:
        g, h = ruler.g - 1, ruler.h
    else:
        g, h = -1 / (ruler.g + 1), ruler.h / (ruler.g + 1)
    return SearchStep(g, h, e_orig, e_orig + cost, good.reliance(good.floor(ruler)))


def warn_if_collinear(
    columns: Columns, exactly: Iterable[int], nearly: Iterable[int], where: str = ""
) -> None:
    cure = "for a group that splits them. Put them in one group, or use a RidgeClass."
    if names := list(columns.named(sorted(exactly))):
        warn(f"Columns {names} are collinear{where}, so MCR+ is infinite {cure}")
    if set(nearly) - set(exactly):
        warn(
            f"Columns {list(columns.named(sorted(nearly)))} are collinear but for "
            f"their last digits, so MCR+ is huge and arbitrary {cure}"
        )
