"""Model reliance: how much a switch adds to one model's loss (chapter 9)."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from stabkit._data.arguments import as_count, as_generator
from stabkit._data.columns import Columns, read_group
from stabkit._data.labels import Summary
from stabkit._data.raw import MissingValueError, RawTable, read_raw
from stabkit._data.sample import Rows, read_rows, read_target
from stabkit._data.table import Table, as_table
from stabkit._numerics.diagnostics import each_warning_once, warn
from stabkit._numerics.linalg import BLOCK_ENTRIES, BLOCK_ROWS
from stabkit._types import Array, Data, Group, Mask, Names, Positions, Predictor, Seed
from stabkit.kernels import as_kernel
from stabkit.models import KernelModel, LinearModel, Model
from stabkit.reliance._engine.pairs import MAX_PAIRS, Pairing, Pairs, read_pairing
from stabkit.reliance._engine.rbf import cost_without_pairs
from stabkit.reliance._engine.scoring import Loss, Scorer
from stabkit.reliance.switching import Switch, cost_by_pairs, linear_cost

# Errors in the tenth digit of y's spread, or in the last of its size, count as zero.
ZERO_BESIDE_VARIANCE, ZERO_BESIDE_SQUARE = 1e-20, 1e-30
ESTIMATE = "Pass permutations=20 for an estimate"
# A reliance is large from the first number up. A handful of rows produce it if, without
# them, less than the second is left of its excess over 1.
LARGE, LEFT = 5.0, 0.1
# Enough permutations to meet each row several times, as borrower and as lender.
PERMUTATIONS = 4
# From this many rows up, it pays to look at small samples first.
MANY_ROWS = 20_000

# A number of random permutations, and their source; or None for all pairs.
Estimate: TypeAlias = tuple[int, np.random.Generator] | None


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
    sample_weight: Data = None,
    within: Data = None,
    conditional: bool = False,
    loss: Literal["squared", "log"] | Loss = "squared",
) -> ModelReliance:
    r"""How much one fitted model relies on a group of columns (chapter 9).

    With :math:`X_1` the group and :math:`X_2` the other columns:

    .. math::

        e_\text{orig} = \frac1n \sum_i (y_i - f(X_{1i}, X_{2i}))^2

    .. math::

        e_\text{switch} = \frac{\sum_{i \ne j} (y_i - f(X_{1j}, X_{2i}))^2}{n(n-1)}

    Switching makes rows that may never occur, and reliance is not a causal effect.
    Chapter 19 explains the weights, and two ways to make fewer such rows.

    Parameters
    ----------
    model : callable or model with ``.predict``
        If X is a DataFrame it gets one of the same kind, with the same dtypes. It must
        predict from a row's columns alone, as switched rows have no labels. stabkit's
        own linear and `RBF` models cost O(n); any other predicts every pair, in blocks.
        A classifier is scored on its probabilities: by default, by the Brier score.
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
    sample_weight : n numbers, optional
        e_orig is then a weighted mean. The switch adds to it the mean rise in loss
        over the pairs, each counted :math:`w_i w_j`. A weight of 0 drops its row.
        Weights so unequal that the reliance falls below 0 are refused.
    within : n labels, optional
        Switch only among rows that share a label, as in `RashomonSet.reliance`.
    conditional : bool
        Switch only the part of the group that a linear regression on the other
        columns does not predict. X must then hold only numbers and categories. The
        group's columns reach the model as floats, so only stabkit's own models can
        have a category in the group.
    loss : "squared", "log" or callable
        ``loss(y, predictions)`` gives each row's loss. For a classifier of two classes,
        y is 0 or 1 and a prediction is the probability of 1, the second of
        ``classes_``. With more, y is a position in ``classes_`` and a prediction is a
        row of probabilities. "log" also takes any model that predicts probabilities
        for a y of 0s and 1s. With any loss but "squared", every model visits the pairs.

    Warns
    -----
    NumericalWarning
        If a handful of rows produce a large reliance, or if the model is clearly worse
        than the mean of y. A `LinearModel`, whose weights you choose, may be as poor
        as you like.

    Examples
    --------
    >>> from stabkit import LinearModel
    >>> X, y = [[0, 1], [1, 0], [2, 2]], [1, 2, 3]
    >>> model_reliance(LinearModel([1, 1]), X, y, 0)
    ModelReliance(group=[0], e_orig=0.66667, e_switch=1.6667, ratio=2.5)
    >>> model_reliance(lambda X: 2 * X[:, 1], X, y, 0).ratio
    1.0
    """
    scorer, X = Scorer(model, "model", loss), read_raw(X)
    target, _ = read_target(y, X, scorer.classes, scorer.words)
    rows, columns = read_rows(X, y, sample_weight, min_rows=2), Columns(X.d, X.names)
    group = read_group(group, columns)
    pairing = read_pairing(rows, within, conditional, max_pairs)
    switch = Switch(group, columns.named(group), pairing, conditional)
    estimate = None
    if permutations is not None:
        estimate = as_count(permutations, "permutations"), as_generator(rng)
    try:
        X = X if scorer.own else X.for_model(allow_missing)
    except MissingValueError as error:
        advice = "If model handles them, pass allow_missing=True."
        raise ValueError(f"{error} {advice}") from None
    if rows.count < rows.n:
        X, target = X.take(rows.kept), target[rows.kept]
    scorer.check_outcome(target)

    e_orig, cost = loss_and_cost(scorer, X, target, switch, estimate)

    _check_divisor(e_orig, target, scorer.squared)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = float(np.divide(e_orig + cost, e_orig))
    switch.check_reliance(ratio)
    # Trying poor weights on purpose is what a LinearModel is for (chapter 9).
    if not isinstance(model, LinearModel):
        scorer.warn_if_poor(target, scorer.predict_rows(X), rows.shares)
    warn_if_few_rows(scorer, X, target, rows, [switch], [ratio])
    return ModelReliance(switch.names, e_orig, e_orig + cost, ratio)


def loss_and_cost(
    scorer: Scorer, X: RawTable, y: Array, switch: Switch, estimate: Estimate
) -> tuple[float, float]:
    """e_orig and e_switch - e_orig. Others' models need X from `for_model`."""
    f, pairing = scorer.own, switch.pairing

    def pairs(size: int, among: Mask | None = None) -> Pairs:
        if estimate is None:
            return pairing.pairs(size, ESTIMATE, among)
        return pairing.random_pairs(size, *estimate)

    if f is None:
        blocks = pairs(max(BLOCK_ROWS, BLOCK_ENTRIES // X.d))
        L, L_ii = scorer.pair_losses(X, y, switch)
        e_orig = float(np.average(L_ii, weights=pairing.weights))
        return e_orig, cost_by_pairs(L, L_ii, blocks)

    table = as_table(X, f._columns)
    predictions = f.predict_table(table)
    L_ii = scorer.loss(y, predictions)
    e_orig = float(np.average(L_ii, weights=pairing.weights))

    def by_pairs(among: Mask | None = None) -> float:
        blocks = pairs(f.block_rows, among)
        return cost_by_pairs(_own_losses(scorer, f, table, y, switch), L_ii, blocks)

    if estimate or not scorer.squared:
        return e_orig, by_pairs()
    if isinstance(f, LinearModel):
        return e_orig, _linear(np.asarray(f.coef), table, y - predictions, switch)
    if isinstance(f, KernelModel):
        k, a = as_kernel(f.kernel), np.asarray(f.coef)
        if k.linear:
            return e_orig, _linear(a @ f.dictionary, table, y - predictions, switch)
        if k.factorises and not switch.conditional:
            shortcut = partial(cost_without_pairs, f, table, y, L_ii, switch.group)
            return e_orig, float(pairing.cost_by_strata(shortcut, by_pairs))
    return e_orig, by_pairs()


def _own_losses(
    scorer: Scorer, f: Model, X: Table, y: Array, switch: Switch
) -> Callable[[Positions, Positions], Array]:
    """L(i, j), for one of our own models."""
    rows = switch.rows(X)
    return lambda i, j: scorer.loss(y[i], f.predict_array(rows(i, j)))


def _linear(w: Array, X: Table, residuals: Array, switch: Switch) -> float:
    """The cost to the linear model with weights w, in O(n)."""
    inside = X.inside(switch.group)
    if switch.conditional:
        u = switch.residuals(X) @ w[inside]
    else:
        # Measuring from the first row keeps the digits of timestamps.
        first, blocks = X.take(slice(1)), X.blocks(1 + BLOCK_ENTRIES // len(w))
        X1 = (rows[:, inside] - first[:, inside] for _, rows in blocks)
        u = np.concatenate([rows @ w[inside] for rows in X1])
    v = u + residuals  # y - X2 w2, since the residual is y - X1 w1 - X2 w2.
    return float(linear_cost(*switch.pairing.centred(np.column_stack([u, v])).T))


def _check_divisor(e_orig: float, y: Array, squared: bool) -> None:
    if e_orig < 0:
        raise ValueError(
            f"loss has a mean of {e_orig:.3g}, so a ratio of losses means nothing. Use "
            "a loss that is 0 for a perfect prediction, such as a deviance."
        )
    zero = ZERO_BESIDE_VARIANCE * y.var() + ZERO_BESIDE_SQUARE * np.mean(y**2)
    if e_orig <= zero * squared:
        warn(
            f"model interpolates these rows (e_orig is {e_orig:.3g}), so the ratio "
            "means nothing. Measure reliance on rows that it was not fitted to."
        )


def warn_if_few_rows(
    scorer: Scorer,
    X: RawTable,
    y: Array,
    rows: Rows,
    switches: list[Switch],
    reliances: list[float],
) -> None:
    """Name any handful of rows that produce one of the model's large `reliances`.

    X and y are as for `loss_and_cost`, and hold the kept ones of the caller's `rows`.
    """
    said = []
    for switch, reliance in zip(switches, reliances, strict=True):
        few, rest = _few_rows(scorer, X, y, switch, reliance)
        if few:
            places = rows.kept[sorted(few)]
            labels = places if rows.index is None else rows.index[places]
            said.append(
                f"The reliance on {list(switch.names)} is {reliance:.3g}, but without "
                f"the rows {labels.tolist()} it is about {rest:.3g}."
            )
    if said:
        warn(
            f"{' '.join(said)} So it says little about the other rows. Check those "
            "rows for wrong values or weights, and consider a log scale for a column "
            "with extreme values."
        )


def _shows_in_samples(
    scorer: Scorer, X: RawTable, y: Array, switch: Switch, reliance: float
) -> bool:
    """Whether three small samples all show the reliance. Few rows are seldom in all."""
    rng, m = np.random.default_rng(0), MANY_ROWS // 100
    plain = replace(switch, pairing=Pairing(m), conditional=False)
    for i in rng.choice(X.n, (3, m), replace=False):
        e_orig, cost = loss_and_cost(scorer, X.take(i), y[i], plain, (1, rng))
        if cost < LEFT * (reliance - 1) * e_orig:
            return False
    return True


def _few_rows(
    scorer: Scorer, X: RawTable, y: Array, switch: Switch, reliance: float
) -> tuple[list[int], float]:
    """The handful, which may be empty, and the reliance that is left without it."""
    # Five rows of 100, and ten of 1,000. Skewed data often owe as much to a few more.
    handful = min(X.n // 20, 5 + X.n // 200, 10)
    if not (handful and LARGE <= reliance < np.inf):
        return [], reliance
    if X.n >= MANY_ROWS and _shows_in_samples(scorer, X, y, switch, reliance):
        return [], reliance
    size = max(BLOCK_ROWS, BLOCK_ENTRIES // X.d)
    if f := scorer.own:
        L = _own_losses(scorer, f, as_table(X, f._columns), y, switch)
        L_ii, size = scorer.loss(y, scorer.predict_rows(X)), f.block_rows
    else:
        L, L_ii = scorer.pair_losses(X, y, switch)
    pairs = switch.pairing.random_pairs(size, PERMUTATIONS, np.random.default_rng(0))
    blocks = [(i, j, weight, L(i, j) - L_ii[i]) for i, j, weight in pairs]
    i, j, weight, rise = map(np.concatenate, zip(*blocks, strict=True))
    w, few = switch.pairing.w.copy(), []
    # These pairs may miss what made the reliance large, and must then blame no row.
    excess = min(reliance - 1, (weight @ rise) / (w @ L_ii))
    for _ in range(handful):
        cost = weight * rise
        row = int((np.bincount(i, cost) + np.bincount(j, cost)).argmax())
        few.append(row)
        w[row], weight[(i == row) | (j == row)] = 0, 0
        e_orig, cost = np.average(L_ii, weights=w), np.average(rise, weights=weight)
        if excess > 1 and cost < LEFT * excess * e_orig:
            return few, 1 + cost / e_orig
    return [], reliance
