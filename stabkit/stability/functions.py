"""The two forms in which a fitted function is stored and evaluated."""

from dataclasses import dataclass

import numpy as np

from stabkit.inputs import (
    Array,
    Data,
    Labelled,
    Names,
    aligned,
    as_table,
    labelled,
)
from stabkit.kernels import Kernel, Linear, kernel_matrix
from stabkit.stability.features import feature_matrix

BLOCK_ENTRIES = 2**22


@dataclass(frozen=True, eq=False)
class Function:
    """A sum of kernels at `centres` or, without centres, a sum of features."""

    kernel: Kernel
    amounts: Array
    centres: Array | None
    columns: Names | None
    width: int

    def predict(self, X: Data) -> Labelled:
        table = as_table(X)
        rows = aligned(table, self.columns, self.width)
        step = max(1, BLOCK_ENTRIES // len(self.amounts))
        blocks = [
            self._basis(rows[start : start + step]) @ self.amounts
            for start in range(0, len(rows), step)
        ]
        return labelled(np.concatenate(blocks), table.index)

    def weights(self) -> Labelled:
        if not isinstance(self.kernel, Linear):
            raise AttributeError(
                f"Only a fit with Linear() has weights, and this has {self.kernel!r}."
            )
        return labelled(self.amounts.copy(), self.columns)

    def _basis(self, rows: Array) -> Array:
        if self.centres is None:
            return feature_matrix(self.kernel, rows)
        return kernel_matrix(self.kernel, rows, self.centres)
