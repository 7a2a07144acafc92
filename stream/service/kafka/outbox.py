"""Records on their way out, packed into Kafka's batches as they are made."""

import asyncio
from time import time_ns

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.record.default_records import DefaultRecordBatch

from stream.service.kafka.cluster import REFUSALS, ClusterError
from stream.service.kafka.topics import Topic

Headers = list[tuple[str, bytes | None]]
ORIGIN = "belief-stream-origin"
"""The header that says where a report stood before it was put on Kafka. That is the report's default id."""
_BATCH_BYTES = 1_000_000


class TooLarge(ClusterError):
    """Its topic takes no record of this size."""


class Outbox:
    def __init__(self, transactional: bool = False) -> None:
        self._transactional = transactional
        self._batches: dict[tuple[Topic, int], list[BatchBuilder]] = {}
        self._timestamp = 0

    def __bool__(self) -> bool:
        return bool(self._batches)

    def add(
        self, topic: Topic, number: int, key: bytes | None, value: bytes | None, headers: Headers | None = None
    ) -> None:
        if (size := len(key or b"") + len(value or b"")) > topic.room:
            raise TooLarge(f"A record on {topic.name} would have {size:,} bytes; the limit is {topic.room:,}.")
        self._timestamp = self._timestamp or time_ns() // 10**6
        batches = self._batches.setdefault((topic, number), [])
        while not (batches and batches[-1].append(timestamp=self._timestamp, key=key, value=value, headers=headers)):
            # Some brokers and consumers lack every quick codec, so one is used only where the topic itself names it.
            codec = DefaultRecordBatch.CODEC_SNAPPY if topic.compression == "snappy" else DefaultRecordBatch.CODEC_NONE
            room = min(_BATCH_BYTES, topic.max_bytes * 9 // 10)
            batches.append(BatchBuilder(room, codec, is_transactional=self._transactional))

    async def send(self, producer: AIOKafkaProducer) -> dict[tuple[Topic, int], int]:
        """Returns once all is acknowledged, with the first offset that was written in each partition."""

        async def send_in_order(topic: Topic, number: int, batches: list[BatchBuilder]) -> int:
            try:
                sent = [await (await producer.send_batch(each, topic.name, partition=number)) for each in batches]
            except REFUSALS as error:
                largest = max(batch.size() for batch in batches)
                sizes = f"The batch had {largest:,} bytes, and the topic's max.message.bytes was {topic.max_bytes:,}."
                raise ClusterError(f"Kafka refused a write to {topic.name}:{number}: {error}. {sizes}") from None
            return int(sent[0].offset)

        work = [send_in_order(topic, number, batches) for (topic, number), batches in self._batches.items()]
        results = await asyncio.gather(*work, return_exceptions=True)
        if failures := [result for result in results if isinstance(result, BaseException)]:
            # One refusal fails the transaction's other writes too, with errors that say less.
            raise min(failures, key=lambda failure: isinstance(failure, KafkaError))
        return {place: offset for place, offset in zip(self._batches, results, strict=True) if isinstance(offset, int)}
