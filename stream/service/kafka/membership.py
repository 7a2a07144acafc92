"""A worker's membership of the consumer group, and the input partitions that are assigned to it."""

import asyncio
import logging
from collections.abc import Iterable, Mapping, Sequence

from aiokafka import ConsumerRebalanceListener, ConsumerRecord, TopicPartition, errors

from stream.service.kafka.assignor import ShardAssignor
from stream.service.kafka.cluster import Cluster, ClusterError, Offsets
from stream.service.kafka.progress import Progress
from stream.service.kafka.registry import Schemas
from stream.service.kafka.topics import Layout

Fetched = Mapping[TopicPartition, Sequence[ConsumerRecord]]

_REBALANCE_SECONDS = 30
_log = logging.getLogger(__name__)


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, cluster: Cluster, layout: Layout, lock: asyncio.Lock, schemas: Schemas) -> None:
        """Partitions are not given up while `lock` is held."""
        self._cluster, self._layout, self._lock, self._schemas = cluster, layout, lock, schemas
        session = cluster.options.session_timeout
        self._rebalance_seconds = max(_REBALANCE_SECONDS, session)
        self.heartbeat_seconds = min(1, session / 4)
        self._consumer = cluster.consumer(
            group_id=layout.group,
            partition_assignment_strategy=[ShardAssignor(layout)],
            auto_offset_reset="none",
            session_timeout_ms=int(session * 1000),
            heartbeat_interval_ms=int(self.heartbeat_seconds * 1000),
            rebalance_timeout_ms=int(self._rebalance_seconds * 1000),
            request_timeout_ms=int((self._rebalance_seconds + 5) * 1000),
            metadata_max_age_ms=5000,  # how soon added partitions are read
        )
        self.progress = Progress(cluster, layout, self._consumer)
        self.assigned: set[TopicPartition] | None = None
        """None during a rebalance."""
        self._placed: set[TopicPartition] = set()
        self.epoch = 0
        """Goes up whenever what has been fetched may no longer be used."""

    async def join(self) -> None:
        await self._cluster.start(self._consumer)
        self._consumer.subscribe([*self._layout.inputs, self._layout.forwarded.name], listener=self)

    async def leave(self) -> None:
        self.epoch += 1
        await self.progress.flush()
        await self._cluster.stop(self._consumer)

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        async with self._lock:
            self.assigned, self._placed = None, set()
            self.epoch += 1

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self.assigned = set(assigned)
        self.epoch += 1
        self._consumer.pause(*self.assigned)

    def read_from(self, positions: Offsets) -> None:
        for partition, position in positions.items():
            self._consumer.seek(partition, position)
        self._placed.update(positions)

    async def fetch(self, wait: float, most: int) -> Fetched:
        """Raises OffsetOutOfRangeError for `find_gaps`."""
        try:
            return await self._cluster.within(self._take(wait, most), "joining the group", self._rebalance_seconds)
        except errors.NoOffsetForPartitionError:
            return {}  # the offset is in the checkpoint, and `read_from` is about to set it
        except errors.InvalidSessionTimeoutError:
            raise ClusterError(
                "--session-timeout is outside the broker's range, which usually starts at 6 s."
            ) from None

    async def find_gaps(self, wanted: Offsets) -> Offsets:
        """Where to go on from, in those partitions that lack the offset that was to be read next."""
        starts, ends = await self._cluster.starts(wanted), await self._cluster.ends(wanted)
        for partition, offset in wanted.items():
            where, start = f"{partition.topic}:{partition.partition}", starts[partition]
            if offset > ends[partition]:
                _log.error("%s ends before offset %d, so it is a new topic, and is read from its start.", where, offset)
            elif 0 < offset < start - 1:  # a gap of one may be just a transaction's marker
                _log.error("Kafka deleted offsets %d to %d of %s before they were read.", offset, start - 1, where)
        return {each: start for each, start in starts.items() if not start <= wanted[each] <= ends[each]}

    async def report(self, waiting_from: Offsets) -> int:
        """Report progress up to the first waiting record of each partition. Returns how many offsets are unread."""
        read = {partition: await self._consumer.position(partition) for partition in self.assigned or ()}
        self.progress.report({partition: waiting_from.get(partition, read[partition]) for partition in read})
        return sum(max((self._consumer.highwater(partition) or 0) - read[partition], 0) for partition in read)

    async def _take(self, wait: float, most: int) -> Fetched:
        """Fetch, and then pause the consumer until the next call, unless the result was empty or full.

        Otherwise aiokafka would prefetch as the round begins, and the next call would return only those records,
        without the ones that arrived during the round.
        """
        self._consumer.resume(*self._placed - self._schemas.waiting())
        fetched: Fetched = await self._consumer.getmany(timeout_ms=wait * 1000, max_records=most)
        if 0 < sum(map(len, fetched.values())) < most:
            self._consumer.pause(*self._placed)
        return {partition: ready for partition in fetched if (ready := self._ready(partition, fetched[partition]))}

    def _ready(self, partition: TopicPartition, records: Sequence[ConsumerRecord]) -> Sequence[ConsumerRecord]:
        """Those before the first whose schema has yet to come. The rest are read again when it has."""
        count = self._schemas.count_ready(partition, records)
        if count < len(records) and partition in self._placed:
            self._consumer.pause(partition)
            self._consumer.seek(partition, records[count].offset)
        return records[:count]
