"""The Faust application: an agent that assesses, a task that feeds it, and a timer that moves clocks on.

Faust's own topics and tables are not used. Faust picks a write's transaction by the partition that it goes to, so a
report's events, state and offset could fall in different transactions.
"""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from typing import Any

import faust
from aiokafka.errors import KafkaError
from faust.app.base import BootStrategy

from stream.assess import Assessor
from stream.service.backend import Companions
from stream.service.kafka.backend import KafkaBackend
from stream.service.kafka.cluster import Cluster, ClusterError
from stream.service.kafka.options import KafkaOptions
from stream.service.kafka.topics import open_layout
from stream.service.kafka.worker import Round, Worker
from stream.service.signals import on_stop

_COULD_NOT_START, _HAD_TO_STOP = 2, 3
_log = logging.getLogger(__name__)


class _WithoutKafka(BootStrategy):
    enable_kafka = False
    enable_web = False
    enable_sensors = False


class App(faust.App):
    BootStrategy = _WithoutKafka
    logger = logging.getLogger("faust")

    def __init__(self, name: str, worker: Worker) -> None:
        super().__init__(name, loop=asyncio.get_running_loop())
        self.has_served = False
        self._worker = worker
        self._failure: asyncio.Future[None] = self.loop.create_future()
        self._rounds: Any = self.channel(maxsize=1)
        self._processed = asyncio.Event()
        self.flow_control.resume()
        self.agent(self._rounds, name="assess")(self._assess)
        self.task(self._fetch)
        self.timer(1)(self._move_clocks)
        self.timer(5)(self._check_topics)

    async def serve(self) -> None:
        """Until cancelled, or until something fails."""
        try:
            await self.start()
            await asyncio.wait([self._failure])
        finally:
            async with self._worker.lock:  # lets the current round finish, and no other begin
                await self.stop()
            if self._failure.done():
                self._failure.result()

    async def on_first_start(self) -> None:
        """Nothing is kept on disk, so Faust's folders are not made."""

    async def on_start(self) -> None:
        """Faust's own consumer is not made."""
        self.finalize()

    async def _fetch(self) -> None:
        with self._failing_on_error():
            while True:
                self._processed.clear()
                await self._rounds.put(await self._worker.fetch())
                await self._processed.wait()

    async def _assess(self, rounds: faust.StreamT[Round]) -> None:
        async for round in rounds:
            with self._failing_on_error():
                self.has_served |= self._worker.ready
                await self._worker.process(round)
                self._processed.set()

    async def _move_clocks(self) -> None:
        with self._failing_on_error():
            await self._worker.move_clocks()

    async def _check_topics(self) -> None:
        with self._failing_on_error():
            await self._worker.check_topics()

    @contextmanager
    def _failing_on_error(self) -> Iterator[None]:
        """Faust would log the error, start the agent again, and go on without the round."""
        try:
            yield
        except Exception as error:
            if not self._failure.done():
                self._failure.set_exception(error)


async def run(assessor: Assessor, options: KafkaOptions, companions: Companions, keep_closed: int) -> int:
    logging.getLogger("stream.service.kafka").setLevel(logging.INFO)
    for name in ("faust", "mode"):
        logging.getLogger(name).setLevel(logging.ERROR)
    asyncio.get_running_loop().set_exception_handler(_report_stray_error)
    serving = asyncio.create_task(_serve(assessor, options, companions, keep_closed))
    on_stop(lambda: serving.cancelling() or serving.cancel())
    try:
        return await serving
    except asyncio.CancelledError:
        return 0


def _report_stray_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A fenced producer fails all its futures, with an error that has been dealt with through one of them."""
    if not isinstance(context.get("exception"), KafkaError):
        loop.default_exception_handler(context)


async def _serve(assessor: Assessor, options: KafkaOptions, companions: Companions, keep_closed: int) -> int:
    """Ends only by being cancelled, or by failing."""
    app = None
    async with AsyncExitStack() as stack:
        try:
            cluster = await stack.enter_async_context(Cluster(options))
            feeds = [model.input.topic for model in assessor.models.values() if model.input and model.input.topic]
            layout = await open_layout(cluster, assessor.run, feeds)
            worker = Worker(cluster, layout, assessor, keep_closed)
            backend = KafkaBackend(cluster, layout, worker, assessor.blank())
            stack.push_async_callback(backend.close)
            await stack.enter_async_context(companions(backend))
            stack.push_async_callback(worker.stop)
            await worker.member.join()
            app = App(layout.group, worker)
            await app.serve()
        except ClusterError as error:
            _log.error("%s", error)
        except KafkaError as error:
            _log.error("Kafka refused a request: %s.", error)
    return _HAD_TO_STOP if app and app.has_served else _COULD_NOT_START
