"""Puts reports on a topic, keyed by PIR, each with the origin that is its default id."""

import asyncio
from collections.abc import Iterable

from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError

from stream.service.kafka.cluster import Cluster, ClusterError, Offsets
from stream.service.kafka.outbox import ORIGIN, Outbox
from stream.service.kafka.topics import Topic

Record = tuple[str, str | None, bytes]
"""An origin, a PIR and a payload."""


class Sender:
    def __init__(self, cluster: Cluster, topic: Topic) -> None:
        self._cluster, self._topic = cluster, topic
        self._producer: AIOKafkaProducer | None = None
        self._sending = asyncio.Lock()

    def fits(self, record: Record) -> bool:
        origin, pir, payload = record
        return 4 * (len(origin) + len(pir or "")) + len(payload) <= self._topic.room

    async def send(self, reports: Iterable[Record]) -> Offsets:
        """Returns the first offset that was written in each partition."""
        outbox, topic = Outbox(), self._topic
        for origin, pir, payload in reports:
            # Those without a PIR share one partition, which keeps their order.
            number, key = (topic.number_for(pir), pir.encode()) if pir else (0, None)
            outbox.add(topic, number, key, payload, [(ORIGIN, origin.encode(errors="replace"))])
        async with self._sending:
            try:
                if self._producer is None:
                    self._producer = self._cluster.producer()
                    await self._cluster.start(self._producer)
                firsts = await self._cluster.within(outbox.send(self._producer), f"writing to {topic.name}")
            except (ClusterError, KafkaError) as error:
                await self.aclose()  # a producer that has failed is of no more use
                raise ClusterError(
                    f"Cannot write to {topic.name}: {error}" if isinstance(error, KafkaError) else error
                ) from None
        return {TopicPartition(topic.name, number): offset for (_, number), offset in firsts.items()}

    async def aclose(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            await self._cluster.stop(producer)
