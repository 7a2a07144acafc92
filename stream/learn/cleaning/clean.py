"""History with only measurements left in it, and what was found on the way."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from stream.learn.cleaning.counters import counting_direction
from stream.learn.cleaning.limits import hard_limits
from stream.learn.cleaning.sentinels import find_sentinels, label_sentinels, shared_sentinels
from stream.learn.cleaning.series import Numbers, Series
from stream.learn.cleaning.wild import find_wild
from stream.learn.timeline import Timeline
from stream.logs.cells import spelled
from stream.logs.history import History

MOST_WORDS = 10
"""Of the error messages among a sensor's numbers, only the commonest become its codes."""


@dataclass
class Findings:
    """Of one column."""

    sentinels: dict[float, int] = field(default_factory=dict)
    """Each code, and the number of rows that have it."""
    words: list[str] = field(default_factory=list)
    wild: list[float] = field(default_factory=list)
    limits: tuple[float, float] = (-np.inf, np.inf)
    is_counter: bool = False

    @property
    def missing(self) -> tuple[str, ...]:
        return (*map(spelled, self.sentinels), *self.words)


def clean(history: History, timeline: Timeline) -> tuple[History, dict[str, Findings]]:
    """Each value that is no measurement becomes a withdrawn reading, as it will be under the learned model."""
    target = str(history.target)
    numeric = {str(name): cells.to_numpy() for name, cells in history.frame.items() if cells.dtype != "category"}
    label = numeric.pop(target, None)
    findings = {name: Findings(words=history.errors.get(name, [])[:MOST_WORDS]) for name in numeric}

    def take_out(name: str, values: Numbers, codes: list[float]) -> History:
        findings.setdefault(name, Findings()).sentinels = {code: int((values == code).sum()) for code in codes}
        return history.withdrawing(name, np.isin(values, codes))

    if label is not None:
        history = take_out(target, label, label_sentinels(label, numeric.values()))
    classes = pd.factorize(history.frame[target])[0] if history.target else np.zeros(len(history.times), np.intp)
    if history.long and history.target:
        classes = classes[timeline.standing(history.sent(target), None)]

    def series(name: str) -> Series:
        rows, waits = timeline.series(history.frame[name].notna().to_numpy())
        return Series(rows, numeric[name][rows], classes[rows], np.isnan(waits))

    for name, codes in shared_sentinels(numeric, {name: find_sentinels(series(name)) for name in numeric}).items():
        history = take_out(name, numeric[name], codes)
        readings, found = series(name), findings[name]
        if len(readings.rows):
            wild = find_wild(readings)
            history = history.withdrawing(name, np.isin(np.arange(len(classes)), readings.rows[wild]))
            found.wild, readings = readings.values[wild].tolist(), readings.without(wild)
            direction = counting_direction(readings)
            found.limits, found.is_counter = hard_limits(readings, direction), bool(direction)
    return history, findings
