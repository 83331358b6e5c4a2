"""Settings for Formgrader. `make grade` copies them into a new gradebook's folder."""

from tools.coursework.formgrader import configure

configure(get_config())  # type: ignore[name-defined]  # noqa: F821
