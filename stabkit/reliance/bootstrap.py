"""A bootstrap interval around the range of reliance."""

from dataclasses import dataclass, field

from stabkit._data.arguments import Seed
from stabkit._data.groups import Group, read_group
from stabkit._data.labels import Data, Names
from stabkit._data.summary import Summary
from stabkit._numerics.diagnostics import each_warning_once
from stabkit._numerics.linalg import Array
from stabkit.reliance.classes.base import ModelClass
from stabkit.reliance.pairing import MAX_PAIRS
from stabkit.reliance.resampling import read_bootstrap
from stabkit.reliance.scoring import Predictor
from stabkit.reliance.setting import around_reference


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


@each_warning_once()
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
    `RashomonSet.table` gives every group's interval at once, and takes clusters.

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
    >>> import numpy as np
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
    setting = around_reference(model_class, X, y, epsilon, reference, max_pairs)
    switch = setting.switch(read_group(group, setting.sample.columns))
    bootstrap = read_bootstrap(setting.rows, resamples, level, None, rng, progress)
    bounds = bootstrap.bounds(setting, setting.search(), [switch])[:, 0]
    lower, upper = map(float, bootstrap.interval(bounds))
    return BootstrapInterval(switch.names, lower, upper, level, *bounds)
