"""One partition of state, with the input that feeds it: the unit that moves between workers.

The rules that it keeps:
- Its events, forwarded records, states and checkpoint are written in one transaction, or not at all.
- Its producer's transactional id is the shard's own. Starting that producer fences out every earlier owner, and only
  then is the state read. So whatever the consumer group believes, only one worker can commit on top of a given state.
- After any failure it is thrown away, and claimed afresh.
"""

from collections.abc import Sequence
from time import monotonic, time_ns
from typing import Any, Self

import msgspec
import orjson
from aiokafka import AIOKafkaProducer

from stream.assess import Link
from stream.messages.events import Event
from stream.service.kafka.cluster import Cluster, ClusterError
from stream.service.kafka.inbox import Inbox
from stream.service.kafka.outbox import Outbox
from stream.service.kafka.records import InputRecord, event_record
from stream.service.kafka.saved import CHECKPOINT, SavedStates, records_of
from stream.service.kafka.topics import Layout
from stream.service.metrics import Tally

_FORMAT = 2
_STARTING = "starting transactions (a lone broker needs transaction.state.log.replication.factor=1 and min.isr=1)"


class Transaction:
    """What a shard has done since its last commit."""

    def __init__(self) -> None:
        self.outbox = Outbox(transactional=True)
        self.events = Tally()
        self.batch = b""
        """What orders its events among the shard's others."""
        self.records: list[InputRecord] = []
        self.stored: list[str] = []
        """The PIRs whose state it writes."""
        self.forwarded = 0
        self.dirty = False
        """Whether there is anything to commit."""


class Shard:
    def __init__(
        self, layout: Layout, number: int, producer: AIOKafkaProducer, checkpoint: dict[str, Any], parts: dict[str, int]
    ) -> None:
        self._layout = layout
        self.number = number
        self.producer = producer
        self.inbox = Inbox(checkpoint)
        self.floor: int = checkpoint.get("floor", 0)
        """The highest sequence of any PIR that it has forgotten."""
        self._batch: int = checkpoint.get("batch", 0)
        self.link = link_in(checkpoint)
        self.sent_orders = dict(self.link.orders)
        """By model, as far as it knows. Sending the same orders again does no harm."""
        self.noted_at = monotonic()
        self._parts = parts
        self.committed_at = monotonic()
        self.transaction = Transaction()
        self.reorder_until = 0.0
        """Until then, by the processor's clock, records wait to be reordered: a PIR's may be in several partitions."""

    @classmethod
    async def claim(cls, cluster: Cluster, layout: Layout, number: int, saved: SavedStates) -> Self:
        """Its PIRs' states are read into `saved`."""
        producer = cluster.producer(transactional_id=f"{layout.group}-{number}", retry_backoff_ms=20)
        await cluster.start(producer, _STARTING)
        try:
            await saved.catch_up([number])
            checkpoint = checked(saved.checkpoints.get(number), layout)
            if not checkpoint and number:
                # A partition that was added to the state topic has no checkpoint, as at a first start. Partition 0's
                # checkpoint has the original number of partitions, and so tells the two apart.
                await (first := SavedStates(cluster, layout.state)).catch_up([0])
                checked(first.checkpoints.get(0), layout)
        except BaseException:
            await cluster.stop(producer)
            raise
        return cls(layout, number, producer, checkpoint, saved.parts)

    def publish(self, events: Sequence[Event], cause: InputRecord | None = None) -> None:
        """All of them, or none if it raises."""
        transaction = self.transaction
        if not transaction.batch:
            self._batch = max(self._batch + 1, time_ns() // 10**6)
            transaction.batch = b"%d" % self._batch
        records, layout, order = [], self._layout, transaction.events.size
        for event in events:
            records.append(event_record(layout, event, transaction.batch, order, cause))
            order += 1
        for record in records:
            transaction.outbox.add(*record)
        transaction.events.add(events)
        transaction.dirty = True

    def forward(self, record: InputRecord, number: int) -> None:
        self.transaction.outbox.add(
            self._layout.forwarded, number, record.key, record.value, record.forwarding_headers()
        )
        self.transaction.forwarded += 1

    def store(self, pir: str, state: bytes) -> None:
        self._write(pir, state)
        self.transaction.stored.append(pir)

    def forget(self, pir: str, sequence: int) -> None:
        self._write(pir, None)
        self.floor = max(self.floor, sequence)

    def _write(self, pir: str, state: bytes | None) -> None:
        records, parts = records_of(pir, state, self._parts.pop(pir, 0))
        if parts:
            self._parts[pir] = parts
        for key, value in records:
            self.transaction.outbox.add(self._layout.state, self.number, key, value)
        self.transaction.dirty = True

    async def commit(self) -> Transaction:
        transaction, self.transaction = self.transaction, Transaction()
        checkpoint = {"format": _FORMAT, "shards": self._layout.state.size, "floor": self.floor, "batch": self._batch}
        checkpoint |= self.inbox.checkpoint() | {"link": msgspec.to_builtins(self.link)}
        transaction.outbox.add(self._layout.state, self.number, CHECKPOINT, orjson.dumps(checkpoint))
        await self.producer.begin_transaction()
        # aiokafka would commit a transaction in which a write had failed, so each is waited for first.
        await transaction.outbox.send(self.producer)
        await self.producer.commit_transaction()
        self.committed_at = monotonic()
        return transaction


def link_in(checkpoint: dict[str, Any]) -> Link:
    return msgspec.convert(checkpoint.get("link", {}), Link)


def checked(saved: bytes | None, layout: Layout) -> dict[str, Any]:
    if saved is None:
        return {}
    name = layout.state.name
    try:
        checkpoint: dict[str, Any] = orjson.loads(saved)
        if checkpoint["format"] > _FORMAT:
            raise ClusterError(f"The state topic {name} was written by a newer release. Upgrade, or raise --run.")
        link_in(checkpoint)
        if checkpoint["shards"] != layout.state.size:
            raise ClusterError(
                f"The state topic {name} has {layout.state.size} partitions, but its PIRs were spread over "
                f"{checkpoint['shards']}. That number must never change: raise --run to start afresh."
            )
    except (ValueError, KeyError, TypeError, msgspec.DecodeError):
        raise ClusterError(
            f"The checkpoint in the state topic {name} cannot be read. Raise --run to start afresh."
        ) from None
    return checkpoint
