"""The schemas that a worker has met, and the records that wait for one.

A record names its schema in its first five bytes: a zero, and the schema's id. JSON never begins with a zero.

The rules that it keeps:
- A record is let through only when its schema is at hand or is known to be of no use. Until then its partition waits,
  from that record on, and no other partition does.
- Only the registry's own word, or a schema that cannot be compiled, makes a dead letter. Any other failure is retried.
"""

import asyncio
import logging
from collections.abc import Callable, Collection, Sequence
from importlib import import_module
from time import monotonic

from aiokafka import ConsumerRecord, TopicPartition

from stream.messages.rejection import Rejection
from stream.messages.reports import MAX_BYTES
from stream.service.kafka.options import KafkaOptions
from stream.service.kafka.registry.client import Schema, Unreachable, fetch_schema, registry_url

Decoder = Callable[[bytes], bytes]

_PREFIX = 5
_RETRY_SECONDS = 0.5, 10  # at first, and at most
_TIMES_MISSING = 3  # a registry's replica may not yet have a schema that has just been registered
_REFUSED_SECONDS = 60
_AT_ONCE = 100
_log = logging.getLogger(__name__)


def _schema_id(content: bytes | None) -> int:
    """0 if it names none, as a key that is a small 64-bit number does not."""
    return int.from_bytes(content[1:_PREFIX]) if content and content[0] == 0 and len(content) > _PREFIX else 0


class Schemas:
    def __init__(self, options: KafkaOptions, inputs: Collection[str], keyed: Collection[str]) -> None:
        """Records of the `inputs` topics are decoded, and on the `keyed` ones their keys are too."""
        self._url = registry_url(options.schema_registry) if options.schema_registry else None
        self._authority, self._inputs, self._keyed = options.schema_registry_ca, inputs, keyed
        self._decoders: dict[int, Decoder] = {}
        self._refused: dict[int, tuple[str, float]] = {}
        """Why each is of no use, and when to ask again."""
        self._fetching: dict[int, asyncio.Task[None]] = {}
        self._waiting: dict[TopicPartition, set[int]] = {}

    def close(self) -> None:
        for task in self._fetching.values():
            task.cancel()

    def waiting(self) -> set[TopicPartition]:
        """The partitions that are not worth reading yet. Call it between rounds."""
        now = monotonic()
        self._refused = {number: refusal for number, refusal in self._refused.items() if refusal[1] > now}
        self._waiting = {each: ids for each, ids in self._waiting.items() if not ids.isdisjoint(self._fetching)}
        return {*self._waiting}

    def count_ready(self, partition: TopicPartition, records: Sequence[ConsumerRecord]) -> int:
        """How many of the records, from the first, can be decoded. The schemas of the rest are sent for."""
        ready = len(records)
        for place, record in enumerate(records if self._url and partition.topic in self._inputs else ()):
            ids = self._ids(partition.topic, record.key, record.value)
            if unknown := {each for each in ids if each and each not in self._decoders and each not in self._refused}:
                if place < ready:
                    ready, self._waiting[partition] = place, unknown
                elif len(self._fetching) >= _AT_ONCE:
                    break
                for number in unknown - self._fetching.keys():
                    self._fetching[number] = asyncio.create_task(self._fetch(number, partition.topic))
        return ready

    def decode(self, topic: str, key: bytes | None, value: bytes) -> tuple[bytes | None, bytes] | None:
        """A ready record's key and value as JSON, or None if they need no decoding. Raises Rejection."""
        of_key, of_value = self._ids(topic, key, value)
        if not (of_value or (of_key and self._url)):
            return None
        return key and self._decoded(of_key, key, "key"), self._decoded(of_value, value, "value")

    def _ids(self, topic: str, key: bytes | None, value: bytes | None) -> tuple[int, int]:
        return _schema_id(key) if value and topic in self._keyed else 0, _schema_id(value)

    def _decoded(self, number: int, content: bytes, part: str) -> bytes:
        if not number:
            return content
        if (decoder := self._decoders.get(number)) is None:
            why = self._refused[number][0] if self._url else "it is not JSON, so serve needs --schema-registry"
            raise Rejection("malformed", f"The record's {part} names schema {number}, and {why}.")
        try:
            decoded = decoder(content[_PREFIX:]) if len(content) <= MAX_BYTES else content
        except Exception as error:  # the libraries raise all sorts at bytes that do not fit
            cause = str(error) or type(error).__name__
            raise Rejection("malformed", f"The record's {part} does not fit schema {number}: {cause:.300}.") from None
        if len(decoded) > MAX_BYTES:
            raise Rejection("too-large", f"A record's {part} may have {MAX_BYTES >> 20} MiB, also as JSON.")
        return decoded

    async def _fetch(self, number: int, topic: str) -> None:
        assert self._url
        (pause, longest), misses, said = _RETRY_SECONDS, 0, None
        while number not in self._decoders and number not in self._refused:
            try:
                if schema := await fetch_schema(self._url, self._authority, number):
                    self._decoders[number] = await asyncio.to_thread(_decoder, schema)
                    break
                if (misses := misses + 1) == _TIMES_MISSING:
                    raise ValueError("the registry has no such schema")
            except (Unreachable, ImportError) as error:
                if said != (said := str(error)):
                    where = self._url.with_user(None)
                    _log.error("%s waits for schema %d from the registry at %s: %s.", topic, number, where, said)
            except Exception as error:
                self._refused[number] = f"{error!s:.500}", monotonic() + _REFUSED_SECONDS
                break
            await asyncio.sleep(pause)
            pause = min(2 * pause, longest)
        if said:
            _log.info("%s no longer waits for schema %d.", topic, number)
        del self._fetching[number]


def _decoder(schema: Schema) -> Decoder:
    if schema.kind == "JSON":  # which its producer has checked against the schema
        return bytes
    if (name := schema.kind.lower()) not in ("avro", "protobuf"):
        raise ValueError(f"that is in {schema.kind}, which cannot be read")
    try:
        module = import_module(f"{__package__}.{name}")
    except ImportError:
        raise ImportError(f"it needs the extra that is installed as belief-stream[{name}]") from None
    try:
        decoder: Decoder = module.decoder(schema)
    except OSError as error:  # a full disk is no fault of the schema's
        raise Unreachable(f"it cannot be compiled here: {error}") from None
    except Exception as error:
        raise ValueError(f"that cannot be compiled: {error}") from None
    return decoder
