"""The speed targets for model class reliance, each beside its baseline."""

import json
from pathlib import Path

import numpy as np
from sklearn.inspection import permutation_importance
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

import stabkit
from stabkit import RBF, KernelClass, LinearClass, model_class_reliance, reliance_table

CASES = Path(__file__).parents[1] / "tests" / "data"


def jobs(scale: float):
    """(name, job, baseline name, baseline, largest allowed ratio of their times)."""
    return [*_linear_jobs(round(1_000_000 * scale)), _kernel_job(round(50_000 * scale))]


def _linear_jobs(n, d=50):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d))
    X += rng.standard_normal((n, 1))
    y = X @ rng.standard_normal(d) + rng.standard_normal(n)
    ridge = Ridge().fit(X, y)

    def table():
        return reliance_table(LinearClass(), X, y, epsilon=0.05)

    def importances():
        return permutation_importance(ridge, X, y, random_state=0)

    name = "reliance_table, linear"
    return [
        (name, table, "X.T @ X", lambda: X.T @ X, 5.0),
        (name, table, "permutation_importance of one Ridge", importances, 1 / 50),
    ]


def _kernel_job(n, d=10, centres=200, bandwidth=3.0):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d))
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + rng.standard_normal(n) / 2
    dictionary = X[:centres]
    model_class = KernelClass(RBF(bandwidth), dictionary, 50.0, offset=0.0)

    def mcr():
        return model_class_reliance(model_class, X, y, 0, epsilon=0.02)

    def gram():
        K = rbf_kernel(X, dictionary, gamma=0.5 / bandwidth**2)
        return K.T @ K

    return "kernel-class MCR", mcr, "rbf_kernel, then K.T @ K", gram, 6.0


def solves_per_end() -> list[int]:
    """The QP1QC solves for each end of each linear and ridge reference case."""
    counts = []
    for path in sorted([*CASES.glob("mcr-*.json"), *CASES.glob("gap-*.json")]):
        case = json.loads(path.read_text())
        name = case["model_class"].pop("name")
        if name != "KernelClass":
            model_class = getattr(stabkit, name)(**case["model_class"])
            result = model_class_reliance(
                model_class,
                case["X"],
                case["y"],
                case["group"],
                max_loss=case["max_loss"],
            )
            counts += [result.lower.solves, result.upper.solves]
    return counts
