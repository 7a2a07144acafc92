"""A worker's computing: route records, assess those that are due, and save what changed. It never calls Kafka.

It runs in a thread, one call at a time, so that compiling a network never stops the heartbeats.
"""

import logging
from collections.abc import Iterable, Sequence
from time import monotonic, time_ns

from aiokafka import ConsumerRecord, TopicPartition

from stream.assess import Arrival, Assessor, Envelope, NewerFormat, Report, Unusable
from stream.messages.rejection import Rejection
from stream.service.bugs import Ticker, assess_safely, blame, read_safely, restore_safely, set_aside
from stream.service.kafka.batches import REPLACED
from stream.service.kafka.cluster import ClusterError
from stream.service.kafka.courier import Courier
from stream.service.kafka.membership import Fetched
from stream.service.kafka.outbox import TooLarge
from stream.service.kafka.progress import Ticks
from stream.service.kafka.records import InputRecord, parse_record
from stream.service.kafka.registry import Schemas
from stream.service.kafka.saved import SavedStates
from stream.service.kafka.shard import Shard
from stream.service.kafka.topics import Layout

_ROUND_SECONDS = 1.0  # of assessing, before what has been done is committed
_ROUNDS_IN_WINDOW = 4
_REORDER_WINDOWS = 20
_BACKLOG_RECORDS = 4000  # in one fetch
_MAX_BUFFERED = 200_000
_log = logging.getLogger(__name__)


class Processor:
    def __init__(self, assessor: Assessor, layout: Layout, window: float, keep_closed: int, schemas: Schemas) -> None:
        self.assessor = assessor
        assessor.sequence_before = lambda pir: self._shard_of(pir).floor
        assessor.fleets.keeps_tallies = True
        assessor.fleets.connect(
            lambda pir: self._shard_of(pir).link, lambda: (each.link for each in self.shards.values())
        )
        self._courier = Courier(assessor, layout)
        self.ticker = Ticker(assessor)
        self._keep_closed = keep_closed
        self.shards: dict[int, Shard] = {}
        self.corrupted: set[int] = set()
        """Shards whose uncommitted work must be thrown away. They are claimed again, from their last commit."""
        self._layout = layout
        self._window = window
        self._schemas = schemas
        self._clock, self._clock_set = 0.0, monotonic()
        self._barred: dict[tuple[int, TopicPartition, int], Rejection] = {}
        """Records that corrupted a shard, each with the rejection that it gets when it is read again."""
        self._unsavable: dict[str, Exception] = {}
        """PIRs that corrupted a shard with no record to blame. They are set aside when it is claimed again."""
        self._warned_at: dict[TopicPartition, float] = {}

    def advance_clock(self, fetched: Fetched) -> None:
        """Advance the clock by which records wait out the reorder window.

        A round advances it by only part of a window, however long the round took, because a forwarded record takes
        two rounds to arrive. The clock stops while a backlog that needs reordering is being read, until the inboxes
        are full, so that as much of the backlog as possible is sorted together.
        """
        now, shards = monotonic(), self.shards.values()
        is_buffering = sum(map(len, fetched.values())) >= _BACKLOG_RECORDS and (
            any(self._clock < shard.reorder_until for shard in shards)
            and sum(len(shard.inbox) for shard in shards) < _MAX_BUFFERED
        )
        self._clock += 0 if is_buffering else min(now - self._clock_set, self._window / _ROUNDS_IN_WINDOW)
        self._clock_set = now

    @property
    def has_due(self) -> bool:
        return any(shard.inbox.has_due(self._clock) for shard in self.shards.values())

    def restore(self, shard: Shard, saved: SavedStates) -> list[str]:
        """Take on a claimed shard with its PIRs' saved states. Returns the PIRs that were restored."""
        self.shards[shard.number], assessor = shard, self.assessor
        if absent := {pir.partition("/")[0] for pir in saved.pirs} - assessor.models.keys():
            _log.warning("The saved PIRs of %s are left as they are: no such model is loaded.", ", ".join(absent))
        for pir, each in saved.pirs.items():
            if pir in self._unsavable:
                set_aside(assessor, pir, each.place, self._unsavable.pop(pir))
            elif pir.partition("/")[0] not in absent:
                try:
                    restore_safely(assessor, pir, each.state, each.place, shard.publish)
                except NewerFormat as error:
                    raise ClusterError(f"Cannot restore {pir!r} from {each.place}: {error}") from None
        for loss in assessor.take_losses():
            _log.warning("%s Going back to the earlier model undoes this.", loss)
        self._save()
        return [pir for pir in saved.pirs if pir in assessor.pirs or pir in assessor.fleets.held]

    def drop(self, numbers: set[int]) -> None:
        held = [*self.assessor.pirs, *self.assessor.damaged, *self.assessor.fleets.held]
        for pir in [pir for pir in held if self._layout.state.number_for(pir) in numbers]:
            self.assessor.forget(pir)
        for number in numbers:
            del self.shards[number]
        self.corrupted -= numbers

    def process(self, fetched: Fetched, ticks: Ticks) -> bool:
        """Gives whether the ticks were carried out in full."""
        self._receive(fetched)
        busy = [shard for shard in self.shards.values() if shard.inbox.has_due(self._clock)]
        for shard in busy:
            self._assess(shard, monotonic() + _ROUND_SECONDS / len(busy))
        ticked = bool(ticks) and not self.corrupted and self._tick(ticks, monotonic() + _ROUND_SECONDS)
        self._courier.collect(self.shards.values())
        self._save()
        return ticked

    def committed(self, shard: Shard, records: Iterable[InputRecord]) -> None:
        for record in records if self._barred else ():
            self._barred.pop((shard.number, record.written_to, record.offset), None)

    def _shard_of(self, pir: str) -> Shard:
        return self.shards[self._layout.state.number_for(pir)]

    def _tick(self, ticks: Ticks, deadline: float) -> bool:
        topics = {name: model.input and model.input.topic for name, model in self.assessor.models.items()}
        moments = {name: ticks[topic] for name, topic in topics.items() if topic in ticks}
        for pir in self.ticker.due(latest := max(ticks.values())):
            if (now := moments.get(pir.partition("/")[0])) is not None:
                self.ticker.tick(pir, now, self._shard_of(pir).publish)
            if monotonic() > deadline:
                return False
        for pir, sequence in self.assessor.retire(latest, self._keep_closed).items():
            self._shard_of(pir).forget(pir, sequence)
        return True

    def _receive(self, fetched: Fetched) -> None:
        """Queue the records. They wait for one reorder window if an older one of their PIR may yet be forwarded."""
        now, received = time_ns(), []
        for source, consumed in fetched.items():
            shard = self.shards[self._layout.shard_of(source)]
            if records := self._route(shard, source, consumed, now):
                received.append((shard, records))
                if not all(map(_is_keyed_by_pir, records)):
                    shard.reorder_until = self._clock + _REORDER_WINDOWS * self._window
        # Two producers may put the same key in different partitions. So old records also wait whenever any are being
        # forwarded, even if their keys are right: they are late already, and the wait costs nothing.
        forwarding = any(shard.transaction.forwarded for shard in self.shards.values())
        for shard, records in received:
            is_backlog = records[0].timestamp / 1e3 < now / 1e9 - self._window
            waits = self._clock < shard.reorder_until or (is_backlog and (forwarding or records[0].was_forwarded))
            shard.inbox.add(records, self._clock + self._window * waits)

    def _route(
        self, shard: Shard, source: TopicPartition, consumed: Sequence[ConsumerRecord], now: int
    ) -> list[InputRecord]:
        """Forward what belongs to other shards, and return what is this one's."""
        layout, inbox, here, kept = self._layout, shard.inbox, shard.number, []
        for raw in consumed:
            record = parse_record(raw, source, layout)
            is_new = inbox.is_new(record)
            if self._courier.carries(raw):
                if is_new:
                    self._courier.deliver(shard, raw)
                continue
            if record.value is None or (not is_new and inbox.was_assessed(record)):  # a tombstone says nothing
                continue
            reports = self._read(record, record.value, now)
            for name, _ in raw.headers:
                if REPLACED in name:
                    self._warn_of_header(record, name, reports[0].pir)
            owners = [
                layout.state.number_for(each.pir) if each.pir else layout.shard_of(record.written_to)
                for each in reports
            ]
            record.reports = [report for report, owner in zip(reports, owners, strict=True) if owner == here]
            if record.was_forwarded and not record.reports:
                why = "The worker that forwarded this record has other models than the one that received it."
                record.reports = [_unusable(record, Rejection("unknown-pir", why))]
            elif not record.was_forwarded and is_new and len(record.reports) < len(reports):
                self._forward(shard, record, set(owners) - {here})
            if self._barred and (rejection := self._barred.get((here, record.written_to, record.offset))):
                record.reports = [Unusable.instead_of(report, rejection) for report in record.reports]
            if record.reports:
                kept.append(record)
        inbox.advance(source, consumed[-1].offset + 1)
        shard.transaction.dirty = True
        return kept

    def _read(self, record: InputRecord, value: bytes, now: int) -> Sequence[Report | Unusable]:
        topic = record.written_to.topic
        try:
            if not record.was_forwarded:
                record.decoded = self._schemas.decode(topic, record.key, value)
        except Rejection as rejection:
            return [_unusable(record, rejection)]
        key, value = record.decoded or (record.key, value)
        arrival = Arrival(now, record.timestamp * 10**6 if record.timestamp >= 0 else None, topic, key)
        return read_safely(self.assessor, value, record.origin, arrival, record)

    def _warn_of_header(self, record: InputRecord, name: str, pir: str | None) -> None:
        """At most once a minute for a partition, since a producer may put it on every record."""
        if monotonic() - self._warned_at.get(record.source, -60) >= 60:
            self._warned_at[record.source] = monotonic()
            _log.warning(
                "The record at %s, for %r, has a header %.100r that is not UTF-8. It is read without it.",
                record,
                pir,
                name,
            )

    def _forward(self, shard: Shard, record: InputRecord, owners: set[int]) -> None:
        try:
            for owner in owners:
                shard.forward(record, owner)
        except TooLarge as error:
            shard.publish(self.assessor.assess(_unusable(record, _blame(record, error))), record)

    def _assess(self, shard: Shard, deadline: float) -> None:
        for record in shard.inbox.release(self._clock):
            try:
                for report in record.reports:
                    shard.publish(assess_safely(self.assessor, report, record), record)
            except Exception as error:
                self._bar(shard, [record], error)
                return
            shard.transaction.records.append(record)
            if monotonic() > deadline:
                return

    def _save(self) -> None:
        for pir in self.assessor.take_changed():
            shard = self._shard_of(pir)
            try:
                if shard.number not in self.corrupted:
                    shard.store(pir, self.assessor.save(pir))
            except Exception as error:
                causes = [
                    record for record in shard.transaction.records if any(each.pir == pir for each in record.reports)
                ]
                if causes:
                    self._bar(shard, causes, error)
                else:
                    self._unsavable[pir] = error
                    self.corrupted.add(shard.number)

    def _bar(self, shard: Shard, records: list[InputRecord], error: Exception) -> None:
        """What they gave cannot be written, so the shard goes back to its last commit, and rejects these records."""
        keys = [(shard.number, record.written_to, record.offset) for record in records]
        if self._barred.keys() >= set(keys):
            raise error
        self._barred |= dict.fromkeys(keys, _blame(records[-1], error))
        self.corrupted.add(shard.number)


def _is_keyed_by_pir(record: InputRecord) -> bool:
    """Whether the key is the PIR's name or its subject. Either keeps all the PIR's reports in one partition."""
    report = record.reports[0]
    if report.pir is None or (record.key and report.pir.encode().endswith(record.key)):
        return True
    mapping = report.model and report.model.input
    return bool(mapping and mapping.subject == "$key" and mapping.topic == record.written_to.topic)


def _blame(record: InputRecord, error: Exception) -> Rejection:
    return Rejection("too-large", str(error)) if isinstance(error, TooLarge) else blame(error, record)


def _unusable(record: InputRecord, rejection: Rejection) -> Unusable:
    return Unusable(Envelope(record.origin, record.value or b""), record.origin, [rejection])
