"""A table's columns: their names, their categories' levels, and groups of them."""

import numbers
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from stabkit._types import Group, Mask, Names, Positions

SEVERAL = "For several groups, pass a mapping from labels to groups to reliance_table."
# Each level is a column of the matrices that are factored. These are the most levels in
# one category, and in all of a table's categories together.
MAX_LEVELS, MAX_TOTAL_LEVELS = 2_000, 4_000


@dataclass(frozen=True, eq=False)
class Columns:
    """The caller's `count` columns, which are `width` columns of numbers.

    A category, whose position is a key of `levels`, has one for each level. If y was
    a category of two `words`, a model needs them too: the first was 0, the second 1.
    """

    count: int
    names: Names | None = None
    levels: Mapping[int, Names] = field(default_factory=dict)
    words: Names | None = None

    def __post_init__(self) -> None:
        for j, levels in self.levels.items():
            if len(levels) > MAX_LEVELS:
                raise ValueError(
                    f"The category {self.named([j])[0]!r} has {len(levels):,} levels, "
                    f"and the limit is {MAX_LEVELS:,}. Pool rare levels, or drop it."
                )
        sizes = Counter({j: len(levels) for j, levels in self.levels.items()})
        if sizes.total() > MAX_TOTAL_LEVELS:
            largest = (
                f"{self.named([j])[0]!r} ({n:,})" for j, n in sizes.most_common(5)
            )
            raise ValueError(
                f"The categories have {sizes.total():,} levels in all, each of which "
                f"becomes a column, and the limit is {MAX_TOTAL_LEVELS:,}. Pool rare "
                f"levels, or drop a category. The largest are {', '.join(largest)}."
            )

    @cached_property
    def owners(self) -> Positions:
        """For each column of numbers, the position of the column that it came from."""
        widths = np.ones(self.count, dtype=np.intp)
        widths[list(self.levels)] = [len(levels) for levels in self.levels.values()]
        return np.repeat(np.arange(self.count), widths)

    def inside(self, group: list[int]) -> Mask:
        """The columns of numbers that came from these columns."""
        chosen = np.zeros(self.count, dtype=bool)
        chosen[group] = True
        return chosen[self.owners]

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
        if self.names is None or names is None:
            if count != self.count:
                raise ValueError(
                    f"{name} has {count} columns where {self.count} are needed. Pass "
                    "one row a sample; a single row is [[a, b, ...]]."
                )
            return list(range(count))
        places = {label: place for place, label in enumerate(names)}
        if places.keys() != set(self.names):
            absent = [label for label in self.names if label not in places]
            extra = [label for label in names if label not in self.names]
            fault = f"lacks the columns {absent}" if absent else f"also has {extra}"
            raise ValueError(
                f"{name} {fault}. Pass the columns {list(self.names)}, in any order."
            )
        return [places[label] for label in self.names]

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


def read_group(group: Group, columns: Columns, name: str = "group") -> list[int]:
    """Where the group's columns are, in the order given."""
    if isinstance(group, Mapping):
        raise TypeError(
            f"{name} is a mapping, but it must be the columns of one group. {SEVERAL}"
        )
    is_label = isinstance(group, str) or (
        isinstance(group, tuple) and group in (columns.names or ())
    )
    members = list(group) if isinstance(group, Iterable) and not is_label else [group]
    if not members:
        raise ValueError(f"{name} is empty. Pass at least one column name or position.")
    found: list[int] = []
    for member in members:
        position = _position(member, columns, name)
        if position in found:
            raise ValueError(
                f"{name} repeats column {columns.named([position])[0]!r}. "
                "List each column once."
            )
        found.append(position)
    return found


def _position(member: Any, columns: Columns, name: str) -> int:
    if isinstance(member, bool | np.bool_) or not isinstance(member, Hashable):
        raise TypeError(
            f"{name} holds {member!r}. Pass a column name or position, or a flat list "
            f"of them; for a mask, pass numpy.flatnonzero(mask). {SEVERAL}"
        )
    names = columns.names
    position = int(member) if isinstance(member, numbers.Integral) else -1
    if names is not None and member in names:
        labelled = names.index(member)
        if 0 <= position < columns.count and position != labelled:
            raise ValueError(
                f"{name} is ambiguous: {member} is the label of the column at position "
                f"{labelled}, and the position of column {names[position]!r}. "
                "Give the columns text names, as X.rename(columns=str) does."
            )
        return labelled
    if 0 <= position < columns.count:
        return position
    known = "has no column names" if names is None else f"has columns {list(names)}"
    raise ValueError(
        f"{name} asks for the unknown column {member!r}. X {known}; "
        f"its positions run from 0 to {columns.count - 1}."
    )


def read_groups(
    groups: Mapping[Any, Group] | None, columns: Columns
) -> dict[Hashable, list[int]]:
    """The groups of a table. By default each column is one."""
    if groups is None:
        return {name: [j] for j, name in enumerate(columns.named(range(columns.count)))}
    if not isinstance(groups, Mapping):
        raise TypeError(
            "groups must map labels to groups, as in {'size': ['height', 'weight']}, "
            f"not be {groups!r}."
        )
    if not groups:
        raise ValueError(
            "groups is empty. Pass at least one, or None for every column."
        )
    return {
        label: read_group(group, columns, f"groups[{label!r}]")
        for label, group in groups.items()
    }
