"""Choose a few rows whose kernel functions nearly span those of all the rows."""

import numpy as np

from stabkit._data.labels import Data
from stabkit._data.sample import Sample
from stabkit._numerics.diagnostics import warn
from stabkit._numerics.kernel_matrix import diagonal
from stabkit._numerics.linalg import orthonormal, pivoted_cholesky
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
    X, w = sample.X, sample.rows.shares
    w, k_xx = np.full(len(X), 1 / len(X)) if w is None else w, diagonal(k.gram, X)
    # In turn, take a row whose k(., x) is far from the span of those so far, and where
    # they miss the fit. Distance alone would spend the centres on outlying rows.
    f = fit._model.predict_table(sample.table) - fit.intercept
    pivots, R = pivoted_cholesky(
        lambda i: k.checked(X[[i]], X)[0], k_xx, SPANNED * k_xx, count, f, w
    )

    # The rows of R span the values, on X, of the models on these centres.
    f, U = np.sqrt(w) * f, orthonormal((np.sqrt(w) * R).T)
    miss = float(np.sum((f - U @ (f @ U)) ** 2))
    if miss > CLOSE_ENOUGH * error and len(pivots) == count:
        warn(
            f"The {count:,} centres cannot represent the fit: the nearest model misses "
            f"it by {miss / error:.0%} of its leave-one-out error. So the class's "
            "models may all be worse than the fit. Pass "
            f"centres={min(2 * count, sample.n)} or more, or use a wider kernel."
        )
    return sample.raw.take(np.sort(pivots)).native
