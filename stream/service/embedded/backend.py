"""The backend on a state file.

One writer takes all the requests that are waiting, assesses them, and commits states, events and answers together.
It holds a lock from its first change of memory until the disk agrees, so readers see only what is durable.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from stream.assess import Assessor, StateError, Summary
from stream.messages.events import AlertEvent, Event
from stream.service.backend import Page, Unavailable
from stream.service.embedded.group_commit import GroupCommit, Submission
from stream.service.embedded.store import Receipt, Store, StoreError
from stream.service.metrics import Metrics

HISTORY_BYTES = 256 << 20
TICK_SECONDS = 1.0
UNREADY_SECONDS = 5.0
"""After a failed write. It ends by itself, since a load balancer sends nothing that could prove a recovery."""
MAX_WAITING_REPORTS = 200_000
MAX_UNDELIVERED_ALERTS = 100_000

T = TypeVar("T")
log = logging.getLogger(__name__)


@asynccontextmanager
async def serving(assessor: Assessor, path: Path, history_bytes: int = HISTORY_BYTES) -> AsyncIterator["Embedded"]:
    """A running backend. If it cannot go on, the body is cancelled and StoreError is raised."""
    with closing(Store(path, assessor.run, history_bytes)) as store, ThreadPoolExecutor(1, "store") as thread:
        backend = Embedded(assessor, store, thread)
        await backend.load()
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(backend.write_until_stopped())
                yield backend
                backend.stop()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None


class Embedded:
    def __init__(self, assessor: Assessor, store: Store, thread: ThreadPoolExecutor) -> None:
        self._assessor = assessor
        self._store = store
        self._thread = thread
        self._lock = asyncio.Lock()
        self._waiting: list[Submission] = []
        self._waiting_reports = 0
        self._submitted = asyncio.Event()
        self._committed = asyncio.Event()
        self._summaries: dict[str, Summary] = {}
        self._firing: dict[str, list[AlertEvent]] = {}
        self._undelivered: deque[AlertEvent] = deque(maxlen=MAX_UNDELIVERED_ALERTS)
        self._unready_until = 0.0
        self._stopping = False
        self.metrics = Metrics()
        self.metrics.pirs.set_function(lambda: len(self._summaries))
        self.metrics.lag.set_function(lambda: self._waiting_reports)

    @property
    def ready(self) -> bool:
        return not self._stopping and time.monotonic() >= self._unready_until

    async def submit(self, payloads: Sequence[bytes], key: str | None = None) -> Receipt:
        if self._stopping or self._waiting_reports >= MAX_WAITING_REPORTS:
            raise Unavailable("The service is stopping." if self._stopping else "Too many reports are waiting.")
        submission = Submission(payloads, key, time.time_ns(), asyncio.get_running_loop().create_future())
        self._waiting.append(submission)
        self._waiting_reports += len(payloads)
        self._submitted.set()
        return await submission.answer

    async def view(self, pir: str) -> Assessor | None:
        async with self._lock:
            return self._assessor if pir in self._summaries else None

    async def summaries(self) -> list[Summary]:
        return list(self._summaries.values())

    async def history(self, pir: str, limit: int) -> list[Event]:
        events = await self._read(partial(self._store.history, pir, limit))
        return [event for event in events if event["run"] == self._assessor.run]

    async def follow(self, after: str | None, pir: str | None = None) -> AsyncGenerator[Page, None]:
        while True:
            committed = self._committed
            page = await self._read(partial(self._store.page, after, pir))
            yield page
            if page.cursor == after:
                await committed.wait()
            after = page.cursor

    async def alerts(self) -> AsyncIterator[list[AlertEvent]]:
        while True:
            while not self._undelivered:
                await self._committed.wait()
            alerts = list(self._undelivered)
            self._undelivered.clear()
            yield alerts

    def firing(self) -> list[AlertEvent]:
        return [alert for alerts in self._firing.values() for alert in alerts]

    async def load(self) -> None:
        """Make memory agree with the disk. A changed model gives events, which are committed like any others."""
        for pir in list(self._assessor.pirs):
            self._assessor.forget(pir)
        self._assessor.take_changed()
        events: list[Event] = []
        absent = set()
        for pir, state in await self._on_disk(self._store.states):
            if (model := pir.partition("/")[0]) not in self._assessor.models:
                absent.add(model)
                continue
            try:
                events += self._assessor.restore(pir, state)
            except StateError as error:
                raise StoreError(f"{self._store.path}: the state of {pir} cannot be used: {error}") from error
        for model in sorted(absent):
            log.warning("The model %s is not loaded; its PIRs stay in the state file, and are not served.", model)
        await self._commit(events, {})
        for pir in self._assessor.pirs:
            self._show(pir)

    def stop(self) -> None:
        self._stopping = True
        self._submitted.set()

    async def write_until_stopped(self) -> None:
        next_tick = time.monotonic() + TICK_SECONDS
        while self._waiting or not self._stopping:
            with suppress(TimeoutError):
                async with asyncio.timeout(next_tick - time.monotonic()):
                    await self._submitted.wait()
            if tick := time.monotonic() >= next_tick:
                next_tick = time.monotonic() + TICK_SECONDS
            async with self._lock:
                self._submitted.clear()
                group, self._waiting, self._waiting_reports = GroupCommit(self._waiting), [], 0
                await self._write(group, time.time_ns() if tick else None)

    async def _write(self, group: GroupCommit, now: int | None) -> None:
        try:
            known = await self._on_disk(partial(self._store.receipts, group.keys)) if group.keys else {}
            await group.assess(self._assessor, known)
            # A tick comes after the reports that were waiting, so a PIR is never thought silent for the writer's delay.
            events = group.events + (self._assessor.tick(now) if now else [])
            await self._commit(events, group.receipts)
        except Exception as error:
            log.error("Nothing of a batch was kept: %s", error, exc_info=not isinstance(error, StoreError))
            self._unready_until = time.monotonic() + UNREADY_SECONDS
            group.fail(Unavailable("The reports could not be stored; send them again. The service's log says why."))
            await self.load()
        else:
            group.answer()
            self.metrics.count(group.assessed, events, group.latency())

    async def _commit(self, events: list[Event], receipts: dict[str, Receipt]) -> None:
        states = {pir: self._assessor.save(pir) for pir in self._assessor.take_changed()}
        if not (states or events or receipts):
            return
        await self._on_disk(partial(self._store.commit, states, events, receipts))
        for pir in states:
            self._show(pir)
        self._undelivered.extend(event for event in events if event["type"] == "alert")
        self._committed.set()
        self._committed = asyncio.Event()

    def _show(self, pir: str) -> None:
        self._summaries[pir] = self._assessor.summary(pir)
        self._firing[pir] = self._assessor.firing(pir)

    async def _on_disk(self, job: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, job)

    async def _read(self, job: Callable[[], T]) -> T:
        try:
            return await self._on_disk(job)
        except StoreError as error:
            log.error("%s", error)
            raise Unavailable("The state file cannot be read; see the service's log.") from error
