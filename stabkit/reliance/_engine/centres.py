"""How many centres, and how many directions, a class around a kernel fit needs.

A direction matters if it moves the predictions. That is judged on switched rows too,
since correlated columns leave directions that only a switch can see.
"""

import numpy as np
from scipy.linalg import lapack, solve_triangular

from stabkit._data.sample import Sample
from stabkit._numerics.linalg import SPANNED, unit_diagonal
from stabkit._types import Array, Positions
from stabkit.kernels import Kernel, evaluate, gram

# So many switched rows show what the centres miss away from the training rows.
PROBES = 300
# What the centres miss of K has a trace of at most this many ridges.
ENOUGH = 5.0
# A unit step in z adds at most 1 to the training loss. Below this, it is faint.
FAINT = 0.05


def ranked_centres(sample: Sample, k: Kernel, ridge: float) -> tuple[Positions, int]:
    """The rows in the order of a pivoted Cholesky factor, and how many are needed.

    They are enough once what they miss of K is small beside the ridge.
    """
    X, switched = sample.X, _switched(sample, PROBES)
    K, norms = unit_diagonal(gram(k, X))
    # K is symmetric, and its transpose is laid out as LAPACK can overwrite it.
    L, order, rank, _ = lapack.dpstrf(K.T, tol=SPANNED, lower=True, overwrite_a=True)
    L, order = np.tril(L[:, :rank]) * norms[order - 1, None], order[:rank] - 1

    on_switched = solve_triangular(
        L[:rank], evaluate(k, X[order], switched), lower=True
    )

    # What each further centre adds to the mean of k(x, x).
    added = np.maximum((L**2).mean(axis=0), (on_switched**2).mean(axis=1))
    missed = sample.rows.w.sum() * added[::-1].cumsum()
    return order, max(int(np.sum(missed > ENOUGH * ridge)), 1)


def without_faint(sample: Sample, k: Kernel, D: Array, T: Array) -> Array:
    """T, less the directions of z that hardly move a prediction."""
    rows = np.vstack([sample.X, _switched(sample, sample.n)])
    moves = evaluate(k, rows, D) @ T[:-2, :-1] + T[-2, :-1]
    values, axes = np.linalg.eigh(moves.T @ moves / len(rows))
    clear = values >= FAINT * min(values[-1], 1.0)
    return np.column_stack([T[:, :-1] @ axes[:, clear], T[:, -1]])


def _switched(sample: Sample, count: int) -> Array:
    """Rows that take each column from a different row, the same ones every time."""
    columns = sample.columns
    donors = np.random.default_rng(0).integers(sample.n, size=(count, columns.count))
    return np.take_along_axis(sample.X, donors[:, columns.owners], axis=0)
