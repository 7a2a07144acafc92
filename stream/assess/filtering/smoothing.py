"""Questions about other slices than the present: when a state began, what the past adds, and what is to come.

None of them changes the PIR's state. Each shows the beliefs some other moment, and then puts the present one back.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from itertools import accumulate
from math import exp, inf
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from stream.assess.address import IGNORED, Key
from stream.assess.beliefs import Beliefs, Moment
from stream.assess.compiled import Compiled
from stream.assess.filtering.timeline import Timeline
from stream.assess.numeric import Memory
from stream.assess.state import Channel, State
from stream.assess.state.journal import Checkpoint, Slice
from stream.model.variable import Table
from stream.network.transition import Evidence, Message

_PER_REPORT = 6
"""The microseconds that a report adds to a pass through its slice."""


class Run(NamedTuple):
    """Finished slices in a row that have the same evidence, and what that evidence comes from."""

    start: int
    length: int
    reports: Mapping[Key, Channel]
    held: Mapping[Key, Channel]
    counting: list[Channel]
    """Those of the reports that are not ignored."""
    silent: list[str]
    """The variables that are taken to have had their `otherwise` state."""


class Smoother:
    """It is good until the PIR next takes a step."""

    def __init__(self, compiled: Compiled, state: State, beliefs: Beliefs, timeline: Timeline) -> None:
        assert compiled.dynamics
        assert state.journal.checkpoint
        self._compiled = compiled
        self._state = state
        self._beliefs = beliefs
        self._timeline = timeline
        self._dynamics = compiled.dynamics
        self._transition = compiled.dynamics.transition
        self._checkpoint = state.journal.checkpoint
        self.timing = timeline.timing
        self.present = timeline.present
        self.oldest = self._checkpoint.index
        """The first slice that the journal reaches."""
        self.has_older = self._checkpoint.message is not None
        """Whether the PIR had slices before that one."""

    # When a state began

    def unbroken(self, name: str, state: int) -> Iterator[tuple[int, float]]:
        """Slices from the present one back, each with the probability that the variable has been in this state since.

        There are two backward passes, one with the state clamped. Their ratio is that probability for each state of
        the fixed variables, over which the beliefs then average. The checkpoint reaches one slice further back, but
        only for a variable that the next slice depends on.
        """
        sure = tuple(float(other == state) for other in range(len(self._compiled.model.names[name].states)))
        free = clamped = self._transition.flat
        before = None
        for index, evidence in self._backwards():
            before = self._timeline.filter.forward_to(index).message
            with_state = {**evidence, name: (*evidence.get(name, ()), sure)}
            clamped = self._transition.weights_before(clamped, with_state, before is None)
            free = self._transition.weights_before(free, evidence, before is None)
            top = max(*free, -1e300)  # both are scaled alike, which keeps their ratio
            free, clamped = [weight - top for weight in free], [weight - top for weight in clamped]
            yield index, self._share(before or self._transition.flat, clamped, free)
        linked = self._dynamics.slices.linked
        if before is not None and name in (names := [each.name for each in linked]):
            states = np.indices([len(each.states) for each in linked])[names.index(name)].ravel()
            in_state = np.where(states == state, np.reshape(clamped, self._dynamics.slices.shape), -inf)
            yield self.oldest - 1, self._share(before, in_state.ravel().tolist(), free)

    def _backwards(self) -> Iterator[tuple[int, Evidence]]:
        yield self.present, self._timeline.present_evidence()
        for point, evidence, count in reversed(self._evidence):
            for index in reversed(range(point.index, point.index + count)):
                yield index, evidence

    @cached_property
    def _evidence(self) -> list[tuple[Checkpoint, Evidence, int]]:
        return [*self._timeline.filter.runs(self.oldest, self.present)]

    def _share(self, before: Message, part: Message, whole: Message) -> float:
        """The probability of what has the backward message `part`, where all the evidence has `whole`."""
        shape = self._dynamics.slices.shape

        def by_fixed_state(after: Message) -> Table:
            return np.asarray(np.logaddexp.reduce(np.add(before, after).reshape(shape), axis=1))

        totals = by_fixed_state(whole)
        shares = by_fixed_state(part) - np.where(totals > -inf, totals, 0)
        if shape[0] == 1 or shares.max() == -inf:
            return min(exp(shares[0]), 1.0)
        total = self._beliefs.log_network_weight()
        with self._showing(replace(self._beliefs.moment, after=np.repeat(shares, shape[1]).tolist())):
            return min(exp(self._beliefs.log_network_weight() - total), 1.0)

    # What the past adds. Within each `without`, the beliefs are those of the present slice, at the same levels.

    def reports(self) -> list[Channel]:
        """Those on changing variables that bear on a slice in the journal. Replaced ones do not."""
        until = (
            self._state.clock.standing_from if self.oldest == self.present else self.timing.start_of(self.oldest + 1)
        )
        found = [*self._timeline.filter.reader.held(self._checkpoint.latest, self._own(self.oldest), until).values()]
        for each in self._state.journal.slices:
            for key, counted in each.counted.items():
                found.append(counted)
                # A report of the `otherwise` state replaces no other in its own slice, yet it is the one that is held.
                if (
                    (last := each.last_word(key))
                    and last is not counted
                    and last.stands
                    and last.address.settings.holds
                ):
                    found.append(last)
        return found

    def level(self, report: Channel) -> int:
        """The one that it counts at in its own slice."""
        return self._timeline.filter.reader.level(self.slice_of(report), report.address)

    def slice_of(self, report: Channel) -> int:
        """The first in the journal in which it counts."""
        return max(self.timing.slice_of(report.time), self.oldest)

    @cached_property
    def runs(self) -> list[Run]:
        """Those of the journal, oldest first."""
        reader, runs = self._timeline.filter.reader, []
        for point, evidence, count in self._evidence:
            own = self._own(point.index)
            held = reader.held(point.latest, own, self.timing.start_of(point.index + 1))
            reports = {**held, **own.counted} if own else held
            counting = [each for each in reports.values() if reader.level(point.index, each.address) != IGNORED]
            reported = {each.variable for each in counting}
            silent = [name for name in self._dynamics.quiet if name in evidence and name not in reported]
            runs.append(Run(point.index, count, reports, held, counting, silent))
        return runs

    def silences(self) -> dict[str, int]:
        """In how many slices of the journal each variable is taken to have had its `otherwise` state."""
        counts: Counter[str] = Counter()
        for run in self.runs if self._dynamics.defaulting else ():
            counts.update(dict.fromkeys(run.silent, run.length))
        return counts

    def without_report(self, report: Channel) -> AbstractContextManager[None]:
        """As if it were retracted. One that is held from before the journal is left out only as far back as that."""
        start, state = self.slice_of(report), self._state.snapshot()
        point = self._timeline.filter.forward_to(start)
        latest = {key: each for key, each in point.latest.items() if each is not report}
        state.journal.fold_into(replace(point, latest=latest))
        if self.timing.slice_of(report.time) == start:
            state.journal.withdraw(start, report)
        return self._showing_present(Timeline(self._compiled, state, self._beliefs))

    def without_channel(self, key: Key) -> AbstractContextManager[None]:
        """The same for all of a channel's reports, so that none that was replaced takes another's place."""
        state = self._state.snapshot()
        if (older := self._checkpoint.latest.get(key)) and older.stands and older.address.settings.holds:
            latest = {other: each for other, each in self._checkpoint.latest.items() if other != key}
            state.journal.fold_into(replace(self._checkpoint, latest=latest))
        for each in self._state.journal.slices:
            for report in each.reports.get(key, ()):
                if report.stands:
                    state.journal.withdraw(each.index, report)
        return self._showing_present(Timeline(self._compiled, state, self._beliefs))

    def without(
        self, channels: Collection[Key] = (), silences: Collection[str] = (), older: bool = False
    ) -> AbstractContextManager[None]:
        """As if these were not known: some channels' reports and some variables' silences in the journal, and with
        `older` all that was observed before it. Unlike a retraction, a report that goes leaves no silence behind.
        """
        reader, memory = self._timeline.filter.reader, self._memory_without(channels)
        message = self._unobserved if older else self._checkpoint.message
        for run in self.runs:
            evidence, memory = reader.evidence(run.start, _but(run.reports, channels), run.held, memory)
            evidence |= {name: self._dynamics.quiet[name] for name in run.silent if name not in silences}
            message = self._transition.forward(message, evidence, run.length)
        return self._showing(replace(self._present_without(channels), before=message, memory=memory))

    def without_present(self, channels: Collection[Key]) -> AbstractContextManager[None]:
        """As if these had not yet reported in the present slice."""
        return self._showing(self._present_without(channels))

    def _present_without(self, channels: Collection[Key]) -> Moment:
        now = self._beliefs.moment
        return replace(now, reports=_but(now.reports, channels), held=_but(now.held, channels))

    @cached_property
    def _unobserved(self) -> Message:
        count = max(self.oldest - self.timing.slice_of(self._state.journal.began), 1)
        return self._transition.forward(None, {}, count)

    def _memory_without(self, channels: Collection[Key]) -> Memory:
        """The summaries of a number's older readings go with the last of its channels."""
        numbers = self._compiled.model.numbers
        gone = {name for _, name in channels} - {key[1] for key in self._channels if key not in channels}
        return {
            name: trace
            for name, trace in self._checkpoint.memory.items()
            if (summary.subject if (summary := numbers[name].summary) else name) not in gone
        }

    @cached_property
    def _channels(self) -> set[Key]:
        return {*self._beliefs.moment.reports, *(each.key for run in self.runs for each in run.counting)}

    def _own(self, index: int) -> Slice | None:
        found = self._state.journal.slice_from(index)
        return found if found and found.index == index else None

    # What is to come

    def at(self, index: int) -> AbstractContextManager[None]:
        """Within this the beliefs are at a later slice, with no evidence after the present: none held, none implied."""
        moment = self._beliefs.moment
        if index > self.present:
            reader = self._timeline.filter.reader
            evidence, memory = reader.evidence(self.present, moment.reports, moment.held, moment.memory)
            message = self._transition.forward(moment.before, evidence)
            moment = Moment(self._transition.forward(message, {}, index - self.present - 1), index=index, memory=memory)
        return self._showing(moment)

    # For searches, which count their work

    @cached_property
    def coupled(self) -> list[str]:
        """Once these are known, the slice before says nothing more of any variable in the present one."""
        slices, network = self._dynamics.slices, self._compiled.model.network
        if self._beliefs.moment.before is None or not slices.linked:
            return []
        families = (name for each in network.values() if each.then for name in (*each.parents, each.name))
        return [*dict.fromkeys([*(each.name for each in slices.fixed), *families])]

    @property
    def slice_effort(self) -> float:
        """Roughly how many microseconds it takes to pass a message through one slice."""
        return 40 + self._transition.network.size.bytes_per_pir / 16_000 + len(self._transition.flat) / 4

    def effort_from(self, index: int, left_out: int = 0) -> float:
        """The same for filtering again from this slice to the present one, with so many reports left out."""
        slices = self._state.journal.slices
        count = len(slices) - bisect_left(slices, index, key=attrgetter("index"))
        passes = min(self.present - index, (count + 1) * (self._dynamics.slices.shape[1] + 1))
        return (passes + 1) * self.slice_effort + _PER_REPORT * max(self._counted_in_last[count] - left_out, 0)

    @cached_property
    def _counted_in_last(self) -> list[int]:
        """How many reports count in the journal's last so many slices."""
        return [0, *accumulate(len(each.counted) for each in reversed(self._state.journal.slices))]

    @contextmanager
    def _showing_present(self, timeline: Timeline) -> Iterator[None]:
        with self._showing(self._beliefs.moment):
            timeline.show_present()
            yield

    @contextmanager
    def _showing(self, moment: Moment) -> Iterator[None]:
        present = self._beliefs.moment
        try:
            self._beliefs.show(moment)
            yield
        finally:
            self._beliefs.show(present)


def _but(reports: Mapping[Key, Channel], channels: Collection[Key]) -> dict[Key, Channel]:
    return {key: each for key, each in reports.items() if key not in channels}
