"""Topics' ids, which tell a topic from an earlier one of the same name. They need a newer request than aiokafka's."""

from collections.abc import Sequence

from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import Boolean, CompactArray, CompactString, Int16, Int32, Int64, Schema, TaggedFields

from stream.service.kafka.cluster import Cluster

_METADATA, _VERSION = 3, 10
_TEXT, _NODES, _TAGS = CompactString("utf-8"), CompactArray(Int32), ("tags", TaggedFields)
_ID = ("id_high", Int64), ("id_low", Int64)


class _Answer(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = _METADATA, _VERSION
    _PARTITION = (
        *(("error", Int16), ("number", Int32), ("leader", Int32), ("epoch", Int32)),
        *(("replicas", _NODES), ("in_sync", _NODES), ("offline", _NODES), _TAGS),
    )
    _TOPIC = (
        *(("error", Int16), ("name", _TEXT), *_ID, ("internal", Boolean)),
        *(("partitions", CompactArray(*_PARTITION)), ("operations", Int32), _TAGS),
    )
    SCHEMA = Schema(
        ("throttle", Int32),
        ("brokers", CompactArray(("node", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS)),
        ("cluster", _TEXT),
        ("controller", Int32),
        ("topics", CompactArray(*_TOPIC)),
        ("operations", Int32),
        _TAGS,
    )


class _Question(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = _METADATA, _VERSION, True, _Answer
    SCHEMA = Schema(
        ("topics", CompactArray(*_ID, ("name", _TEXT), _TAGS)),
        ("create", Boolean),
        ("cluster_operations", Boolean),
        ("topic_operations", Boolean),
        _TAGS,
    )


class _Request(Request[_Question]):  # type: ignore[misc]
    API_KEY = _METADATA

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names

    def build(self, question: type[_Question]) -> _Question:
        return question([(0, 0, name, {}) for name in self._names], False, False, False, {})


async def topic_ids(cluster: Cluster, names: Sequence[str]) -> dict[str, str]:
    """Of those that exist."""
    try:
        answer = await cluster.retry(lambda: cluster.admin._send_request(_Request(names)), "identifying topics")
    except NotImplementedError:  # Kafka has had ids since 2.8
        return {}
    return {name: f"{high % 2**64:016x}{low % 2**64:016x}" for _, name, high, low, *_ in answer.topics if high or low}
