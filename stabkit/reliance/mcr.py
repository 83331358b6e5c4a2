"""Model class reliance: the range of reliance among models that fit about as well."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeAlias

from stabkit.diagnostics import warn
from stabkit.inputs import Array, Data, Names, as_number
from stabkit.reliance.groups import Group, labelled_groups, labels, positions
from stabkit.reliance.kernel import KernelClass, KernelStudy
from stabkit.reliance.linear import LinearClass, LinearStudy
from stabkit.reliance.models import Predictor, squared_errors
from stabkit.reliance.moments import Moments, population_moments, sample_moments
from stabkit.reliance.pairs import MAX_PAIRS
from stabkit.reliance.problem import Study
from stabkit.reliance.results import ClassReliance
from stabkit.reliance.ridge import RidgeClass, RidgeStudy
from stabkit.reliance.rows import Rows
from stabkit.reliance.search import LOWER, UPPER, find_end
from stabkit.reliance.table import RelianceTable

ModelClass: TypeAlias = LinearClass | RidgeClass | KernelClass


def model_class_reliance(
    model_class: ModelClass,
    X: Data,
    y: Data,
    group: Group,
    *,
    epsilon: float | None = None,
    max_loss: float | None = None,
    reference: Predictor = None,
    max_pairs: float = MAX_PAIRS,
) -> ClassReliance:
    r"""The least and the most that any good model relies on a group (chapters 10, 12).

    .. math::

        [\text{MCR}_-, \text{MCR}_+] = [\min_f, \max_f]\
        \frac{e_\text{switch}(f)}{e_\text{orig}(f)}

    Here f is any model in the class whose e_orig is at most `max_loss`. The losses are
    those of `model_reliance`, over all pairs of rows. Reliance describes models: it is
    not a causal effect.

    Parameters
    ----------
    model_class : LinearClass, RidgeClass or KernelClass
    X : n by d array, nested list or DataFrame
    y : n numbers
    group : column name or position, or a list of them
        The columns that are switched together.
    epsilon : float, optional
        How much mean squared error a model may add to that of `reference`.
    max_loss : float, optional
        The loss limit itself. Pass this or `epsilon`.
    reference : callable or model with ``.predict``, optional
        By default the best model in the class. It need not belong to the class.
    max_pairs : float
        The most pairs of rows to visit. Only a kernel other than `RBF` visits any.

    Returns
    -------
    ClassReliance
        Each of `.lower` and `.upper` has a witness `.model`, the `.value` that it
        attains, and a `.bound` that no model in the set passes.

    Raises
    ------
    ValueError
        If no model meets the loss limit, or if the class interpolates the rows.

    Warns
    -----
    NumericalWarning
        If collinear columns make the upper end infinite.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100_000, 2)) @ [[1, 0.9], [0, 0.19**0.5]]
    >>> y = X.sum(axis=1) + rng.normal(size=len(X))
    >>> result = model_class_reliance(LinearClass(), X, y, 0, epsilon=0.2)
    >>> round(result.lower.value), round(result.upper.value)
    (1, 7)
    """
    rows = Rows(X)
    groups: dict[Hashable, list[int]] = {0: positions(group, rows.columns, rows.width)}
    return _sample_table(
        model_class, X, rows, y, groups, epsilon, max_loss, reference, max_pairs
    )[0]


def reliance_table(
    model_class: ModelClass,
    X: Data,
    y: Data,
    groups: Mapping[Any, Group] | None = None,
    *,
    epsilon: float | None = None,
    max_loss: float | None = None,
    reference: Predictor = None,
    max_pairs: float = MAX_PAIRS,
) -> RelianceTable:
    r"""The range :math:`[\text{MCR}_-, \text{MCR}_+]` of several groups (chapter 15).

    The groups share one Rashomon set, and a linear or ridge class reads the rows once
    for them all. The other arguments are those of `model_class_reliance`.

    Parameters
    ----------
    groups : mapping from label to group, optional
        By default each column is a group.

    Returns
    -------
    RelianceTable
        A mapping from label to `ClassReliance`, shown as a table, with `.plot()`.

    Examples
    --------
    >>> X, y = [[0, 1], [1, 0], [2, 2], [3, 1], [4, 3]], [1, 0, 4, 5, 6]
    >>> groups = {"one": 0, "both": [0, 1]}
    >>> table = reliance_table(LinearClass(), X, y, groups, epsilon=0.1)
    >>> list(table), table["both"].group
    (['one', 'both'], (0, 1))
    """
    rows = Rows(X)
    found = labelled_groups(groups, rows.columns, rows.width)
    return _sample_table(
        model_class, X, rows, y, found, epsilon, max_loss, reference, max_pairs
    )


def population_class_reliance(
    model_class: LinearClass | RidgeClass, cov: Data, group: Group, *, epsilon: float
) -> ClassReliance:
    r"""Model class reliance in a population with a known covariance (chapter 10).

    .. math::

        e_\text{switch} - e_\text{orig}
        = 2\, w_1^\top (\text{Cov}(X_1, y) - \text{Cov}(X_1, X_2)\, w_2)

    Every variable is taken to have mean 0, which matters only without an intercept.

    Parameters
    ----------
    model_class : LinearClass or RidgeClass
    cov : d + 1 by d + 1 array or DataFrame
        The covariance of (X, y), with y last.
    group : column name or position, or a list of them
    epsilon : float
        How much mean squared error a model may add to the least in the class.

    Examples
    --------
    y = X1 + X2 + noise, where X1 and X2 correlate at 0.9:

    >>> cov = [[1, 0.9, 1.9], [0.9, 1, 1.9], [1.9, 1.9, 4.8]]
    >>> result = population_class_reliance(LinearClass(), cov, 0, epsilon=0.2)
    >>> round(result.lower.value, 4), round(result.upper.value, 4)
    (0.9922, 7.3334)
    """
    if not isinstance(model_class, LinearClass | RidgeClass):
        raise TypeError(
            "model_class must be LinearClass() or RidgeClass(...), whose losses depend "
            f"on the covariance alone, not {model_class!r}."
        )
    epsilon = as_number(epsilon, "epsilon", at_least=0)
    moments = population_moments(cov)
    found = positions(group, moments.columns, len(moments.mean) - 1)
    study = _study_moments(model_class, moments)
    return ranges(study, {0: found}, study.least_loss + epsilon, moments.columns)[0]


def _sample_table(
    model_class: ModelClass,
    X: Data,
    rows: Rows,
    y: Data,
    groups: dict[Hashable, list[int]],
    epsilon: float | None,
    max_loss: float | None,
    reference: Predictor,
    max_pairs: float,
) -> RelianceTable:
    if (epsilon is None) == (max_loss is None):
        raise ValueError(
            "Pass exactly one of epsilon, the loss allowed above the reference's, and "
            "max_loss, the loss limit itself."
        )
    if max_loss is None:
        limit = as_number(epsilon, "epsilon", at_least=0)
    elif reference is None:
        limit = as_number(max_loss, "max_loss")
    else:
        raise ValueError("reference has no effect with max_loss. Pass epsilon instead.")
    target = rows.target(y)
    study = study_rows(model_class, rows, target, max_pairs)
    if reference is not None:
        limit += float(reference_errors(reference, X, rows, target).mean())
    elif max_loss is None:
        limit += study.least_loss
    return ranges(study, groups, limit, rows.columns)


def reference_errors(reference: Predictor, X: Data, rows: Rows, y: Array) -> Array:
    """The reference's loss on each row. It gets a DataFrame if X is one."""
    shown = rows.checked().copy() if rows.columns is None else X.copy()
    return squared_errors(reference, shown, y, "reference")


def study_rows(
    model_class: ModelClass, rows: Rows, y: Array, max_pairs: float
) -> Study:
    if isinstance(model_class, KernelClass):
        return KernelStudy(model_class, rows, y, max_pairs)
    if isinstance(model_class, LinearClass | RidgeClass):
        return _study_moments(model_class, sample_moments(rows, y))
    raise TypeError(
        "model_class must be LinearClass(), RidgeClass(...) or KernelClass(...), not "
        f"{model_class!r}. For one fitted model, use model_reliance."
    )


def _study_moments(model_class: LinearClass | RidgeClass, moments: Moments) -> Study:
    if isinstance(model_class, LinearClass):
        return LinearStudy(model_class, moments)
    return RidgeStudy(model_class, moments)


def ranges(
    study: Study,
    groups: dict[Hashable, list[int]],
    max_loss: float,
    columns: Names | None,
) -> RelianceTable:
    """Both ends for each group, with one warning for all that are infinite."""
    check_not_empty(study, max_loss)
    best_model, least_loss = study.best_model(), study.least_loss
    results, collinear = {}, set[int]()
    for label, group in groups.items():
        problem = study.problem(group)
        collinear.update(problem.collinear)
        lower, upper = (find_end(problem, max_loss, sign) for sign in (LOWER, UPPER))
        results[label] = ClassReliance(
            labels(group, columns), lower, upper, max_loss, least_loss, best_model
        )
    if collinear:
        warn_collinear(collinear, columns)
    return RelianceTable(results, max_loss, least_loss)


def check_not_empty(study: Study, max_loss: float) -> None:
    # The allowance admits a reference that is the best model, fitted some other way.
    if max_loss < study.least_loss * (1 - 1e-10):
        raise ValueError(
            f"The Rashomon set is empty: the loss limit is {max_loss:.10g}, but the "
            f"least loss possible in model_class is {study.least_loss:.10g}. Raise "
            "epsilon or max_loss, or widen the class."
        )


def warn_collinear(
    collinear: Iterable[int], columns: Names | None, where: str = ""
) -> None:
    warn(
        f"Columns {list(labels(sorted(collinear), columns))} are collinear{where}, so "
        "MCR+ is infinite for a group that splits them. Put them in one group, or use "
        "a RidgeClass."
    )
