"""Rounding to the nine significant digits that events carry, at a fraction of the cost of Python's `round`."""

from collections.abc import Sequence
from math import copysign, floor, inf, log10

import numpy as np

from stream.network.native import fused, kernel, routine

DIGITS = 9
NUDGE = 1 + 1e-12
"""Moves short decimals off the boundaries, so that answers which differ in their last bits round alike."""
LEAST_POWER = -324 - DIGITS


def _power_of_ten(exponent: int) -> tuple[float, float, float]:
    """(high, low, scale) such that (high + low) * scale is the power to 106 bits, none of them underflowing."""
    shift = 200 if exponent < 0 else 0
    top, bottom = 10 ** max(exponent, 0) << shift, 10 ** max(-exponent, 0)
    high_top, high_bottom = (top / bottom).as_integer_ratio()
    return top / bottom, (top * high_bottom - high_top * bottom) / (bottom * high_bottom), 2.0**-shift


POWERS = np.array([_power_of_ten(exponent) for exponent in range(LEAST_POWER, 310 - DIGITS)])


@routine
def round_off(x: float) -> float:
    if not 0 < x < inf:
        return x
    power = floor(log10(x)) + 1 - DIGITS - LEAST_POWER
    high, low, scale = POWERS[power, 0], POWERS[power, 1], POWERS[power, 2]
    digits = np.rint(x / scale / high * NUDGE)
    # One rounding only, so that this is the float nearest to the decimal, which is the one that prints short.
    result: float = fused(digits, high, digits * low) * scale
    return result


@kernel
def _rounded(x: float) -> float:
    return round_off(x)


def rounded(x: float) -> float:
    """A number that is not negative, to nine significant digits."""
    return _rounded(float(x))


@kernel
def _round_each(numbers: np.ndarray) -> None:
    for place in range(len(numbers)):
        numbers[place] = copysign(round_off(abs(numbers[place])), numbers[place]) + 0.0


def all_rounded(numbers: Sequence[float]) -> list[float]:
    """The same for many, of either sign."""
    _round_each(array := np.array(numbers, float))
    result: list[float] = array.tolist()
    return result
