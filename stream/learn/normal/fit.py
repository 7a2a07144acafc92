"""A whole model of what is normal: its variables, each source's settings, and its alerts."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from stream.assess.health import RESIDUAL_WINDOW, blamable
from stream.learn.bins import Numbers
from stream.learn.calibrate import LEAST_DEVIATION, moving_average, rounded_up, seldom_passed
from stream.learn.columns import Column
from stream.learn.learned import Learned, Namer, Noise, Pace, numbered
from stream.learn.normal.alarms import CHANGE, Sensitivity, passed_once_in, peaks_of, sensitivity
from stream.learn.normal.normality import Normality
from stream.learn.numeric.design import Layout, Structure
from stream.learn.numeric.rows import Flags, Rows, pace_of, rows_of, usual_pace
from stream.learn.numeric.search import MOST_ENTRIES, Progress
from stream.learn.sensors import Sensors
from stream.logs import LogError
from stream.logs.history import History
from stream.messages.spelling import fold
from stream.messages.times import SECOND, format_duration
from stream.model.settings import Limits
from stream.model.variable import Then, Variable

CONDITION, STATES = "condition", ("normal", "abnormal")
LEAST_ROWS = 100
_FLEET = 8
_MEMORY = 8
_ROWS_PER_MEMBER = 3
_MODES_GAIN = 0.25
"""Modes must raise the held-out log density by this much for each sensor."""
_USUAL_STEPS, _USUAL_TIME = 500, 86400 * SECOND
"""By default a false alarm may come once in whichever of these is longer."""
_LEVEL_SHARE = 0.1
"""How much a row's levels count beside its changes. Their errors last, so each row adds little news of them."""
_MARGIN = 2
"""For a sensor's own checks, in place of a response to a label. They only back up the comparison with the others."""
_NEW_WORD = 1e-9


class Stretch(NamedTuple):
    subject: str | None
    start: int
    end: int
    rows: int


@dataclass(frozen=True)
class Normal(Learned):
    steps: int
    """Those of history that were kept."""
    left_out: list[Stretch]
    constants: list[str]
    every: int
    """The time between false alarms that it is set for."""
    alarms: int
    """On held-out rows."""

    def sections(self) -> dict[str, object]:
        """Those of its model file that a labelled model lacks."""
        assert self.pace
        upset = {"variable": CONDITION, "state": STATES[1], "above": 0.5, "clear_below": 0.01}
        alerts = [
            {"name": "abnormal", **upset, "for": format_duration(2 * self.pace.step)},
            {"name": "sensor-broken", "health": "*", "for": format_duration(10 * self.pace.step)},
        ]
        return {"normal": {"variable": CONDITION, "state": STATES[0]}, "alerts": alerts}


def fit_normal(history: History, every: int | None, progress: Progress) -> Normal:
    """`every` is the time between false alarms, for each subject. Raises LogError if nothing can be learnt."""
    if clash := [name for name in history.frame.columns if fold(str(name)) == CONDITION]:
        raise LogError(
            f"The model's answer is named {CONDITION}, like the column {clash[0]}. If that is a label, give "
            f"--target {clash[0]}. Otherwise rename it, or leave it out with --skip-column."
        )
    if not history.timed:
        raise LogError(
            "To learn what is normal, the rows need times. Name their column with --time-column, or give --interval."
        )
    sensors = Sensors(history)
    rows, pace, counters = _rows(sensors)
    normality = _normality(rows, progress)
    kept, structure = normality.kept, normality.layout.structure
    # Each member of a fleet has its own false alarms, and they all reach the same people.
    every = every or max(_USUAL_STEPS * min(int(rows.subjects.max()), 4) * pace.step, _USUAL_TIME)
    if every < 10 * pace.step:
        raise LogError(
            f"A false alarm cannot be allowed more often than every ten steps, {format_duration(10 * pace.step)}."
        )
    level_share = 1.0 if structure.baseline else _LEVEL_SHARE
    changes, levels = (each[kept] / normality.scale for each in normality.squares[:2])
    begins = ~np.isfinite(rows.waits) | ~np.append(True, kept[:-1])
    found = sensitivity(
        (changes, levels), level_share, len(rows.names), normality.tails, begins[kept], every / pace.step
    )
    variables, noise = _variables(normality, found, level_share, counters, Namer([CONDITION, *sensors.ttls]))
    constants = [
        name for name, values in zip(rows.names, rows.values, strict=True) if np.nanmin(values) == np.nanmax(values)
    ]
    progress(4, 5)
    return Normal(
        variables=[
            replace(each, missing=sensors.findings[each.name].missing) if each.name in sensors.findings else each
            for each in variables
        ],
        sources=dict(_sources(sensors, normality, every / pace.step)),
        pace=pace,
        noise=noise,
        limits={"deviation": seldom_passed(normality.distances(by_level=False), Limits().deviation, 1.25)},
        findings=sensors.findings,
        skipped=sensors.skipped,
        steps=int(kept.sum()),
        left_out=[*_stretches(history, rows, ~kept)],
        constants=constants + [each.name for each in rows.switches if len(each.states) == 1],
        every=every,
        alarms=found.alarms,
    )


def _rows(sensors: Sensors) -> tuple[Rows, Pace, list[str]]:
    history, timeline = sensors.history, sensors.timeline
    order, waits = timeline.series(np.ones(len(history.times), bool))
    if not any(each.values is not None for each in sensors.readings):
        raise LogError("To learn what is normal, history needs a column of numbers. With a label, give --target.")
    if np.count_nonzero(waits > 0) < LEAST_ROWS - 1:
        raise LogError(f"To learn what is normal, history needs {LEAST_ROWS} rows, each at a time of its own.")
    pace = pace_of(history, timeline, sensors.readings) or usual_pace(history, order, waits)
    counters = [name for name, found in sensors.findings.items() if found.is_counter and found.limits[1] == np.inf]
    return rows_of(history, timeline, sensors.label, sensors.readings, sensors.spans, counters, pace), pace, counters


def _normality(rows: Rows, progress: Progress) -> Normality:
    """With as many summaries as the rows can pay for, with modes if they clearly help, and without bad stretches."""
    size, lives = len(rows.names), np.unique(rows.subjects, return_counts=True)[1]
    baseline = int(np.clip(np.median(lives) // 4, 1, 100)) if len(lives) >= _FLEET else 0
    has_average = len(rows) >= _ROWS_PER_MEMBER * 3 * size and 2 * ((3 + bool(baseline)) * size) ** 2 <= MOST_ENTRIES
    structure, everything = (
        Structure(_MEMORY if has_average else 0, baseline, has_previous=True),
        np.ones(len(rows), bool),
    )
    progress(0, 5)
    best = Normality(Layout(rows, structure), everything)
    best = Normality(best.layout, ~bad) if (bad := best.bad_rows()).any() else best
    progress(2, 5)
    moded = Normality(Layout(rows, structure._replace(has_modes=True)), everything)
    if 1 < moded.layout.modes.size <= MOST_ENTRIES / 2 / len(moded.layout.values) ** 2:
        moded = Normality(moded.layout, ~bad) if (bad := moded.bad_rows()).any() else moded
        if np.nanmean((moded.squares[2] - best.squares[2])[best.kept & moded.kept]) > _MODES_GAIN * size:
            return moded
    return best


def _variables(
    normality: Normality, found: Sensitivity, level_share: float, counters: Collection[str], new_name: Namer
) -> tuple[list[Variable], Noise]:
    layout, modes = normality.layout, normality.layout.modes
    changes = np.array([[1 - CHANGE, CHANGE], [CHANGE, 1 - CHANGE]])
    parents = [Variable(CONDITION, STATES, table=changes[0], then=Then((CONDITION,), changes))]
    if modes.size > 1:
        name = new_name("mode")
        parents.append(Variable(name, numbered(modes.size), table=modes.shares, then=Then((name,), modes.then)))
    means, covariances = normality.fitted(normality.kept)
    sds = np.sqrt(np.einsum("kii->ki", covariances))
    widths = np.vstack([sds * normality.scale**0.5, sds * (normality.scale * found.width) ** 0.5])
    numbers = layout.variables(parents, np.vstack([means, means]), widths, counters, new_name)
    weights = {"weight": float(f"{found.weight:.3g}"), "level_weight": float(f"{found.weight * level_share:.3g}")}
    noise = Noise(
        [each.name for each in numbers],
        [],
        covariances[0] / np.outer(sds[0], sds[0]),
        {"tails": normality.tails} | weights,
    )
    return [*parents, *numbers, *map(_words, layout.rows.switches)], noise


def _words(sensor: Column) -> Variable:
    """The words that history shows say nothing. Any other is abnormal."""
    shares = np.bincount(sensor.codes[sensor.codes >= 0], minlength=len(sensor.states)) + 1
    table = np.array([[*(1 - chance) * shares / shares.sum(), chance] for chance in (_NEW_WORD, 0.01)])
    return Variable(
        sensor.name, (*sensor.states, Namer(sensor.states)("other")), (CONDITION,), table, unlisted=len(shares)
    )


def _sources(sensors: Sensors, normality: Normality, steps_between: float) -> Iterator[tuple[str, dict[str, object]]]:
    """A switch that changes is news of the process, and never a broken sensor."""
    rows = normality.layout.rows
    distances = dict(zip(rows.names, normality.distances(by_level=True), strict=True))
    kept = np.ones(len(sensors.history.times), bool)
    kept[rows.origins[~normality.kept]] = False
    for place, column in enumerate(sensors.readings):
        health: dict[str, object] = {}
        if column.values is not None and len(np.unique(column.values[column.codes >= 0])) > 2:
            health = sensors.own_limits(place, _MARGIN, False, np.zeros(len(kept), bool), kept)
            health.pop("range", None)
            if blamable(len(rows.names)):
                health["deviation"] = _deviation(distances[column.name], steps_between * len(rows.names))
        settings = {"ttl": sensors.ttls[column.name], "health": health}
        yield column.name, {key: value for key, value in settings.items() if value}


def _deviation(distances: Numbers, steps_between: float) -> float:
    averages = moving_average(np.append(0.8, distances[~np.isnan(distances)]), RESIDUAL_WINDOW)
    peaks = peaks_of(averages, averages > np.median(averages))
    return rounded_up(max(passed_once_in(peaks, len(averages), steps_between), LEAST_DEVIATION))


def _stretches(history: History, rows: Rows, bad: Flags) -> Iterator[Stretch]:
    joined = np.append(False, bad[:-1]) & np.isfinite(rows.waits)
    for start in np.flatnonzero(bad & ~joined):
        length = 1 + int(np.argmin(np.append((bad & joined)[start + 1 :], False)))
        first, last = rows.origins[start], rows.origins[start + length - 1]
        subject = None if history.subjects is None else str(history.subjects[first])
        yield Stretch(subject, int(history.times[first]), int(history.times[last]), length)
