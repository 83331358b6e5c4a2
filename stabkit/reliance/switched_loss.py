"""One model's e_orig, and what a switch adds to it: by a formula, or pair by pair."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from stabkit._data.labels import Data
from stabkit._data.raw import RawTable
from stabkit._data.table import Table, as_table
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.linalg import BLOCK_ENTRIES, BLOCK_ROWS, Array, Positions
from stabkit._numerics.products import root_of_blocks
from stabkit.kernels import as_kernel
from stabkit.models import KernelModel, LinearModel, Model
from stabkit.reliance.pairing import Pairs, Stratum
from stabkit.reliance.scoring import Scorer
from stabkit.reliance.switching import FractionsError, Switch

# A model that works in float32 may round differently, by this much, on reordered rows.
REORDERED_LOSS, REORDERED_VARIANCE = 1e-4, 1e-10
# A model jumps if a change of this share of a column's spread moves its losses by the
# second share.
NUDGE, JUMP = 1e-7, 1e-2
ESTIMATE = "Pass permutations=20 for an estimate"

# A number of random permutations, and their source; or None for all pairs.
Estimate: TypeAlias = tuple[int, np.random.Generator] | None


def loss_and_cost(
    scorer: Scorer, X: RawTable, y: Array, switch: Switch, estimate: Estimate
) -> tuple[float, float]:
    """e_orig and e_switch - e_orig. Others' models need X from `for_model`."""
    pairing = switch.pairing

    def pairs(size: int) -> Pairs:
        if estimate is None:
            return pairing.pairs(size, ESTIMATE)
        return pairing.random_pairs(size, *estimate)

    if f := scorer.own:
        table = as_table(X, f.input_columns)
        predictions = f.predict_table(table)
        own, cost = scorer.loss(y, predictions), None
        if estimate is None and scorer.squared:
            cost = _by_formula(f, table, y, y - predictions, switch)
        if cost is None:
            blocks, rows = pairs(f.block_rows), switch.rows(table)
            cost = _by_pairs(
                lambda i, j: scorer.loss(y[i], f.predict_array(rows(i, j))), own, blocks
            )
    else:
        blocks = pairs(max(BLOCK_ROWS, BLOCK_ENTRIES // X.d))
        raw_rows, own = switch.raw_rows(X, scorer.name), scorer.row_losses(X.copy(), y)
        _check_rows_stand_alone(scorer, X, y, float(own.mean()))
        if switch.conditional:
            _check_takes_fractions(scorer, X, y, own, switch)
        cost = _by_pairs(
            lambda i, j: scorer.row_losses(raw_rows(i, j), y[i]), own, blocks
        )
    return float(np.average(own, weights=pairing.weights)), cost


def _by_pairs(
    L: Callable[[Positions, Positions], Data], own: Array, pairs: Pairs
) -> float:
    """The cost by its definition: the weighted sum of L(i, j) - L(i, i)."""
    return math.fsum((weight * (L(i, j) - own[i])).sum() for i, j, weight in pairs)


def _by_formula(
    f: Model, X: Table, y: Array, residuals: Array, switch: Switch
) -> float | None:
    """The cost in squared error with few pairs visited or none, if f has a formula."""
    if isinstance(f, LinearModel):
        return _linear_cost(np.asarray(f.coef), X, residuals, switch)
    if isinstance(f, KernelModel):
        k, a = as_kernel(f.kernel), np.asarray(f.coef)
        if k.linear:
            return _linear_cost(a @ f.dictionary, X, residuals, switch)
        if k.factorises and not switch.conditional:
            return _factorised_cost(f, X, y, residuals**2, switch)
    return None


def _linear_cost(w: Array, X: Table, residuals: Array, switch: Switch) -> float:
    """Proposition 9.2: 2 Cov(u, v), where u = X1 w1 and v is u plus the residual."""
    inside = X.inside(switch.group)
    if switch.conditional:
        u = switch.residuals(X) @ w[inside]
    else:
        # Measuring from the first row keeps the digits of timestamps.
        first, blocks = (
            X.take(slice(1))[:, inside],
            X.blocks(1 + BLOCK_ENTRIES // len(w)),
        )
        u = np.concatenate(
            [(rows[:, inside] - first) @ w[inside] for _, rows in blocks]
        )
    return 2 * switch.pairing.covariance(u, u + residuals)


def _factorised_cost(
    f: KernelModel, X: Table, y: Array, own: Array, switch: Switch
) -> float:
    strata, visit = switch.pairing.for_shortcut()
    pairs, rows = switch.pairing.pairs(f.block_rows, ESTIMATE, visit), switch.rows(X)
    cost = _by_pairs(lambda i, j: (y[i] - f.predict_array(rows(i, j))) ** 2, own, pairs)
    for s in strata:
        cost += s.factor * (_all_pairs(f, X, y, s, switch) - float(s.p @ own[s.rows]))
    return cost


def _all_pairs(
    f: KernelModel, X: Table, y: Array, stratum: Stratum, switch: Switch
) -> float:
    """The sum of p_i p_j L(i, j), for a kernel that factorises (Exercise 13.3).

    Pair (i, j) has the error (y_i, -a * C[i]) . (1, A[j]). A sum of squares over j
    needs only a square root R of the Gram matrix of the rows (1, A[j]). Unlike a class,
    one model need not form that matrix, in which large coefficients would cancel.
    """
    k, a, p = as_kernel(f.kernel), np.asarray(f.coef), stratum.p
    X, y = X.subset(stratum.rows), y[stratum.rows] - f.intercept
    A = switch.kernel_factors(k, X, f.dictionary, borrowed=True)
    C = switch.kernel_factors(k, X, f.dictionary, borrowed=False)
    R = root_of_blocks(
        np.sqrt(p[j, None]) * np.insert(A_j, 0, 1.0, axis=1) for j, A_j in A
    )
    errors = ((i, np.column_stack([y[i], -a * C_i]) @ R.T) for i, C_i in C)
    return math.fsum(np.sum(p[i] @ block**2) for i, block in errors)


def _check_rows_stand_alone(
    scorer: Scorer, X: RawTable, y: Array, mean_loss: float
) -> None:
    """Switching drops the rows' labels and their order, so the model must not mind."""
    backwards = np.arange(len(y))[::-1]
    try:
        loss = scorer.row_losses(X.mixed(backwards, backwards, []), y[backwards]).mean()
    except (AttributeError, KeyError) as error:
        error.add_note("Switched rows have no labels. Move the index into a column.")
        raise
    allowed = REORDERED_LOSS * abs(mean_loss) + REORDERED_VARIANCE * y.var()
    if abs(loss - mean_loss) > allowed:
        warn(
            f"{scorer.name} predicts differently when the rows are reordered and lose "
            "their labels, so its reliance is doubtful. Move what it needs from the "
            "index or from other rows into columns, and switch off any randomness."
        )


def _check_takes_fractions(
    scorer: Scorer, X: RawTable, y: Array, own: Array, switch: Switch
) -> None:
    """A model that reads whole numbers as labels jumps when they are nudged."""
    X1 = np.column_stack([X.numbers(j) for j in switch.group]).astype(np.float64)
    if not (whole := (X1.round() == X1).all(axis=0)).any():
        return
    advice = (
        f"conditional=True turns the whole numbers in {list(switch.names)} into "
        f"fractions, but {scorer.name} seems to read them as labels. Use within, or "
        "fit the model to 0/1 columns and pass those as the group."
    )
    rows = X.replaced(np.arange(X.n), switch.group, X1 + NUDGE * whole * X1.std(axis=0))
    try:
        change = np.abs(scorer.row_losses(rows, y) - own).mean()
    except (ValueError, KeyError, TypeError) as error:
        raise FractionsError(advice) from error
    if change > JUMP * np.abs(own).mean():
        warn(f"This reliance is doubtful: {advice}")
