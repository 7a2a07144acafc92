"""A journal as it is stored, and as it is read under a model that may have changed."""

from collections.abc import Callable, Iterable, Sequence
from math import inf

import numpy as np
from msgspec import Struct

from stream.assess.dynamics import Dynamics
from stream.assess.numeric import Trace
from stream.assess.state.channels import Channel, StoredChannel
from stream.assess.state.journal import Checkpoint, Journal, Span
from stream.model import Variable

Axes = list[tuple[str, tuple[str, ...]]]
"""Variables and their states."""


class StoredJournal(Struct):
    """It has times where the journal has slices, since the step may change."""

    began: int
    start: int
    fixed: Axes
    linked: Axes
    message: list[float | None] | None
    """Over those variables. None stands for the logarithm of 0."""
    latest: list[StoredChannel]
    reports: list[StoredChannel]
    spans: list[Span]
    memory: list[tuple[str, str, Trace]] = []
    """Each trace's name, and what it is a trace of."""
    step: int = 0

    @classmethod
    def of(cls, journal: Journal, dynamics: Dynamics) -> "StoredJournal | None":
        if (point := journal.checkpoint) is None:
            return None
        start_of, slices = dynamics.timing.start_of, dynamics.slices
        return cls(
            journal.began,
            start_of(point.index),
            _axes(slices.fixed),
            _axes(slices.linked),
            None if point.message is None else [None if weight == -inf else weight for weight in point.message],
            [StoredChannel.of(key, report) for key, report in point.latest.items()],
            [
                StoredChannel.of(key, report)
                for each in journal.slices
                for key, reports in each.reports.items()
                for report in reports
            ],
            [_converted(span, start_of) for span in journal.spans],
            [(name, dynamics.traces[name], trace) for name, trace in point.memory.items()],
            dynamics.timing.step,
        )

    def journal(self, dynamics: Dynamics, read: Callable[[Sequence[StoredChannel]], Iterable[Channel]]) -> Journal:
        """`read` leaves out the reports that the model cannot use."""
        slice_of = dynamics.timing.slice_of
        message = None if self.message is None else self._message_for(dynamics, self.message)
        start = slice_of(self.began if message is None else self.start)
        memory = self._memory_for(dynamics)
        checkpoint = Checkpoint(start, message, {report.key: report for report in read(self.latest)}, memory)
        journal = Journal(checkpoint, self.began, (), tuple(_converted(span, slice_of) for span in self.spans))
        for report in read(self.reports):
            journal.add(max(slice_of(report.time), start), report)
        return journal

    def _memory_for(self, dynamics: Dynamics) -> dict[str, Trace]:
        """A summary that has been renamed takes the trace that means the same and has lost its name."""
        memory = {name: trace for name, meaning, trace in self.memory if dynamics.traces.get(name) == meaning}
        orphans = {meaning: trace for name, meaning, trace in self.memory if name not in memory}
        heirs = {name: orphans[meaning] for name, meaning in dynamics.traces.items() if meaning in orphans}
        return heirs | memory

    def _message_for(self, dynamics: Dynamics, stored: list[float | None]) -> Sequence[float]:
        """What is known of the variables that still link steps is kept. Any new one is as in a first step."""
        logs = [-inf if weight is None else weight for weight in stored]
        fixed, linked = _axes(dynamics.slices.fixed), _axes(dynamics.slices.linked)
        if (fixed, linked) == (self.fixed, self.linked):
            return logs
        old, new = _labels(self.fixed, self.linked), _labels(fixed, linked)
        kept = [label for label in new if label in old]
        known = np.reshape(logs, [len(states) for _, states in self.fixed + self.linked])
        for place, label in enumerate(old):
            if label in kept:
                states, wanted = (self.fixed + self.linked)[place][1], (fixed + linked)[new.index(label)][1]
                known = known.take([states.index(state) for state in wanted], place)
        known = _summed(known, [place for place, label in enumerate(old) if label not in kept])
        order = [*map(old.index, kept), *(place for place, label in enumerate(old) if label not in kept)]
        known = known.transpose(order).reshape([len(label[2]) if label in kept else 1 for label in new])

        first = np.reshape(dynamics.transition.forward(None, {}), [len(states) for _, states in fixed + linked])
        first = np.maximum(first, -700)  # a state that cannot come first may well have been reached since
        first = first - _summed(first, [place for place, label in enumerate(new) if label not in kept and label[0]])
        message: list[float] = (known + first - (known + first).max()).ravel().tolist()
        return message


def _axes(variables: Sequence[Variable]) -> Axes:
    return [(variable.name, variable.states) for variable in variables]


def _labels(fixed: Axes, linked: Axes) -> list[tuple[bool, str, frozenset[str]]]:
    """What makes a variable the same one: whether it changes, its name, and its states in any order."""
    return [(place >= len(fixed), name, frozenset(states)) for place, (name, states) in enumerate(fixed + linked)]


def _summed(logs: np.ndarray, axes: Sequence[int]) -> np.ndarray:
    for axis in axes:
        logs = np.logaddexp.reduce(logs, axis=axis, keepdims=True)
    return logs


def _converted(span: Span, convert: Callable[[int], int]) -> Span:
    return Span(span.key, span.level, convert(span.start), None if span.end is None else convert(span.end))
