"""A clean table of made-up house sales, for tests to spoil."""

import re

import numpy as np
import pandas as pd


def houses(n=300, seed=0):
    """The price depends on area, rating and town, and not on age."""
    rng = np.random.default_rng(seed)
    area, rating = rng.uniform(40, 160, n).round(1), rng.integers(1, 6, n)
    town, age = rng.integers(0, 3, n), rng.integers(0, 100, n)
    price = 800 * area + 9000 * rating + 15000 * town + rng.normal(0, 8000, n)
    return pd.DataFrame(
        {
            "area": area,
            "rating": rating,
            "town": np.array(["Leeds", "York", "Orléans"])[town],
            "age": age,
            "price": price.round().astype(int),
        }
    )


def cures(message):
    """The options that a message offers, as if each had been pasted into dict()."""
    return [eval(f"dict({text})") for text in re.findall("`(.*?)`", str(message))]
