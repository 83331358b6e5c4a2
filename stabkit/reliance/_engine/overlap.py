"""Whether rows that should be held out are largely the training rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stabkit._data.sample import Sample
from stabkit._data.table import Table, as_table
from stabkit._numerics.linalg import BLOCK_ROWS
from stabkit._types import Array

# Of the rows that chance would leave new, at most this share may be training rows.
LARGELY = 0.2
# Chance seldom passes its mean by so many standard errors.
SURELY = 4
# Of a float32's 24 bits, so many are rounded away.
DROPPED_BITS = 10


def refuse_training_rows(training: Sample, held: Sample) -> None:
    """Coarse data repeat by chance, as often as a training row repeats another."""
    seen = _hashes(training.table, training.y)
    new = _hashes(as_table(held.raw, training.columns), held.y)
    _, place, counts = np.unique(seen, return_inverse=True, return_counts=True)
    chance, share = np.mean(counts[place] > 1), np.mean(np.isin(new, seen))
    sizes = 1 / len(new) + 2 / len(seen)  # Training rows repeat in pairs.
    error = np.sqrt(chance * (1 - chance) * sizes)
    same = np.array_equal(np.sort(seen), np.sort(new))
    if same or share - chance > max(LARGELY * (1 - chance), SURELY * error):
        raise ValueError(
            f"{share:.0%} of these rows are training rows, on which a model that "
            "overfits looks good. Split the rows first: pass one part to tune, and the "
            "other to good_models."
        )


def _hashes(table: Table, y: Array) -> NDArray[np.uint64]:
    """A number for each row, from four digits of each value, as a file might keep."""
    size = table.columns.width + 1
    mix = np.random.default_rng(0).integers(2**63, size=size, dtype=np.uint64) * 2 + 1
    with np.errstate(over="ignore"):
        blocks = (
            np.column_stack([X, y[i]]).astype(np.float32) + np.float32(0)
            for i, X in table.blocks(BLOCK_ROWS)
        )
        return np.concatenate([_rounded(rows.view(np.uint32)) @ mix for rows in blocks])


def _rounded(bits: NDArray[np.uint32]) -> NDArray[Any]:
    return np.asarray((bits + 2 ** (DROPPED_BITS - 1)) >> DROPPED_BITS)
