"""What stabkit says beside an answer: that it is doubtful, or still on its way."""

import inspect
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
# Seconds. Nobody wonders whether a shorter loop has hung.
PATIENCE = 5.0
BAR = "|{bar:20}| {remaining} left, {n_fmt}/{total_fmt} {unit}"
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


def with_progress(
    items: Iterable[Item], total: int, unit: str, *, at_once: bool = False
) -> Iterator[Item]:
    """The items, with a bar `at_once`, or for a person after `PATIENCE` seconds."""
    # Not tqdm's own delay: merely making a bar starts a thread, and slows small jobs.
    items, done, deadline = iter(items), 0, time.monotonic() + PATIENCE
    while done < total and not at_once and time.monotonic() < deadline:
        yield next(items)
        done += 1
    if done < total and (at_once or _watched()):
        items = tqdm(
            items, total=total, initial=done, unit=unit, leave=at_once, bar_format=BAR
        )
    yield from items


def _watched() -> bool:
    """Whether a person sees standard error. A build's or a test's output is kept."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if kernel := getattr(shell, "kernel", None):
        # A front end says with each cell whether anybody is there to answer input().
        return bool(kernel.get_parent().get("content", {}).get("allow_stdin"))
    return sys.stderr is not None and sys.stderr.isatty()
