"""Questions about other slices than the present: when a state began, what the past adds, and what is to come.

None of them changes the PIR's state. Each shows the beliefs some other moment, and then puts the present one back.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from functools import cached_property
from itertools import accumulate
from math import exp, inf
from operator import attrgetter

import numpy as np
from msgspec.structs import replace

from stream.assess.address import Key
from stream.assess.beliefs import Beliefs, Moment
from stream.assess.compiled import Compiled
from stream.assess.filtering.timeline import Timeline
from stream.assess.state import Channel, State
from stream.assess.state.journal import Checkpoint, Slice
from stream.model.variable import Table
from stream.network.transition import Evidence, Message

_PER_REPORT = 6
"""The microseconds that a report adds to a pass through its slice."""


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
        for point, evidence, count in reversed(self._runs):
            for index in reversed(range(point.index, point.index + count)):
                yield index, evidence

    @cached_property
    def _runs(self) -> list[tuple[Checkpoint, Evidence, int]]:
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

    def silences(self) -> dict[str, int]:
        """In how many slices of the journal each variable is taken to have had its `otherwise` state."""
        counts: Counter[str] = Counter()
        reader = self._without_otherwise(self._compiled.model.network).filter.reader
        for point, evidence, count in self._runs if self._dynamics.defaulting else ():
            reported, *_ = reader.finished(point, self._own(point.index))
            counts.update({name: count for name in evidence if name not in reported})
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

    def without_silence(self, name: str) -> AbstractContextManager[None]:
        """As if the variable had no `otherwise`, in the slices of the journal."""
        return self._showing_present(self._without_otherwise([name]))

    def without_older(self) -> AbstractContextManager[None]:
        """As if nothing had been observed in the slices before the journal's."""
        count, state = max(self.oldest - self.timing.slice_of(self._state.journal.began), 1), self._state.snapshot()
        state.journal.fold_into(replace(self._checkpoint, message=self._transition.forward(None, {}, count)))
        return self._showing_present(Timeline(self._compiled, state, self._beliefs))

    def _without_otherwise(self, names: Collection[str]) -> Timeline:
        compiled = copy(self._compiled)
        compiled.dynamics = dynamics = copy(self._dynamics)
        dynamics.defaulting = [each for each in dynamics.defaulting if each.name not in names]
        return Timeline(compiled, self._state.snapshot(), self._beliefs)

    def _own(self, index: int) -> Slice | None:
        found = self._state.journal.slice_from(index)
        return found if found and found.index == index else None

    # What is to come

    def at(self, index: int) -> AbstractContextManager[None]:
        """Within this the beliefs are at a later slice, with no evidence after the present: none held, none implied."""
        moment = self._beliefs.moment
        if index > self.present:
            message = self._transition.forward(moment.before, self._timeline.present_evidence())
            moment = Moment(self._transition.forward(message, {}, index - self.present - 1))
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

    def effort_from(self, index: int) -> float:
        """The same for filtering again, from this slice to the present one."""
        slices = self._state.journal.slices
        count = len(slices) - bisect_left(slices, index, key=attrgetter("index"))
        passes = min(self.present - index, (count + 1) * (self._dynamics.slices.shape[1] + 1))
        return (passes + 1) * self.slice_effort + _PER_REPORT * self._counted_in_last[count]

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
