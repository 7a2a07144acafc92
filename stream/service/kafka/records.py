"""The formats of Kafka records: input records, the headers that forward them, and events."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import orjson
from aiokafka import ConsumerRecord, TopicPartition

from stream.assess import Report, Unusable
from stream.messages.events import Event
from stream.service.kafka.outbox import ORIGIN, Headers, TooLarge
from stream.service.kafka.topics import Layout, Topic

ORDER = "belief-stream-order"
"""An event's place among those of its batch, across topics."""
BATCH = "belief-stream-batch"
"""Rises with each batch of a shard. A record's timestamp would not do, since a broker may replace it with its own."""
_SHORTENED = "belief-stream-shortened"
_FORWARDED = "belief-stream-forwarded"
_DECODED_KEY, _DECODED_VALUE = "belief-stream-decoded-key", "belief-stream-decoded-value"
_TYPE_PREFIX = b"belief-stream."
_log = logging.getLogger(__name__)

Outgoing = tuple[Topic, int, bytes | None, bytes, Headers]


@dataclass(slots=True)
class InputRecord:
    """A record that was first `written_to` one partition at `offset`, and was read from `source` at `position`.

    The two are the same unless it was forwarded. Then `source` is a partition of the forwarding topic.
    """

    source: TopicPartition
    position: int
    written_to: TopicPartition
    offset: int
    timestamp: int
    """In milliseconds; negative if its producer gave none."""
    key: bytes | None
    value: bytes | None
    origin: str
    reports: Sequence[Report | Unusable] = ()
    due: float = 0
    decoded: tuple[bytes | None, bytes] | None = None
    """Its key and value as JSON, if they had a schema. These are forwarded too, so that no registry is needed again."""

    def __str__(self) -> str:
        return f"{self.written_to.topic}:{self.written_to.partition}:{self.offset}"

    @property
    def was_forwarded(self) -> bool:
        return bool(self.written_to != self.source)

    def forwarding_headers(self) -> Headers:
        # Its own timestamp goes in a header: an old one on the record would have retention delete it early.
        first = f"{self.written_to.topic}:{self.written_to.partition}:{self.offset}:{self.timestamp}"
        decoded = zip((_DECODED_KEY, _DECODED_VALUE), self.decoded or (), strict=False)
        return [(_FORWARDED, first.encode()), (ORIGIN, self.origin.encode()), *decoded]


def parse_record(record: ConsumerRecord, source: TopicPartition, layout: Layout) -> InputRecord:
    written_to, offset, timestamp = source, record.offset, record.timestamp
    headers, decoded = dict(record.headers), None
    if source.topic == layout.forwarded.name and (first := headers.get(_FORWARDED)):
        topic, *numbers = first.decode().split(":")
        number, offset, timestamp = map(int, numbers)
        written_to = TopicPartition(topic, number)
        decoded = (headers.get(_DECODED_KEY), headers[_DECODED_VALUE]) if _DECODED_VALUE in headers else None
    given = headers.get(ORIGIN)
    origin = given[:1000].decode(errors="replace") if given else f"{written_to.topic}:{written_to.partition}:{offset}"
    return InputRecord(
        source,
        record.offset,
        written_to,
        offset,
        -1 if timestamp is None else timestamp,
        record.key,
        record.value,
        origin,
        decoded=decoded,
    )


def event_record(layout: Layout, event: Event, batch: bytes, order: int, cause: InputRecord | None) -> Outgoing:
    """The event as a CloudEvent in binary mode. A rejection is a dead letter: its headers carry the `cause`."""
    topic, pir, time = layout.outputs[event["type"]], event["pir"], event["time"]
    key, value = pir.encode() if pir else None, orjson.dumps(event)
    headers: Headers = [
        ("content-type", b"application/json"),
        ("ce_specversion", b"1.0"),
        ("ce_source", layout.group.encode()),
        ("ce_type", _TYPE_PREFIX + event["type"].encode()),
        ("ce_id", event["id"].encode()),
        (BATCH, batch),
        (ORDER, b"%d" % order),
    ]
    if key:
        headers.append(("ce_subject", key))
    if time:
        headers.append(("ce_time", time.encode()))
    room = topic.room - 3 * len(key or b"")  # the id and the subject have the key in them too
    if len(value) > room:
        value, lists = _shortened({**event}, room, topic)
        headers.append((_SHORTENED, lists.encode()))
        _log.warning(
            "An event of %r, from %s, is too large for %s. Cut short: %s.", pir, cause or "no record", topic.name, lists
        )
    if cause and event["type"] == "rejected-report":
        headers += _dead_letter_headers(cause, room - len(value))
    return topic, topic.number_for(pir) if pir else 0, key, value, headers


def _shortened(event: dict[str, Any], room: int, topic: Topic) -> tuple[bytes, str]:
    """With its longest lists of channels halved until it fits, and their names. Its answer is never touched."""
    cut = set()
    while len(value := orjson.dumps(event)) > room:
        if not (
            lists := [name for name in ("readings", "revised", "changes", "nogood", "alternatives") if event.get(name)]
        ):
            raise TooLarge(f"An event on {topic.name} would have {len(value):,} bytes; the limit is {room:,}.")
        cut.add(longest := max(lists, key=lambda name: len(orjson.dumps(event[name]))))
        event[longest] = event[longest][: len(event[longest]) // 2]
    return value, ",".join(sorted(cut))


def _dead_letter_headers(record: InputRecord, room: int) -> Headers:
    whole = len(record.key or b"") + len(record.value or b"") <= room
    return [
        ("original-topic", record.written_to.topic.encode()),
        ("original-partition", b"%d" % record.written_to.partition),
        ("original-offset", b"%d" % record.offset),
        ("original-timestamp", b"%d" % record.timestamp),
        *([("original-key", record.key), ("original-value", record.value)] if whole else [("original-omitted", b"1")]),
    ]


def order_of(record: ConsumerRecord) -> tuple[int, int] | None:
    """Where an event stands among all the others; None for a record that is not one of ours."""
    headers = dict(record.headers)
    batch, order = headers.get(BATCH) or b"", headers.get(ORDER) or b""
    return (int(batch) if batch.isdigit() else record.timestamp, int(order)) if order.isdigit() else None
