"""Gradient descent for linear least squares (chapter 2)."""

from dataclasses import dataclass, field

import numpy as np

from stabkit._data.arguments import as_count, as_generator, as_number
from stabkit._data.sample import read_sample
from stabkit._data.table import read_coefficients
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.linalg import check_scale
from stabkit._types import Array, Data, Seed
from stabkit.models import Fitted, Model, linear_model


@dataclass(frozen=True, eq=False, repr=False)
class DescentPath(Fitted):
    """The path that `gradient_descent` took (chapter 2).

    It predicts with the last iterate, which is also its `weights`.

    Attributes
    ----------
    iterates : array, steps + 1 by d
        The weights at the start, and after each step.
    losses : array, steps + 1 long
        The mean squared error of each iterate on the whole sample.
    steps : int
        The number of steps.
    step_size : float
        The step size that was used.
    """

    iterates: Array = field(repr=False)
    losses: Array = field(repr=False)
    steps: int
    step_size: float
    _model: Model = field(repr=False)


def gradient_descent(
    X: Data,
    y: Data,
    *,
    steps: int,
    step_size: float | None = None,
    start: Data = None,
    batch_size: int | None = None,
    rng: Seed = None,
) -> DescentPath:
    r"""Descend the mean squared error of a linear model (chapter 2).

    .. math::

        w \leftarrow w - \frac{2\,\text{step size}}{|B|} X_B^\top (X_B w - y_B)

    Every step lies in the span of the rows, so the part of `start` outside that
    span never changes. From zero, batch descent tends to the minimum-norm fit.
    Stochastic descent does so if an interpolant exists; otherwise it hovers.

    Parameters
    ----------
    X, y
        As for `fit_kernel`.
    steps : int
        The number of steps to take.
    step_size : float, optional
        By default 1 / L, where L bounds the curvature of every batch's loss: it is
        twice the lesser of :math:`\|X\|^2 / |B|` and :math:`\max_i \|x_i\|^2`. Any step
        size below 2 / L is safe.
    start : array, list or Series, optional
        The first weights, zero by default. A Series is matched by column name.
    batch_size : int, optional
        Draw a batch B of this many distinct rows at each step. By default, use all.
    rng : int or numpy.random.Generator, optional
        The source of the batches.

    Returns
    -------
    DescentPath

    Warns
    -----
    NumericalWarning
        If the step size makes the path diverge. If it overflows, that is a ValueError.

    Examples
    --------
    >>> from stabkit import gradient_descent
    >>> gradient_descent([[1, 1]], [2], steps=5).weights.round(6)
    array([1., 1.])
    >>> gradient_descent([[1, 1]], [2], steps=5, start=[1, -1]).weights.round(6) + 0
    array([2., 0.])
    """
    sample, rng = read_sample(X, y), as_generator(rng)
    X, y, n, columns = sample.X, sample.y, sample.n, sample.columns
    steps = as_count(steps, "steps", at_least=0)
    size = n if batch_size is None else as_count(batch_size, "batch_size")
    if size > n:
        raise ValueError(f"batch_size is {size}, but X has {n} rows. Pass at most {n}.")
    start = np.zeros(columns.width) if start is None else start
    w = read_coefficients(start, "start", columns)

    check_scale(norm := float(np.linalg.norm(X, 2)))
    L = 2 * min(norm**2 / size, float(np.einsum("ij,ij->i", X, X).max())) or 1.0
    eta = 1 / L if step_size is None else as_number(step_size, "step_size", above=0)
    cure = f"Leave step_size out, or pass one below {2 / L:.3g}."

    iterates, losses = np.empty((steps + 1, len(w))), np.empty(steps + 1)
    with np.errstate(over="ignore", invalid="ignore"):
        errors = X @ w - y
        for step in range(steps + 1):
            if step:
                B = rng.choice(n, size, replace=False) if size < n else slice(None)
                w = w - eta * 2 / size * (errors[B] @ X[B])  # Equation (2.1).
                errors = X @ w - y
            iterates[step], losses[step] = w, errors @ errors / n
            if not np.isfinite(losses[step]):
                cure = cure if step else "Rescale X, y or start."
                raise ValueError(f"The loss overflowed at step {step}. {cure}")
    # From n / |X|² up, even the mean path fails to converge (Theorem 2.2). From 2 / L
    # up to there, a stochastic path may.
    if eta * norm**2 >= n or (eta * L >= 2 and losses[-1] > losses[0]):
        warn(f"Gradient descent diverges with step_size={eta:.3g}. {cure}")
    f = linear_model(iterates[-1], 0.0, columns)
    return DescentPath(iterates, losses, steps, eta, f)
