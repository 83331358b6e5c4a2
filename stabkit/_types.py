"""The names that annotations use for what callers pass and get back."""

from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Positions: TypeAlias = NDArray[np.intp]
Names: TypeAlias = tuple[Hashable, ...]
Seed: TypeAlias = int | np.random.Generator | None
# An array, a nested list, or any library's DataFrame or Series.
Data: TypeAlias = Any
# An array, or a pandas Series when the data came with labels.
Labelled: TypeAlias = Any
# A column position, a column name, or a list of either.
Group: TypeAlias = Any
# A callable, or an object with `.predict`.
Predictor: TypeAlias = Any
