"""What a model is tried on: each subject's rows, what was reported in them, and what was true."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream.logs import Batch, LogError, LogOptions
from stream.messages.spelling import Spelling, listed
from stream.model import Model, Variable

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

WITHDRAWN = np.inf
"""In place of a reading: the sensor said that it has none, so its last one no longer stands."""
FOREVER = 2**63 - 1
"""The end of something that outlasts the log. Its negative is a start that is not known."""

_GAP = 20  # a wait of more than this many usual steps is a gap in the log
_CALM = ("0", "no", "false", "off", "absent", "none", "normal", "ok", "healthy", "good")


class Episode(NamedTuple):
    """A stretch of time for which a subject was truly in one state."""

    state: int
    start: int
    end: int
    rows: range


class Log(NamedTuple):
    """Reports, held in memory so that they can be replayed more than once."""

    batches: Sequence[Batch]
    options: LogOptions


@dataclass(frozen=True)
class Case:
    """Rows go subject by subject, each in time order. In a log of reports, a row is a time at which any came."""

    model: Model
    target: Variable
    normal: int
    """The target's state when there is nothing to detect."""
    times: Integers
    subjects: dict[str, range]
    """Each one's rows. A table with no subject column has one, with an empty name."""
    readings: dict[str, Floats]
    """By variable: the amount if it takes numbers, or else the index of the state. NaN is silence; see `WITHDRAWN`."""
    truth: Integers
    """The index of the target's state; -1 where the row's answer is not scored."""
    known: Flags
    """Whether a page in each row can be judged. A final outcome judges all of a subject's pages, but one answer."""
    episodes: Mapping[str, Sequence[Episode]]
    """By subject, in order, and of every state, including the normal one."""
    timed: bool = True
    holds: Integers | None = None
    """In a log of changes, how long each row holds."""
    has_gaps: bool = True
    """Whether a long wait means that nothing was recorded, and not that nothing happened."""
    log: Log | None = None
    """In place of `readings`."""

    @cached_property
    def begins(self) -> Flags:
        """Whether each row is its subject's first."""
        begins = np.zeros(len(self.times), bool)
        begins[[rows.start for rows in self.subjects.values()]] = True
        return begins

    @cached_property
    def usual_wait(self) -> int | None:
        """From one of a subject's rows to its next."""
        waits = np.diff(self.times)[~self.begins[1:]]
        return int(np.median(waits[waits > 0])) if waits.any() else None

    @cached_property
    def durations(self) -> Integers:
        """How long each row lasts. A subject's last, and one before a gap, last the usual wait."""
        if self.holds is not None:
            return self.holds
        waits, usual = np.diff(self.times), self.usual_wait or 0
        return np.append(np.where(self.begins[1:] | (self.has_gaps & (waits > _GAP * usual)), usual, waits), usual)

    @cached_property
    def weights(self) -> Floats:
        """How much each row counts in a score."""
        return np.ones(len(self.times)) if self.holds is None else np.maximum(self.holds, 1) / self.holds.mean()

    @cached_property
    def watched(self) -> float:
        """The time that all the subjects' rows last."""
        return float(self.durations.sum(dtype=float))

    @property
    def judged(self) -> float:
        """The part of that for which the truth is known."""
        return float(self._judged_before[-1])

    def judged_between(self, subject: str, start: int, end: int) -> float:
        return self._judged_by(subject, end) - self._judged_by(subject, start)

    def _judged_by(self, subject: str, time: int) -> float:
        row = self.row_at(subject, time)
        before, after = self._judged_before[row : row + 2].tolist()
        return float(min(before + max(time - int(self.times[row]), 0), after))

    @cached_property
    def _judged_before(self) -> Floats:
        return np.append(0, (self.durations * self.known).cumsum(dtype=float))

    def row_at(self, subject: str, time: int) -> int:
        """The subject's last row up to that time, or else its first."""
        rows = self.subjects[subject]
        return rows.start + max(int(self.times[rows.start : rows.stop].searchsorted(time, "right")) - 1, 0)


def episodes_of(states: Integers, times: Integers, rows: Integers, stop: int) -> Iterator[Episode]:
    """From one subject's labels, each with the time and the row from which it holds. Its rows end at `stop`."""
    changes = np.flatnonzero(np.diff(states, prepend=-1))
    edges, bounds = [*times[changes].tolist(), FOREVER], [*rows[changes].tolist(), stop]
    for n, state in enumerate(states[changes].tolist()):
        yield Episode(state, edges[n], edges[n + 1], range(bounds[n], bounds[n + 1]))


def states_of(readings: Floats, variable: Variable) -> Integers:
    """Of a variable that has states. -1 where there is no reading."""
    states = readings if variable.bins is None else np.searchsorted(variable.bins, readings, "right")
    return np.where(np.isfinite(readings), states, -1).astype(np.int64)


def carried(values: Floats, subjects: dict[str, range]) -> Floats:
    """Each missing value, or row of them, replaced by the subject's last one."""
    known = ~np.isnan(values.reshape(len(values), -1)[:, 0])
    known[[rows.start for rows in subjects.values()]] = True
    latest: Integers = np.maximum.accumulate(np.where(known, np.arange(len(values)), 0))
    return values.take(latest, axis=0)


def normal_state(target: Variable, truth: Integers, lasts: Integers | None, positive: str | None) -> int:
    """The calm one, or else the commonest."""
    if (calm := calm_state(target, positive)) is not None:
        return calm
    return int(np.bincount(truth[truth >= 0], None if lasts is None else lasts[truth >= 0]).argmax())


def calm_state(target: Variable, positive: str | None) -> int | None:
    """The other state than the `positive` one, or one whose name says that there is nothing to detect."""
    if positive is not None:
        if len(target.states) != 2 or (state := Spelling(target.states).index(positive)) is None:
            raise LogError(f"--positive picks one of two states; {target.name} has {listed(target.states)}.")
        return 1 - state
    return next((index for index, state in enumerate(target.states) if is_calm(state)), None)


def is_calm(word: str) -> bool:
    return word.lower() in _CALM
