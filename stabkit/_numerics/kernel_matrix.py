"""A sample's kernel matrix, and the most accurate route to its eigenpairs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack, norm

from stabkit._numerics.diagnostics import warn
from stabkit._numerics.linalg import (
    EPS,
    NEGLIGIBLE_WEIGHT,
    WELL_CONDITIONED,
    check_scale,
    kernel_eigh,
    lengths,
    rounding_level,
    slices,
)
from stabkit._types import Array, Mask, Positions

# The slow SVD is worth its cost once bad units take two digits from the fast one.
BAD_UNITS = 100
# Rows count as well separated once they are this many times too far apart for their
# closeness to explain a missing eigenvalue.
SEPARATED = 100
# A centred square is trusted if it is this many times its rounding error.
ABOVE_ROUNDING = 100
# A row is light if the root of its weight is below this share of the greatest.
LIGHT = 1e-2
# Rows enough to hide the cost of a call, when only the diagonal is wanted.
SMALL_BLOCK = 64


@dataclass(frozen=True, eq=False)
class Eigenpairs:
    """K = U diag(values) U', without the eigenvalues that are truly zero.

    Attributes
    ----------
    vectors, values
        U, with orthonormal columns, and the eigenvalues, largest first.
    value_errors
        How far rounding may have moved each eigenvalue.
    vector_errors
        The angle by which rounding may have turned each vector out of the range of K.
    rank
        How many eigenvalues stand clear of rounding. Any others are lost: they
        should be positive, but their size is unknown.
    free
        The unit vector that an intercept fits, as a column; or no column. It is as if
        its eigenvalue were infinite.
    directions
        V, when K = F F' was factored as F = U diag(values)^(1/2) V'.
    skew
        How far U'U may be from I.
    """

    vectors: Array
    values: Array
    value_errors: Array
    vector_errors: Array
    rank: int
    free: Array
    directions: Array | None = None
    skew: float = EPS

    @property
    def singular(self) -> bool:
        return len(self.values) + len(self.free.T) < len(self.vectors)

    def resolved(self) -> "Eigenpairs":
        """These eigenpairs with every lost eigenvalue taken to be zero."""
        if self.rank == len(self.values):
            return self
        kept = slice(self.rank)
        return replace(
            self,
            vectors=self.vectors[:, kept],
            values=self.values[kept],
            value_errors=self.value_errors[kept],
            vector_errors=self.vector_errors[kept],
            directions=None if self.directions is None else self.directions[:, kept],
        )


@dataclass(frozen=True, eq=False)
class KernelMatrix:
    """K for the rows of X. It is formed only when no better route is open.

    Weights and an intercept leave a problem of the same form. With s the roots of the
    weights, K becomes P diag(s) K diag(s) P and y becomes P (s * y), where P is
    I - ss' / s's if there is an intercept, and I if not.

    Attributes
    ----------
    X
    gram
        Gives the kernel matrix of any rows, as an array that may be overwritten.
    features
        F with K = F F', if the kernel has few enough features.
    semidefinite, definite
        What has been proved of K on distinct rows, and so needs no check.
    weights
        Positive, or None for weights of 1.
    intercept
    """

    X: Array
    gram: Callable[[Array], Array]
    features: Array | None
    semidefinite: bool
    definite: bool
    weights: Array | None
    intercept: bool

    @cached_property
    def s(self) -> Array:
        return np.ones(len(self.X)) if self.weights is None else np.sqrt(self.weights)

    @property
    def light(self) -> Mask:
        """Rows of so little weight that their distances are 0 beside the others'."""
        return np.asarray(self.s < LIGHT * self.s.max())

    def warn_of_lost_rows(self, ridge: float) -> None:
        if not ridge and self.s.min() ** 2 < NEGLIGIBLE_WEIGHT * self.s.max() ** 2:
            warn(
                "sample_weight gives some rows too little weight to survive rounding, "
                "though with no ridge they may still decide the fit. Set their weights "
                "to 0, or fit with ridge > 0."
            )

    def scaled(self, values: Array) -> Array:
        """P (s * values), for y or for a matrix of features."""
        if self.intercept:
            # Measuring from one row keeps timestamps' digits, and a constant's zeros.
            values = values - values[self.s.argmax()]
            values -= self.s**2 @ values / (self.s @ self.s)
        return values if self.weights is None else (values.T * self.s).T

    @cached_property
    def F(self) -> Array | None:
        """The `features`, `scaled`."""
        return None if self.features is None else self.scaled(self.features)

    @cached_property
    def trace_by_feature(self) -> Array:
        """Each feature's sum of squares; without features, just the trace of K."""
        if self.F is None:
            return np.array([self.s**2 @ diagonal(self.gram, self.X)])
        return lengths(self.F) ** 2

    def formed(self) -> Array:
        """diag(s) K diag(s), as an array that may be overwritten."""
        K = self.gram(self.X)
        if self.weights is not None:
            K *= self.s
            K *= self.s[:, None]
        return K

    def merged(self) -> tuple["KernelMatrix", Positions, Array]:
        """K with each set of repeated rows as one row of their total weight.

        That removes their zero eigenvalues without any rounding. Also returns where
        each row went, and the root of its share of the weight there.
        """
        rows = np.add(self.X, 0.0, order="C")  # -0.0 becomes 0.0, bytes and all.
        as_bytes = rows.view(np.dtype((np.void, rows[0].nbytes))).ravel()
        _, first, copy_of = np.unique(as_bytes, return_index=True, return_inverse=True)
        places = np.argsort(np.argsort(first))[copy_of]
        if len(first) == len(places):
            return self, places, np.ones(len(places))
        weights = np.bincount(places, self.s**2).astype(np.float64)
        K = replace(self, X=self.X[np.sort(first)], weights=weights)
        return K, places, self.s / K.s[places]

    @cached_property
    def eigenpairs(self) -> Eigenpairs:
        if self.F is not None:
            return self._from_features(self.F)
        K, places, shares = self.merged()
        pairs = K._from_distinct_rows()
        if K is self:
            return pairs
        U, free = (M[places] * shares[:, None] for M in (pairs.vectors, pairs.free))
        return replace(pairs, vectors=U, free=free)

    def _from_features(self, F: Array) -> Eigenpairs:
        if not self.intercept:
            return eigenpairs_from_features(F)
        reflection = Householder(self.s)
        pairs = eigenpairs_from_features(reflection.coordinates(F))
        vectors, free = reflection.vectors(pairs.vectors), reflection.unit[:, None]
        pairs = replace(pairs, vectors=vectors, free=free)
        if self.features is None or self.features is self.X or not pairs.rank:
            return pairs
        # Computed features were rounded at their size before centring.
        assert pairs.directions is not None
        sizes = lengths(self.s[:, None] * self.features) * F.any(axis=0)
        error = EPS * sizes @ np.abs(pairs.directions)
        errors = error * (2 * np.sqrt(pairs.values) + error)
        if (EPS * sizes**2 > lengths(F) ** 2 / ABOVE_ROUNDING).any():
            errors += pairs.values  # Rounding may have left no trace of a square.
        return replace(pairs, value_errors=pairs.value_errors + errors)

    def _from_distinct_rows(self) -> Eigenpairs:
        K, reflection = self.formed(), Householder(self.s)
        if self.intercept:
            # What is taken out still leaves its rounding behind.
            size, live = float(norm(K.ravel())), np.ones(len(K), dtype=bool)
            C = reflection.coordinates(reflection.coordinates(K).T)
        else:
            # Setting aside the rows that the kernel sends to zero needs no rounding.
            size, live = 0.0, np.asarray(K.any(axis=1))
            K = C = K if live.all() else K[np.ix_(live, live)]
        free = reflection.unit[:, None][:, : int(self.intercept)]
        if not (C.size and K.any()):
            empty = np.zeros(0)
            return Eigenpairs(free[:, :0], empty, empty, empty, 0, free)

        values, vectors, noise = kernel_eigh(C, "X", size)
        floor = max(rounding_level(len(K)) * max(values[0], size), 2 * noise)
        rank, angles = int((values > floor).sum()), np.zeros_like(values)
        if 0 < rank < len(C) and not self.definite:
            s, expected = self.s[live], rank + self.intercept
            lightest = K * np.outer(s.min() / s, s.min() / s)
            condition = max(values[0], size) / values[rank - 1]
            if _truly_singular(self.X[live], lightest, expected, condition, floor):
                values, vectors = values[:rank], vectors[:, :rank]
                angles = noise / values

        U = np.zeros((len(live), len(values)))
        U[live] = reflection.vectors(vectors) if self.intercept else vectors
        errors = np.full_like(values, noise)
        return Eigenpairs(U, np.maximum(values, 0.0), errors, angles, rank, free)


class Householder:
    """Coordinates for the n - 1 directions at right angles to a positive vector s.

    A free intercept fits any multiple of s, so the rest is fitted in these. They come
    from the reflection that takes s to the axis of its largest entry. Leaving that
    axis out needs no judgement of what is zero.
    """

    def __init__(self, s: Array) -> None:
        self.unit, self.pivot = s / np.linalg.norm(s), int(s.argmax())
        self.v = np.delete(self.unit, self.pivot)
        self.scale = 1 / (1 + self.unit[self.pivot])

    def coordinates(self, columns: Array) -> Array:
        along = self.scale * (self.unit @ columns + columns[self.pivot])
        coordinates = np.delete(columns, self.pivot, axis=0)
        coordinates -= np.outer(self.v, along)
        return coordinates

    def vectors(self, coordinates: Array) -> Array:
        along, p = self.v @ coordinates, self.pivot
        columns = np.concatenate([coordinates[:p], along[None], coordinates[p:]])
        columns -= np.outer(self.unit, self.scale * along)
        columns[p] = -along
        return columns


def diagonal(gram: Callable[[Array], Array], X: Array) -> Array:
    """k(x, x) for each row, with only small blocks of K formed."""
    return np.concatenate([gram(X[i]).diagonal() for i in slices(len(X), SMALL_BLOCK)])


def _truly_singular(
    X: Array, K: Array, rank: int, condition: float, floor: float
) -> bool:
    """Whether K, on distinct rows, is singular by nature and not by rounding.

    Rounding hides an eigenvalue in three ways: the spectrum fades away gradually,
    X has a direction too faint to survive squaring, or rows nearly coincide.
    """
    inputs = eigenpairs_from_features(X).values
    faint = inputs.size and inputs[0] > WELL_CONDITIONED**2 * inputs[-1]
    if condition > WELL_CONDITIONED or faint:
        return False
    # More well-separated rows than the rank must be dependent in their own right.
    diagonal, close = K.diagonal(), SEPARATED * floor * condition
    twins = np.tril(diagonal + diagonal[:, None] - 2 * K <= close, -1).any(axis=1)
    return int((~twins & (diagonal > close)).sum()) > rank


def eigenpairs_from_features(features: Array) -> Eigenpairs:
    """Factor F F' by a thin SVD of F, since forming it squares the conditioning."""
    rows, columns = features.any(axis=1), features.any(axis=0)
    if rows.all() and columns.all():
        U, s, V, error, rank = _svd(features)
    else:
        # Set zero rows and columns aside, so that they stay exactly zero.
        left, s, right, error, rank = _svd(features[np.ix_(rows, columns)])
        U, V = (np.zeros((size, len(s))) for size in features.shape)
        U[rows], V[columns] = left, right
    check_scale(*s[:rank])
    angles = error / np.maximum(s, error)
    errors = error * (2 * s + error)
    return Eigenpairs(U, s**2, errors, angles, rank, U[:, :0], V)


def _svd(F: Array) -> tuple[Array, Array, Array, Array, int]:
    """U, s, V, the error in each s, and the number of s that can be trusted."""
    U, s, Vt = np.linalg.svd(F, full_matrices=False)
    if not s.size:
        return U, s, Vt.T, s, 0
    error = np.full_like(s, EPS * s[0])
    if s[-1] * WELL_CONDITIONED > s[0]:
        return U, s, Vt.T, error, len(s)
    # Units do not change the rank, so judge it with the units taken out.
    level = rounding_level(max(F.shape))
    unitless = F / np.abs(F).max(axis=0)
    unitless /= np.abs(unitless).max(axis=1, keepdims=True)
    balanced = np.linalg.svd(unitless, compute_uv=False)
    resolved = int((s > level * s[0]).sum())
    rank = max(resolved, int((balanced > level * balanced[0]).sum()))
    if rank == len(s) and balanced[-1] / balanced[0] > BAD_UNITS * s[-1] / s[0]:
        U, s, V = _jacobi_svd(F)
        relative = EPS * balanced[0] / balanced[-1]
        # That misses large columns that cancel exactly and leave their rounding beside
        # small ones. So also see what a change in the last digit does.
        signs = np.random.default_rng(0).choice([-1, 1], F.shape)
        change = np.abs(_jacobi_svd(F * (1 + 2 * EPS * signs))[1] - s)
        return U, s, V, np.minimum(error, np.maximum(relative * s, change)), rank
    return U[:, :rank], s[:rank], Vt[:rank].T, error[:rank], resolved


def _jacobi_svd(F: Array) -> tuple[Array, Array, Array]:
    """A slower SVD, whose accuracy does not depend on the units of rows or columns."""
    if len(F) < F.shape[1]:
        V, s, U = _jacobi_svd(F.T)
        return U, s, V
    # joba=2 pivots on rows and columns; jobr=0 and jobp=0 leave small values alone.
    s, U, V, scale, _, info = lapack.dgejsv(F, joba=2, jobr=0, jobp=0)
    if info:
        raise ValueError("The SVD of X did not converge. Rescale the columns of X.")
    return U, s * (scale[0] / scale[1]), V
