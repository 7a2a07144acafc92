"""A history's columns, cleaned, with what each shows of its sensor whatever model is fitted to it."""

import logging
from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from stream.learn.calibrate import ENOUGH, Limits, counter_texture, steadiness, texture, without_outliers
from stream.learn.cleaning import clean, holds, is_polled, label_rows, weights_of
from stream.learn.columns import Column
from stream.learn.features import read_label, read_sensors
from stream.learn.learned import Pace
from stream.learn.numeric.rows import Flags, Rows, pace_of, rows_of
from stream.learn.timeline import Timeline
from stream.logs.history import History
from stream.messages.times import parse_duration

logger = logging.getLogger(__name__)

FEW_READINGS = 40
"""A sensor with fewer readings than this cannot be a number."""


class Sensors:
    def __init__(self, history: History) -> None:
        self.timeline = timeline = Timeline(history)
        lasts = holds(history, timeline)
        self._of_changes = lasts is not None
        self.history, self.findings = clean(history, timeline)
        if history.target is None:
            self.label = Column("", ("normal",), np.zeros(len(history.times), np.intp))
        else:
            self.label = read_label(self.history).take(label_rows(self.history, timeline, self._of_changes))
        if lasts is not None and history.target:
            self.label = replace(self.label, weights=weights_of(lasts, self.label.codes))
        self.readings, self.skipped = read_sensors(self.history)
        if timeline.is_crowded():
            logger.warning("Many rows share their time with another. If subjects differ, give --subject-column.")
        self.ttls = {each.name: self._ttl(each) for each in self.readings}
        self.spans = {name: parse_duration(ttl) if ttl else None for name, ttl in self.ttls.items()}
        self.standing = [self._standing(each) for each in self.readings]
        """In each row, the reading that stands then."""

    def without(self, names: Collection[str]) -> "Sensors":
        rest = copy(self)
        rest.readings, rest.standing = (
            [each for each in own if each.name not in names] for own in (self.readings, self.standing)
        )
        return rest

    def is_counter(self, name: str) -> bool:
        return name in self.findings and self.findings[name].is_counter

    def as_numbers(self, binned: Sequence[Column]) -> tuple[Rows, Pace | None, list[str]]:
        """The rows for a model of numbers, its steps, and its counters. Any other sensor keeps its bins."""
        is_paced = not (self._of_changes or self.timeline.is_crowded())
        pace = pace_of(self.history, self.timeline, self.readings) if is_paced else None
        columns = [
            (own if pace else standing) if self._can_be_number(own, pace) else cut
            for own, standing, cut in zip(self.readings, self.standing, binned, strict=True)
        ]
        counters = [each.name for each in columns if self.is_counter(each.name) and not each.states]
        return rows_of(self.history, self.timeline, self.label, columns, self.spans, counters, pace), pace, counters

    def episodes(self) -> list[int]:
        """How many unbroken runs each state of the label has."""
        rows, waits = self.timeline.series(self.label.codes >= 0)
        begins = np.isnan(waits) | (np.diff(self.label.codes[rows], prepend=-1) != 0)
        return [*np.bincount(self.label.codes[rows][begins], minlength=len(self.label.states)).tolist()]

    def own_limits(
        self, place: int, response: float, is_leaned_on: bool, real: Flags, kept: Flags | bool = True
    ) -> Limits:
        """Those of the checks that look only at the sensor's own numbers, from the `kept` rows.

        `response` is how much the label moves it. In `real` rows, no reading is taken for an outlier.
        """
        column = self.readings[place]
        rows, waits = self.timeline.series((column.codes >= 0) & kept)
        if column.values is None or len(rows) < ENOUGH:
            return {}
        values, begins = (
            without_outliers(column.values[rows], real[rows]),
            ~(waits <= (self.spans[column.name] or np.inf)),
        )
        if not np.ptp(values):
            return {}
        if self.is_counter(column.name):
            return counter_texture(values, begins)
        # Where no other sensor can stand in, a jump is what a real change looks like.
        return texture(values, begins, response) | ({} if is_leaned_on else steadiness(values, begins, response))

    def _can_be_number(self, column: Column, pace: Pace | None) -> bool:
        """A switch cannot, nor a counter that counts down or has no steps to count in."""
        if column.values is None or np.count_nonzero(column.codes >= 0) < FEW_READINGS:
            return False
        if self.is_counter(column.name) and not (pace and self.findings[column.name].limits[1] == np.inf):
            return False
        return len(np.unique(column.values[column.codes >= 0])) > 2

    def _ttl(self, column: Column) -> str | None:
        on_change = self._of_changes and not is_polled(self.history, self.timeline, column.name)
        return self.timeline.ttl(column.codes >= 0, self.history.sent(column.name), on_change)

    def _standing(self, column: Column) -> Column:
        if not (self.ttls[column.name] or self.history.long or self._of_changes):
            return column
        return column.take(self.timeline.standing(self.history.sent(column.name), self.spans[column.name]))
