"""Carries notes from each shard to their model's fleet, and its orders back, over the forwarding topic.

Each message is written in the transaction that gave rise to it, and taken in by one of its receiver's. Notes that wait,
and the orders that a shard has, are in its checkpoint. So none is lost, and none counts twice.
"""

from collections.abc import Iterable, Iterator
from time import monotonic

import msgspec
from aiokafka import ConsumerRecord
from msgspec import Struct

from stream.assess import Assessor, Notes, Orders, fleet_name
from stream.service.kafka.shard import Shard
from stream.service.kafka.topics import Layout

_HEADERS = [("belief-stream-fleet", b"1")]
_WAIT_SECONDS = 1.0
"""Each message costs its receiver a commit, so notes are gathered for this long,"""
_WAIT_BYTES = 8 << 10
"""or until they would weigh on the checkpoint."""
_MESSAGE_BYTES = 64 << 10


class _Message(Struct):
    model: str
    notes: Notes | None = None
    orders: Orders | None = None


class Courier:
    def __init__(self, assessor: Assessor, layout: Layout) -> None:
        self._assessor, self._layout = assessor, layout

    def carries(self, record: ConsumerRecord) -> bool:
        return record.topic == self._layout.forwarded.name and _HEADERS[0] in record.headers

    def deliver(self, shard: Shard, record: ConsumerRecord) -> None:
        message = msgspec.json.decode(record.value, type=_Message)
        if message.orders == Orders():
            shard.link.orders.pop(message.model, None)
        elif message.orders is not None:
            shard.link.orders[message.model] = message.orders
        is_held = message.model in self._assessor.models and fleet_name(message.model) not in self._assessor.damaged
        if message.notes is not None and is_held:
            shard.publish(self._assessor.fleets.receive(message.model, message.notes))

    def collect(self, shards: Iterable[Shard]) -> None:
        """Send what is due."""
        for shard in shards:
            pending, is_due = shard.link.notes, monotonic() - shard.noted_at > _WAIT_SECONDS
            if pending and (is_due or len(msgspec.json.encode(pending)) > _WAIT_BYTES):
                shard.noted_at = monotonic()
                while pending:
                    model, notes = pending.popitem()
                    for value in _encoded(model, notes):
                        self._send(shard, self._layout.state.number_for(fleet_name(model)), value)
            for name, fleet in self._assessor.fleets.held.items():
                if self._layout.state.number_for(name) == shard.number:
                    self._broadcast(shard, name.removesuffix("/"), fleet.state.orders)

    def _broadcast(self, owner: Shard, model: str, orders: Orders) -> None:
        if orders != owner.sent_orders.get(model, Orders()):
            owner.sent_orders[model] = orders
            for number in range(self._layout.state.size):
                self._send(owner, number, msgspec.json.encode(_Message(model, orders=orders)))

    def _send(self, shard: Shard, number: int, value: bytes) -> None:
        shard.transaction.outbox.add(self._layout.forwarded, number, None, value, [*_HEADERS])
        shard.transaction.dirty = True


def _encoded(model: str, notes: Notes) -> Iterator[bytes]:
    if len(value := msgspec.json.encode(_Message(model, notes))) > _MESSAGE_BYTES:
        for half in notes.halves():
            yield from _encoded(model, half)
    elif notes:
        yield value
