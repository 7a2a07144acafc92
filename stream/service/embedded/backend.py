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

from stream.assess import Assessor, NewerFormat, SourceRecord, Summary, fleet_name, is_fleet
from stream.messages.events import AlertEvent, Event
from stream.service.backend import Page, Unavailable
from stream.service.bugs import Ticker, restore_safely
from stream.service.embedded.batch import Batch
from stream.service.embedded.group_commit import GroupCommit, Submission, in_turns
from stream.service.embedded.state_file import StoreError
from stream.service.embedded.store import Receipt, Store
from stream.service.metrics import Metrics
from stream.service.sequences import KEEP_CLOSED

HISTORY_BYTES = 256 << 20
TICK_SECONDS = 1.0
PROBE_SECONDS = 5.0
"""Between writes that only show that writing works: while idle, and after one has failed."""
MAX_WAITING_REPORTS = 200_000
MAX_UNDELIVERED_ALERTS = 100_000

T = TypeVar("T")
log = logging.getLogger(__name__)


@asynccontextmanager
async def serving(
    assessor: Assessor, path: Path, history_bytes: int = HISTORY_BYTES, keep_closed: int = KEEP_CLOSED
) -> AsyncIterator["Embedded"]:
    """A running backend. If it cannot go on, the body is cancelled and StoreError is raised."""
    with closing(Store(path, assessor.run, history_bytes)) as store, ThreadPoolExecutor(1, "store") as thread:
        backend = Embedded(assessor, store, thread, keep_closed)
        await backend.load()
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(backend.write_until_stopped())
                yield backend
                backend.stop()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None


class Embedded:
    def __init__(self, assessor: Assessor, store: Store, thread: ThreadPoolExecutor, keep_closed: int) -> None:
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
        self._ticker = Ticker(assessor)
        self._keep_closed = keep_closed
        self._floor = 0
        assessor.sequence_before = lambda pir: self._floor
        assessor.fleets.keeps_tallies = True
        self._failed_bytes: int | None = None
        """The size of a write that failed, until a probe has written as much."""
        self._written_at = self._probed_at = self._ticked_at = time.monotonic()
        self._stopping = False
        self.metrics = Metrics()
        self.metrics.pirs.set_function(lambda: len(self._summaries.keys() - assessor.fleets.held.keys()))
        self.metrics.lag.set_function(lambda: self._waiting_reports)
        self.metrics.damaged_pirs.set_function(lambda: self._ticker.troubled)
        self.metrics.commit_age.set_function(lambda: time.monotonic() - self._written_at)
        self.metrics.timers_age.set_function(lambda: time.monotonic() - self._ticked_at)

    @property
    def ready(self) -> bool:
        return not self._stopping and self._failed_bytes is None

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
            if cause := self._assessor.damaged.get(pir):
                raise Unavailable(cause)
            return self._assessor if pir in self._summaries and not is_fleet(pir) else None

    async def summaries(self) -> list[Summary]:
        return list(self._summaries.values())

    async def sources(self) -> list[SourceRecord]:
        async with self._lock:
            now = time.time_ns()
            return [each for model in self._assessor.models for each in self._assessor.sources(model, now)]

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
        assessor, batch, absent = self._assessor, Batch(), set()
        for pir in [*assessor.pirs, *assessor.damaged, *map(fleet_name, assessor.models)]:
            assessor.forget(pir)
        await self._on_disk(self._store.undo)
        states, self._floor = await self._on_disk(self._store.states)
        async for pir, state in in_turns(states):
            if (model := pir.partition("/")[0]) not in assessor.models:
                absent.add(model)
                continue
            try:
                restore_safely(assessor, pir, state, self._store.path, batch.add)
            except NewerFormat as error:
                raise StoreError(f"{self._store.path}: {error}") from error
            if batch.is_full:
                await self._on_disk(partial(self._store.append, batch.take()))
        for model in sorted(absent):
            log.warning("The model %s is not loaded; its PIRs stay in the state file, and are not served.", model)
        for loss in assessor.take_losses():
            log.warning("%s Going back to the earlier model undoes this.", loss)
        await self._commit(batch, {}, {})
        self.metrics.count(0, batch.tally)
        self._summaries, self._firing = {}, {}
        for pir in [*assessor.pirs, *assessor.fleets.held]:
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
                next_tick = time.monotonic() + (TICK_SECONDS if self._failed_bytes is None else PROBE_SECONDS)
            async with self._lock:
                self._submitted.clear()
                group, self._waiting, self._waiting_reports = GroupCommit(self._waiting), [], 0
                await self._write(group, time.time_ns() if tick else None)
                await self._probe()

    async def _write(self, group: GroupCommit, now: int | None) -> None:
        batch, began = Batch(), time.monotonic()
        try:
            while (known := await self._on_disk(partial(self._begin, group.keys))) is None:
                log.warning("Another program has changed %s, so it is read again.", self._store.path)
                await self.load()
            async for events in group.assess(self._assessor, known):
                batch.add(events)
                if batch.is_full:
                    await self._on_disk(partial(self._store.append, batch.take()))
            # A tick comes after the reports that were waiting, so a PIR is never thought silent for the writer's delay.
            await self._commit(batch, await self._tick(batch, now) if now else {}, group.receipts)
        except Exception as error:
            log.error("Nothing of a batch was kept: %s", error, exc_info=not isinstance(error, StoreError))
            self._note_failure(batch.size)
            group.fail(Unavailable("The reports could not be stored; send them again. The service's log says why."))
            await self.load()
        else:
            group.answer()
            self.metrics.count(group.assessed, batch.tally, group.latency())
            self._ticked_at = began if now else self._ticked_at

    def _begin(self, keys: set[str]) -> dict[str, Receipt] | None:
        return self._store.receipts(keys) if self._store.begin() else None

    async def _tick(self, batch: Batch, now: int) -> dict[str, int]:
        """Gives the closed PIRs that are now forgotten."""
        async for pir in in_turns(self._ticker.due(now)):
            self._ticker.tick(pir, now, batch.add)
            if batch.is_full:
                await self._on_disk(partial(self._store.append, batch.take()))
        return self._assessor.retire(now, self._keep_closed)

    async def _commit(self, batch: Batch, retired: dict[str, int], receipts: dict[str, Receipt]) -> None:
        states = {pir: self._assessor.save(pir) for pir in self._assessor.take_changed()}
        batch.size += sum(map(len, states.values()))
        await self._on_disk(partial(self._store.commit, states, retired, batch.take(), receipts))
        if not (batch.size or retired or receipts):
            return
        self._written_at, self._floor = time.monotonic(), max([self._floor, *retired.values()])
        for pir in retired:
            del self._summaries[pir], self._firing[pir]
        for pir in states:
            self._show(pir)
        self._undelivered.extend(batch.tally.alerts)
        self._committed.set()
        self._committed = asyncio.Event()

    async def _probe(self) -> None:
        """A load balancer sends an unready service nothing that could prove a recovery, so it must find out itself."""
        last = self._probed_at if self._failed_bytes is not None else self._written_at
        if time.monotonic() - last >= PROBE_SECONDS:
            self._probed_at = time.monotonic()
            try:
                await self._on_disk(partial(self._store.probe, self._failed_bytes or 0))
            except StoreError as error:
                if self._failed_bytes is None:
                    log.error("The state file cannot be written: %s", error)
                self._note_failure(0)
            else:
                if self._failed_bytes is not None:
                    log.warning("The state file can be written again.")
                self._failed_bytes, self._written_at = None, time.monotonic()

    def _note_failure(self, size: int) -> None:
        self.metrics.failed_writes.inc()
        if self._failed_bytes is None:
            self._probed_at = time.monotonic()
        self._failed_bytes = max(self._failed_bytes or 0, size)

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
