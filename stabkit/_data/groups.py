"""Turn a group, given by names or positions, into column positions."""

from collections.abc import Hashable, Iterable, Mapping
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from stabkit._data.columns import Columns

# A column position, a column name, or a list of either.
Group: TypeAlias = Any
SEVERAL = "For several groups, pass a mapping from labels to groups to reliance_table."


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
    names, position = columns.names, int(member) if isinstance(member, Integral) else -1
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
