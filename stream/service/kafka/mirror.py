"""Every PIR's saved state, whichever worker serves it. It is read on demand, and dropped when left unused."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from stream.assess import StateError, Summary, summarise
from stream.service.kafka.cluster import Cluster
from stream.service.kafka.saved import Saved, SavedStates
from stream.service.kafka.topics import Topic

_KEPT_SECONDS = 120


class Mirror:
    def __init__(self, cluster: Cluster, topic: Topic) -> None:
        self._cluster, self._topic = cluster, topic
        self._reading = asyncio.Lock()
        self._expiry: asyncio.TimerHandle | None = None
        self._saved = SavedStates(cluster, topic)
        self._summaries: dict[str, tuple[Saved, Summary]] = {}

    async def state(self, pir: str) -> bytes | None:
        await self._catch_up([self._topic.number_for(pir)])
        return saved.state if (saved := self._saved.pirs.get(pir)) else None

    async def summaries(self) -> list[Summary]:
        """Damaged PIRs are left out."""
        await self._catch_up(range(self._topic.size))
        known, found = self._summaries, {}
        for count, (pir, saved) in enumerate([*self._saved.pirs.items()], 1):
            if pir in known and known[pir][0] is saved:
                found[pir] = known[pir]
            else:
                with suppress(StateError):
                    found[pir] = saved, summarise(pir, saved.state)
            if count % 1000 == 0:
                await asyncio.sleep(0)  # or a long list would hold up the heartbeats
        self._summaries = found
        return [summary for _, summary in found.values()]

    async def _catch_up(self, numbers: Iterable[int]) -> None:
        async with self._reading:
            if self._expiry:
                self._expiry.cancel()
            try:
                await self._saved.catch_up(numbers)
            finally:
                self._expiry = asyncio.get_running_loop().call_later(_KEPT_SECONDS, self._clear)

    def _clear(self) -> None:
        self._saved, self._summaries = SavedStates(self._cluster, self._topic), {}
