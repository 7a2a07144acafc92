"""The HTTP API's view of Kafka. It reads the topics, so any worker answers for any PIR."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Sequence
from contextlib import aclosing, contextmanager
from time import time_ns
from uuid import uuid4

import orjson
from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from stream.assess import Arrival, Assessor, SourceRecord, StateError, Summary, fleet_name, is_fleet
from stream.messages.events import AlertEvent, Event, RejectedReport
from stream.messages.rejection import Rejection
from stream.service.backend import Page, Unavailable
from stream.service.kafka.cluster import Cluster, ClusterError, Offsets
from stream.service.kafka.feed import Feed
from stream.service.kafka.mirror import Mirror
from stream.service.kafka.records import order_of
from stream.service.kafka.sender import Record, Sender
from stream.service.kafka.topics import Layout
from stream.service.kafka.worker import Worker

Rejections = list[tuple[int, RejectedReport]]


class KafkaBackend:
    def __init__(self, cluster: Cluster, layout: Layout, worker: Worker, viewer: Assessor) -> None:
        """`viewer` is an assessor of its own, since the worker's is busy in another thread."""
        self.metrics = worker.metrics
        self._cluster, self._layout, self._worker, self._viewer = cluster, layout, worker, viewer
        self._viewing = asyncio.Lock()
        self._feed = Feed(cluster, layout.outputs.values())
        self._mirror = Mirror(cluster, layout.state)
        self._sender = Sender(cluster, layout.reports)

    @property
    def ready(self) -> bool:
        return self._worker.is_working

    async def close(self) -> None:
        await self._sender.aclose()

    async def submit(self, payloads: Sequence[bytes], key: str | None = None) -> Rejections:
        """Put the reports on their topic, wait until they are assessed, and look for them among the dead letters."""
        request = f"http:{key or uuid4().hex}"
        async with self._viewing:
            reports, rejected = await asyncio.to_thread(self._address, request, payloads)
        with _as_unavailable():
            dead = await self._cluster.ends(self._layout.outputs["rejected-report"].partitions)
            written = await self._sender.send(reports)
            try:
                async with asyncio.timeout(self._cluster.options.broker_timeout):
                    await self._worker.member.progress.wait_for(await self._cluster.ends(written), every=0.02)
            except TimeoutError:
                raise Unavailable("The reports are on Kafka, but the workers have not reached them yet.") from None
            rejected += await self._rejections(request, dead, written)
        return sorted(rejected, key=lambda each: each[0])

    async def view(self, pir: str) -> Assessor | None:
        if pir.partition("/")[0] not in self._viewer.models or is_fleet(pir):
            return None
        with _as_unavailable():
            if (state := await self._mirror.state(pir)) is None:
                return None
            async with self._viewing:
                await asyncio.to_thread(self._show, pir, state)
        return self._viewer

    async def summaries(self) -> list[Summary]:
        with _as_unavailable():
            found = await self._mirror.summaries()
        return [summary for summary in found if summary["pir"].partition("/")[0] in self._viewer.models]

    async def sources(self) -> list[SourceRecord]:
        found = []
        for model in self._viewer.models:
            with _as_unavailable():
                if (state := await self._mirror.state(name := fleet_name(model))) is not None:
                    async with self._viewing:
                        self._viewer.restore(name, state)
                        found += self._viewer.sources(model, time_ns())
                        self._viewer.forget(name)
        return found

    async def history(self, pir: str, limit: int) -> list[Event]:
        with _as_unavailable():
            return await self._feed.history(pir, limit, self._viewer.run)

    async def follow(self, after: str | None, pir: str | None = None) -> AsyncGenerator[Page, None]:
        with _as_unavailable():
            async with aclosing(self._feed.follow(after, pir)) as pages:
                async for page in pages:
                    yield page._replace(events=[each for each in page.events if each[1]["run"] == self._viewer.run])

    async def alerts(self) -> AsyncIterator[list[AlertEvent]]:
        queue = asyncio.Queue[list[AlertEvent]]()
        self._worker.on_alerts.add(queue.put_nowait)
        try:
            while True:
                yield await queue.get()
        finally:
            self._worker.on_alerts.discard(queue.put_nowait)

    def firing(self) -> list[AlertEvent]:
        return [alert for alerts in self._worker.firing.values() for alert in alerts]

    def _address(self, request: str, payloads: Sequence[bytes]) -> tuple[list[Record], Rejections]:
        reports, rejected = [], []
        arrival = Arrival(time_ns(), topic=self._layout.reports.name)
        for index, payload in enumerate(payloads):
            origin = f"{request}:{index}"
            pir = next((report.pir for report in self._viewer.read(payload, origin, arrival)), None)
            if self._sender.fits(record := (origin, pir, payload)):
                reports.append(record)
            else:
                why = Rejection("too-large", f"The topic of reports takes {self._layout.reports.max_bytes:,} bytes.")
                rejected.append((index, self._viewer.reject(payload, origin, why)))
        return reports, rejected

    def _show(self, pir: str, state: bytes) -> None:
        for held in list(self._viewer.pirs):
            self._viewer.forget(held)
        self._viewer.restore(pir, state)
        self._viewer.status(pir)  # whatever has to be compiled is compiled here, and not on the event loop

    async def _rejections(self, request: str, starts: Offsets, written: Offsets) -> Rejections:
        found = []
        async for records in self._cluster.read(starts, await self._cluster.ends(starts)):
            for record in records:
                if order_of(record) and request.encode() in record.value:
                    event, headers = orjson.loads(record.value), dict(record.headers)
                    name, _, index = event.get("origin", "").rpartition(":")
                    if name == request and event["run"] == self._viewer.run:
                        place = TopicPartition(headers["original-topic"].decode(), int(headers["original-partition"]))
                        # An earlier try of the same request has the same origins, at lower offsets.
                        if place in written and int(headers["original-offset"]) >= written[place]:
                            found.append((int(index), event))
        return found


@contextmanager
def _as_unavailable() -> Iterator[None]:
    try:
        yield
    except (ClusterError, KafkaError, StateError) as error:
        raise Unavailable(str(error)) from None
