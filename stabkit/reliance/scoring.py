"""The loss on each row of anybody's model: a function, a regressor or a classifier."""

from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np

from stabkit._data.labels import Data, Names, indexes_agree, row_index
from stabkit._data.raw import RawTable, read_raw
from stabkit._data.table import as_table, codes
from stabkit._data.vectors import as_vector, one_column
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.linalg import Array
from stabkit.models import own_model

# A callable, or an object with `.predict`.
Predictor: TypeAlias = Any


class Scorer:
    """Squared error, or a classifier's Brier score with y as places in `classes`."""

    def __init__(self, model: Predictor, name: str) -> None:
        self.name, self.own = name, own_model(model)
        self.predict: Any = getattr(model, "predict", model)
        if not callable(self.predict) or isinstance(model, type):
            raise TypeError(
                f"{name} must be a fitted model with .predict, or a function of X, "
                f"not {model!r}."
            )
        # Passing classifier.predict must not make its labels pass for quantities.
        is_method = getattr(model, "__name__", None) == "predict"
        owner = getattr(model, "__self__", model) if is_method else model
        self.column_order = list(getattr(owner, "feature_names_in_", ()))
        classes = np.ravel(getattr(owner, "classes_", ())).tolist()
        self.classes: Names | None = None if classes in ([], [None]) else tuple(classes)
        self.probabilities = bool(self.classes) and hasattr(model, "predict_proba")
        if self.probabilities:
            self.predict = model.predict_proba
        elif self.classes:
            self._doubt_hard_labels(len(self.classes))

    def row_losses_on(self, X: RawTable, y: Array) -> Array:
        """The loss on each of the caller's own rows."""
        if self.own:
            return (y - self.own.values_on(as_table(X, self.own.layout))) ** 2
        return self.row_losses(X.for_model(allow_missing=True).copy(), y)

    def row_losses(self, X: Data, y: Array) -> Array:
        """The loss on each row of X, which the model may overwrite."""
        output = self._output(X, len(y))
        if self.classes is None:
            return (y - as_vector(output)) ** 2
        one_hot = np.eye(len(self.classes))
        if self.probabilities:
            p = as_table(output).values
        else:
            p = one_hot[codes(one_column(output), 0, self.classes)]
        brier: Array = ((one_hot[y.astype(np.intp)] - p) ** 2).sum(axis=1)
        # Two classes have equal terms, and custom counts one, as for a 0/1 outcome.
        return brier / 2 if len(self.classes) == 2 else brier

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
        if count > 2:
            raise ValueError(
                f"{self.name} gives no probabilities, and its {count} class labels are "
                f"not quantities. {cure}"
            )
        warn(
            f"{self.name} gives no probabilities, so it is scored on hard labels, and "
            f"its loss is its error rate. {cure}"
        )
