"""History as a model with steps will see it: subject by subject, with one row for each step that has any reading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stream.learn.bins import Codes, Numbers
from stream.learn.calibrate import restarted_average
from stream.learn.columns import Column
from stream.learn.learned import Pace
from stream.learn.timeline import Timeline, is_regular
from stream.logs.history import History
from stream.messages.times import SECOND

Flags = NDArray[np.bool_]

_UNITS = (86400 * SECOND, 3600 * SECOND, 60 * SECOND, 10 * SECOND, SECOND, 10**8, 10**7, 10**6, 10**3, 1)


@dataclass(frozen=True)
class Rows:
    origins: Codes
    """The last row of history in each."""
    names: list[str]
    """Of the numbers."""
    values: Numbers
    """By number, then by row. NaN is no reading."""
    expired: Flags
    """The same way round: whether the reading before this one had expired, or was another subject's."""
    label: Column
    switches: Sequence[Column]
    """The sensors that have states."""
    waits: Numbers
    """The steps since the row before. It is infinite for a subject's first, and for every row if there are no steps."""
    subjects: Codes

    def __len__(self) -> int:
        return len(self.origins)

    def take(self, rows: Codes) -> "Rows":
        waits = np.where(np.diff(rows, prepend=-2) == 1, self.waits[rows], np.inf)
        switches = [each.take(rows) for each in self.switches]
        values, expired = self.values[:, rows], self.expired[:, rows]
        label, subjects = self.label.take(rows), self.subjects[rows]
        return Rows(self.origins[rows], self.names, values, expired, label, switches, waits, subjects)

    @cached_property
    def filled(self) -> Numbers:
        """The values, with the nearest earlier reading in each gap."""
        return pd.DataFrame(self.values.T).ffill().bfill().fillna(0).to_numpy().T

    def averages(self, over: int) -> Numbers:
        """Of each number's earlier readings."""
        averages = np.full(self.values.shape, np.nan)
        for average, values, expired in zip(averages, self.values, self.expired, strict=True):
            if len(read := np.flatnonzero(~np.isnan(values))):
                starts = np.maximum.accumulate(np.where(expired[read], np.arange(len(read)), 0))
                average[read] = restarted_average(values[read], starts, over)
        return np.where(self.expired, np.nan, self._as_of_the_row_before(averages))

    def unsteady(self, readings: int) -> Flags:
        """By number and row: where it was not read in the step before, or has had fewer than so many readings."""
        read = ~np.isnan(self.values)
        earlier = read.cumsum(axis=1) - read
        earlier -= np.maximum.accumulate(np.where(self.expired, earlier, 0), axis=1)
        return np.asarray((earlier < readings) | ~np.roll(read, 1, axis=1) | (self.waits != 1))

    def baselines(self, over: int) -> Numbers:
        frame = pd.DataFrame(self.values.T)
        counts = frame.notna().groupby(self.subjects).cumsum()
        means = (frame.groupby(self.subjects).cumsum() / counts).where(counts <= over)
        return self._as_of_the_row_before(means.to_numpy().T)

    def _as_of_the_row_before(self, summaries: Numbers) -> Numbers:
        return pd.DataFrame(summaries.T).groupby(self.subjects).ffill().groupby(self.subjects).shift().to_numpy().T


def pace_of(history: History, timeline: Timeline, sensors: Sequence[Column]) -> Pace | None:
    """That of the fastest sensor that reports regularly, if any does."""
    series = [timeline.series(history.sent(each.name)) for each in sensors] if history.timed else []
    regular = [(rows, waits) for rows, waits in series if is_regular(waits)]
    return min((usual_pace(history, *each) for each in regular), key=lambda pace: pace.step, default=None)


def usual_pace(history: History, rows: Codes, waits: Numbers) -> Pace:
    """The median wait before those rows, rounded."""
    usual = float(np.median(waits[waits > 0]))
    step = next(near for unit in _UNITS if abs((near := round(usual / unit) * unit) - usual) <= usual / 25)
    phase = np.exp(2j * np.pi * (history.times[rows] % step) / step).mean()
    quarters = round(2 * float(np.angle(phase)) / np.pi) if abs(phase) > 0.5 else 0
    return Pace(step, step * ((quarters + 2) % 4) // 4)


def rows_of(
    history: History,
    timeline: Timeline,
    label: Column,
    sensors: Sequence[Column],
    ttls: Mapping[str, int | None],
    counters: Sequence[str],
    pace: Pace | None,
) -> Rows:
    """The sensors without states become numbers. Within a step, a later reading replaces an earlier one."""
    order, gaps = timeline.series(np.ones(len(history.times), bool))
    begins, times = np.isnan(gaps), history.times[order]
    slices = (times - pace.offset) // pace.step if pace else np.arange(len(order))
    is_new = begins | (np.diff(slices, prepend=0) != 0)
    places, lasts = is_new.cumsum() - 1, np.flatnonzero(np.append(is_new[1:], True))
    subjects, slices, times = begins.cumsum()[lasts], slices[lasts], times[lasts]
    waits = np.where(begins[is_new] | (pace is None), np.inf, np.diff(slices, prepend=0))

    def merged(column: Column) -> Column:
        rows, known = order[lasts], column.codes[order] >= 0
        rows[places[known]] = order[known]
        return column.take(rows)

    columns = [merged(each) for each in sensors]
    numbers = [
        (each.name, np.clip(each.values, -1e25, 1e25))
        for each in columns
        if each.values is not None and not each.states
    ]
    values, expired = np.empty((len(numbers), len(lasts))), np.empty((len(numbers), len(lasts)), bool)
    for place, (name, own) in enumerate(numbers):
        before = np.append(-1, np.maximum.accumulate(np.where(np.isnan(own), -1, np.arange(len(own))))[:-1])
        expired[place] = (
            (before < 0) | (subjects[before] != subjects) | (times - times[before] > (ttls[name] or np.inf))
        )
        if name in counters:
            rise = (own - own[before]) / np.maximum(slices - slices[before], 1)
            own = np.where(expired[place] | (rise < 0), np.nan, rise)
        values[place] = own
    label = replace(merged(label), values=None)
    names, switches = [name for name, _ in numbers], [each for each in columns if each.states]
    return Rows(order[lasts], names, values, expired, label, switches, waits, subjects)
