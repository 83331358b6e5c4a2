"""Timed jobs for the stability half, each beside its baseline."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.kernel_ridge import KernelRidge

from stabkit import RBF, leave_one_out

Run = Callable[[], object]
ROWS, COLUMNS, BANDWIDTH = 2_000, 50, 7.0


def jobs(scale: float) -> list[tuple[str, Run, str, Run, float]]:
    """(name, job, baseline name, baseline, largest allowed ratio of their times)."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((round(ROWS * scale), COLUMNS))
    y = np.sin(X[:, 0]) + 0.1 * rng.standard_normal(len(X))
    gamma = 0.5 / BANDWIDTH**2
    return [
        (
            f"leave_one_out, RBF, ridge {ridge:g}",
            partial(leave_one_out, X, y, RBF(BANDWIDTH), ridge=ridge),
            "one KernelRidge fit",
            partial(KernelRidge(alpha=ridge, kernel="rbf", gamma=gamma).fit, X, y),
            2.0,
        )
        for ridge in (0.0, 0.1)
    ]
