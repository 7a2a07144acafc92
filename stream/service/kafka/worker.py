"""A worker claims the shards that the group gives it, and commits their transactions."""

import asyncio
import logging
import math
from collections import ChainMap, Counter
from collections.abc import Callable, Iterable
from time import monotonic, time
from typing import NamedTuple

from aiokafka import TopicPartition
from aiokafka.errors import OffsetOutOfRangeError

from stream.assess import Assessor
from stream.messages.events import AlertEvent
from stream.service.kafka.cluster import REFUSALS, Cluster, ClusterError, Offsets
from stream.service.kafka.membership import Fetched, Membership
from stream.service.kafka.processor import Processor
from stream.service.kafka.progress import Ticks
from stream.service.kafka.registry import Schemas
from stream.service.kafka.saved import SavedStates
from stream.service.kafka.shard import Shard, Transaction
from stream.service.kafka.topic_ids import topic_ids
from stream.service.kafka.topics import Layout
from stream.service.metrics import Metrics

_MAX_RECORDS = 20_000
_MAX_FAILURES = 10
_FORGIVEN_SECONDS = 300
_IDLE_SECONDS = 5
"""An idle shard commits this often, which shows that it still can."""
_STALLED_SECONDS = 10
_log = logging.getLogger(__name__)


class Round(NamedTuple):
    epoch: int
    fetched: Fetched


class Worker:
    """`fetch` and `process` take turns, so nothing more is read while output is slow."""

    def __init__(self, cluster: Cluster, layout: Layout, assessor: Assessor, keep_closed: int) -> None:
        self.metrics = Metrics()
        self.firing: dict[str, list[AlertEvent]] = {}
        self.on_alerts: set[Callable[[list[AlertEvent]], None]] = set()
        self.lock = asyncio.Lock()
        """Held while the processor is in use, and until what it did is committed."""
        inputs = [model.input for model in assessor.models.values() if model.input]
        keyed = {each.topic or layout.reports.name for each in inputs if each.reads_key}
        self._schemas = Schemas(cluster.options, layout.inputs, keyed)
        self.member = Membership(cluster, layout, self.lock, self._schemas)
        self._cluster, self._layout = cluster, layout
        self._processor = Processor(assessor, layout, cluster.options.reorder_window, keep_closed, self._schemas)
        self._applied_epoch = -1
        self._failed_at = -math.inf
        self._failures = Counter[int | None]()
        """By shard, since it last committed an event or a forwarded record. The key None stands for the consumer."""
        self._tick: Ticks = {}
        self._ticking_epoch = -1
        self._committed_at, self._ticked = monotonic(), dict.fromkeys([None, *layout.inputs], time())
        """When every shard had last committed, and the moment up to which each feed's timers have run."""
        self._sources = [*layout.inputs, layout.forwarded.name]
        self.metrics.commit_age.set_function(lambda: monotonic() - self._committed_at)
        self.metrics.timers_age.set_function(lambda: time() - min(self._ticked.values()))
        self.metrics.damaged_pirs.set_function(lambda: self._processor.ticker.troubled)

    @property
    def ready(self) -> bool:
        return self._applied_epoch == self.member.epoch

    @property
    def is_working(self) -> bool:
        """Whether it is ready, and Kafka is not keeping it waiting."""
        waiting_since = min(self._committed_at, self.member.progress.asking_since)
        return self.ready and monotonic() - waiting_since < _STALLED_SECONDS

    async def stop(self) -> None:
        self._schemas.close()
        producers = [shard.producer for shard in self._processor.shards.values()]
        await asyncio.gather(self.member.leave(), *map(self._cluster.stop, producers))

    async def move_clocks(self) -> None:
        """Set the time of the next tick, once every worker has assessed all the reports written before that time."""
        member, epoch = self.member, self.member.epoch
        if epoch != self._ticking_epoch:
            self._ticking_epoch = epoch
            member.progress.start_over()
        catching_up = asyncio.create_task(member.progress.catch_up())
        try:
            while epoch == member.epoch:  # otherwise the offsets that it waits for may be of a topic that is gone
                if (await asyncio.wait([catching_up], timeout=1))[0]:
                    self._tick |= catching_up.result()
                    return
        finally:
            catching_up.cancel()

    async def check_topics(self) -> None:
        """If a topic has been deleted and made again, the shards are claimed afresh, and so read it from its start."""
        ids = await topic_ids(self._cluster, self._sources)
        async with self.lock:
            if outdated := {number for number, each in self._processor.shards.items() if each.inbox.recreated(ids)}:
                self.member.epoch += 1
                await self._drop(outdated)

    async def fetch(self) -> Round:
        member = self.member
        try:
            while not self.ready and member.assigned is not None:
                await self._apply_assignment(member.epoch, member.assigned)
            epoch = member.epoch
            try:
                # With a backlog at hand, one record is enough to show the group that this member is alive.
                return Round(
                    epoch, await (member.fetch(0, 1) if self._processor.has_due else member.fetch(0.1, _MAX_RECORDS))
                )
            except OffsetOutOfRangeError as error:
                await self._skip_gaps(epoch, error.args[0])
        except Exception as error:
            self._count_failure(error, [None], "This worker joins its group afresh")
            await self._rejoin()
        return Round(-1, {})

    async def process(self, round: Round) -> None:
        async with self.lock:
            if round.epoch != self.member.epoch or not self.ready:
                return
            processor, tick, self._tick = self._processor, self._tick, {}
            processor.advance_clock(round.fetched)
            is_busy = round.fetched or tick or processor.has_due
            ticked = is_busy and await asyncio.to_thread(processor.process, round.fetched, tick)
            for shard in processor.shards.values():
                shard.transaction.dirty |= monotonic() - shard.committed_at > _IDLE_SECONDS
            await self._commit()
            if self.ready:
                if tick and ticked:
                    self._ticked |= {topic: moment / 1e9 for topic, moment in tick.items()}
                else:
                    self._tick = tick | self._tick
                inboxes = [shard.inbox for shard in processor.shards.values()]
                unread = await self.member.report(dict(ChainMap(*(inbox.waiting_from() for inbox in inboxes))))
                self.metrics.lag.set(unread + sum(map(len, inboxes)))
                self.metrics.pirs.set(len(processor.assessor.pirs))

    async def _apply_assignment(self, epoch: int, assigned: set[TopicPartition]) -> None:
        """Drop and claim shards. This is not done in the rebalance callbacks, during which no heartbeats are sent."""
        processor, member = self._processor, self.member
        wanted = {self._layout.shard_of(partition) for partition in assigned}
        async with self.lock:
            await self._drop(processor.shards.keys() - wanted)
        # A worker that was fenced out waits to hear from the group, or it would fence out the shard's new owner.
        await asyncio.sleep(max(0, self._failed_at + member.heartbeat_seconds - monotonic()))
        if epoch != member.epoch:
            return
        for error in await asyncio.gather(*map(self._claim, wanted - processor.shards.keys()), return_exceptions=True):
            if error:
                raise error
        async with self.lock:
            if epoch == member.epoch:
                member.read_from({each: self._shard(each).inbox.positions.get(each, 0) for each in assigned})
                for shard in processor.shards.values():
                    shard.transaction.dirty = True  # the commit fails if another worker has claimed it since
                await self._commit()
            if epoch == member.epoch:
                self._applied_epoch = epoch
                member.progress.forget()
                _log.info("Serving shards %s of %d.", sorted(wanted), self._layout.state.size)

    async def _rejoin(self) -> None:
        """After an error that it did not expect, aiokafka's consumer may never send another heartbeat."""
        async with self.lock:
            self._applied_epoch = -1
            await self._drop(set(self._processor.shards))
        await self.member.leave()
        await asyncio.sleep(self.member.heartbeat_seconds)
        self.member = Membership(self._cluster, self._layout, self.lock, self._schemas)
        await self.member.join()

    async def _claim(self, number: int) -> None:
        saved, ids = SavedStates(self._cluster, self._layout.state), await topic_ids(self._cluster, self._sources)
        shard = await Shard.claim(self._cluster, self._layout, number, saved)
        for topic in shard.inbox.recreated(ids):
            _log.error(
                "%s was deleted and made again, so it is a new topic, and shard %d reads it from its start.",
                topic,
                number,
            )
        shard.inbox.follow(ids)
        async with self.lock:
            restored = await asyncio.to_thread(self._processor.restore, shard, saved)
            changed = {event["pir"] for event in shard.transaction.events.alerts}
            firing = self._processor.assessor.firing
            self._note_alerts([alert for pir in restored if pir not in changed for alert in firing(pir)])

    async def _drop(self, numbers: set[int]) -> None:
        if numbers:
            producers = [self._processor.shards[number].producer for number in numbers]
            await asyncio.to_thread(self._processor.drop, numbers)
            shard_of = self._layout.state.number_for
            self.firing = {pir: alerts for pir, alerts in self.firing.items() if shard_of(pir) not in numbers}
            await asyncio.gather(*map(self._cluster.stop, producers))

    async def _commit(self) -> None:
        processor = self._processor
        dirty = [
            shard
            for shard in processor.shards.values()
            if shard.transaction.dirty and shard.number not in processor.corrupted
        ]
        if dirty:
            commits = asyncio.gather(*(shard.commit() for shard in dirty), return_exceptions=True)
            outcomes = await self._cluster.within(commits, "writing events")
            failed = {}
            for shard, outcome in zip(dirty, outcomes, strict=True):
                if isinstance(outcome, Transaction):
                    self._after_commit(shard, outcome)
                else:
                    failed[shard.number] = outcome
            if failed:
                self.metrics.failed_writes.inc(len(failed))
                worst = max(failed.values(), key=lambda error: isinstance(error, ClusterError))
                self._count_failure(
                    worst, failed, f"This worker goes back to its last commit of shards {sorted(failed)}"
                )
                processor.corrupted.update(failed)
        if processor.corrupted:
            self.member.epoch += 1
            await self._drop(set(processor.corrupted))
        else:
            self._committed_at = min((shard.committed_at for shard in processor.shards.values()), default=monotonic())

    def _count_failure(self, error: BaseException, failed: Iterable[int | None], remedy: str) -> None:
        """Log the failure and go on, or raise ClusterError if retrying cannot help or has failed too often.

        Not only KafkaErrors are retried: around a broker's restart, aiokafka also fails its own assertions.
        """
        if isinstance(error, ClusterError):
            raise error
        if monotonic() - self._failed_at > _FORGIVEN_SECONDS:
            self._failures.clear()
        cause, self._failed_at = error.__cause__ or error, monotonic()
        self._failures.update(list(failed))
        if isinstance(cause, REFUSALS) or max(self._failures.values()) > _MAX_FAILURES:
            raise ClusterError(f"Kafka does not let this worker go on: {cause!r}.")
        _log.warning("%s, after %.200r.", remedy, cause)

    def _after_commit(self, shard: Shard, transaction: Transaction) -> None:
        self._processor.committed(shard, transaction.records)
        if transaction.events.size or transaction.forwarded:
            del self._failures[shard.number], self._failures[None]
        first = transaction.records[0].timestamp if transaction.records else -1
        reports = sum(len(record.reports) for record in transaction.records)
        self.metrics.count(reports, transaction.events, time() - first / 1000 if first >= 0 else None)
        self.metrics.forwarded.inc(transaction.forwarded)
        self._note_alerts(transaction.events.alerts)
        # An alert can come to lack data with no event of its own.
        for pir in self.firing.keys() & transaction.stored if self.firing else ():
            self.firing[pir] = self._processor.assessor.firing(pir)

    def _note_alerts(self, alerts: list[AlertEvent]) -> None:
        for pir in {alert["pir"] for alert in alerts}:
            if firing := self._processor.assessor.firing(pir):
                self.firing[pir] = firing
            else:
                self.firing.pop(pir, None)
        for listener in self.on_alerts if alerts else ():
            listener(alerts)

    async def _skip_gaps(self, epoch: int, wanted: Offsets) -> None:
        await self.check_topics()
        if self._applied_epoch == epoch == self.member.epoch:
            starts = await self.member.find_gaps(wanted)
            if epoch == self.member.epoch:
                for partition, start in starts.items():
                    self._shard(partition).inbox.restart(partition, start)
                self.member.read_from(starts)

    def _shard(self, partition: TopicPartition) -> Shard:
        return self._processor.shards[self._layout.shard_of(partition)]
