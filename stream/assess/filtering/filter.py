"""Forward and backward messages over a PIR's journal. It is only a cache."""

from bisect import bisect_right
from collections.abc import Iterator
from operator import attrgetter

from stream.assess.compiled import Compiled
from stream.assess.filtering.evidence import Latest, SliceReader
from stream.assess.numeric import Memory
from stream.assess.state import State
from stream.assess.state.journal import Checkpoint
from stream.network.transition import Evidence, Message

_INDEX = attrgetter("index")


class Filter:
    """It keeps the forward message into each slice that it has passed, so a late report costs only the slices since."""

    def __init__(self, compiled: Compiled, state: State) -> None:
        assert compiled.dynamics
        self._state = state
        self._transition = compiled.dynamics.transition
        self.reader = SliceReader(compiled, state)
        self._known: list[Checkpoint] = []
        """Oldest first, from the journal's own."""

    @property
    def nbytes(self) -> int:
        traces = len(self._known[-1].memory) if self._known else 0
        return len(self._known) * (150 + 32 * len(self._transition.flat) + 150 * traces)

    def forward_to(self, index: int) -> Checkpoint:
        """What all the slices before this one mean for it."""
        known = self._known
        if not known:
            assert self._state.journal.checkpoint
            known.append(self._state.journal.checkpoint)
        place = len(known) if known[-1].index <= index else bisect_right(known, index, key=_INDEX)
        point = known[place - 1]
        while point.index < index:
            evidence, count, latest, memory = self._run_from(point, index)
            message = self._transition.forward(point.message, evidence, count)
            point = Checkpoint(point.index + count, message, latest, memory)
            known.insert(place, point)
            place += 1
        return point

    def runs(self, start: int, end: int) -> Iterator[tuple[Checkpoint, Evidence, int]]:
        """The finished slices from `start` up to `end`, as runs of so many that have the same evidence."""
        while start < end:
            point = self.forward_to(start)
            evidence, count, *_ = self._run_from(point, end)
            yield point, evidence, count
            start += count

    def backward_to(self, index: int, present: int, evidence: Evidence) -> Message:
        """What all the slices after this one say of it. `evidence` is that of the present one."""
        message = self._transition.backward(self._transition.flat, evidence)
        for _, finished, count in reversed([*self.runs(index + 1, present)]):
            message = self._transition.backward(message, finished, count)
        return message

    def fold_before(self, index: int) -> Checkpoint:
        """The slices before this one will never change again."""
        known = self._known
        while len(known) > 1 and known[1].index <= index:
            del known[0]
        if not known or known[0].index < index:
            self.forward_to(index)
            del known[: bisect_right(known, index, key=_INDEX) - 1]
        return known[0]

    def forget_after(self, index: int) -> None:
        """The evidence in this slice has changed."""
        known = self._known
        while known and known[-1].index > index:
            known.pop()

    def forget_all(self) -> None:
        self._known.clear()

    def forget_between(self, start: int, end: int) -> None:
        """Those that are known of the slices from `start` up to `end` are no longer wanted."""
        del self._known[
            bisect_right(self._known, start - 1, key=_INDEX) : bisect_right(self._known, end - 1, key=_INDEX)
        ]

    def _run_from(self, point: Checkpoint, end: int) -> tuple[Evidence, int, Latest, Memory]:
        """The evidence in this slice, how many in a row have the same, and what is carried on after them."""
        index, coming = point.index, self._state.journal.slice_from(point.index)
        own = coming if coming and coming.index == index else None
        evidence, latest, memory = self.reader.finished(point, own)
        if own or end == index + 1:
            return evidence, 1, latest, memory
        count = min(end, coming.index if coming else end, self.reader.same_until(point)) - index
        return evidence, count, latest, memory
