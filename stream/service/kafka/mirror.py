"""Every PIR's saved state, whichever worker serves it. It is read on demand, and dropped when left unused."""

import asyncio
from collections.abc import Iterable

from aiokafka import TopicPartition

from stream.assess import Summary, summarise
from stream.service.kafka.cluster import Cluster, Offsets
from stream.service.kafka.shard import CHECKPOINT
from stream.service.kafka.topics import Topic

_KEPT_SECONDS = 120


class Mirror:
    def __init__(self, cluster: Cluster, topic: Topic) -> None:
        self._cluster, self._topic = cluster, topic
        self._reading = asyncio.Lock()
        self._expiry: asyncio.TimerHandle | None = None
        self._positions: Offsets = {}
        self._states: dict[str, bytes] = {}
        self._summaries: dict[str, Summary] = {}

    async def state(self, pir: str) -> bytes | None:
        await self._catch_up([TopicPartition(self._topic.name, self._topic.number_for(pir))])
        return self._states.get(pir)

    async def summaries(self) -> list[Summary]:
        await self._catch_up(self._topic.partitions)
        states, summaries = self._states, self._summaries
        while missing := states.keys() - summaries.keys():
            for count, pir in enumerate(missing, 1):
                if pir in states:
                    summaries[pir] = summarise(pir, states[pir])
                if count % 1000 == 0:
                    await asyncio.sleep(0)  # or a long list would hold up the heartbeats
        return list(summaries.values())

    async def _catch_up(self, partitions: Iterable[TopicPartition]) -> None:
        async with self._reading:
            if self._expiry:
                self._expiry.cancel()
            try:
                ends = await self._cluster.ends(partitions)
                starts = {partition: self._positions.get(partition, 0) for partition in ends}
                async for records in self._cluster.read(starts, ends):
                    for record in records:
                        if record.key != CHECKPOINT:
                            self._keep(record.key.decode(errors="replace"), record.value)
                self._positions |= ends
            finally:
                self._expiry = asyncio.get_running_loop().call_later(_KEPT_SECONDS, self._clear)

    def _keep(self, pir: str, state: bytes | None) -> None:
        self._summaries.pop(pir, None)
        if state is None:
            self._states.pop(pir, None)
        else:
            self._states[pir] = state

    def _clear(self) -> None:
        self._positions, self._states, self._summaries = {}, {}, {}
