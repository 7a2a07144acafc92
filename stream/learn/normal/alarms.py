"""How wide the abnormal state is, and how much each row counts, for false alarms to come at a given rate.

Between two states that seldom change, the filter's log odds follow Page's cumulative sum of the rows' log likelihood
ratios (Biometrika 41, 1954). The peaks of that sum on normal rows have an exponential tail. So held-out rows tell what
height it passes at a given rate, even one that is rarer than they are long.
"""

from itertools import accumulate
from math import log, log2
from typing import NamedTuple

import numpy as np

from stream.learn.bins import Numbers
from stream.learn.numeric.rows import Flags

CHANGE = 1e-6
"""The chance in a step that the condition changes, either way. The rows' weight is set against it."""
_WIDTHS = (1.3, 1.6, 2, 3, 5, 10, 30)
_TROUBLES = (1.5, 2, 4)
"""A width is judged by how soon it notices rows whose squared distances are so many times larger."""
_TOP_PEAKS = 10
_MOST_WEIGHT = 20


class Sensitivity(NamedTuple):
    width: float
    """The abnormal state's variances, over the normal state's."""
    weight: float
    alarms: int
    """On the held-out rows."""


def sensitivity(
    squares: tuple[Numbers, Numbers], level_share: float, size: int, tails: float, begins: Flags, steps_between: float
) -> Sensitivity:
    """`squares` are for each of `size` readings, given the past and by level. An alarm may come every so many steps."""

    def ratios(width: float, factor: float = 1) -> Numbers:
        views = (np.nan_to_num(factor * size * each / tails, nan=size / tails) for each in squares)
        changes, levels = (
            (tails + size) * np.log((1 + each) / (1 + each / width)) - size * log(width) for each in views
        )
        return np.asarray((changes + level_share * levels) / 2)

    found = []
    for width in _WIDTHS:
        sums = _cumulative(ratios(width), begins)
        peaks = peaks_of(sums, sums > 0)
        height = max(passed_once_in(peaks, len(sums), steps_between), -log(CHANGE) / _MOST_WEIGHT)
        delays = [np.clip(height / max(float(ratios(width, factor).mean()), 1e-9), 1, 100) for factor in _TROUBLES]
        # A sum that falls slowly on normal rows also keeps each alarm going for long.
        cost = np.log(delays).mean() + log(1 + height / max(-float(ratios(width).mean()), 1e-9)) / 2
        found.append((cost, Sensitivity(width, -log(CHANGE) / height, int((peaks > height).sum()))))
    return min(found)[1]


def peaks_of(values: Numbers, is_raised: Flags) -> Numbers:
    """The highest value in each unbroken run of raised ones."""
    starts = np.flatnonzero(np.diff(is_raised.astype(int), prepend=0) > 0)
    return np.maximum.reduceat(np.where(is_raised, values, -np.inf), starts) if len(starts) else np.zeros(0)


def passed_once_in(peaks: Numbers, rows: int, steps: float) -> float:
    """The height that a peak passes once in so many steps, where these came in so many rows."""
    allowed, highest = rows / steps, np.append(np.sort(peaks)[::-1], 0)
    if (top := min(_TOP_PEAKS, len(peaks))) <= allowed:
        return float(highest[min(int(allowed), len(peaks))])
    # The median, since a few freak peaks would otherwise deafen it, and they alarm at any height.
    return float(highest[top] + (np.median(highest[:top]) - highest[top]) * log2(top / allowed))


def _cumulative(ratios: Numbers, begins: Flags) -> Numbers:
    def added(total: float, row: tuple[float, bool]) -> float:
        return max(row[0] + (0 if row[1] else total), 0)

    return np.array([*accumulate(zip(ratios.tolist(), begins.tolist(), strict=True), added, initial=0.0)][1:])
