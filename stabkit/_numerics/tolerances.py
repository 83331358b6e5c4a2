"""The thresholds that several modules share. Each of the others heads its own file."""

import math

import numpy as np

EPS = float(np.finfo(np.float64).eps)
# Error estimates are good to a small factor, so warn well before an error of 1e-5.
TOLERANCE = 2e-6
# A norm is a root of a sum over eigenvalues, so it feels this share of their error.
NORM_SHARE = 1 / 8
# A matrix that is wrong in half its digits, by asymmetry or by a negative eigenvalue,
# was not made so by rounding.
NOT_ROUNDING = 1e-8
# A combination of columns is zero below this share of their size: 100 last digits.
ZERO_IN_ROWS = 2e-14
# A row with less than this share of the greatest weight may be lost to rounding.
NEGLIGIBLE_WEIGHT = 1e-24
# Below this condition number an ordinary factorisation keeps ten digits.
WELL_CONDITIONED = 1e6
# Squares of numbers between these, and long sums of them, stay within float64.
SMALLEST, LARGEST = 1e-140, 1e140


def rounding_level(size: int) -> float:
    """The relative size below which a factorisation's output counts as zero."""
    return 4 * math.sqrt(size) * EPS


def check_scale(*singular_values: float) -> None:
    """Refuse data whose squares would overflow or underflow."""
    if any(value and not SMALLEST < value < LARGEST for value in singular_values):
        raise ValueError("X is too large or too small to be squared. Rescale X.")
