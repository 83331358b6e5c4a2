"""The sample, and the reference model whose loss on it sets the loss limit."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from stabkit._data.labels import Data
from stabkit._data.raw import RawTable, read_raw
from stabkit._data.sample import Sample, read_sample
from stabkit._data.vectors import as_vector
from stabkit._numerics.diagnostics import each_warning_once, warn
from stabkit._numerics.linalg import Array
from stabkit._numerics.progress import with_progress
from stabkit.reliance.pairing import TooManyPairs
from stabkit.reliance.scoring import Predictor, Scorer
from stabkit.reliance.switched_loss import REORDERED_LOSS, loss_and_cost
from stabkit.reliance.switching import FractionsError, Switch

# An honest model may lose a little to the mean on new rows, but not by this factor.
FAR_WORSE = 2.0
# Past 5,000 rows, so many permutations give a reliance to about three digits.
PERMUTATIONS = 20


class Reference:
    """A reference model, and the `sample` as it must be read for that model.

    A classifier's loss, and so epsilon, is a Brier score. If y's two labels are numbers
    a and b, then `units` = (b - a)² turns that into a squared error in y.
    """

    # The mean of `row_losses`, before `units`.
    loss: float

    def __init__(self, model: Predictor, X: Data, y: Data, sample_weight: Data) -> None:
        self.scorer = Scorer(model, "reference")
        classes = self.scorer.classes
        if classes and len(classes) > 2:
            raise ValueError(
                f"reference has {len(classes)} classes, but a model class predicts one "
                "number. Take one class at a time: fit the reference to y == "
                f"{classes[0]!r}, and pass that as y."
            )
        self.sample: Sample = read_sample(
            X, y, sample_weight, min_rows=2, classes=classes
        )
        self.target, self.units = self.sample.y, 1.0
        if classes:
            # The class sees y as it would without this reference, if it could read it.
            raw, numeric = read_raw(y, "y"), np.array(classes).dtype.kind in "biuf"
            if numeric or raw.levels:
                self.sample = replace(self.sample, y=as_vector(raw))
            if numeric:
                self.units = float(np.ptp(np.array(classes, dtype=float))) ** 2

    def keep_rows(self) -> Sample:
        """Go on with a copy of the rows whose weight is positive."""
        self.target, self.sample = (
            self.target[self.sample.rows.kept],
            self.sample.kept(),
        )
        return self.sample

    def row_losses(self, least_loss: float) -> Array:
        """The reference's loss on each row, with a warning if it seems a mistake."""
        assert self.sample.raw is not None
        errors = self.target - self.scorer.predictions_on(self.sample.raw)
        mean, y = partial(np.average, weights=self.sample.rows.shares), self.sample.y
        self.loss = float(mean(errors**2))
        errors *= self.units**0.5
        loss, variance = self.loss * self.units, mean((y - mean(y)) ** 2)
        far = loss > FAR_WORSE * variance
        # A reference fitted to a shifted y shows itself sooner, by errors of one sign.
        shifted = loss > max(variance, FAR_WORSE * (loss - mean(errors) ** 2))
        if (far or shifted) and loss > FAR_WORSE * least_loss:
            warn(
                f"reference is {'far worse' if far else 'worse'} than the mean of y: "
                f"its loss is {loss:.4g}, against {variance:.4g}. So the Rashomon set "
                "holds poor models. Check that it was fitted to X and y on these "
                "scales, and not to centred, standardised or logged ones."
            )
        return errors**2

    def reliances(self, switches: list[Switch]) -> list[float]:
        """The reference's own reliance on each group."""
        X = self.sample.raw
        assert X is not None
        X = X if self.scorer.own else X.for_model(allow_missing=True)
        groups = with_progress(switches, len(switches), "groups of reference")
        return [self._reliance(X, switch) for switch in groups]

    def _reliance(self, X: RawTable, switch: Switch) -> float:
        measure = partial(loss_and_cost, self.scorer, X, self.target, switch)
        try:
            try:
                e_orig, cost = measure(None)
            except TooManyPairs:
                warn(
                    f"The {X.n:,} rows make more than max_pairs pairs, so the reliance "
                    f"of reference is an estimate from {PERMUTATIONS} permutations. "
                    "Raise max_pairs for the exact one."
                )
                e_orig, cost = measure((PERMUTATIONS, np.random.default_rng(0)))
        except FractionsError as error:
            warn(f"The reliance of reference is NaN for a category: {error}")
            return math.nan
        if not math.isclose(e_orig, self.loss, rel_tol=REORDERED_LOSS):
            warn(
                "reference or X has changed since the loss limit was set, so the "
                "reference's reliance is not that of the model that set it. Make the "
                "Rashomon set or the table again."
            )
        return 1 + cost / e_orig if e_orig else math.nan


class WhenAsked:
    """Finds the reference's reliances at the first call, as that can be slow."""

    def __init__(self, reference: Reference, switches: list[Switch]) -> None:
        self.reference: Reference | None = reference
        self.switches, self.found = switches, list[float]()

    @each_warning_once()
    def __call__(self) -> list[float]:
        if self.reference and not self.found:
            self.found = self.reference.reliances(self.switches)
        if not self.found:
            warn(
                "This table was copied or pickled without its reference, whose "
                "reliance is therefore NaN. Call to_frame() first, or use rashomon_set."
            )
        return self.found or [math.nan] * len(self.switches)

    def __getstate__(self) -> dict[str, Any]:
        # A table can be pickled, though its reference may not be.
        return vars(self) | {"reference": None}
