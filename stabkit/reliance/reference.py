"""The sample, and the reference model whose loss on it sets the loss limit."""

import numpy as np

from stabkit._data.labels import Data
from stabkit._data.sample import Sample, read_sample
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.linalg import Array
from stabkit.reliance.classes.base import ClassLosses
from stabkit.reliance.scoring import Predictor, Scorer

# An honest model may lose a little to the mean on new rows, but not by this factor.
FAR_WORSE = 2.0


class Reference:
    """A reference model, and the `sample` as it must be read for that model."""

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

    def row_losses(self, of_class: ClassLosses) -> Array:
        """The reference's loss on each row, with a warning if it seems a mistake."""
        raw, y, classes = self.sample.raw, self.sample.y, self.scorer.classes
        assert raw is not None
        losses = self.scorer.row_losses_on(raw, y)
        if losses.mean() > FAR_WORSE * max(y.var(), of_class.least_loss):
            warn(
                f"reference is far worse than the mean of y: its loss is "
                f"{losses.mean():.4g}, against {y.var():.4g}. So the Rashomon set "
                "holds poor models. Check that it was fitted to X and y on these "
                "scales, and not to centred, standardised or logged ones."
            )
        numbered = classes and np.array(classes).dtype.kind in "iuf"
        if numbered and classes != (0, 1) and of_class.r is not None:
            warn(
                f"reference is a classifier, so the labels {classes} of y are read as "
                "0 and 1. The class's norm limit and offset must suit that scale. "
                "Recode y as 0 and 1 to make it plain."
            )
        return losses
