"""The alerts whose conditions hold. Each waits for its `for`, fires, and resolves when its condition ends."""

from collections.abc import Iterable, Mapping, Sequence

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


class Alerts(Struct, eq=False):
    raised: Mapping[AlertKey, Raised] = {}

    def is_firing(self, key: AlertKey) -> bool:
        return key in self.raised and self.raised[key].event is not None

    def firing(self) -> list[AlertEvent]:
        """The event with which each fired."""
        return [
            {**raised.event, "no_data": True} if raised.no_data else raised.event
            for raised in self.raised.values()
            if raised.event
        ]

    def lacking_data(self) -> list[str]:
        return [key[0] for key, raised in self.raised.items() if raised.event and raised.no_data]

    def next_due(self, alerts: Sequence[Alert]) -> int:
        """When the first of those that are waiting will fire."""
        waits = {alert.name: alert.wait for alert in alerts}
        return min((each.since + waits[key[0]] for key, each in self.raised.items() if not each.event), default=NEVER)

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
