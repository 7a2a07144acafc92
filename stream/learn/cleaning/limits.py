"""A sensor's hard limits: a value far beyond anything in its history says nothing of a learned label.

Nothing excuses a value outside them, so they are wide. Margins are in widths of the range that history shows.
"""

from math import ceil, floor, inf, log10

import numpy as np

from stream.learn.cleaning.series import Series

MARGIN = 2
FURTHER = 8
"""The most that is added for a sensor whose history has probably not shown its whole range."""
FROST = 50
"""How far below zero a sensor may go that has never been there: enough for frost, and short of -99 or -200."""
_LARGEST = 1e300


def hard_limits(series: Series, counting: int) -> tuple[float, float]:
    """`counting` is the direction in which it counts, if it is a counter."""
    values = np.clip(series.values, -_LARGEST, _LARGEST)
    least, most = float(values.min()), float(values.max())
    # A steady sensor's noise is no measure of how far it may go, so the width is at least a quarter of its level.
    width = max(most - least, max(abs(least), abs(most)) / 4) or 1.0
    below, above = (FURTHER * unseen * (most - least) for unseen in _unseen(series._replace(values=values)))
    low, high = least - MARGIN * width - below, most + MARGIN * width + above

    if most <= FROST and (fahrenheit := 1.8 * least + 32) > most + width:
        # It may be a thermometer, so the further margin stops short of its own readings in °F.
        high = min(high, max(most + MARGIN * width, fahrenheit - 2))
    if counting:
        low, high = (min(low, 0), inf) if counting > 0 else (-inf, high)
    bottom = -9998 if least > -9000 and not counting else -inf
    if least >= -(most - least) / 10:
        # It is never negative, or hardly. That bounds it below, which leaves room for twice the margin.
        low, bottom = min(low, least - 2 * MARGIN * (most - least)), floor(3 * min(least, 0)) - FROST
    digits = 1 - floor(log10(width))
    return max(_rounded(low, digits, up=False), float(bottom)), _rounded(high, digits, up=True)


def _unseen(series: Series) -> tuple[float, float]:
    """From 0 to 1, below and above: how likely it is to go on to new ground.

    It is likely if the history is short, if the sensor wanders apart from the label, or on the side of a long tail.
    """
    if not (width := np.ptp(series.values)):
        return 1.0, 1.0
    values, classes = (series.values - series.values.min()) / width, series.classes + 1
    rest = values - (np.bincount(classes, values) / np.maximum(np.bincount(classes), 1))[classes]
    stretches = np.array_split(rest, min(10, len(rest)))
    either = max(np.var([stretch.mean() for stretch in stretches]) / values.var(), min(1, 10 / len(values)))
    lower, upper = np.quantile(values, [0.05, 0.95])
    return float(max(either, lower**2)), float(max(either, (1 - upper) ** 2))


def _rounded(limit: float, digits: int, up: bool) -> float:
    if abs(limit) == inf or abs(digits) > 100:
        return limit
    return float(round((ceil if up else floor)(limit * 10.0**digits) / 10.0**digits, digits))
