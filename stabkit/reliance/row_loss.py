"""The loss on each row: squared error, log loss, or the caller's own.

A prediction is a number, or a classifier's probabilities. With two classes, y is 0 or
1 and the prediction is the probability of 1. With more, y is a class's position and
the prediction is a row of probabilities.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from stabkit._data.vectors import read_vector
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.linalg import Array
from stabkit._numerics.tolerances import EPS

Loss: TypeAlias = Callable[[Array, Array], Array]


def squared_loss(y: Array, predictions: Array) -> Array:
    """For probabilities, this is the Brier score."""
    if predictions.ndim == 1:
        return (y - predictions) ** 2
    one_hot = np.eye(predictions.shape[1])[y.astype(np.intp)]
    return np.asarray(((one_hot - predictions) ** 2).sum(axis=1))


def log_loss(y: Array, p: Array) -> Array:
    """Minus the log of the probability that was given to what happened."""
    if p.ndim > 1:
        p = p[np.arange(len(y)), y.astype(np.intp)]
    elif ((y == 0) | (y == 1)).all() and p.min() >= 0 and p.max() <= 1:
        p = np.where(y == 1, p, 1 - p)
    else:
        raise ValueError(
            "loss='log' needs probabilities. Pass a classifier with predict_proba, or "
            "a y of 0s and 1s and a model whose predictions lie between 0 and 1."
        )
    if p.min() < EPS:
        warn(
            "model gives a probability of 0 to something that happened. Its log loss "
            "is infinite, and is counted as 36, so the reliance is arbitrary. Use "
            "loss='squared', or a model whose probabilities stay away from 0 and 1."
        )
    return -np.log(np.maximum(p, EPS))


def as_loss(loss: Any) -> Loss:
    if callable(loss):
        return partial(_checked, loss)
    if isinstance(loss, str) and loss in ("squared", "log"):
        return squared_loss if loss == "squared" else log_loss
    raise ValueError(
        "loss must be 'squared', 'log', or a function of (y, predictions) that gives "
        f"each row's loss, not {loss!r}."
    )


def _checked(loss: Loss, y: Array, predictions: Array) -> Array:
    losses = loss(y.copy(), predictions)
    if np.shape(losses) not in ((len(y),), (len(y), 1)):
        raise ValueError(
            f"loss returned the shape {np.shape(losses)} for {len(y)} rows. It must "
            "give each row's loss, and not their mean: lambda y, p: abs(y - p), say."
        )
    return read_vector(losses, "the output of loss").copy()
