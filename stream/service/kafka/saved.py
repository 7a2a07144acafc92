"""The state topic's format, and reading it.

A PIR's state is one record, keyed by its name. A large one is compressed and cut into parts, which come just before a
record that says how many they are. So no state is too large for the topic.
"""

import logging
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from aiokafka import ConsumerRecord, TopicPartition

from stream.service.kafka.cluster import Cluster, Offsets
from stream.service.kafka.topics import MIN_TOPIC_BYTES, SLACK, Topic

CHECKPOINT = b"/checkpoint"
"""No PIR's name starts with a slash."""
_PART, _IN_PARTS = b"/part/", b"parts:"
_PART_BYTES = MIN_TOPIC_BYTES - 2 * SLACK
_log = logging.getLogger(__name__)


def records_of(pir: str, state: bytes | None, earlier_parts: int) -> tuple[list[tuple[bytes, bytes | None]], int]:
    """The keys and values that store a state, or with None delete it, and how many parts it now has."""
    key, parts = pir.encode(), list[bytes | None]()
    if state and len(state) > _PART_BYTES:
        packed = zlib.compress(state, 1)
        parts += (packed[start : start + _PART_BYTES] for start in range(0, len(packed), _PART_BYTES))
        state = b"%b%d" % (_IN_PARTS, len(parts))
    elif not earlier_parts:
        return [(key, state)], 0
    values = parts + [None] * (earlier_parts - len(parts))
    return [*((b"%b%d/%b" % (_PART, number, key), part) for number, part in enumerate(values)), (key, state)], len(
        parts
    )


class Saved(NamedTuple):
    value: bytes
    place: str
    """Its topic, partition and offset."""
    is_packed: bool = False

    @property
    def state(self) -> bytes:
        """What cannot be unpacked is given as it is, and is then found to be no state."""
        if self.is_packed:
            with suppress(zlib.error):
                return zlib.decompress(self.value)
        return self.value


class SavedStates:
    """What has been read of a state topic."""

    def __init__(self, cluster: Cluster, topic: Topic) -> None:
        self._cluster, self._topic = cluster, topic
        self._positions: Offsets = {}
        self._held: dict[int, list[ConsumerRecord]] = {}
        self._pending: dict[str, dict[int, bytes]] = {}
        self.pirs: dict[str, Saved] = {}
        self.parts: dict[str, int] = {}
        self.checkpoints: dict[int, bytes | None] = {}

    def states(self) -> Iterator[tuple[str, bytes]]:
        return ((pir, saved.state) for pir, saved in self.pirs.items())

    async def catch_up(self, numbers: Iterable[int], whole: bool = False) -> None:
        """Read these partitions up to their ends. `whole` holds back a transaction of which they have only a part."""
        ends = await self._cluster.ends(TopicPartition(self._topic.name, number) for number in numbers)
        async for records in self._cluster.read({each: self._positions.get(each, 0) for each in ends}, ends):
            for record in records:
                self._held.setdefault(record.partition, []).append(record)
                if not whole or record.key == CHECKPOINT:  # which is a transaction's last
                    for each in self._held.pop(record.partition):
                        self._take(each)
        self._positions |= ends

    def _take(self, record: ConsumerRecord) -> None:
        key, value = record.key or b"", record.value
        if key == CHECKPOINT:
            self.checkpoints[record.partition] = value
        elif key.startswith(_PART):
            number, _, pir = key.removeprefix(_PART).decode(errors="replace").partition("/")
            if number.isdecimal():
                self._pending.setdefault(pir, {})[int(number)] = value or b""
        elif self._topic.number_for(pir := key.decode(errors="replace")) != record.partition:
            _log.warning("The record at %s is ignored: that is not the partition of %r.", _place(record), pir)
        else:
            self._take_state(pir, record)

    def _take_state(self, pir: str, record: ConsumerRecord) -> None:
        value, parts = record.value, self._pending.pop(pir, {})
        if value is None:
            self.pirs.pop(pir, None)
        elif parts and value.startswith(_IN_PARTS):
            self.pirs[pir] = Saved(b"".join(parts[number] for number in sorted(parts)), _place(record), True)
        else:
            self.pirs[pir] = Saved(value, _place(record))
        if live := [number for number, part in parts.items() if part]:
            self.parts[pir] = max(live) + 1


def _place(record: ConsumerRecord) -> str:
    return f"{record.topic}:{record.partition}:{record.offset}"
