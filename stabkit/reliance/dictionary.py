"""Coordinates for the span of a dictionary, and what rounding hides from them."""

import numpy as np

from stabkit.inputs import Array
from stabkit.kernels import Kernel, check_symmetric, kernel_matrix
from stabkit.reliance.matrices import EPS, diagonal_scale

# An eigenvalue below this share of the largest cannot be told from zero.
THINNEST = 16 * EPS


def whitener(kernel: Kernel, dictionary: Array) -> tuple[Array, Array]:
    """The basis for which a = basis @ z makes a'K_D a = z'z, and each centre's norm."""
    gram = kernel_matrix(kernel, dictionary, dictionary)
    cure = "Use a symmetric, positive semidefinite kernel, such as RBF."
    check_symmetric(gram, "The kernel matrix of dictionary", cure)
    # With a unit diagonal, a polynomial kernel's far centres cannot drown the rest.
    scale = diagonal_scale(gram)
    eigenvalues, vectors = np.linalg.eigh(gram / np.outer(scale, scale))
    if eigenvalues[0] < -1e-10 * eigenvalues[-1] or eigenvalues[-1] <= 0:
        raise ValueError(
            "The kernel matrix of dictionary is zero, or is not positive "
            f"semidefinite. {cure}"
        )
    kept = eigenvalues > max(THINNEST * eigenvalues[-1], -4 * eigenvalues[0])
    # Rounding the eigenvalues up keeps a witness within the norm limit.
    ceilings = eigenvalues[kept] + 2 * EPS * eigenvalues[-1]
    return vectors[:, kept] / np.sqrt(ceilings) / scale[:, None], scale


def lost_to_units(kernel: Kernel, dictionary: Array, rank: int) -> bool:
    """Whether K_D has a higher rank once every column runs from 0 to 1."""
    if rank == len(dictionary):
        return False
    spread = np.ptp(dictionary, axis=0)
    moved = (dictionary - dictionary.min(axis=0)) / np.where(spread > 0, spread, 1.0)
    rescaled = np.where(spread > 0, moved, dictionary != 0)
    return bool(whitener(kernel, rescaled)[0].shape[1] > rank)
