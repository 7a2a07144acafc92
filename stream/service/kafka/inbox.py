"""A shard's reports between being read and being assessed, and how far it has got.

The rules that it keeps:
- Records from one input partition leave in the order in which they were written there, forwarded or not.
- Records from different partitions leave oldest first, among those that have arrived when one of them falls due.
- The checkpoint is enough to read the waiting records again, without forwarding or assessing any other twice.
"""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from aiokafka import TopicPartition

from stream.service.kafka.cluster import Offsets
from stream.service.kafka.records import InputRecord


class Inbox:
    def __init__(self, checkpoint: Mapping[str, Any]) -> None:
        self.positions = _from_json(checkpoint.get("resume", ()))
        """By source partition, the next record to read."""
        self._routed = _from_json(checkpoint.get("routed", ()))
        """By source partition, the first record that has never been read."""
        self._passed = {topic: _from_json(each) for topic, each in checkpoint.get("passed", {}).items()}
        """By source topic and the partition where records were first written, the position after the last assessed."""
        self._assessed = _from_json(checkpoint.get("assessed", ()))
        """The same from a checkpoint of format 1. It has offsets, which start again if a topic is made anew."""
        self._ids: dict[str, list[str]] = dict(checkpoint.get("ids", {}))
        """By source topic, the ids that it has had. A broker that is behind may still tell an earlier one."""
        self._queues: dict[TopicPartition, deque[InputRecord]] = {}

    def __len__(self) -> int:
        return sum(map(len, self._queues.values()))

    def checkpoint(self) -> dict[str, Any]:
        resume = self.positions | self.waiting_from()
        return {
            "resume": _to_json(resume),
            "routed": _to_json(self._routed),
            "assessed": _to_json(self._assessed),
            "passed": {topic: _to_json(each) for topic, each in self._passed.items()},
            "ids": self._ids,
        }

    def recreated(self, ids: Mapping[str, str]) -> list[str]:
        """The topics that are not the ones to which its positions belong."""
        return [topic for topic, found in ids.items() if found not in self._ids.get(topic, [found])]

    def follow(self, ids: Mapping[str, str]) -> None:
        """Before any record is read. A topic that has been made anew is read from its start."""
        for topic in self.recreated(ids):
            self._ids[topic] = [*self._ids[topic][-3:], ids[topic]]
            self._passed.pop(topic, None)
            for offsets in (self.positions, self._routed, self._assessed):
                for partition in [each for each in offsets if each.topic == topic]:
                    del offsets[partition]
        self._ids = {topic: [found] for topic, found in ids.items()} | self._ids

    def waiting_from(self) -> Offsets:
        """For each source that has records waiting, the position of the first."""
        heads = sorted((queue[0] for queue in self._queues.values() if queue), key=lambda head: -head.position)
        return {head.source: head.position for head in heads}

    def is_new(self, record: InputRecord) -> bool:
        return record.position >= self._routed.get(record.source, 0)

    def was_assessed(self, record: InputRecord) -> bool:
        if (passed := self._passed.get(record.source.topic, {}).get(record.written_to)) is not None:
            return record.position < passed
        return record.offset < self._assessed.get(record.written_to, 0)

    def advance(self, source: TopicPartition, position: int) -> None:
        self.positions[source] = position
        self._routed[source] = max(position, self._routed.get(source, 0))

    def restart(self, source: TopicPartition, position: int) -> None:
        """Continue from `position`, because Kafka does not have the offset that was to be read next."""
        if position < self.positions.get(source, 0):
            self._routed[source] = position
            self._passed.get(source.topic, {}).pop(source, None)
        self.advance(source, position)

    def add(self, records: Iterable[InputRecord], due: float) -> None:
        for record in records:
            record.due = due
            if record.written_to not in self._queues:
                self._queues[record.written_to] = deque()
                self._passed.setdefault(record.source.topic, {})
            self._queues[record.written_to].append(record)

    def has_due(self, now: float) -> bool:
        return any(queue and queue[0].due <= now for queue in self._queues.values())

    def release(self, now: float) -> Iterator[InputRecord]:
        """The records that are due, and any older ones. Each counts as assessed once it is yielded."""
        queues = [queue for queue in self._queues.values() if queue]
        due = sum(record.due <= now for queue in queues for record in queue)
        for record in heapq.merge(*map(_heads, queues), key=_age):
            if not due:
                return
            due -= record.due <= now
            self._queues[record.written_to].popleft()
            self._passed[record.source.topic][record.written_to] = record.position + 1
            yield record


def _heads(queue: deque[InputRecord]) -> Iterator[InputRecord]:
    while queue:
        yield queue[0]


def _age(record: InputRecord) -> tuple[int, int]:
    return record.timestamp, record.reports[0].time


def _to_json(offsets: Offsets) -> list[tuple[str, int, int]]:
    return [(topic, number, offset) for (topic, number), offset in offsets.items()]


def _from_json(offsets: Iterable[tuple[str, int, int]]) -> Offsets:
    return {TopicPartition(topic, number): offset for topic, number, offset in offsets}
