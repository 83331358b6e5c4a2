"""The reference model, whose loss on the sample sets the loss limit."""

import math
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from stabkit._data.raw import RawTable, read_raw
from stabkit._data.sample import read_sample
from stabkit._data.table import as_table, as_vector
from stabkit._numerics.diagnostics import each_warning_once, warn, with_progress
from stabkit._types import Array, Data, Predictor
from stabkit.reliance._engine.pairs import TooManyPairs
from stabkit.reliance._engine.scoring import REORDERED_LOSS, FractionsError, Scorer
from stabkit.reliance.one_model import loss_and_cost
from stabkit.reliance.switching import Switch

# An honest model may lose a little to the mean on new rows, but not by this factor.
FAR_WORSE = 2.0
# Past 5,000 rows, so many permutations give a reliance to about three digits.
PERMUTATIONS = 20


class Reference:
    """A reference model, and the `sample` as it must be read for that model.

    A classifier's loss, and so epsilon, is a Brier score. If y's two labels are numbers
    a and b, then `units` = (b - a)² turns that into a squared error in y.
    """

    def __init__(
        self, model: Predictor, X: Data, y: Data, sample_weight: Data, copy: bool
    ) -> None:
        self.scorer = Scorer(model, "reference")
        classes = self.scorer.classes
        if classes and len(classes) > 2:
            raise ValueError(
                f"reference has {len(classes)} classes, but a model class predicts one "
                "number. Take one class at a time: fit the reference to y == "
                f"{classes[0]!r}, and pass that as y."
            )
        given = read_sample(X, y, sample_weight, min_rows=2, classes=classes)
        self.rows, self.target, self.units = given.rows, given.y[given.rows.kept], 1.0
        self.scorer.check_outcome(self.target)
        if classes:
            # The class sees y as it would without this reference, if it could read it.
            raw, numeric = read_raw(y, "y"), np.array(classes).dtype.kind in "biuf"
            if numeric or raw.levels:
                given = replace(given, y=as_vector(raw))
            if numeric:
                self.units = float(np.ptp(np.array(classes, dtype=float))) ** 2
        self.sample = given.kept(copy=copy)

    @cached_property
    def errors(self) -> Array:
        """The reference's error on each row, in the units of y."""
        X, f = self.sample.raw, self.scorer.own
        if f:
            predictions = f.predict_table(as_table(X, f._columns))
        else:
            rows = X.for_model(allow_missing=True).copy()
            predictions = self.scorer.predictions(rows, X.n)
        return np.asarray((self.target - predictions) * self.units**0.5)

    @cached_property
    def loss(self) -> float:
        return float(np.average(self.errors**2, weights=self.sample.rows.shares))

    def warn_if_poor(self, least_loss: float) -> None:
        """Warn if the reference is so poor that it seems a mistake."""
        mean, y = partial(np.average, weights=self.sample.rows.shares), self.sample.y
        loss, variance = self.loss, mean((y - mean(y)) ** 2)
        far = loss > FAR_WORSE * variance
        # A reference fitted to a shifted y shows itself sooner, by errors of one sign.
        shifted = loss > max(variance, FAR_WORSE * (loss - mean(self.errors) ** 2))
        if (far or shifted) and loss > FAR_WORSE * least_loss:
            warn(
                f"reference is {'far worse' if far else 'worse'} than the mean of y: "
                f"its loss is {loss:.4g}, against {variance:.4g}. So the Rashomon set "
                "holds poor models. Check that it was fitted to X and y on these "
                "scales, and not to centred, standardised or logged ones."
            )

    @each_warning_once()
    def reliances(self, switches: list[Switch]) -> list[float]:
        """The reference's own reliance on each group."""
        X = self.sample.raw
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
        if not math.isclose(e_orig * self.units, self.loss, rel_tol=REORDERED_LOSS):
            warn(
                "reference or X has changed since the loss limit was set, so the "
                "reference's reliance is not that of the model that set it. Make the "
                "Rashomon set or the table again."
            )
        reliance = 1 + cost / e_orig if e_orig else math.nan
        switch.check_reliance(reliance)
        return reliance
