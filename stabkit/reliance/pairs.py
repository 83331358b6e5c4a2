"""Walk through the n(n - 1) ordered pairs of different rows, a block at a time."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from stabkit.inputs import as_number

Positions: TypeAlias = NDArray[np.intp]
MAX_PAIRS = 25_000_000


def check_pairs(n: int, max_pairs: float, cure: str) -> None:
    if n * (n - 1) > as_number(max_pairs, "max_pairs", at_least=0):
        raise ValueError(
            f"The {n:,} rows of X make {n * (n - 1):,} pairs, more than "
            f"max_pairs={max_pairs:,.0f}. {cure}, or raise max_pairs."
        )


def all_pairs(n: int, size: int) -> Iterator[tuple[Positions, Positions]]:
    """Blocks of rows, each with the row that lends it the group's columns."""
    for start in range(0, n * (n - 1), size):
        offsets, rows = np.divmod(np.arange(start, min(start + size, n * (n - 1))), n)
        yield rows, (rows + offsets + 1) % n


def random_pairs(
    n: int, size: int, permutations: int, rng: np.random.Generator
) -> Iterator[tuple[Positions, Positions]]:
    """The same for random cycles, in which every other row is as likely to lend."""
    for _ in range(permutations):
        rows = rng.permutation(n)
        lenders = np.roll(rows, 1)
        for start in range(0, n, size):
            yield rows[start : start + size], lenders[start : start + size]
