"""What every question about the good models starts from: rows, a class and a limit."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stabkit._data.arguments import as_number, as_size_limit
from stabkit._data.labels import Data
from stabkit._data.sample import Sample, read_sample
from stabkit._numerics.linalg import Array, Positions
from stabkit.reliance.classes.base import ClassLosses, ModelClass, as_model_class
from stabkit.reliance.ends import Search
from stabkit.reliance.reference import Reference
from stabkit.reliance.scoring import Predictor
from stabkit.reliance.switching import Switch, read_pairing


@dataclass(frozen=True)
class Limit:
    """The loss limit: `max_loss`, or (1 + tolerance) times a loss, plus epsilon."""

    epsilon: float = 0.0
    tolerance: float = 0.0
    max_loss: float | None = None


MEANINGS = {
    "epsilon": "the loss allowed above the reference's",
    "tolerance": "that allowance as a share of the reference's loss",
    "max_loss": "the loss limit itself",
}


def read_limit(reference: Predictor, **options: float | None) -> Limit:
    """The one of these options that was given."""
    given = {name: value for name, value in options.items() if value is not None}
    if len(given) != 1:
        *first, last = (f"{name}, {MEANINGS[name]}" for name in options)
        raise ValueError(f"Pass exactly one of {'; '.join(first)}; and {last}.")
    ((name, value),) = given.items()
    if name != "max_loss":
        return Limit(**{name: as_number(value, name, at_least=0)})
    if reference is not None:
        raise ValueError("reference has no effect with max_loss. Pass epsilon instead.")
    return Limit(max_loss=as_number(value, name))


class Setting:
    """A model class on some rows, and the loss that a good model may have there.

    A `lasting` one drops the rows of weight 0, and copies the rest.
    """

    def __init__(
        self,
        model_class: ModelClass,
        X: Data,
        y: Data,
        limit: Limit,
        reference: Predictor,
        max_pairs: float,
        sample_weight: Data = None,
        lasting: bool = False,
    ) -> None:
        self.model_class, self.limit = as_model_class(model_class), limit
        self.max_pairs = as_size_limit(max_pairs, "max_pairs")
        self.reference = None
        if reference is None:
            sample = read_sample(X, y, sample_weight, min_rows=2)
        else:
            self.reference = Reference(reference, X, y, sample_weight)
            sample = self.reference.sample
        self.epsilon = limit.epsilon * (self.reference.units if self.reference else 1)

        # Strata and clusters come with a label for each of these, kept or not.
        self.rows = sample.rows
        if lasting:
            sample = self.reference.keep_rows() if self.reference else sample.kept()
        trained_on = self.model_class._trained_on
        self.sample: Sample = sample.with_levels(trained_on) if trained_on else sample

    def switches(
        self,
        groups: Mapping[Hashable, list[int]],
        within: Data = None,
        conditional: bool = False,
    ) -> dict[Hashable, Switch]:
        pairing = read_pairing(self.rows, within, conditional, self.max_pairs)
        if within is None:
            self.model_class.check_size(self.sample.n, self.max_pairs)
        named = self.sample.columns.named
        return {
            label: Switch(group, named(group), pairing, conditional)
            for label, group in groups.items()
        }

    def switch(
        self, group: list[int], within: Data = None, conditional: bool = False
    ) -> Switch:
        return self.switches({"": group}, within, conditional)[""]

    @cached_property
    def losses(self) -> ClassLosses[Any]:
        return self.model_class.losses(self.sample)

    @cached_property
    def reference_losses(self) -> Array:
        assert self.reference is not None
        return self.reference.row_losses(self.losses.least_loss)

    def search(self, close_gaps: bool = False) -> Search:
        """The search among the good models."""
        max_loss = self.limit.max_loss
        if max_loss is None:
            max_loss = self._max_loss(self.losses, slice(None), self.sample)
        return Search(self.losses, max_loss, close_gaps)

    def resampled(
        self, rows: Positions, weights: Array
    ) -> tuple[ClassLosses[Any], float]:
        """The class's losses and the loss limit, on these rows with these weights."""
        sample = self.sample.reweighted(rows, weights)
        losses = self.losses.on(sample)
        return losses, self._max_loss(losses, rows, sample)

    def _max_loss(
        self, losses: ClassLosses[Any], rows: slice | Positions, sample: Sample
    ) -> float:
        loss, epsilon = losses.least_loss, self.epsilon
        if self.reference:
            row_losses = self.reference_losses[rows]
            loss = float(np.average(row_losses, weights=sample.rows.shares))
        elif self.limit.max_loss is not None:
            epsilon = max(self.limit.max_loss - self.losses.least_loss, 0.0)
        return (1 + self.limit.tolerance) * loss + epsilon


def around_reference(
    model_class: ModelClass,
    X: Data,
    y: Data,
    epsilon: float,
    reference: Predictor,
    max_pairs: float,
) -> Setting:
    """The setting of the source's two intervals, which need a fixed reference."""
    limit = Limit(as_number(epsilon, "epsilon", at_least=0))
    if reference is None:
        raise TypeError(
            "reference must be a fitted model with .predict, or a function of X, not "
            "None. For intervals with no reference, use rashomon_set(...).table()."
        )
    return Setting(model_class, X, y, limit, reference, max_pairs)
