"""Choose a few rows whose kernel functions nearly span those of all the rows."""

import numpy as np

from stabkit._data.labels import Data
from stabkit._data.sample import Sample
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.kernel_matrix import diagonal
from stabkit._numerics.linalg import Array, Positions
from stabkit.kernels import Kernel
from stabkit.stability.fit import KernelFit

# A row this near the span, as a share of its k(x, x), would add only rounding.
SPANNED = 1e-11
# Centres represent a fit if they miss it by under this share of its own error.
CLOSE_ENOUGH = 0.01


def choose_centres(
    sample: Sample, k: Kernel, count: int, fit: KernelFit, error: float
) -> Data:
    """At most `count` rows of X, as they came. `error` is the fit's own."""
    assert sample.raw is not None
    if sample.n <= count:
        return sample.raw.native
    w = (
        np.full(sample.n, 1 / sample.n)
        if sample.rows.shares is None
        else sample.rows.shares
    )
    pivots, L = pivoted_cholesky(k, sample.X, w, count)

    # The model on these centres that is nearest to the fit.
    f = np.sqrt(w) * (fit._model.predict_table(sample.table) - fit.intercept)
    U = np.linalg.qr(np.sqrt(w)[:, None] * L)[0]
    miss = float(np.sum((f - U @ (f @ U)) ** 2))
    if miss > CLOSE_ENOUGH * error and len(pivots) == count:
        warn(
            f"The {count:,} centres cannot represent the fit: the nearest model misses "
            f"it by {miss / error:.0%} of its leave-one-out error. So the class's "
            "models may all be worse than the fit. Raise centres, or widen the kernel."
        )
    return sample.raw.take(np.sort(pivots)).native


def pivoted_cholesky(
    k: Kernel, X: Array, w: Array, count: int
) -> tuple[Positions, Array]:
    """Rows chosen in turn, and the L for which L L' is K on their span.

    Each is the row whose k(., x) is furthest from the span so far, counted by weight.
    """
    k_xx = diagonal(k.gram, X)
    left, pivots, L = k_xx.copy(), [], np.zeros((count, len(X)))
    for t in range(count):
        left[left <= SPANNED * k_xx] = 0
        if not left.any():
            break
        pivots.append(p := int((w * left).argmax()))
        L[t] = (k.checked(X, X[[p]])[:, 0] - L[:t, p] @ L[:t]) / np.sqrt(left[p])
        left -= L[t] ** 2
    return np.array(pivots, dtype=np.intp), L[: len(pivots)].T
