"""Model reliance: how much worse one model does when a group of columns is switched."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from stabkit._data.arguments import Seed, as_count, as_generator
from stabkit._data.columns import Columns
from stabkit._data.groups import Group, read_group
from stabkit._data.labels import Data, Names
from stabkit._data.raw import MissingValueError, RawTable, read_raw
from stabkit._data.sample import read_target
from stabkit._data.summary import Summary
from stabkit._data.table import Table, as_table
from stabkit._numerics.diagnostics import each_warning_once, warn
from stabkit._numerics.linalg import BLOCK_ENTRIES, BLOCK_ROWS, Array, Positions
from stabkit._numerics.products import root_of_blocks
from stabkit.kernels import as_kernel
from stabkit.models import KernelModel, LinearModel, Model
from stabkit.reliance.scoring import Predictor, Scorer
from stabkit.reliance.switching import MAX_PAIRS, Switch, check_pairs

# Errors in the tenth digit of y's spread, or in the last of its size, count as zero.
ZERO_BESIDE_VARIANCE, ZERO_BESIDE_SQUARE = 1e-20, 1e-30
# A model that works in float32 may round differently, by this much, on reordered rows.
REORDERED_LOSS, REORDERED_VARIANCE = 1e-4, 1e-10


@dataclass(frozen=True, repr=False)
class ModelReliance(Summary):
    """What `model_reliance` returns (chapter 9).

    Attributes
    ----------
    group : tuple
        The group's column names, or positions if X had no names.
    e_orig : float
        The mean loss.
    e_switch : float
        The mean loss after switching.
    ratio : float
        e_switch / e_orig. It is 1 for a model that ignores the group, and can be less.
    """

    group: Names
    e_orig: float
    e_switch: float
    ratio: float
    _digits = 5


@each_warning_once()
def model_reliance(
    model: Predictor,
    X: Data,
    y: Data,
    group: Group,
    *,
    permutations: int | None = None,
    rng: Seed = None,
    max_pairs: float = MAX_PAIRS,
    allow_missing: bool = False,
) -> ModelReliance:
    r"""How much one fitted model relies on a group of columns (chapter 9).

    With :math:`X_1` the group and :math:`X_2` the other columns:

    .. math::

        e_\text{orig} = \frac1n \sum_i (y_i - f(X_{1i}, X_{2i}))^2

    .. math::

        e_\text{switch} = \frac{\sum_{i \ne j} (y_i - f(X_{1j}, X_{2i}))^2}{n(n-1)}

    Switching makes rows that may never occur, and reliance is not a causal effect.

    Parameters
    ----------
    model : callable or model with ``.predict``
        If X is a DataFrame it gets one of the same kind, with the same dtypes. It must
        predict from a row's columns alone, as switched rows have no labels. stabkit's
        own linear and `RBF` models cost O(n); any other predicts every pair, in blocks.
        A classifier is scored on its probabilities, by the Brier score.
    X : n by d array, nested list or DataFrame
        A DataFrame may hold text or dates, if the model takes them.
    y : n numbers, or a classifier's labels
    group : column name or position, or a list of them
        For an additive model, the basis columns of one variable.
    permutations : int, optional
        Estimate e_switch from this many random permutations, at n predictions each.
        No row keeps its place, so the estimate is unbiased for the all-pairs value.
    rng : seed or numpy Generator, optional
        For the permutations.
    max_pairs : float
        The most pairs to predict; the default allows 5,000 rows.
    allow_missing : bool
        Pass missing values in X on to a model that handles them.

    Examples
    --------
    >>> X, y = [[0, 1], [1, 0], [2, 2]], [1, 2, 3]
    >>> model_reliance(LinearModel([1, 1]), X, y, 0)
    ModelReliance(group=[0], e_orig=0.66667, e_switch=1.6667, ratio=2.5)
    >>> model_reliance(lambda X: 2 * X[:, 1], X, y, 0).ratio
    1.0
    """
    scorer, rows = Scorer(model, "model"), read_raw(X)
    y = read_target(y, rows, min_rows=2, classes=scorer.classes)
    columns = Columns(rows.d, rows.names)
    switch = Switch(read_group(group, columns), rows.n)

    def pairs(size: int) -> Iterator[tuple[Positions, Positions]]:
        if permutations is None:
            check_pairs(len(y), max_pairs, "Pass permutations=20 for an estimate")
            return switch.pairs(size)
        count = as_count(permutations, "permutations")
        return switch.random_pairs(size, count, as_generator(rng))

    if f := scorer.own:
        table = as_table(rows, f.input_columns)
        residuals = y - f.predict_table(table)
        e_orig, e_switch = float(residuals @ residuals) / len(y), None
        if permutations is None:
            e_switch = _by_formula(f, table, y, residuals, e_orig, switch)
        if e_switch is None:
            loss = partial(_squared_errors, f)
            e_switch = _by_pairs(loss, table, y, switch, pairs(f.block_rows))
    else:
        rows = _for_model(rows, allow_missing)
        blocks = pairs(max(BLOCK_ROWS, BLOCK_ENTRIES // rows.d))
        e_orig = float(scorer.row_losses(rows.copy(), y).mean())
        _check_rows_stand_alone(scorer, rows, y, e_orig)
        e_switch = _by_pairs(scorer.row_losses, rows, y, switch, blocks)

    if e_orig <= ZERO_BESIDE_VARIANCE * y.var() + ZERO_BESIDE_SQUARE * np.mean(y**2):
        warn(
            f"model interpolates these rows (e_orig is {e_orig:.3g}), so the ratio "
            "means nothing. Measure reliance on rows that it was not fitted to."
        )
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = float(np.divide(e_switch, e_orig))
    return ModelReliance(columns.named(switch.group), e_orig, e_switch, ratio)


def _for_model(rows: RawTable, allow_missing: bool) -> RawTable:
    try:
        return rows.for_model(allow_missing)
    except MissingValueError as error:
        advice = "If model handles them, pass allow_missing=True."
        raise ValueError(f"{error} {advice}") from None


def _by_pairs(
    loss: Callable[[Data, Array], Array],
    X: Table | RawTable,
    y: Array,
    switch: Switch,
    pairs: Iterator[tuple[Positions, Positions]],
) -> float:
    """e_switch by its definition: the mean loss of row i with the group of row j."""
    blocks = [(loss(X.mixed(i, j, switch.group), y[i]).sum(), len(i)) for i, j in pairs]
    totals, counts = zip(*blocks, strict=True)
    return math.fsum(totals) / int(sum(counts))


def _squared_errors(f: Model, X: Array, y: Array) -> Array:
    return (y - f.predict_array(X)) ** 2


def _by_formula(
    f: Model, X: Table, y: Array, residuals: Array, e_orig: float, switch: Switch
) -> float | None:
    """e_switch with no pair visited, if f has such a formula."""
    if isinstance(f, LinearModel):
        return e_orig + _linear_cost(np.asarray(f.coef), X, residuals, switch)
    if isinstance(f, KernelModel):
        k, a = as_kernel(f.kernel), np.asarray(f.coef)
        if k.linear:
            return e_orig + _linear_cost(a @ f.dictionary, X, residuals, switch)
        if k.factorises:
            return float(switch.without_own_rows(_all_pairs(f, X, y, switch), e_orig))
    return None


def _linear_cost(w: Array, X: Table, residuals: Array, switch: Switch) -> float:
    """Proposition 9.2: 2 Cov(u, v), where u = X1 w1 and v is u plus the residual."""
    inside = X.inside(switch.group)
    # Measuring from the first row changes no covariance, and keeps timestamps' digits.
    first, blocks = X.take(slice(1))[:, inside], X.blocks(1 + BLOCK_ENTRIES // len(w))
    u = np.concatenate([(rows[:, inside] - first) @ w[inside] for _, rows in blocks])
    u -= u.mean()
    return float(switch.linear_cost(u / len(u), u + residuals))


def _all_pairs(f: KernelModel, X: Table, y: Array, switch: Switch) -> float:
    """The mean loss over all n² pairs, for a kernel that factorises (Exercise 13.3).

    Pair (i, j) has the error (y_i, -a * C[i]) . (1, A[j]). A sum of squares over j
    needs only a square root R of the Gram matrix of the rows (1, A[j]). Unlike a class,
    one model need not form that matrix, in which large coefficients would cancel.
    """
    k, a, y = as_kernel(f.kernel), np.asarray(f.coef), y - f.intercept
    A = switch.kernel_factors(k, X, f.dictionary, borrowed=True)
    C = switch.kernel_factors(k, X, f.dictionary, borrowed=False)
    R = root_of_blocks(np.insert(A_j, 0, 1.0, axis=1) for _, A_j in A)
    errors = (np.column_stack([y[i], -a * C_i]) @ R.T for i, C_i in C)
    return math.fsum(np.sum(block**2) for block in errors) / len(y) ** 2


def _check_rows_stand_alone(
    scorer: Scorer, X: RawTable, y: Array, e_orig: float
) -> None:
    """Switching drops the rows' labels and their order, so the model must not mind."""
    backwards = np.arange(len(y))[::-1]
    try:
        loss = scorer.row_losses(X.mixed(backwards, backwards, []), y[backwards]).mean()
    except (AttributeError, KeyError) as error:
        error.add_note("Switched rows have no labels. Move the index into a column.")
        raise
    if abs(loss - e_orig) > REORDERED_LOSS * e_orig + REORDERED_VARIANCE * y.var():
        warn(
            "model predicts differently when the rows are reordered and lose their "
            "labels, so its reliance is doubtful. Move what it needs from the index or "
            "from other rows into columns, and switch off any randomness."
        )
