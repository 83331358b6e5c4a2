"""Which columns a table has, and which 0/1 columns stand for its categories."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from stabkit._data.labels import Names, find_names
from stabkit._numerics.linalg import Mask, Positions

# Each level is a column of the matrices that are factored.
MAX_LEVELS = 2_000


@dataclass(frozen=True, eq=False)
class Columns:
    """The caller's `count` columns, which are `width` columns of numbers.

    A category, whose position is a key of `levels`, has one for each level.
    """

    count: int
    names: Names | None = None
    levels: Mapping[int, Names] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for j, levels in self.levels.items():
            if len(levels) > MAX_LEVELS:
                raise ValueError(
                    f"The category {self.named([j])[0]!r} has {len(levels):,} levels, "
                    f"and the limit is {MAX_LEVELS:,}. Pool rare levels, or drop it."
                )

    @cached_property
    def owners(self) -> Positions:
        """For each column of numbers, the position of the column that it came from."""
        widths = np.ones(self.count, dtype=np.intp)
        widths[list(self.levels)] = [len(levels) for levels in self.levels.values()]
        return np.repeat(np.arange(self.count), widths)

    @property
    def width(self) -> int:
        return len(self.owners)

    @cached_property
    def labels(self) -> Names | None:
        """A name for each column of numbers: store_1, store_2 for a category."""
        if self.names is None or not self.levels:
            return self.names
        labels: list[Hashable] = []
        for j, name in enumerate(self.names):
            if j in self.levels:
                labels += [f"{name}_{level}" for level in self.levels[j]]
            else:
                labels.append(name)
        label, times = Counter(labels).most_common(1)[0]
        if times > 1:
            raise ValueError(
                f"A category's 0/1 column would be named {label!r}, like another "
                "column. Rename the column or the level."
            )
        return tuple(labels)

    def inside(self, group: list[int]) -> Mask:
        """The columns of numbers that came from the columns at these positions."""
        chosen = np.zeros(self.count, dtype=bool)
        chosen[group] = True
        return chosen[self.owners]

    def named(self, positions: Iterable[int]) -> Names:
        """These columns' names if they have any, otherwise their positions."""
        return tuple(int(j) if self.names is None else self.names[j] for j in positions)

    def expanded(self) -> "Columns":
        """The columns of numbers, as if they had come that way."""
        return Columns(self.width, self.labels)

    def matches(self, count: int, names: Names | None) -> bool:
        """Whether another table has these columns: by name if both have names."""
        if self.names is None or names is None:
            return count == self.count
        return set(names) == set(self.names)

    def find_in(self, count: int, names: Names | None, name: str) -> list[int]:
        """Where each of these columns is in another table, which must match."""
        if self.names is not None and names is not None:
            return find_names(self.names, names, name)
        if count != self.count:
            raise ValueError(
                f"{name} has {count} columns where {self.count} are needed. Pass one "
                "row a sample; a single row is [[a, b, ...]]."
            )
        return list(range(count))

    def with_levels_of(self, other: "Columns") -> "Columns":
        """These columns, each category followed by the further levels of `other`'s."""
        if not (self.levels and self.matches(other.count, other.names)):
            return self
        theirs, levels = self.find_in(other.count, other.names, ""), dict(self.levels)
        for j, own in self.levels.items():
            further = other.levels.get(theirs[j], ())
            # "1" beside 1 is a mistake to be refused later, and not a further level.
            if further and isinstance(further[0], str) == isinstance(own[0], str):
                levels[j] = tuple(dict.fromkeys(own + further))
        return replace(self, levels=levels)
