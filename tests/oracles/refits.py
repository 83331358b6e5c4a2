"""Brute force in high precision: solve each fit afresh, with nothing shared."""

from functools import cache
from types import SimpleNamespace

import mpmath as mp
import numpy as np

from stabkit import RBF, Laplace, Linear

DIGITS = 400
# The minimum-norm fit is the limit of ridge fits, and this is far below any eigenvalue.
VANISHING_RIDGE = "1e-150"


def entry(kernel, a, b):
    if isinstance(kernel, RBF | Laplace):
        squared = mp.fsum((u - v) ** 2 for u, v in zip(a, b, strict=True))
        scaled = squared / mp.mpf(kernel.bandwidth) ** 2
        return mp.exp(-scaled / 2 if isinstance(kernel, RBF) else -mp.sqrt(scaled))
    if isinstance(kernel, Linear):
        return mp.fdot(a, b)
    return (mp.fdot(a, b) + kernel.offset) ** kernel.degree


def refit(X, y, kernel, ridge=0.0):
    """The fit's norm and weights, and its leave-one-out residuals and distances."""
    with mp.workdps(DIGITS):
        rows = [[mp.mpf(float(value)) for value in row] for row in X]
        n, shift = len(rows), mp.mpf(ridge or VANISHING_RIDGE)
        K = mp.matrix([[entry(kernel, a, b) for b in rows] for a in rows])

        def solve(without=None):
            A, b = K + shift * mp.eye(n), mp.matrix([float(value) for value in y])
            if without is not None:
                A[without, :], A[:, without], b[without] = 0, 0, 0
                A[without, without] = 1
            return mp.lu_solve(A, b)

        def length(c):
            return float(mp.sqrt(abs((c.T * K * c)[0])))

        full, others = solve(), [solve(i) for i in range(n)]
        return SimpleNamespace(
            norm=length(full),
            fitted=np.array([float(value) for value in K * full]),
            weights=np.array([float(value) for value in mp.matrix(rows).T * full]),
            residuals=np.array(
                [float(float(y[i]) - (K * c)[i]) for i, c in enumerate(others)]
            ),
            distances=np.array([length(full - c) for c in others]),
        )


def weighted_refits(X, y, kernel, ridge, intercept, sample_weight, clusters=None):
    """The same with weights and an intercept, from each fit's normal equations."""
    clusters = np.arange(len(y)) if clusters is None else np.asarray(clusters)
    with mp.workdps(DIGITS):
        rows = [[mp.mpf(float(value)) for value in row] for row in X]
        n, shift = len(rows), mp.mpf(ridge or VANISHING_RIDGE)
        K = mp.matrix([[entry(kernel, a, b) for b in rows] for a in rows])

        @cache
        def solve(without=None):
            # w_i (y_i - b - (K c)_i) = ridge c_i, and either sum(c) or b is 0.
            A, targets = shift * mp.eye(n + 1), mp.zeros(n + 1, 1)
            for i in np.flatnonzero(clusters != without).tolist():
                w = mp.mpf(float(sample_weight[i]))
                A[i, :n] += w * K[i, :]
                A[i, n], targets[i] = w, w * mp.mpf(float(y[i]))
            if intercept:
                A[n, :n], A[n, n] = mp.ones(1, n), 0
            solution = mp.lu_solve(A, targets)
            return solution[:n, 0], solution[n]

        def length(c):
            return float(mp.sqrt(abs((c.T * K * c)[0])))

        (c, b), others = solve(), [solve(label) for label in clusters]
        left_out = [b_i + (K * c_i)[i] for i, (c_i, b_i) in enumerate(others)]
        return SimpleNamespace(
            intercept=float(b),
            norm=length(c),
            fitted=np.array([float(b + value) for value in K * c]),
            residuals=y - np.array(left_out, dtype=float),
            distances=np.array([length(c - c_i) for c_i, _ in others]),
        )
