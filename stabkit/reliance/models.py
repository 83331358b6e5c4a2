"""The models that a class holds, and how to get predictions from anyone's model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from stabkit.inputs import (
    Array,
    Data,
    Labelled,
    Names,
    Table,
    aligned,
    as_names,
    as_number,
    as_table,
    as_vector,
    column_names,
    labelled,
    row_index,
    same_index,
)
from stabkit.kernels import Kernel, kernel_matrix

# A callable, or an object with `.predict`.
Predictor: TypeAlias = Any


@dataclass(frozen=True, eq=False)
class LinearModel:
    r"""A linear model, whose reliance `model_reliance` finds in O(n) (chapter 9).

    .. math:: f(x) = \text{intercept} + x^\top \text{coef}

    Parameters
    ----------
    coef : d numbers
        A Series or a dict is matched to a DataFrame's columns by name.
    intercept : float

    Examples
    --------
    >>> LinearModel([2.0, -1.0], 0.5).predict([[1, 1], [0, 2]])
    array([ 1.5, -1.5])

    For a scikit-learn linear regression, pass ``fit.coef_`` and ``fit.intercept_``.
    """

    coef: Labelled
    intercept: float = 0.0

    def __post_init__(self) -> None:
        coef, names = self.coef, row_index(self.coef)
        if isinstance(coef, Mapping):
            coef, names = list(coef.values()), tuple(coef)
        intercept = self.intercept
        if isinstance(intercept, np.ndarray) and intercept.size == 1:
            # scikit-learn's shapes, when y was a table of one column.
            coef, intercept = np.ravel(coef), intercept.item()
        if names is not None and len(set(names)) < len(names):
            raise ValueError("coef repeats a label. Give each column one coefficient.")
        object.__setattr__(
            self, "coef", labelled(as_vector(coef, "coef").copy(), names)
        )
        object.__setattr__(self, "intercept", as_number(intercept, "intercept"))

    def predict(self, X: Data) -> Labelled:
        """One prediction for each row of X."""
        table = as_table(X)
        coef = coef_for(self, table.columns, table.values.shape[1])
        return labelled(table.values @ coef + self.intercept, table.index)

    def __repr__(self) -> str:
        coef = np.array2string(np.asarray(self.coef), precision=6, separator=", ")
        if row_index(self.coef) is not None:
            pairs = (f"{name!r}: {value:.6g}" for name, value in self.coef.items())
            coef = "{" + ", ".join(pairs) + "}"
        return f"LinearModel(coef={coef}, intercept={self.intercept:.6g})"


def coef_for(model: LinearModel, columns: Names | None, width: int) -> Array:
    """The model's coefficients, in the order of these columns of X."""
    index, coef = row_index(model.coef), np.asarray(model.coef)
    places = Table(np.arange(width, dtype=np.float64)[None], columns)
    order = aligned(places, None if index is None else as_names(index), len(coef))[0]
    return coef[np.argsort(order)]


@dataclass(frozen=True, eq=False)
class KernelModel:
    r"""A member of a `KernelClass` (chapter 13).

    .. math:: f(x) = \text{intercept} + \sum_t k(x, D_t)\, \text{coef}_t

    Attributes
    ----------
    coef : array or Series
        One number for each row of the dictionary.
    intercept : float
        The class's offset.
    kernel : callable
    dictionary : array
        D, with its columns in the order of `columns`.
    columns : tuple or None
        The column names of X, if it had any.

    Examples
    --------
    >>> from stabkit import RBF
    >>> KernelModel([2.0], 1.0, RBF(1.0), [[0.0]]).predict([[0.0], [9.0]])
    array([3., 1.])
    """

    coef: Labelled = field(repr=False)
    intercept: float
    kernel: Kernel
    dictionary: Array = field(repr=False)
    columns: Names | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        table = as_table(self.dictionary, "dictionary")
        coef, labels = as_vector(self.coef, "coef"), row_index(self.coef)
        if len(coef) != len(table.values) or not (
            labels is None or table.index is None or same_index(labels, table.index)
        ):
            raise ValueError(
                "coef does not match dictionary. Pass one coefficient for each of its "
                f"{len(table.values)} rows, in the same order."
            )
        columns = table.columns if self.columns is None else as_names(self.columns)
        width = table.values.shape[1] if columns is None else len(columns)
        for name, value in {
            "coef": labelled(coef.copy(), labels),
            "intercept": as_number(self.intercept, "intercept"),
            "dictionary": aligned(table, columns, width, "dictionary").copy(),
            "columns": columns,
        }.items():
            object.__setattr__(self, name, value)

    def predict(self, X: Data) -> Labelled:
        """One prediction for each row of X."""
        table = as_table(X)
        rows = aligned(table, self.columns, self.dictionary.shape[1])
        coef = np.asarray(self.coef)
        parts = [
            kernel_matrix(self.kernel, rows[start : start + 2048], self.dictionary)
            @ coef
            for start in range(0, len(rows), 2048)
        ]
        return labelled(np.concatenate(parts) + self.intercept, table.index)


Model: TypeAlias = LinearModel | KernelModel


def squared_errors(model: Predictor, X: Data, y: Array, name: str) -> Array:
    """Any model's loss on each row. X, a DataFrame or an array, goes to it as is."""
    predict = getattr(model, "predict", model)
    if not callable(predict) or isinstance(model, type):
        raise TypeError(
            f"{name} must be a fitted model with .predict, or a function of X, "
            f"not {model!r}."
        )
    # scikit-learn refuses the columns that it was fitted to, if they come reordered.
    columns, fitted = column_names(X), list(getattr(model, "feature_names_in_", ()))
    if columns and list(columns) != fitted and set(columns) == set(fitted):
        X = X[fitted]
    index, output = row_index(X), predict(X)
    predictions = as_vector(output, f"the output of {name}")
    if len(predictions) != len(y):
        raise ValueError(
            f"{name} returned {len(predictions)} predictions for {len(y)} rows. "
            "It must return one for each row."
        )
    labels = row_index(output)
    comparable = index is not None and labels is not None
    if comparable and not same_index(index, labels) and labels.isin(index).all():
        raise ValueError(
            f"{name} returned the row labels of X in another order. End it with "
            ".loc[X.index] to match rows by label, or .to_numpy() to match by position."
        )
    return (y - predictions) ** 2
