"""The limits of a sensor's health checks: whatever its history shows is normal, and so is a margin beyond.

The margin grows with the sensor's `response` to the label, since the next real change may be larger than any so far.
In each series, `begins` marks the readings that follow a silence or start a subject.
"""

from math import ceil, floor, inf, log10

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stream.assess.health import (
    BASE_WINDOWS,
    CONFIRM,
    DISTANCE_CAP,
    JITTER_WINDOW,
    RESIDUAL_WINDOW,
    STEP_CAP,
    Dissent,
    is_unexpected,
)
from stream.learn.bins import Codes, Numbers
from stream.learn.columns import Column
from stream.model.health import UNCALIBRATED

Limits = dict[str, object]
"""Keys of a source's `health`."""

ENOUGH = 200
"""Fewer readings than this do not show what is normal."""
WINDOWS = (1, 4, 16)
MATERIAL = 0.5
"""Noise, a jump or a disagreement is harmless, however unusual, under this many standard deviations."""
LONG = 100
"""In readings."""
LEAST_DEVIATION = 2.5
"""Gaussian noise alone takes the average distance past 1.6 about once in 100,000 readings."""
SURPRISES = 0.002
"""The share of history's rows that may have a surprising reading."""


def without_outliers(values: Numbers, real: NDArray[np.bool_] | None = None) -> Numbers:
    """Each rare extreme, even one that lasted, is replaced by the reading before it, or it would loosen every limit.

    Readings marked as `real` are never outliers.
    """
    values = np.clip(values, -1e100, 1e100)
    low, middle, high = np.quantile(values, [0.005, 0.5, 0.995])
    reach = 10 * (high - low) or np.inf
    wild = (values < low - reach) | (values > high + reach)
    if real is not None:
        wild &= ~real
    return np.asarray(pd.Series(values).mask(wild).ffill().fillna(middle))


def texture(values: Numbers, begins: NDArray[np.bool_], response: float) -> Limits:
    """How flat and how rough it may be."""
    steps = np.abs(np.diff(values, prepend=values[0])) * ~begins
    starts = np.flatnonzero(begins | (steps > 0))
    lengths, held = np.diff(starts, append=len(values)), values[starts]
    jitter = _jitter(steps, MATERIAL * float(values.std()), 1.25 + response / 4)
    rests = _rests(lengths, held, float(np.ptp(np.quantile(values, [0.001, 0.999])) or np.ptp(values)) / 20)
    for low, high in rests:
        lengths = np.where((low <= held) & (held <= high), 0, lengths)
    stuck = max(2 * int(lengths.max()), 20)
    frozen = max(2 * int(lengths[steps[starts] > jitter].max(initial=0)), 12)
    limits = {"stuck_after": stuck, "frozen_after": frozen, "rests": rests, "jitter": jitter}
    return {key: limit for key, limit in limits.items() if limit}


def counter_texture(values: Numbers, begins: NDArray[np.bool_]) -> Limits:
    """A counter may be reset, speed up and outgrow its history, so all that can be wrong with it is that it stops.

    That is no fault either in one that has stood still before, such as a total of rain, or at zero after a reset.
    """
    stands_still = ((np.diff(values) == 0) & ~begins[1:]).mean() > 0.01
    return {} if stands_still else {"stuck_after": texture(values, begins, 0)["stuck_after"], "rests": [[0, 0]]}


def _rests(lengths: Codes, held: Numbers, reach: float) -> list[list[float]]:
    """The few places where it stays far longer than anywhere else: dark, shut, fully open."""
    bands: list[list[float]] = []
    rests: list[list[float]] = []
    while len(bands) < 3 and (longest := lengths.max()) >= LONG:
        centre = float(held[lengths.argmax()])
        bands.append(_outwards(centre - reach, centre + reach))
        lengths = np.where((bands[-1][0] <= held) & (held <= bands[-1][1]), 0, lengths)
        if longest >= 3 * lengths.max():
            rests = sorted(bands)
    return rests


def _jitter(steps: Numbers, least: float, margin: float) -> float:
    limit = np.inf
    for _ in range(4):  # a step counts for at most a few limits, so each lower limit allows a lower one
        limit = max(least, margin * float(moving_average(np.minimum(steps, STEP_CAP * limit), JITTER_WINDOW).max()))
    return rounded_up(limit)


def steadiness(values: Numbers, begins: NDArray[np.bool_], response: float) -> Limits:
    """A noisy sensor needs a long window to show a jump, and a smooth one a short one."""
    places = np.arange(len(values))
    starts = np.maximum.accumulate(np.where(begins, places, 0))
    spread = float(values.std())
    jumps = {
        window: max((1.5 + response) * _largest_jump(values, starts, window), MATERIAL * spread) for window in WINDOWS
    }
    window = next(window for window in WINDOWS if jumps[window] <= 1.2 * min(jumps.values()))
    level = restarted_average(values, starts, window)
    # A sensor whose variation is mostly between long stretches of history wanders, and will go on to new ground.
    margin = max(float(np.ptp(level)), 3 * spread) * (1 + 9 * wander(level))
    return {
        "window": window,
        "jump": rounded_up(jumps[window]),
        "range": _outwards(level.min() - margin, level.max() + margin),
    }


def patience(sensor: Column, expected: Numbers) -> Limits:
    """`expected` has what the other sensors made of each of its readings: a row per state and a column per reading.

    Every unexpected reading counts here. A running model also wants two witnesses, and excuses a reading that sways the
    answer, so its count on the same history is never higher.
    """
    limits: Limits = {}
    if sensor.values is not None and sensor.bins:
        tolerance = limits["tolerance"] = rounded_up(MATERIAL * float(without_outliers(sensor.values).std()))
        readings = sensor.values.tolist()
    else:
        tolerance, readings = 0, np.eye(len(expected))[sensor.codes].tolist()
    dissent, worst = Dissent(), 0.0
    for predicted, reading in zip(expected.T.tolist(), readings, strict=True):
        dissent.update(is_unexpected(predicted, reading, sensor.bins, tolerance), limit=inf)
        worst = max(worst, dissent.count)
    if worst > max(LONG, len(readings) / 100):
        return {}  # it lags or leads the others for long stretches, and history is too short to say how long
    return {"outvoted_after": max(ceil(3 * worst), UNCALIBRATED.outvoted_after or 0)} | limits


def deviation(distances: Numbers) -> float | None:
    """From how far each held-out reading was from what the other sensors implied."""
    if len(distances := distances[~np.isnan(distances)]) < ENOUGH:
        return None
    # Where the residual wanders, history has shown few independent looks at it, and it will go further.
    margin, limit = 1.1 + 1.5 * wander(moving_average(distances, RESIDUAL_WINDOW)), np.inf
    for _ in range(4):  # a reading counts for at most a few limits, so each lower limit allows a lower one
        averages = moving_average(np.append(1, np.minimum(distances, DISTANCE_CAP * limit)), RESIDUAL_WINDOW)
        limit = max(LEAST_DEVIATION, margin * float(np.quantile(averages, 0.99)))
    return rounded_up(limit)


def wander(values: Numbers) -> float:
    """The share of their variation that is between long stretches."""
    return float(np.var([stretch.mean() for stretch in np.array_split(values, 10)]) / (values.var() or 1))


def distances_from(predicted: Numbers, codes: Codes) -> Numbers:
    """Of sure readings from their predictions, which are by state and row. NaN where there is no reading."""
    squares = (predicted**2).sum(axis=0) - 2 * predicted[codes, np.arange(len(codes))] + 1
    return np.where(codes < 0, np.nan, np.sqrt(np.abs(squares)))


def seldom_passed(distances: Numbers, least: float, margin: float = 1) -> float:
    """A limit on distances, which are by sensor and row."""
    limit = margin * float(np.quantile(np.nan_to_num(distances).max(axis=0), 1 - SURPRISES, method="higher"))
    return max(least, ceil(limit * 1000 + 1) / 1000 if limit < 2 else rounded_up(limit))


def _largest_jump(values: Numbers, starts: Codes, window: int) -> float:
    """How far the level has been from its base, and stayed there long enough to count."""
    level = restarted_average(values, starts, window)
    base = restarted_average(level, starts, BASE_WINDOWS * window)[:-CONFIRM]
    moves = [np.abs(level[later : len(level) - CONFIRM + later] - base) for later in (1, CONFIRM)]
    judged = (starts[CONFIRM:] == starts[:-CONFIRM]) & (np.arange(len(base)) - starts[:-CONFIRM] >= window - 1)
    return float(np.minimum(*moves)[judged].max()) if judged.any() else float(np.ptp(values))


def moving_average(values: Numbers, window: int) -> Numbers:
    return pd.Series(values).ewm(alpha=1 / window, adjust=False).mean().to_numpy()


def restarted_average(values: Numbers, starts: Codes, window: int) -> Numbers:
    """The exponential average since each reading's own start: the running one, less what came before."""
    if window == 1:
        return values
    running = moving_average(np.append(0, values), window)
    faded = (1 - 1 / window) ** np.minimum(np.arange(1, len(values) + 1) - starts, 40 * window)
    return np.asarray((running[1:] - faded * running[starts]) / (1 - faded))


def rounded_up(amount: float) -> float:
    return _outwards(0, amount)[1]


def _outwards(low: float, high: float) -> list[float]:
    """Widened to two digits of its width."""
    digits = 1 - floor(log10(high - low or abs(high) or 1))
    return [
        round(floor(low * 10.0**digits) / 10.0**digits, digits),
        round(ceil(high * 10.0**digits) / 10.0**digits, digits),
    ]
