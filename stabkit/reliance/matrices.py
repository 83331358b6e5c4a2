"""Read and factor symmetric matrices: penalties, covariances and Gram matrices."""

import numpy as np

from stabkit.inputs import Array, Data, Names, Table, aligned, as_names, as_table
from stabkit.kernels import check_symmetric

EPS = float(np.finfo(np.float64).eps)


def symmetric_table(data: Data, name: str) -> Table:
    """A copy of a symmetric matrix, a DataFrame's rows in the order of its columns."""
    table = as_table(data, name)
    matrix, columns = table.values, table.columns
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{name} has shape {matrix.shape}. Pass a square matrix.")
    if columns is not None:
        rows = list(as_names(table.index))
        if set(rows) == set(columns):
            matrix = matrix[[rows.index(label) for label in columns]]
        elif rows != list(range(len(rows))):
            raise ValueError(
                f"The rows of {name} are {rows} but its columns are {list(columns)}. "
                "Give both the same labels."
            )
    scale = diagonal_scale(matrix)
    check_symmetric(
        matrix / np.outer(scale, scale),
        name,
        "Pass a matrix that equals its transpose.",
    )
    return Table((matrix + matrix.T) / 2, columns)


def diagonal_scale(matrix: Array) -> Array:
    """What to divide rows and columns by, so that their units no longer matter."""
    scale = np.sqrt(np.abs(matrix.diagonal()))
    return np.where(scale > 0, scale, 1.0)


def cholesky_factor(
    table: Table, columns: Names | None, width: int, name: str
) -> Array:
    """The upper triangular U with U'U = the matrix, in the order of `columns`."""
    if len(table.values) != width:
        raise ValueError(
            f"{name} has {len(table.values)} rows and columns where {width} are "
            "needed. Pass one row and one column for each coefficient."
        )
    half = aligned(table, columns, width, name)
    matrix = aligned(Table(half.T, table.columns), columns, width, name)
    scale = diagonal_scale(matrix)
    if np.linalg.eigvalsh(matrix / np.outer(scale, scale))[0] <= 4 * width * EPS:
        raise ValueError(
            f"{name} is not positive definite, so it leaves some direction unlimited. "
            "Add a positive number to its diagonal."
        )
    return np.asarray(np.linalg.cholesky(matrix).T, dtype=np.float64)


def square_root(gram: Array) -> Array:
    """A square R with R'R = `gram`, which may be singular."""
    scale = diagonal_scale(gram)
    eigenvalues, vectors = np.linalg.eigh(gram / np.outer(scale, scale))
    root: Array = np.sqrt(eigenvalues.clip(0))[:, None] * vectors.T
    return root * np.where(gram.diagonal() > 0, scale, 0.0)


def lengths(matrix: Array) -> Array:
    """The Euclidean length of each column."""
    result: Array = np.sqrt((matrix * matrix).sum(axis=0))
    return result
