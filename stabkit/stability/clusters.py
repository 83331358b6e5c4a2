"""Leave out a whole cluster g of rows at a time: r_g = (G_gg)^-1 (G y)_g.

As in `loo`, each row of K, of y and of r is scaled by the root of its weight.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from stabkit._data.sample import Rows, Sample
from stabkit._data.table import Table
from stabkit._numerics.clusters import batches
from stabkit._numerics.inverse import Pseudoinverse
from stabkit._numerics.linalg import BLOCK_ROWS
from stabkit._types import Array, Data, Positions
from stabkit.kernels import Kernel, evaluate


class Removal(NamedTuple):
    """What happens to each row when it is left out, alone or with its cluster."""

    r: Array
    distances: Array
    leverage: Array
    # How far all the fitted values move: the length of H_g r_g. It is NaN for rows that
    # decide some of those alone, as a row of leverage 1 does.
    shifts: Array
    # r is the training error plus the row's change of fit, H_gg r_g. Each is found
    # apart, as either can be tiny. The errors have n less the trace of H of freedom.
    errors: Array
    changes: Array
    freedom: float


def read_clusters(rows: Rows, clusters: Data) -> Positions | None:
    """Each row's cluster, counted from 0. A row of weight 0 has one too."""
    if clusters is None:
        return None
    codes, labels = Rows(rows.n, rows.index).read_labels(clusters, "clusters")
    if len(counted := np.unique(codes[rows.kept])) == 1:
        raise ValueError(
            f"clusters has the single label {labels[counted[0]]!r}, so leaving it out "
            "leaves no rows. Pass smaller clusters, or None for independent rows."
        )
    return codes


def sums_of_squared_residuals(
    G: Pseudoinverse, y: Array, clusters: Positions, ridges: Array
) -> Array:
    """The sum of r², at each ridge from that of G up."""
    U_y, P_y, sums = y @ G.U, G.outside_range(y), np.zeros(len(ridges))
    for g in batches(G, clusters):
        sums += (g.solve(U_y, P_y, ridges) ** 2).sum(axis=(0, 1))
    return sums


def remove_clusters(G: Pseudoinverse, clusters: Positions, y: Array) -> Removal:
    r, distances, h, shifts, changes = np.empty((5, len(y)))
    U_y, P_y = y @ G.U, G.outside_range(y)
    shrinkage = G.values * G.inverse  # H is U diag(shrinkage) U' + free free'.
    for g in batches(G, clusters):
        r_g = g.solve(U_y, P_y, np.array([G.ridge]))
        U_r, free_r = (g.U * r_g).sum(axis=1), (g.free * r_g).sum(axis=(1, 2))
        shift = np.sqrt(U_r**2 @ shrinkage**2 + free_r**2)
        defined = g.grows.all(axis=1) | (G.ridge > 0)

        r[g.rows] = r_g[..., 0]
        # The root of r_g' (G K G)_gg r_g.
        distances[g.rows.T] = np.sqrt((U_r * G.inverse) ** 2 @ G.values)
        h[g.rows] = g.U**2 @ shrinkage + (g.free**2).sum(axis=2)
        shifts[g.rows.T] = np.where(defined, shift, np.nan)
        H_r = g.U * (U_r * shrinkage)[:, None], g.free * free_r[:, None, None]
        changes[g.rows] = sum(part.sum(axis=2) for part in H_r)
    G.warn_if_doubtful(y)
    errors = G.ridge * G.solve_in_range(y) + P_y
    return Removal(r, distances, h, shifts, errors, changes, len(y) - h.sum())


def changes_at(
    X: Table,
    labels: Positions,
    G: Pseudoinverse,
    k: Kernel,
    sample: Sample,
    r: Array,
    clusters: Positions,
) -> Array:
    """At each row of X, the fit less the fit without the cluster that it is labelled.

    That difference is the fit to r_g, with zeros for the other rows.
    """
    K, changes = G.K, np.zeros(len(X))
    design = partial(evaluate, k, B=K.X) if K.features is None else k.features
    shares = K.s / (K.s @ K.s) * K.intercept
    blocks = sample.table.blocks(BLOCK_ROWS)
    mean = sum((shares * K.s)[i] @ design(rows) for i, rows in blocks)
    for label in np.intersect1d(labels, clusters):
        g, here = np.flatnonzero(clusters == label), np.flatnonzero(labels == label)
        along_U = r[g] @ G.U[g] * G.inverse
        if G.pairs.directions is None:
            coef = K.s * (G.U @ along_U)
        else:
            coef = G.pairs.directions @ (np.sqrt(G.values) * along_U)
        changes[here] = (design(X.take(here)) - mean) @ coef + shares[g] @ r[g]
    return changes
