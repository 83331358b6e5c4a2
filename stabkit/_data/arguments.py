"""Read single numbers, flags and seeds."""

import math
import numbers
from typing import Any

import numpy as np

from stabkit._types import Seed


def as_number(
    value: Any, name: str, *, at_least: float = -math.inf, above: float = -math.inf
) -> float:
    """Read a finite real number, with an optional lower limit."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{name} must be a finite number, not {number}.")
    if number < at_least:
        raise ValueError(f"{name} is {number:g}. It must be at least {at_least:g}.")
    if number <= above:
        raise ValueError(f"{name} is {number:g}. It must be greater than {above:g}.")
    return number


def as_count(value: Any, name: str, *, at_least: int = 1) -> int:
    """Read a whole number, with a lower limit."""
    number = as_number(value, name, at_least=at_least)
    if not number.is_integer():
        raise ValueError(f"{name} must be a whole number, not {number:g}.")
    return int(number)


def as_size_limit(value: Any, name: str) -> float:
    """Read a limit on the size of a job. Infinity lifts it."""
    if isinstance(value, numbers.Real) and float(value) == math.inf:
        return math.inf
    return as_number(value, name, at_least=0)


def as_probability(value: Any, name: str, example: float) -> float:
    """Read a number strictly between 0 and 1."""
    number = as_number(value, name, above=0)
    if number >= 1:
        raise ValueError(
            f"{name} is {number:g}. It must be below 1, such as {example}."
        )
    return number


def as_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def as_generator(rng: Seed) -> np.random.Generator:
    """Read a source of randomness: a seed, a Generator, or None for a fresh one."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"rng must be a whole number from 0 up, a numpy Generator or None, "
            f"not {rng!r}."
        ) from error
