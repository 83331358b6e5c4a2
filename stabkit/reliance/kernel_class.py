"""Classes that are linear in some features, such as a kernel's bumps (chapter 13).

As in chapter 12, a loss is v'Mv with v = (z, -1), so each sum of squares is a matrix M.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from stabkit._data.arguments import as_number, as_size_limit
from stabkit._data.columns import Columns
from stabkit._data.labels import labelled
from stabkit._data.raw import private_copy, read_raw
from stabkit._data.sample import Sample
from stabkit._data.table import read_table
from stabkit._numerics.linalg import BLOCK_ROWS, LARGEST, WELL_CONDITIONED, square_root
from stabkit._types import Array, Data, Mask
from stabkit.kernels import KernelLike, as_kernel, evaluate
from stabkit.models import FeatureModel, Model, kernel_model
from stabkit.reliance._engine.dictionary import Dictionary
from stabkit.reliance._engine.pairs import check_pairs
from stabkit.reliance._engine.rbf import entrywise_product, weighted_rows
from stabkit.reliance.classes import (
    NEEDS_FEATURE_BOUND,
    ClassLosses,
    ModelClass,
    best_in_ball,
    check_least_loss,
)
from stabkit.reliance.quadratics import GroupLosses, LinearFunctions, Quadratic
from stabkit.reliance.switching import Switch

# The features are squared before they are factored, so their root has half the digits.
RESOLUTION = 1e-7
# A loss is a difference of larger terms. Below these shares of them it is zero, or has
# fewer than seven digits.
ZERO, DOUBTFUL = 1e-14, 1e-9
# Before it is known, the least loss is guessed to be this share of y's variance.
LIKELY_LOSS = 0.25
# The cures for too many pairs.
USE_RBF = "Use the RBF kernel or fewer rows"
USE_PLAIN_SWITCH = "Use fewer rows, or switch without conditional or lopsided weights"


@dataclass(frozen=True, eq=False)
class KernelClass(ModelClass):
    r"""Kernel models over a dictionary D of R points, under a norm limit (chapter 13).

    .. math::

        f(x) = \text{offset} + \sum_{t=1}^R k(x, D_t)\, a_t

    .. math::

        a^\top K_D\, a \le r

    With `RBF`, all n(n - 1) switched pairs cost :math:`O(n R^2)`. Any other kernel,
    and any conditional switch, visits each pair. Then `max_pairs` applies, and long
    work shows its progress.

    Parameters
    ----------
    kernel : callable
        Symmetric and positive semidefinite.
    dictionary : R by d matrix
        Rows may repeat, or nearly so: directions in which :math:`K_D` is zero to
        rounding are left out, with a warning if that may show in four digits of the
        answer. A DataFrame is matched to the columns of X by name.
    max_squared_norm : float
        r, at least 0.
    offset : float
        Fixed beforehand, usually at the mean of y on the training rows.
    max_centres : int
        The most rows that the dictionary may have, as each step factors an R by R
        matrix.

    Examples
    --------
    >>> from stabkit import RBF, model_class_reliance
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> y = np.sin(2 * X[:, 0])
    >>> model_class = KernelClass(RBF(1.0), X[:10], 4.0, offset=0.0)
    >>> model_class_reliance(model_class, X, y, 0, epsilon=0.01).lower.bound > 2
    True
    """

    kernel: KernelLike
    dictionary: Data = field(repr=False)
    max_squared_norm: float
    offset: float
    max_centres: float = field(default=2000, repr=False, kw_only=True)
    _trained_on: Columns | None = field(default=None, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        as_number(self.max_squared_norm, "max_squared_norm", at_least=0)
        as_number(self.offset, "offset")
        centres = len(read_table(self.dictionary, "dictionary"))
        if centres > as_size_limit(self.max_centres, "max_centres"):
            raise ValueError(
                f"dictionary has {centres:,} rows, more than max_centres="
                f"{self.max_centres:,}. Pass fewer rows, or raise max_centres."
            )
        object.__setattr__(self, "dictionary", private_copy(self.dictionary))

    def losses(self, sample: Sample) -> "KernelLosses":
        raw = read_raw(self.dictionary, "dictionary")
        D = sample.table.beside(raw)[1]
        if D.columns.names is None and raw.d == D.columns.count:
            # If only the dictionary names its columns, the models take those names.
            D = replace(D, columns=replace(D.columns, names=raw.names))
        losses = KernelLosses(self, Dictionary(self.kernel, D), sample)
        losses.dictionary.warn_if_lost_to_units(losses.r, losses.least_loss)
        return losses

    def resampled_losses(self, sample: Sample, whole: "KernelLosses") -> "KernelLosses":
        return KernelLosses(self, whole.dictionary, sample)

    def check_size(self, n: int, max_pairs: float) -> None:
        if not as_kernel(self.kernel).factorises:
            check_pairs(n, n * (n - 1), max_pairs, USE_RBF)

    def predictions_within(self, feature_bound: float | None) -> tuple[float, float]:
        """Corollary 13.6. The greatest k(x, x) is always a valid `feature_bound`."""
        r_D = as_kernel(self.kernel).kappa if feature_bound is None else feature_bound
        if math.isinf(r_D):
            raise ValueError(NEEDS_FEATURE_BOUND.format("k(x, x)"))
        return float(self.offset), math.sqrt(r_D * self.max_squared_norm)


class FeatureLosses(ClassLosses):
    """The models offset + features(x)'a, where a = basis @ z and z'z <= r.

    This is Proposition 13.4. `features` gives a row of numbers for each row of an
    array. With no basis, the limit is on a'a itself.
    """

    r: float
    cure = "Use fewer rows"

    def __init__(
        self,
        sample: Sample,
        features: Callable[[Array], Array],
        r: float,
        offset: float = 0.0,
        basis: Array | None = None,
    ) -> None:
        if basis is None:
            features = partial(_read_features, features)
            basis = np.eye(_count_features(features, sample.table.take(slice(10))))
        self.table, self.columns, self.features = sample.table, sample.columns, features
        self.r, self.offset = as_number(r, "r", at_least=0), as_number(offset, "offset")
        self.y = sample.y - offset
        if np.abs(self.y).max() > LARGEST:
            raise ValueError("y less offset is too large to square. Rescale both.")
        w = sample.rows.shares
        self.fit(np.full(sample.n, 1 / sample.n) if w is None else w, basis)
        check_least_loss(self.least_loss, ZERO * self.size, DOUBTFUL * self.size)

    def original(self, rows: Any, w: Array, basis: Array | None) -> Array:
        """The sum of w (y - K_orig a)² over some rows: in z, or with no basis in a."""
        M, y = np.zeros(()), self.y[rows]
        for i, X in self.table.subset(rows).blocks(BLOCK_ROWS):
            K_orig = self.features(X)
            M = M + _squares(K_orig if basis is None else K_orig @ basis, y[i], w[i])
        return M

    def cost(self, switch: Switch) -> Array:
        """e_switch - e_orig. A class that knows a shortcut overrides this."""
        return self.by_pairs(switch)

    def by_pairs(self, switch: Switch, among: Mask | None = None) -> Array:
        """The cost, from every pair of rows in all strata or `among` some.

        Every feature may depend on every column, so the columns are switched first.
        """
        M, pairing, rows = np.zeros(()), switch.pairing, switch.rows(self.table)
        for i, j, weight in pairing.pairs(BLOCK_ROWS, self.cure, among):
            K_switch = self.features(rows(i, j))
            M = M + _squares(K_switch @ self.basis, self.y[i], weight)
        # Each row's own loss counts for as much as all its pairs did.
        w = pairing.q * pairing.others * (among is None or among[pairing.stratum])
        return M - self.original(slice(None), w, self.basis)

    def fit(self, w: Array, basis: Array) -> None:
        self.minimise(self.original(slice(None), w, basis), basis)

    def minimise(self, M: Array, basis: Array) -> None:
        """Find the best model, and turn the basis so that e_orig is diagonal in z."""
        root = square_root(M)
        found = best_in_ball(root[:, :-1], root[:, -1], self.r, RESOLUTION)
        self.e_orig, self.axes, self.best = found
        self.basis, self.M_orig = basis @ self.axes, _in_basis(M, self.axes)
        # The size of the terms whose difference is the least loss.
        self.size = float(M.diagonal() @ np.append(self.axes @ self.best, 1.0) ** 2)

    def for_group(self, *switches: Switch) -> GroupLosses:
        M = reduce(np.subtract, map(self.cost, switches))
        # Switching costs a constant model nothing, so c is 0 but for rounding.
        cost, best = Quadratic(M[:-1, :-1].copy(), M[-1, :-1], 0.0), self.best
        return GroupLosses(self.e_orig, cost, self.r, best, cost(best), self.model)

    def predictions(self, X: Array) -> LinearFunctions:
        offsets = np.full(len(X), self.offset)
        return LinearFunctions(offsets, self.features(X) @ self.basis)

    def model(self, z: Array, shift: float = 0.0) -> Model:
        return FeatureModel(self.basis @ z, self.offset, self.features, self.columns)

    def best_model(self) -> Model:
        return self.model(self.best)


class KernelLosses(FeatureLosses):
    """The features are the bumps k(x, D_t), and z'z is a'K_D a."""

    def __init__(self, of: KernelClass, dictionary: Dictionary, sample: Sample) -> None:
        self.dictionary, k = dictionary, dictionary.k
        self.cure = USE_PLAIN_SWITCH if k.factorises else USE_RBF
        sample = replace(sample, table=sample.table.widened(dictionary.centres.columns))
        features, r = partial(evaluate, k, B=dictionary.D), float(of.max_squared_norm)
        super().__init__(sample, features, r, float(of.offset), dictionary.basis)

    def cost(self, switch: Switch) -> Array:
        by_pairs = partial(self.by_pairs, switch)
        # In a conditional switch, one column mixes rows i and j.
        if switch.conditional or not self.dictionary.k.factorises:
            return by_pairs()
        shortcut = partial(self.rbf_shortcut, self.table.inside(switch.group))
        return np.asarray(switch.pairing.cost_by_strata(shortcut, by_pairs))

    def rbf_shortcut(self, inside: Mask, rows: Any, p: Array) -> Array:
        """Exercise 13.3: the cost among some rows, of weights p, with no pair formed.

        With A = k(X1, D1) and C = k(X2, D2), pair (i, j) has the features C[i] * A[j].
        So over all n² pairs, K_switch'K_switch is (A'A) * (C'C), entry by entry. The
        pairs with i = j are not switched, so they cancel against the original loss.
        """
        X, y = self.table.subset(rows), self.y[rows]
        safe = self.dictionary.safe_to_square(self.r, self.least_loss)
        AA = self.dictionary.gram_on(inside, X, np.ones(len(y)), p, safe)
        CC = self.dictionary.gram_on(~inside, X, y, p, safe)
        M_switch = entrywise_product(AA, CC, block_diag(self.basis, 1))
        if len(y) == len(self.y):
            return M_switch - self.M_orig
        return M_switch - self.original(rows, p, self.basis)

    def fit(self, w: Array, basis: Array) -> None:
        # Whitening K'K is quicker than whitening K, if it loses no digit that matters.
        D, safe = self.dictionary, partial(self.dictionary.safe_to_square, self.r)
        well_conditioned = D.k.factorises and D.magnification < WELL_CONDITIONED
        if well_conditioned and safe(LIKELY_LOSS * self.y.var()) >= 1:
            self.minimise(_in_basis(self.original(slice(None), w, None), basis), basis)
            if safe(self.e_orig(self.best)) >= 1:
                return
        super().fit(w, basis)

    def model(self, z: Array, shift: float = 0.0) -> Model:
        D, kernel = self.dictionary.centres, self.dictionary.kernel
        a = labelled(self.basis @ z, D.index)
        return kernel_model(a, self.offset, kernel, D.values, D.columns)

    def warn_if_doubtful(self, group: GroupLosses, z: Array) -> None:
        self.dictionary.warn_of_few_digits(
            lambda u: 1 + group.cost(u @ self.axes) / group.e_orig(u @ self.axes),
            self.axes @ z,
            self.e_orig.scales.max() ** 2 / self.e_orig(z),
        )


def _read_features(features: Callable[[Array], Array], X: Array) -> Array:
    """Somebody's features, as finite numbers. Their function may overwrite X."""
    return read_table(features(X.copy()), "the output of features").values


def _count_features(features: Callable[[Array], Array], X: Array) -> int:
    F, first = features(X), features(X[:1])
    if len(F) != len(X) or not np.allclose(F[:1], first):
        raise ValueError(
            "features must give a row for each row of X, from that row alone. Fix any "
            "means or scales beforehand."
        )
    return len(F.T)


def _squares(K: Array, y: Array, w: Array) -> Array:
    """The matrix M for which v'Mv, with v = (z, -1), is the sum of w (y - K z)²."""
    rows = weighted_rows(K, y, w)
    return rows.T @ rows


def _in_basis(M: Array, basis: Array) -> Array:
    """The same sum of squares as a function of u, where z = basis @ u."""
    whole = block_diag(basis, 1)
    return np.asarray(whole.T @ M @ whole)
