"""A bootstrap interval around the range of reliance."""

import math
from dataclasses import dataclass, field

import numpy as np

from stabkit._data.arguments import (
    Seed,
    as_count,
    as_generator,
    as_number,
    as_probability,
)
from stabkit._data.groups import Group, read_group
from stabkit._data.labels import Data, Names
from stabkit._data.summary import Summary
from stabkit._numerics.diagnostics import each_warning_once, warn
from stabkit._numerics.linalg import Array
from stabkit._numerics.progress import with_progress
from stabkit.reliance.classes.base import Collinear, ModelClass, as_model_class
from stabkit.reliance.rashomon import RashomonSet, check_not_empty
from stabkit.reliance.reference import Reference
from stabkit.reliance.scoring import Predictor
from stabkit.reliance.switching import MAX_PAIRS


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapInterval(Summary):
    """What `bootstrap_interval` returns (chapter 15).

    Attributes
    ----------
    group : tuple
        The group's column names, or positions if X had no names.
    lower : float
        The interval's lower end.
    upper : float
        Its upper end.
    level : float
    lower_bounds : array
        The bound on MCR- in each resample.
    upper_bounds : array
        The bound on MCR+ in each resample.
    """

    group: Names
    lower: float
    upper: float
    level: float
    lower_bounds: Array = field(repr=False)
    upper_bounds: Array = field(repr=False)
    _digits = 5


def bootstrap_interval(
    model_class: ModelClass,
    X: Data,
    y: Data,
    group: Group,
    *,
    epsilon: float,
    reference: Predictor,
    resamples: int = 500,
    level: float = 0.95,
    rng: Seed = None,
    progress: bool = False,
    max_pairs: float = MAX_PAIRS,
) -> BootstrapInterval:
    r"""Widen the range of reliance to allow for sampling error (chapter 15).

    Each resample draws n rows with replacement, and bounds both ends with the loss
    limit at `epsilon` plus the reference's loss on those rows. At the default level:

    .. math:: \text{lower} = 2.5\% \text{ point of MCR}_-

    .. math:: \text{upper} = 97.5\% \text{ point of MCR}_+

    A point that falls between two resamples is rounded outwards. The coverage is
    approximate. The other arguments are those of `model_class_reliance`.

    Parameters
    ----------
    reference : callable or model with ``.predict``
        The same in every resample. Fit it on other rows than these: the `.best_model`
        of a result on the training rows will do.
    resamples : int
        Fewer than 2 / (1 - level) cannot reach the two tails, and bring a warning.
    level : float
        Between 0 and 1.
    rng : seed or numpy Generator, optional
    progress : bool
        Show a progress bar on standard error.

    Examples
    --------
    >>> from stabkit import LinearClass, LinearModel
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 2))
    >>> y = X.sum(axis=1) + rng.normal(size=200)
    >>> interval = bootstrap_interval(
    ...     LinearClass(), X, y, 0, epsilon=0.1, reference=LinearModel([1, 1]), rng=rng
    ... )
    >>> 1 < interval.lower < 3 < interval.upper
    True
    """
    epsilon = as_number(epsilon, "epsilon", at_least=0)
    resamples = as_count(resamples, "resamples")
    tail = (1 - as_probability(level, "level", 0.95)) / 2
    model_class, generator = as_model_class(model_class), as_generator(rng)
    reference = Reference(reference, X, y)
    sample, bounds = reference.sample, np.empty((2, resamples))
    group, epsilon = read_group(group, sample.columns), epsilon * reference.units

    with each_warning_once():
        # A fault in the whole sample should not be blamed on a resample.
        losses = model_class.losses(sample, max_pairs)
        row_losses = reference.row_losses(losses.least_loss)
        check_not_empty(losses, float(row_losses.mean()) + epsilon)
        collinear = Collinear()
        bar = with_progress(range(resamples), resamples, "resamples", at_once=True)
        for b in bar if progress else range(resamples):
            drawn = generator.integers(sample.n, size=sample.n)
            try:
                losses = model_class.losses(sample.take(drawn), max_pairs)
                rashomon = RashomonSet(
                    losses, float(row_losses[drawn].mean()) + epsilon
                )
            except ValueError as error:
                raise ValueError(f"In resample {b + 1}: {error}") from None
            bounds[:, b], here = rashomon.bounds(group)
            collinear |= here

    where = f" in {np.isinf(bounds[1]).sum()} of {resamples} resamples"
    collinear.warn(sample.columns, where)
    _warn_if_too_few(resamples, level)
    lower = float(np.quantile(bounds[0], tail, method="lower"))
    upper = float(np.quantile(bounds[1], 1 - tail, method="higher"))
    return BootstrapInterval(sample.columns.named(group), lower, upper, level, *bounds)


def _warn_if_too_few(resamples: int, level: float) -> None:
    """Each tail must expect at least one resample."""
    # Rounding first stops 1 - 0.9, a hair under 0.1, from asking for one more.
    needed = math.ceil(round(2 / (1 - level), 3))
    if resamples < needed:
        warn(
            f"{resamples} resamples are too few for level={level:g}, so the interval "
            f"is too narrow. Pass resamples={needed} or more, or a lower level."
        )
