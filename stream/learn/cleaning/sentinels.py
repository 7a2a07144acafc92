"""Missing-value codes, such as -9999: exact numbers that stand apart from everything that a sensor measures.

How often a number occurs says nothing, since a logger may be dead for most of a log. So this looks at the different
values, each counted once. Zero, and anything between zero and the readings, is where a sensor rests, and is no code.
"""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from stream.learn.cleaning.series import Numbers, Series

VARIED = 10
"""With fewer different values it is a switch or a setting, all of whose values stand apart."""
REPEATED = 3
"""A number that does not look like a code must occur this often."""
_NINES = re.compile(r"9{2,}[08]?")
_INTEGER_ENDS = {2**bits - less for bits in (15, 16, 31, 32) for less in (0, 1)} | {127, 255}


def find_sentinels(series: Series) -> list[float]:
    distinct, counts = np.unique(series.values, return_counts=True)
    if len(distinct) < 2:
        return []
    varied = len(distinct) >= VARIED
    if varied:
        outer = min(max(5, len(distinct) // 100), len(distinct) // 4, 200)
        first, last = outer, len(distinct) - 1 - outer
    else:
        first = last = int(np.abs(distinct).argmin())
    low, high = float(distinct[first]), float(distinct[last])
    spacing = float(distinct[min(first + 5, last)] - low) / 5

    # From the inside outwards, so that a long tail is taken in step by step.
    suspects, codes = [*range(first), *range(last + 1, len(distinct))], []
    for place in sorted(suspects, key=lambda place: max(low - float(distinct[place]), float(distinct[place]) - high)):
        value, repeated = float(distinct[place]), varied and counts[place] >= REPEATED
        is_code = _stands_apart(value, low, high, varied, repeated) or (
            repeated and _is_below_nothing(value, low, high, spacing)
        )
        is_reverse = not varied and -value in distinct and not _NINES.fullmatch(f"{abs(value):.0f}")
        if is_code and not is_reverse and not series.marks_a_class(series.values == value):
            codes.append(value)
        elif not varied or max(low - value, value - high) <= 3 * (high - low):
            low, high = min(low, value), max(high, value)
    return sorted(codes)


def shared_sentinels(columns: Mapping[str, Numbers], found: Mapping[str, list[float]]) -> dict[str, list[float]]:
    """A dead logger writes one code in every column, even in one where that number could be a reading."""
    shared = {name: list(codes) for name, codes in found.items()}
    for code in sorted({code for codes in found.values() for code in codes}):
        dead = np.logical_or.reduce([columns[name] == code for name in found if code in found[name]])
        for name, values in columns.items():
            own = values == code
            if code not in found[name] and own.sum() >= REPEATED and dead[own].mean() > 0.8:
                shared[name].append(code)
    return shared


def label_sentinels(label: Numbers, sensors: Iterable[Numbers]) -> list[float]:
    """A label's number is a code if it looks like one, and is its only negative state or is read by a sensor too."""
    distinct, columns = np.unique(label[~np.isnan(label)]), list(sensors)
    return [
        value
        for value in (distinct[[0, -1]].tolist() if len(distinct) > 2 else ())
        if _looks_like_a_code(value)
        and (value < 0 <= distinct[1] or any((each[label == value] == value).all() for each in columns))
    ]


def _looks_like_a_code(value: float) -> bool:
    """All nines, the end of an integer type (also in tenths or hundredths), or a whole number of -99 or less."""
    if (size := abs(value)) < 99:
        return False
    if size >= 1e30 or (value < 0 and value % 1 == 0) or _NINES.fullmatch(f"{size:.15g}".replace(".", "")):
        return True
    return any(round(size * scale, 6) in _INTEGER_ENDS for scale in (1, 10, 100))


def _stands_apart(value: float, low: float, high: float, varied: bool, repeated: bool) -> bool:
    """`low` and `high` bound the readings."""
    gap, width = max(low - value, value - high), high - low
    if value > 0 and (value < 2 * high or value == 100):  # fully open, fully charged
        return False
    if 2 * low < value <= 0 or value == 0:
        return False
    if not _looks_like_a_code(value):
        return repeated and gap > 3 * width and not _is_nearly_zero(value, high)
    if value < 0 and low >= value / 10:
        return True
    return gap > width if varied else gap > 10 * (width or abs(high) or np.inf)


def _is_below_nothing(value: float, low: float, high: float, spacing: float) -> bool:
    """A lone negative number from a sensor that is never negative. Frost comes by way of the values in between."""
    return value < 0 <= low and low - value > 10 * spacing and not _is_nearly_zero(value, high)


def _is_nearly_zero(value: float, high: float) -> bool:
    """An idle sensor may read a little off zero."""
    return value != -1 and abs(value) < 0.05 * high
