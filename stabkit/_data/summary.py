"""A short repr for results."""

from dataclasses import fields
from typing import Any, ClassVar


class Summary:
    """Shows a dataclass's fields, except those marked repr=False, to a few digits."""

    _digits: ClassVar[int] = 4

    def __repr__(self: Any) -> str:
        shown = (
            f"{field.name}={self._show(getattr(self, field.name))}"
            for field in fields(self)
            if field.repr
        )
        return f"{type(self).__name__}({', '.join(shown)})"

    def _show(self, value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.{self._digits}g}"
        return repr(list(value) if type(value) is tuple else value)
