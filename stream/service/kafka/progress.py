"""How far the whole group has got, told by its committed offsets.

The offsets only report progress, to lag monitors and to other workers. A shard resumes from its own checkpoint.
"""

import asyncio
import logging
from contextlib import suppress
from math import inf
from time import monotonic, time_ns

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError

from stream.service.kafka.cluster import Cluster, Offsets
from stream.service.kafka.topics import Layout

_REPORT_SECONDS = 0.1
_PATIENCE_SECONDS = 10
_log = logging.getLogger(__name__)

Ticks = dict[str | None, int]
"""By feed's topic, a moment before which all its reports are assessed. None stands for no feed."""


class Progress:
    def __init__(self, cluster: Cluster, layout: Layout, member: AIOKafkaConsumer) -> None:
        self._cluster, self._layout, self._member = cluster, layout, member
        self._latest: Offsets = {}
        self._reported: Offsets = {}
        self._reporting: asyncio.Task[None] | None = None
        self._catching_up: dict[str, asyncio.Task[int]] = {}
        self._asking_since: dict[str, float] = {}

    @property
    def asking_since(self) -> float:
        """While an input's ends are being asked for. If that takes long, a partition has no leader that answers."""
        return min(self._asking_since.values(), default=inf)

    def start_over(self) -> None:
        """Stop waiting for the feeds' present ends, which may be those of a topic that is gone."""
        while self._catching_up:
            self._catching_up.popitem()[1].cancel()

    def report(self, done: Offsets) -> None:
        """Every record before these offsets has been assessed or forwarded, and committed."""
        self._latest = done
        if done != self._reported and (self._reporting is None or self._reporting.done()):
            self._reporting = asyncio.create_task(self._commit())

    def forget(self) -> None:
        self._latest, self._reported = {}, {}

    async def flush(self) -> None:
        self.start_over()
        if self._reporting:
            await asyncio.wait([self._reporting], timeout=1)
            self._reporting.cancel()

    async def catch_up(self) -> Ticks:
        """Wait for the topic of reports. A feed that is still behind is left out, and holds up no other."""
        for topic in self._layout.inputs:
            if topic != self._layout.reports.name and topic not in self._catching_up:
                self._catching_up[topic] = asyncio.create_task(self._catch_up(topic))
        moment = await self._catch_up(self._layout.reports.name)
        if self._catching_up:
            await asyncio.wait(self._catching_up.values(), timeout=_REPORT_SECONDS)
        moments: Ticks = {None: moment, self._layout.reports.name: moment}
        for topic in [topic for topic, task in self._catching_up.items() if task.done()]:
            moments[topic] = min(moment, self._catching_up.pop(topic).result())
        return moments

    async def _catch_up(self, topic: str) -> int:
        """Wait until every report that has been written to the topic by now is assessed. Returns that moment."""
        now = time_ns()
        inputs = [TopicPartition(topic, number) for number in self._member.partitions_for_topic(topic) or [0]]
        self._asking_since[topic] = monotonic()
        try:
            ends = await self._cluster.ends(inputs)
        finally:
            self._asking_since.pop(topic, None)
        await self.wait_for(ends, every=0.5, patience=_PATIENCE_SECONDS)
        return now

    async def wait_for(self, inputs: Offsets, every: float, patience: float = inf) -> None:
        """Until the input before these offsets is assessed, including what had to be forwarded."""
        await self._reach(inputs, every, patience)
        await self._reach(await self._cluster.ends(self._layout.forwarded.partitions), every, patience)

    async def _reach(self, ends: Offsets, every: float, patience: float) -> None:
        """Warns if one offset holds it up for `patience` seconds."""
        admin, group, since = self._cluster.admin, self._layout.group, dict[tuple[TopicPartition, int], float]()
        while ends := {partition: end for partition, end in ends.items() if end > 0}:
            done = await self._cluster.retry(lambda: admin.list_consumer_group_offsets(group), "asking for progress")
            reached = {partition: done[partition].offset if partition in done else 0 for partition in ends}
            since = {each: since.get(each, monotonic()) for each in reached.items() if each[1] < ends[each[0]]}
            if not since:
                return
            if monotonic() - since[first := min(since, key=since.__getitem__)] > patience:
                patience, ((topic, number), offset) = inf, first
                _log.warning(
                    "Timers wait for %s:%d:%d. A producer has a transaction open there, or its worker is stalled "
                    "or waits for a schema.",
                    topic,
                    number,
                    offset,
                )
            await asyncio.sleep(every)

    async def _commit(self) -> None:
        with suppress(KafkaError):  # in a rebalance, say; the next round reports again
            while (done := self._latest) != self._reported:
                await self._member.commit(done)
                self._reported = done
                await asyncio.sleep(_REPORT_SECONDS)
