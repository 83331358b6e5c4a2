"""A progress bar on standard error, for work that turns out to be long."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
# Seconds. Nobody wonders whether a shorter loop has hung.
PATIENCE = 5.0
LAYOUT = "{bar:20} {elapsed} gone, {remaining} left: {n_fmt}/{total_fmt} {unit}"


def with_progress(
    items: Iterable[Item], unit: str, total: int | None = None, *, at_once: bool = False
) -> Iterator[Item]:
    """The items, with a bar that appears after `PATIENCE` seconds, or `at_once`."""
    delay = 0.0 if at_once else PATIENCE
    yield from tqdm(
        items, total=total, unit=unit, delay=delay, leave=at_once, bar_format=LAYOUT
    )
