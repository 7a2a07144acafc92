"""The alerts whose conditions hold. Each waits for its `for`, fires, and resolves when its condition ends."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from stream.assess.state.clock import NEVER
from stream.assess.state.levels import Levels, Stance
from stream.messages.events import AlertEvent
from stream.model.settings import Alert

AlertKey = tuple[str, str | None, str]
"""An alert's name, source and variable."""


class Raised(Struct, frozen=True, array_like=True):
    """An alert whose condition holds. It has an event once it has fired."""

    since: int
    event: AlertEvent | None = None
    no_data: bool = False
    """Whether the condition holds only with lost sensors' last readings counted."""
    step: int = -1
    """How many steps the PIR had taken before it was raised."""
    revised: tuple[tuple[str, Stance], ...] = ()
    """The defaults that had been revised when it last held on the reports that stood."""


class _Index(Struct, frozen=True):
    """What every step asks of the raised alerts. Thousands may be, on dead sensors, and few steps change any."""

    firing: list[str]
    lacking_data: list[str]
    waiting: dict[str, list[tuple[int, AlertKey]]]
    """By name, the longest waiting first."""
    on_belief: bool

    @classmethod
    def of(cls, raised: Mapping[AlertKey, Raised]) -> "_Index":
        firing, lacking, waiting, on_belief = {}, [], dict[str, list[tuple[int, AlertKey]]](), False
        for key, each in raised.items():
            if each.event is None:
                waiting.setdefault(key[0], []).append((each.since, key))
            else:
                firing[key[0]] = True
            if key[1] is None:
                on_belief = True
                if each.event and each.no_data:
                    lacking.append(key[0])
        return cls([*firing], lacking, waiting, on_belief)


class Alerts(Struct, eq=False):
    raised: Mapping[AlertKey, Raised] = {}
    reviewed: bool = False
    """Whether those on health are known to agree with the channels. It is not stored."""
    _indexed: tuple[Mapping[AlertKey, Raised], _Index] | None = None

    def is_firing(self, key: AlertKey) -> bool:
        return key in self.raised and self.raised[key].event is not None

    def firing(self) -> list[AlertEvent]:
        """The event with which each fired."""
        return [
            {**raised.event, "no_data": True} if raised.no_data else raised.event
            for raised in self.raised.values()
            if raised.event
        ]

    def firing_names(self) -> list[str]:
        return [*self._index().firing]

    def lacking_data(self) -> list[str]:
        return [*self._index().lacking_data]

    def any_on_belief(self) -> bool:
        return self._index().on_belief

    def next_due(self, alerts: Sequence[Alert]) -> int:
        """When the first of those that are waiting will fire."""
        waiting = self._index().waiting
        return min((waiting[each.name][0][0] + each.wait for each in alerts if each.name in waiting), default=NEVER)

    def due(self, alert: Alert, now: int) -> list[AlertKey]:
        """Those of this name that have waited long enough."""
        waiting = self._index().waiting.get(alert.name, ())
        return [key for _, key in takewhile(lambda each: each[0] + alert.wait <= now, waiting)]

    def note_reviewed(self, reviewed: bool) -> None:
        self.reviewed = reviewed

    def hold(self, key: AlertKey, now: int, step: int, wait: int) -> int | None:
        """Its condition holds. If it is to fire now, gives when the condition began."""
        if (raised := self.raised.get(key)) is None:
            self.raised = {**self.raised, key: (raised := Raised(now, step=step))}
        return raised.since if raised.event is None and now - raised.since >= wait else None

    def release(self, key: AlertKey) -> int | None:
        """Its condition does not hold. If it is to resolve now, gives when the condition began."""
        raised = self.raised.get(key)
        return raised.since if raised and self.withdraw([key]) else None

    def note_support(self, key: AlertKey, no_data: bool, levels: Levels) -> None:
        """What an alert on belief rests on."""
        old = self.raised[key]
        revised = old.revised if no_data else levels.revised_defaults()
        if (no_data, revised) != (old.no_data, old.revised):
            self.raised = {**self.raised, key: replace(old, no_data=no_data, revised=revised)}

    def forget_levels(self) -> None:
        self.raised = {key: replace(raised, revised=()) for key, raised in self.raised.items()}

    def withdraw(self, keys: Iterable[AlertKey]) -> list[AlertEvent]:
        """Drop these, and give the events of those that had fired."""
        kept = dict(self.raised)
        events = [event for key in keys if (event := kept.pop(key).event)]
        self.raised = kept
        return events

    def note_sent(self, events: Iterable[AlertEvent]) -> None:
        raised = dict(self.raised)
        for event in events:
            if event["status"] == "firing":
                key = event["name"], event["source"], event["variable"]
                raised[key] = replace(raised[key], event=event)
        self.raised = raised

    def stored(self) -> list[tuple[AlertKey, Raised]]:
        return [*self.raised.items()]

    def _index(self) -> _Index:
        if self._indexed is None or self._indexed[0] is not self.raised:
            self._indexed = self.raised, _Index.of(self.raised)
        return self._indexed[1]
