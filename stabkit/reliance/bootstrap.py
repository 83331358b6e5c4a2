"""A bootstrap interval around the range of reliance."""

import sys
from dataclasses import dataclass, field

import numpy as np

from stabkit.inputs import Array, Data, Names, Seed, as_count, as_generator, as_number
from stabkit.reliance.groups import Group, labels, positions
from stabkit.reliance.mcr import (
    ModelClass,
    check_not_empty,
    reference_errors,
    study_rows,
    warn_collinear,
)
from stabkit.reliance.models import Predictor
from stabkit.reliance.pairs import MAX_PAIRS
from stabkit.reliance.rows import Rows
from stabkit.reliance.search import LOWER, UPPER, find_bound, find_end


@dataclass(frozen=True, eq=False)
class BootstrapInterval:
    """What `bootstrap_interval` returns (chapter 15).

    Attributes
    ----------
    group : tuple
        The group's column names, or positions if X had no names.
    lower, upper : float
        The interval.
    level : float
    lower_bounds, upper_bounds : array
        The bounds on MCR- and on MCR+ in each resample.
    """

    group: Names
    lower: float
    upper: float
    level: float
    lower_bounds: Array = field(repr=False)
    upper_bounds: Array = field(repr=False)

    def __repr__(self) -> str:
        return (
            f"BootstrapInterval(group={list(self.group)}, lower={self.lower:.5g}, "
            f"upper={self.upper:.5g}, level={self.level:g})"
        )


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

    .. math:: [\,2.5\% \text{ point of MCR}_-,\ 97.5\% \text{ point of MCR}_+\,]

    A point that falls between two resamples is rounded outwards. The coverage is
    approximate. The other arguments are those of `model_class_reliance`.

    Parameters
    ----------
    reference : callable or model with ``.predict``
        The same in every resample. Fit it on other rows than these: the `.best_model`
        of a result on the training rows will do.
    resamples : int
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
    if as_number(level, "level", above=0) >= 1:
        raise ValueError(f"level is {level:g}. It must be below 1, such as 0.95.")
    rows = Rows(X)
    target, values = rows.target(y), rows.checked()
    found = positions(group, rows.columns, rows.width)
    # A fault in the whole sample should not be blamed on a resample.
    whole = study_rows(model_class, rows, target, max_pairs).problem(found)
    errors = reference_errors(reference, X, rows, target)
    # Only a witness shows whether rounding shapes the class, and resamples make none.
    for sign in (LOWER, UPPER):
        find_end(whole, float(errors.mean()) + epsilon, sign)

    generator = as_generator(rng)
    bounds, collinear = np.empty((2, resamples)), set[int]()
    for done in range(resamples):
        drawn = generator.integers(rows.count, size=rows.count)
        resample = Rows(values[drawn])
        resample.columns = rows.columns
        max_loss = float(errors[drawn].mean()) + epsilon
        try:
            study = study_rows(model_class, resample, target[drawn], max_pairs)
            check_not_empty(study, max_loss)
        except ValueError as error:
            raise ValueError(f"In resample {done + 1}: {error}") from None
        problem = study.problem(found)
        collinear.update(problem.collinear)
        bounds[:, done] = [find_bound(problem, max_loss, s) for s in (LOWER, UPPER)]
        if progress:
            _show_progress(done + 1, resamples)
    if collinear:
        where = f" in {np.isinf(bounds[1]).sum()} of {resamples} resamples"
        warn_collinear(collinear, rows.columns, where)

    tail = (1 - level) / 2
    lower = float(np.quantile(bounds[0], tail, method="lower"))
    upper = float(np.quantile(bounds[1], 1 - tail, method="higher"))
    return BootstrapInterval(
        labels(found, rows.columns), lower, upper, level, bounds[0], bounds[1]
    )


def _show_progress(done: int, total: int, width: int = 30) -> None:
    filled = width * done // total
    if done == 1 or filled > width * (done - 1) // total:
        bar = f"\r[{'#' * filled:<{width}}] {done}/{total} resamples"
        print(bar, end="\n" if done == total else "", file=sys.stderr, flush=True)
