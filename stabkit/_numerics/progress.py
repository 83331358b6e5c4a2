"""A progress bar on standard error, for work that turns out to be long."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
# Seconds. Nobody wonders whether a shorter loop has hung.
PATIENCE = 5.0
LAYOUT = "|{bar:20}| {remaining} left, {n_fmt}/{total_fmt} {unit}"


def with_progress(
    items: Iterable[Item], total: int, unit: str, *, at_once: bool = False
) -> Iterator[Item]:
    """The items, with a bar that appears after `PATIENCE` seconds, or `at_once`."""
    # Not tqdm's own delay: merely making a bar starts a thread, and slows small jobs.
    items, done, deadline = iter(items), 0, time.monotonic() + PATIENCE
    while done < total and not at_once and time.monotonic() < deadline:
        yield next(items)
        done += 1
    if done < total:
        yield from tqdm(
            items,
            total=total,
            initial=done,
            unit=unit,
            leave=at_once,
            bar_format=LAYOUT,
        )
