"""The events of one commit. They are encoded as they come, and written on the way, so that few are in memory."""

import orjson

from stream.messages.events import Event
from stream.service.embedded.store import Entry
from stream.service.metrics import Tally

HELD_BYTES = 1 << 20
"""Of events, before they go into the transaction."""


class Batch:
    def __init__(self) -> None:
        self.tally = Tally()
        self.size = 0
        self._held: list[Entry] = []
        self._taken = 0

    def add(self, events: list[Event]) -> None:
        entries = [(event["pir"], orjson.dumps(event)) for event in events]
        self._held += entries
        for _, body in entries:
            self.size += len(body)
        self.tally.add(events)

    @property
    def is_full(self) -> bool:
        return self.size - self._taken > HELD_BYTES

    def take(self) -> list[Entry]:
        held, self._held, self._taken = self._held, [], self.size
        return held
