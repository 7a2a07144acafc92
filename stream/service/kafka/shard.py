"""One partition of state, with the input that feeds it: the unit that moves between workers.

The rules that it keeps:
- Its events, forwarded records, states and checkpoint are written in one transaction, or not at all.
- Its producer's transactional id is the shard's own. Starting that producer fences out every earlier owner, and only
  then is the state read. So whatever the consumer group believes, only one worker can commit on top of a given state.
- After any failure it is thrown away, and claimed afresh.
"""

from collections.abc import Iterable
from typing import Any, Self

import orjson
from aiokafka import AIOKafkaProducer, TopicPartition

from stream.messages.events import Event
from stream.service.kafka.cluster import Cluster, ClusterError
from stream.service.kafka.inbox import Inbox
from stream.service.kafka.outbox import Outbox
from stream.service.kafka.records import InputRecord, post_event
from stream.service.kafka.topics import Layout

CHECKPOINT = b"/checkpoint"
"""The one key in the state topic that is not a PIR's name."""
_FORMAT = 1
_STARTING = "starting transactions (a lone broker needs transaction.state.log.replication.factor=1 and min.isr=1)"


class Transaction:
    """What a shard has done since its last commit."""

    def __init__(self) -> None:
        self.outbox = Outbox(transactional=True)
        self.events: list[Event] = []
        self.records: list[InputRecord] = []
        self.stored: list[str] = []
        """The PIRs whose state it writes."""
        self.forwarded = 0
        self.dirty = False
        """Whether there is anything to commit."""


class Shard:
    def __init__(self, layout: Layout, number: int, producer: AIOKafkaProducer, checkpoint: dict[str, Any]) -> None:
        self._layout = layout
        self.number = number
        self.producer = producer
        self.inbox = Inbox(checkpoint)
        self.transaction = Transaction()
        self.reorder_until = 0.0
        """Until then, by the processor's clock, records wait to be reordered: a PIR's may be in several partitions."""

    @classmethod
    async def claim(cls, cluster: Cluster, layout: Layout, number: int) -> tuple[Self, dict[bytes, bytes]]:
        """The shard, and its PIRs' saved states by name."""
        producer = cluster.producer(transactional_id=f"{layout.group}-{number}", retry_backoff_ms=20)
        await cluster.start(producer, _STARTING)
        try:
            states = await _read_states(cluster, layout, number)
            checkpoint = _checked(states.pop(CHECKPOINT, None), layout)
            if not checkpoint and number:
                # A partition that was added to the state topic has no checkpoint, as at a first start. Partition 0's
                # checkpoint has the original number of partitions, and so tells the two apart.
                _checked((await _read_states(cluster, layout, 0)).get(CHECKPOINT), layout)
        except BaseException:
            await cluster.stop(producer)
            raise
        return cls(layout, number, producer, checkpoint), states

    def publish(self, events: Iterable[Event], cause: InputRecord | None = None) -> None:
        transaction = self.transaction
        transaction.dirty = True
        for event in events:
            post_event(transaction.outbox, self._layout, event, len(transaction.events), cause)
            transaction.events.append(event)

    def forward(self, record: InputRecord, number: int) -> None:
        self.transaction.outbox.add(
            self._layout.forwarded, number, record.key, record.value, record.forwarding_headers()
        )
        self.transaction.forwarded += 1

    def store(self, pir: str, state: bytes) -> None:
        self.transaction.dirty = True
        self.transaction.outbox.add(self._layout.state, self.number, pir.encode(), state)
        self.transaction.stored.append(pir)

    async def commit(self) -> Transaction:
        transaction, self.transaction = self.transaction, Transaction()
        checkpoint = {"format": _FORMAT, "shards": self._layout.state.size, **self.inbox.checkpoint()}
        transaction.outbox.add(self._layout.state, self.number, CHECKPOINT, orjson.dumps(checkpoint))
        await self.producer.begin_transaction()
        # aiokafka would commit a transaction in which a write had failed, so each is waited for first.
        await transaction.outbox.send(self.producer)
        await self.producer.commit_transaction()
        return transaction


async def _read_states(cluster: Cluster, layout: Layout, number: int) -> dict[bytes, bytes]:
    partition = TopicPartition(layout.state.name, number)
    latest: dict[bytes, bytes] = {}
    async for records in cluster.read({partition: 0}, await cluster.ends([partition])):
        latest.update((record.key, record.value) for record in records)
    return {key: value for key, value in latest.items() if value is not None}


def _checked(saved: bytes | None, layout: Layout) -> dict[str, Any]:
    if saved is None:
        return {}
    name = layout.state.name
    try:
        checkpoint: dict[str, Any] = orjson.loads(saved)
        if checkpoint["format"] > _FORMAT:
            raise ClusterError(f"The state topic {name} was written by a newer release. Upgrade, or raise --run.")
        if checkpoint["shards"] != layout.state.size:
            raise ClusterError(
                f"The state topic {name} has {layout.state.size} partitions, but its PIRs were spread over "
                f"{checkpoint['shards']}. That number must never change: raise --run to start afresh."
            )
    except (ValueError, KeyError, TypeError):
        raise ClusterError(
            f"The checkpoint in the state topic {name} cannot be read. Raise --run to start afresh."
        ) from None
    return checkpoint
