"""From what a caller hands in to an envelope, and from an envelope to plain data."""

from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

import orjson
from msgspec import Struct

from stream.assess.report import Arrival, ContentType, Envelope
from stream.messages.rejection import Rejection
from stream.messages.reports import Row, parse_json

Payload = bytes | str | Row | Mapping[str, Any]


class Message(Struct, frozen=True, gc=False):
    data: Any
    time: int | None = None
    """Where the format has a type for times, and this need not be parsed from the data."""


DECODERS: Mapping[ContentType, Callable[[Any], Message]] = {
    "json": lambda payload: Message(parse_json(payload)),
    "row": lambda row: Message(row.fields, row.time),
}
"""Each raises Rejection for content that it cannot read."""


def envelope_of(payload: Payload, origin: str, arrival: Arrival | None) -> Envelope:
    """A program's dict is written as JSON, so that it means just what it would on a topic. Raises Rejection."""
    if isinstance(payload, bytes):
        return Envelope(origin, payload, "json", arrival)
    if isinstance(payload, Row):
        return Envelope(origin, payload, "row", arrival)
    if isinstance(payload, str):
        return Envelope(origin, payload.encode(errors="surrogatepass"), "json", arrival)
    try:
        written = orjson.dumps(payload, _plain, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise Rejection("malformed", f"Not JSON: {error}.") from None
    return Envelope(origin, written, "json", arrival)


def _plain(value: object) -> object:
    """orjson takes a dict and a datetime, but not their kin, such as pandas' Timestamp."""
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError
