"""A progress bar on standard error, for work that turns out to be long."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
# Seconds. Nobody wonders whether a shorter loop has hung.
PATIENCE = 5.0
BAR = "|{bar:20}| {remaining} left, {n_fmt}/{total_fmt} {unit}"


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
