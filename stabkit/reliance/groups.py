"""Turn a group, given by names or positions, into column positions."""

from collections.abc import Hashable, Iterable, Mapping
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from stabkit.inputs import Names

# A column position, a column name, or a list of either.
Group: TypeAlias = Any


def positions(
    group: Group, columns: Names | None, width: int, name: str = "group"
) -> list[int]:
    """Where the group's columns are, in the order given."""
    is_label = isinstance(group, str) or (
        isinstance(group, tuple) and group in (columns or ())
    )
    members = list(group) if isinstance(group, Iterable) and not is_label else [group]
    if not members:
        raise ValueError(f"{name} is empty. Pass at least one column name or position.")
    found: list[int] = []
    for member in members:
        position = _position(member, columns, width, name)
        if position in found:
            raise ValueError(
                f"{name} repeats column {labels([position], columns)[0]!r}. "
                "List each column once."
            )
        found.append(position)
    return found


def _position(member: Any, columns: Names | None, width: int, name: str) -> int:
    if isinstance(member, bool | np.bool_) or not isinstance(member, Hashable):
        raise TypeError(
            f"{name} holds {member!r}. Pass a column name or position, or a flat list "
            "of them; for a mask, pass numpy.flatnonzero(mask)."
        )
    position = int(member) if isinstance(member, Integral) else -1
    if columns is not None and member in columns:
        labelled = columns.index(member)
        if 0 <= position < width and position != labelled:
            raise ValueError(
                f"{name} is ambiguous: {member} is the label of the column at position "
                f"{labelled}, and the position of column {columns[position]!r}. "
                "Give the columns text names, as X.rename(columns=str) does."
            )
        return labelled
    if 0 <= position < width:
        return position
    known = "has no column names" if columns is None else f"has columns {list(columns)}"
    raise ValueError(
        f"{name} asks for the unknown column {member!r}. X {known}; "
        f"its positions run from 0 to {width - 1}."
    )


def labels(group: Iterable[int], columns: Names | None) -> Names:
    """The columns' names if they have any, otherwise their positions."""
    return tuple(j if columns is None else columns[j] for j in group)


def labelled_groups(
    groups: Mapping[Any, Group] | None, columns: Names | None, width: int
) -> dict[Hashable, list[int]]:
    """The groups of a table. By default each column is one."""
    if groups is None:
        return {label: [j] for j, label in enumerate(labels(range(width), columns))}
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
        label: positions(group, columns, width, f"groups[{label!r}]")
        for label, group in groups.items()
    }
