"""The sample, and the reference model whose loss on it sets the loss limit."""

from dataclasses import replace

import numpy as np

from stabkit._data.labels import Data
from stabkit._data.raw import read_raw
from stabkit._data.sample import Sample, read_sample
from stabkit._data.vectors import as_vector
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.linalg import Array
from stabkit.reliance.scoring import Predictor, Scorer

# An honest model may lose a little to the mean on new rows, but not by this factor.
FAR_WORSE = 2.0


class Reference:
    """A reference model, and the `sample` as it must be read for that model.

    A classifier's loss, and so epsilon, is a Brier score. If y's two labels are numbers
    a and b, then `units` = (b - a)² turns that into a squared error in y.
    """

    def __init__(self, model: Predictor, X: Data, y: Data) -> None:
        self.scorer = Scorer(model, "reference")
        classes = self.scorer.classes
        if classes and len(classes) > 2:
            raise ValueError(
                f"reference has {len(classes)} classes, but a model class predicts one "
                "number. Take one class at a time: fit the reference to y == "
                f"{classes[0]!r}, and pass that as y."
            )
        self.sample: Sample = read_sample(X, y, min_rows=2, classes=classes)
        self.target, self.units = self.sample.y, 1.0
        if classes:
            # The class sees y as it would without this reference, if it could read it.
            raw, numeric = read_raw(y, "y"), np.array(classes).dtype.kind in "biuf"
            if numeric or raw.levels:
                self.sample = replace(self.sample, y=as_vector(raw))
            if numeric:
                self.units = float(np.ptp(np.array(classes, dtype=float))) ** 2

    def row_losses(self, least_loss: float) -> Array:
        """The reference's loss on each row, with a warning if it seems a mistake."""
        assert self.sample.raw is not None
        errors = self.scorer.errors_on(self.sample.raw, self.target)
        errors *= self.units**0.5
        loss, variance = np.mean(errors**2), self.sample.y.var()
        far = loss > FAR_WORSE * variance
        # A reference fitted to a shifted y shows itself sooner, by errors of one sign.
        shifted = loss > max(variance, FAR_WORSE * errors.var())
        if (far or shifted) and loss > FAR_WORSE * least_loss:
            warn(
                f"reference is {'far worse' if far else 'worse'} than the mean of y: "
                f"its loss is {loss:.4g}, against {variance:.4g}. So the Rashomon set "
                "holds poor models. Check that it was fitted to X and y on these "
                "scales, and not to centred, standardised or logged ones."
            )
        return errors**2
