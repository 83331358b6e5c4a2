"""A short repr for results."""

from dataclasses import dataclass, fields


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """Shows a result's scalar fields, with floats cut to four digits."""

    def __repr__(self) -> str:
        shown = {f.name: getattr(self, f.name) for f in fields(self) if f.repr}
        parts = (
            f"{name}={value:.4g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in shown.items()
        )
        return f"{type(self).__name__}({', '.join(parts)})"
