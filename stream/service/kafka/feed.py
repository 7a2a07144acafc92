"""The output topics, read back as one stream in which each PIR's events are in order."""

import zlib
from collections import deque
from collections.abc import AsyncGenerator, Iterable, Iterator
from contextlib import suppress

import orjson
from aiokafka import ConsumerRecord, TopicPartition

from stream.messages.events import Event
from stream.service.backend import OLDEST, Page
from stream.service.kafka.cluster import Cluster, Offsets, advance
from stream.service.kafka.records import order_of
from stream.service.kafka.topics import Topic

_BUFFERED = 2000  # records per partition, beyond which no more are fetched
_SEARCHED = 50_000  # records per partition, in looking for a PIR's history


class Feed:
    def __init__(self, cluster: Cluster, topics: Iterable[Topic]) -> None:
        self._cluster = cluster
        self._topics = list({topic.name: topic for topic in topics}.values())
        self._partitions = [partition for topic in self._topics for partition in topic.partitions]
        self._tag = f"{zlib.crc32(repr(self._partitions).encode()):x}"

    async def follow(self, after: str | None, pir: str | None, forever: bool = True) -> AsyncGenerator[Page, None]:
        cluster, key = self._cluster, pir and pir.encode()
        ends = await cluster.ends(self._partitions)
        passed, lost = await self._find(after, ends)
        yield Page([], self._cursor(passed), lost)
        fetched = dict(passed)
        buffers = {partition: deque[ConsumerRecord]() for partition in self._partitions}
        async with cluster.reader(fetched) as consumer:
            while True:
                # If an event is below `ends`, so are all the earlier ones. Stopping there keeps the events in order.
                while any(passed[partition] < ends[partition] for partition in ends):
                    if any(not buffers[partition] and fetched[partition] < ends[partition] for partition in ends):
                        wanting = [partition for partition in ends if len(buffers[partition]) < _BUFFERED]
                        more = await cluster.within(advance(consumer, wanting, fetched), "reading events", grace=60)
                        for partition, records in more.items():
                            buffers[partition] += (each for each in records if _is_event(each, key))
                    events = [
                        (self._cursor(passed), orjson.loads(record.value))
                        for record in _merge(buffers, fetched, ends, passed)
                    ]
                    yield Page(events, self._cursor(passed))
                if not forever:
                    return
                if not any(buffers.values()):
                    for partition, records in (await consumer.getmany(timeout_ms=1000)).items():
                        buffers[partition] += (each for each in records if _is_event(each, key))
                        fetched[partition] = records[-1].offset + 1
                ends = await cluster.ends(self._partitions)

    async def history(self, pir: str, limit: int, run: int) -> list[Event]:
        """Searches back from the end of the PIR's partitions, in ever longer stretches."""
        key, events = pir.encode(), list[tuple[tuple[int, int] | None, Event]]()
        partitions = [TopicPartition(topic.name, topic.number_for(pir)) for topic in self._topics]
        oldest, ends = await self._cluster.starts(partitions), await self._cluster.ends(partitions)
        oldest = {partition: max(start, ends[partition] - _SEARCHED) for partition, start in oldest.items()}
        found, stretch = dict.fromkeys((topic.name for topic in self._topics), 0), 4 * limit + 1000
        while ends := {each: end for each, end in ends.items() if end > oldest[each] and found[each.topic] < limit}:
            starts = {partition: max(end - stretch, oldest[partition]) for partition, end in ends.items()}
            async for records in self._cluster.read(starts, ends):
                for record in records:
                    if _is_event(record, key) and (event := orjson.loads(record.value))["run"] == run:
                        events.append((order_of(record), event))
                        found[record.topic] += 1
            ends, stretch = starts, stretch * 4
        events.sort(key=lambda each: each[0] or ())
        return [event for _, event in events[max(len(events) - limit, 0) :]]

    def _cursor(self, offsets: Offsets) -> str:
        return ".".join([self._tag, *(str(offsets[partition]) for partition in self._partitions)])

    async def _find(self, cursor: str | None, ends: Offsets) -> tuple[Offsets, bool]:
        """The offsets at which to resume from a cursor, and whether any events since the cursor are lost."""
        if cursor is None:
            return dict(ends), False
        starts = await self._cluster.starts(self._partitions)
        tag, *numbers = cursor.split(".")
        with suppress(ValueError):
            asked = dict(zip(self._partitions, map(int, numbers), strict=True))
            if tag == self._tag and all(asked[partition] <= end for partition, end in ends.items()):
                kept = {partition: max(offset, starts[partition]) for partition, offset in asked.items()}
                return kept, kept != asked
        return starts, cursor != OLDEST


def _is_event(record: ConsumerRecord, key: bytes | str | None) -> bool:
    return (not key or record.key == key) and order_of(record) is not None


def _merge(
    buffers: dict[TopicPartition, deque[ConsumerRecord]], fetched: Offsets, ends: Offsets, passed: Offsets
) -> Iterator[ConsumerRecord]:
    """Take records in order for as long as no partition could still bring an earlier one, and move `passed` on."""
    heads: dict[TopicPartition, tuple[int, int]] = {}

    def look(partition: TopicPartition) -> bool:
        buffer = buffers[partition]
        passed[partition] = buffer[0].offset if buffer else fetched[partition]
        if buffer and buffer[0].offset < ends[partition]:
            heads[partition] = order_of(buffer[0]) or (0, 0)
        return bool(buffer) or fetched[partition] >= ends[partition]

    sure = all([look(partition) for partition in buffers])  # noqa: C419 (each one must be looked at)
    while sure and heads:
        partition = min(heads, key=heads.__getitem__)
        del heads[partition]
        record = buffers[partition].popleft()
        sure = look(partition)
        yield record
