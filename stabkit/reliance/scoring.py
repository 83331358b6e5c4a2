"""The loss on each row of anybody's model: a function, a regressor or a classifier."""

from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np

from stabkit._data.columns import Columns
from stabkit._data.labels import Data, Names, indexes_agree, row_index
from stabkit._data.raw import RawTable, read_raw
from stabkit._data.table import as_table, codes
from stabkit._data.vectors import one_column
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.linalg import Array
from stabkit.models import own_model
from stabkit.reliance.row_loss import as_loss, log_loss, squared_loss

# A callable, or an object with `.predict`.
Predictor: TypeAlias = Any
# Probabilities that were rounded, or found in float16, sum to 1 only this nearly.
ROUNDED_SUM = 0.02


class Scorer:
    """A model and a `loss`. For a classifier, y gives places in `classes`."""

    def __init__(self, model: Predictor, name: str, loss: Any = "squared") -> None:
        self.name, self.loss = name, as_loss(loss)
        self.squared = self.loss is squared_loss
        self.predict: Any = getattr(model, "predict", model)
        if not callable(self.predict) or isinstance(model, type):
            raise TypeError(
                f"{name} must be a fitted model with .predict, or a function of X, "
                f"not {model!r}. For what tune returns, pass its .fit."
            )
        # Passing classifier.predict must not make its labels pass for quantities.
        is_method = getattr(model, "__name__", None) == "predict"
        owner = getattr(model, "__self__", model) if is_method else model
        self.own = own_model(owner)
        self.column_order = list(getattr(owner, "feature_names_in_", ()))
        self.classes = _classes(owner, name)
        self.probabilities = hasattr(model, "predict_proba")
        if self.classes and self.probabilities:
            self.predict = model.predict_proba
        elif self.classes:
            self._doubt_hard_labels(len(self.classes))
        elif self.probabilities:
            warn(
                f"{name} has predict_proba but no classes_, so its predict is scored "
                "as a quantity. To score its probabilities, give it classes_: the "
                "label of each of their columns."
            )

    def row_losses(self, X: Data, y: Array) -> Array:
        """The loss on each row of X, which the model may overwrite."""
        return self.loss(y, self._predictions(X, len(y)))

    def predictions_on(self, X: RawTable) -> Array:
        """The predictions for the caller's own rows."""
        if self.own:
            return self.own.predict_table(as_table(X, self.own.input_columns))
        return self._predictions(X.for_model(allow_missing=True).copy(), X.n)

    def _predictions(self, X: Data, n: int) -> Array:
        output = self._output(X, n)
        if self.classes is None:
            return one_column(output).numbers(0).astype(np.float64)
        if not self.probabilities:
            return codes(one_column(output), 0, self.classes).astype(np.float64)
        p = _as_probabilities(output, self.classes)
        # Two classes err by the same amount. Count one, as for a 0/1 outcome.
        return np.array(p[:, 1] if len(self.classes) == 2 else p)

    def _output(self, X: Data, n: int) -> RawTable:
        if self.column_order and not isinstance(X, np.ndarray):
            # scikit-learn refuses the columns that it was fitted to, if reordered.
            frame = nw.from_native(X, eager_only=True)
            names, wanted = frame.columns, self.column_order
            if names != wanted and set(names) == set(wanted):
                X = frame.select(wanted).to_native()
        index = row_index(X)
        output = read_raw(self.predict(X), f"the output of {self.name}")
        if output.n != n:
            raise ValueError(
                f"{self.name} returned {output.n} predictions for {n} rows. "
                "It must return one for each row."
            )
        if not indexes_agree(index, output.index) and output.index.isin(index).all():
            raise ValueError(
                f"{self.name} returned the row labels of X in another order. End it "
                "with .loc[X.index] to match rows by label, or .to_numpy() to match by "
                "position."
            )
        return output

    def _doubt_hard_labels(self, count: int) -> None:
        cure = (
            "Pass a classifier that has predict_proba; scikit-learn's "
            "CalibratedClassifierCV gives it to any."
        )
        if self.loss is log_loss:
            raise ValueError(
                f"{self.name} gives no probabilities for a log loss. {cure}"
            )
        if count > 2:
            raise ValueError(
                f"{self.name} gives no probabilities, and its {count} class labels are "
                f"not quantities. {cure}"
            )
        warn(
            f"{self.name} gives no probabilities, so it is scored on hard labels, and "
            f"its loss is its error rate. {cure}"
        )


def _classes(model: Predictor, name: str) -> Names | None:
    classes = getattr(model, "classes_", None)
    if classes is None:
        return None
    if np.ndim(classes[0]):
        raise ValueError(f"{name} has several outputs. Fit it to one y at a time.")
    return tuple(np.asarray(classes).tolist())


def _as_probabilities(output: RawTable, classes: Names) -> Array:
    """One column for each class, matched by label if the columns are so labelled."""
    labelled = set(output.names or ()) == set(classes)
    p = as_table(output, Columns(len(classes), classes) if labelled else None).values
    sums_to_1 = np.abs(p.sum(axis=1) - 1).max() <= ROUNDED_SUM
    if p.shape[1] != len(classes) or p.min() < 0 or not sums_to_1:
        raise ValueError(
            f"predict_proba must give a column for each class in {list(classes)}, "
            f"and rows that sum to 1. That is not true of {output.name}."
        )
    return p
