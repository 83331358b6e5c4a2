"""Random Fourier features: a linear model that imitates the RBF kernel."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from stabkit._data.arguments import as_count, as_generator, as_number
from stabkit._data.columns import Columns
from stabkit._data.labels import Summary
from stabkit._data.table import read_table
from stabkit._types import Array, Data, Seed


@dataclass(frozen=True, eq=False, repr=False)
class FourierFeatures(Summary):
    """The map that `random_fourier_features` drew (chapter 8). Call it on any rows.

    Attributes
    ----------
    n_features : int
        As given.
    bandwidth : float
        As given.
    frequencies : array, n_features by d
        The frequency of each feature.
    phases : array, n_features long
        The phase of each feature.
    """

    n_features: int
    bandwidth: float
    frequencies: Array = field(repr=False)
    phases: Array = field(repr=False)
    _columns: Columns = field(repr=False)

    def __call__(self, X: Data) -> Data:
        """The features of each row: a pandas DataFrame if X is one, with its index."""
        table = read_table(X, like=self._columns)
        features = np.cos(table.values @ self.frequencies.T + self.phases)
        features *= math.sqrt(2 / self.n_features)
        if table.index is None:
            return features
        import pandas  # The index came from pandas, so the caller has it.

        return pandas.DataFrame(features, index=table.index)


def random_fourier_features(
    X: Data, n_features: int, *, bandwidth: float, rng: Seed = None
) -> FourierFeatures:
    r"""Draw a feature map whose inner products approximate `RBF` (chapter 8).

    .. math::

        \phi_j(x) = \sqrt{2 / m} \cos(\omega_j^\top x + b_j)

    .. math::

        \omega_j \sim N(0, I / \text{bandwidth}^2)

    .. math::

        b_j \sim U(0, 2\pi)

    The mean of :math:`\phi(x)^\top \phi(x')` over draws is the RBF kernel. With the
    same seed, a larger map starts with the frequencies and phases of a smaller one.

    Parameters
    ----------
    X : array, nested list or DataFrame
        Rows like those to be mapped. Only the number and names of columns are used.
    n_features : int
        The number of features, m.
    bandwidth : float
        As for `RBF`.
    rng : int or numpy.random.Generator, optional
        The source of the frequencies and phases.

    Returns
    -------
    FourierFeatures

    Examples
    --------
    >>> from stabkit import RBF, random_fourier_features
    >>> X = [[0.0], [1.0]]
    >>> features = random_fourier_features(X, 100_001, bandwidth=1.0, rng=0)
    >>> F = features(X)
    >>> F.shape, bool(abs(F @ F.T - RBF(1.0)(X, X)).max() < 0.02)
    ((2, 100001), True)
    """
    columns = read_table(X).columns
    n_features = as_count(n_features, "n_features")
    bandwidth = as_number(bandwidth, "bandwidth", above=0)
    # One row of draws a feature keeps the maps nested as n_features grows.
    draws = as_generator(rng).standard_normal((n_features, columns.width + 1))
    frequencies, phases = draws[:, 1:] / bandwidth, 2 * np.pi * ndtr(draws[:, 0])
    frequencies.flags.writeable = phases.flags.writeable = False
    return FourierFeatures(n_features, bandwidth, frequencies, phases, columns)
