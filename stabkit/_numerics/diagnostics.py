"""How stabkit says that an answer is doubtful."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# The gravest message so far from each function, while warnings are being held back.
_held: ContextVar[dict[object, tuple[float, str]] | None] = ContextVar(
    "held", default=None
)


class NumericalWarning(UserWarning):
    """An answer was returned, but rounding or the input makes it doubtful.

    The message names the cause and the cure. Chapter 1 shows the commonest case.

    Examples
    --------
    To stop at a doubtful answer, turn the warning into an error:

    >>> import warnings
    >>> from stabkit import RBF, NumericalWarning, fit_kernel
    >>> with warnings.catch_warnings(action="error", category=NumericalWarning):
    ...     try:
    ...         fit_kernel([[0.0], [1e-7], [1.0]], [0, 1, 2], RBF(1.0))
    ...     except NumericalWarning as warning:
    ...         print("ridge" in str(warning))
    True
    """


def warn(message: str, *, error: float = 0.0) -> None:
    """Issue a `NumericalWarning` that points at the caller's line, not at ours."""
    frame, level = inspect.currentframe(), 1
    if (held := _held.get()) is not None and frame and frame.f_back:
        source = frame.f_back.f_code
        if source not in held or error > held[source][0]:
            held[source] = error, message
        return
    while frame and frame.f_globals.get("__name__", "").startswith(
        ("stabkit.", "contextlib")
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, NumericalWarning, stacklevel=level)


@contextmanager
def each_warning_once() -> Iterator[None]:
    """Of each function's warnings in a loop, issue only the one of largest `error`."""
    if _held.get() is not None:
        yield
        return
    held: dict[object, tuple[float, str]] = {}
    token = _held.set(held)
    try:
        yield
    finally:
        _held.reset(token)
    for _, message in held.values():
        warn(message)
