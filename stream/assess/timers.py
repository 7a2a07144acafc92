"""When time alone will next change a PIR: a report expires, an alert has waited long enough, or silence closes it."""

from heapq import heappop, heappush

from stream.assess.address import Key
from stream.assess.state import NEVER, State
from stream.assess.step import Step
from stream.model import Model


class Timers:
    """A cache: a new one works all of this out again from the state."""

    __slots__ = ("_expiries", "_model", "_room", "_state", "earliest", "examined")

    def __init__(self, model: Model, state: State) -> None:
        self._model = model
        self._state = state
        self.earliest = 0
        """Nothing is due before this. It may be too early, and never too late."""
        self.examined: int | None = None
        """In a model with steps, the last slice after the present one in which silence is known to change nothing."""
        self._expiries: list[tuple[int, Key]] | None = None
        """A heap. It keeps the entries of reports that have been replaced, until they come to the top."""
        self._room = 0
        """For more entries, before it is cheaper to make the heap again."""

    def due_before(self, time: int) -> int | None:
        if self.earliest < time:
            alerts = self._state.alerts.next_due(self._model.alerts)
            self.earliest = min(self._next_expiry(), alerts, self.closing_time())
        return self.earliest if self.earliest < time else None

    def unexamined(self, time: int) -> range:
        """The slices that begin before this time, and in which silence may change something."""
        timing, state = self._model.timing, self._state
        if timing is None or state.journal.checkpoint is None:
            return range(0)
        if not (self._model.reads_belief or (state.levels.stances and state.levels.revised_defaults())):
            return range(0)
        return range(max(timing.slice_of(state.clock.now), self.examined or 0) + 1, timing.slice_of(time - 1) + 1)

    def note_examined(self, index: int) -> None:
        self.examined = index

    def closing_time(self) -> int:
        if self._model.close_after is None or not self._state.output.is_open:
            return NEVER
        return self._state.clock.active + self._model.close_after

    def take_expiring(self, time: int) -> list[Key]:
        """The channels whose reports expire by then. The caller must expire them."""
        keys: dict[Key, None] = {}
        while self._next_expiry() <= time and self._expiries:
            keys[heappop(self._expiries)[1]] = None
        return [*keys]

    def note(self, step: Step) -> None:
        """Of what a step that has just been taken makes due."""
        for claim in step.claims:
            if claim.address.ttl is not None and (channel := self._state.channels.get(claim.key)):
                self._note_expiry(claim.key, channel.expires)
        self.examined = None
        if self._state.alerts.raised:
            self.earliest = min(self.earliest, self._state.alerts.next_due(self._model.alerts))
        if self._model.close_after is not None:
            self.earliest = min(self.earliest, self.closing_time())

    def _note_expiry(self, key: Key, expires: int) -> None:
        self.earliest = min(self.earliest, expires)
        if self._expiries is not None and expires < NEVER:
            heappush(self._expiries, (expires, key))
            self._room -= 1
            self._expiries = self._expiries if self._room else None

    def _next_expiry(self) -> int:
        channels = self._state.channels
        if self._expiries is None:
            self._expiries = sorted((each.expires, each.key) for each in channels if each.expires < NEVER)
            self._room = len(self._expiries) + 8
        while self._expiries:
            noted, key = self._expiries[0]
            if (channel := channels.get(key)) and channel.expires == noted:
                return noted
            heappop(self._expiries)
        return NEVER
