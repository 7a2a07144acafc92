"""Many PIRs, of one or more models: post a report, get events."""

from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import tzinfo
from functools import partial
from itertools import islice

from stream.assess.beliefs import Beliefs
from stream.assess.compiled import Compiled
from stream.assess.events import rejection_of, skews_of, standing_of, update_of
from stream.assess.fleet import Orders, SourceRecord, fleet_name, is_fleet
from stream.assess.fleets import NO_ORDERS, Fleets
from stream.assess.intake import Payload, Reader
from stream.assess.pir import Pir
from stream.assess.publishing import lead_of
from stream.assess.report import Arrival, Envelope, Report, Unusable
from stream.assess.shelving import carry_over
from stream.assess.state import Outcome, Output, State, storage
from stream.assess.summary import Summary, answer_of, summary_of, summary_of_fleet
from stream.assess.view import View
from stream.messages.events import AlertEvent, Event, RejectedReport, Status
from stream.messages.rejection import Rejection
from stream.messages.times import SECOND, DateOrder, parse_time
from stream.model import Model, ModelError
from stream.network import Size

CACHE_BYTES = 512 << 20
LATENESS = 5 * SECOND
MAX_AHEAD = 300 * SECOND
OBEYING_AT_ONCE = 2000


class Assessor:
    """It does no I/O and reads no clock. Times and durations are nanoseconds. Use it from one thread at a time.

    `run` goes into every event. `cache_bytes` bounds what is kept to make PIRs quick. `lateness` and `max_ahead` say
    how late and how early a live report may be. `zone` and `date_order` settle times that are written without them.
    """

    def __init__(
        self,
        models: Model | Iterable[Model],
        *,
        run: int = 1,
        cache_bytes: int = CACHE_BYTES,
        lateness: int = LATENESS,
        max_ahead: int = MAX_AHEAD,
        zone: tzinfo | None = None,
        date_order: DateOrder | None = None,
    ) -> None:
        self.run = run
        self.models: dict[str, Model] = {}
        for model in [models] if isinstance(models, Model) else models:
            if (other := self.models.setdefault(model.name, model)) is not model:
                raise ModelError(f"Two models are named {model.name!r}; the other is {other.place.file}.", model.place)
        self._compiled = {name: _compile(model, run) for name, model in self.models.items()}
        self._reader = Reader(self._compiled, max_ahead, lambda time: parse_time(time, zone, date_order))
        self._lateness = lateness
        self._pirs: dict[str, Pir] = {}
        self._changed: set[str] = set()
        self.sequence_before: Callable[[str], int] = lambda name: 0
        """Where a new PIR's sequence starts. Whoever lets PIRs be forgotten sets it, so that none is used twice."""
        self.fleets = Fleets(self._compiled, lambda name: self.sequence_before(name))
        self.damaged: dict[str, str] = {}
        """The PIRs that are set aside, each with the cause."""
        self._losses = Counter[tuple[str, str]]()
        self._losers: dict[tuple[str, str], str] = {}
        self._cached: OrderedDict[str, int] = OrderedDict()
        """The bytes that each PIR's cache holds, least recently used first."""
        self._cache_room = cache_bytes
        self._last_counted: Pir | None = None
        self._posts = 0
        self._alike = partial(
            Assessor,
            run=run,
            cache_bytes=cache_bytes,
            lateness=lateness,
            max_ahead=max_ahead,
            zone=zone,
            date_order=date_order,
        )

    def blank(self) -> "Assessor":
        """One with the same models and settings, no PIRs, and nothing that it shares and changes."""
        return self._alike(self.models.values())

    def post(self, payload: Payload, origin: str | None = None, arrival: Arrival | None = None) -> list[Event]:
        """Assess a report, given as JSON or as a dict. A bad one gives a `rejected-report` event, and never raises.

        `origin` says where it stood in the input, and is its default id.
        """
        self._posts += 1
        events: list[Event] = []
        for report in self.read(payload, origin or f"#{self._posts}", arrival):
            events += self.assess(report)
        return events

    def read(self, payload: Payload, origin: str, arrival: Arrival | None = None) -> list[Report | Unusable]:
        """The first half of `post`. Read a batch before assessing it, and a network is compiled once for all of it."""
        return self._reader.read(payload, origin, arrival)

    def assess(self, report: Report | Unusable) -> list[Event]:
        """The second half of `post`."""
        pir = self._pirs.get(report.pir or "")
        clock = pir.state.clock.now if pir else None
        events: list[Event] = []
        rejections = report.rejections
        if pir is None and report.pir in self.damaged:
            rejections = [Rejection("damaged-pir", self.damaged[report.pir])]
        elif isinstance(report, Report) and report.pattern is not None:
            events, rejections = self._pin_many(report)
        elif isinstance(report, Report):
            pir, fleets = pir or self._new(report), self.fleets
            before, orders = pir.state.output.latest, fleets.orders_for(pir.name, report.model.name)
            if orders is NO_ORDERS and not pir.state.levels.stances:
                events, rejections = pir.post(report)
            else:
                events, rejections = pir.post_under(orders, report)
            self._keep(pir, before)
            if (fleets.keeps_tallies or report.model.checks_across_pirs) and pir.state.output.latest is not before:
                events += self._tell_fleet(pir, report, orders)
            if rejections:
                self._warn_of_slow_clock(report, pir)
        if rejections:
            events[:0] = [rejection_of(report, rejection, self.run, clock) for rejection in rejections]
        return events

    def reject(self, payload: bytes, origin: str, rejection: Rejection) -> RejectedReport:
        """The event for a record that the caller itself cannot use."""
        return rejection_of(Unusable(Envelope(origin, payload), origin, ()), rejection, self.run, None)

    def tick(self, now: int) -> list[Event]:
        """For a live service that has caught up: move each PIR's clock on by as long as it has been silent."""
        events: list[Event] = []
        for name in self.due(now):
            self.tick_one(name, now, events.extend)
        return events

    def due(self, now: int) -> list[str]:
        """The PIRs that `tick` would move: those with a timer that is due, and some that have orders to obey."""
        now -= self._lateness
        timed = [
            name
            for name, pir in self._pirs.items()
            if (time := pir.state.clock.running_time(now)) is not None
            and (pir.timers.earliest < time or pir.timers.unexamined(time))
        ]
        return [*dict.fromkeys([*timed, *(pir.name for pir in islice(self._behind(), OBEYING_AT_ONCE))])]

    def tick_one(self, name: str, now: int, publish: Callable[[list[Event]], object]) -> None:
        """`tick` for one PIR. If it fails, or `publish` does, the PIR stays as it was."""
        pir = self._pirs[name]
        before, time = pir.state.snapshot(), pir.state.clock.running_time(now - self._lateness)
        try:
            if events := self._obey(pir) + ([] if time is None else pir.advance(time)):
                publish(events)
        except BaseException:
            pir.restore(before)
            raise
        self._keep(pir, before.output.latest)

    def advance(self, name: str, time: int) -> list[Event]:
        """For a recorded log: move a PIR's clock on to `time`, with whatever falls due on the way."""
        pir = self._pirs[name]
        events = pir.advance(time)
        pir.state.clock.move_to(time)
        self._keep(pir, None)
        return events

    @property
    def pirs(self) -> Collection[str]:
        return self._pirs.keys()

    def view(self, name: str) -> View:
        """A copy of a PIR, to question and to try things on. Raises KeyError if there is none."""
        pir = self._pirs[name]
        return View(Pir(name, pir.compiled, pir.state.snapshot()))

    def status(self, name: str) -> Status | None:
        """The latest update, with the reports that stand."""
        if (pir := self._pirs.get(name)) is None:
            return None
        context = pir.context()
        status: Status = {**update_of(context), "standing": standing_of(context), "skews": skews_of(pir.state)}
        self._count_cache(pir)
        return status

    def sources(self, model: str, now: int) -> list[SourceRecord]:
        """Each source's record over all of a model's PIRs, if `fleets.keeps_tallies` was set."""
        self._changed |= self.fleets.take_changed()
        return [*fleet.records(now)] if (fleet := self.fleets.held.get(fleet_name(model))) else []

    def summary(self, name: str) -> Summary:
        if fleet := self.fleets.held.get(name):
            return summary_of_fleet(name, fleet.state)
        pir = self._pirs[name]
        return summary_of(name, pir.state, answer_of(pir.compiled, pir.state))

    def firing(self, name: str) -> list[AlertEvent]:
        """The event with which each alert in force fired."""
        return fleet.state.firing if (fleet := self.fleets.held.get(name)) else self._pirs[name].state.alerts.firing()

    def network_size(self, model: str) -> Size:
        return self._compiled[model].network.size

    def take_changed(self) -> set[str]:
        """The PIRs whose state has changed since the last call, and the fleets, which are saved and restored alike."""
        changed, self._changed = self._changed | self.fleets.take_changed(), set()
        return changed

    def save(self, name: str) -> bytes:
        if fleet := self.fleets.held.get(name):
            return fleet.save()
        pir = self._pirs[name]
        return storage.encode(pir.compiled, pir.state, answer_of(pir.compiled, pir.state))

    def restore(self, name: str, stored: bytes) -> list[Event]:
        """Take up a saved PIR. There are events only if its model has changed. An earlier run's state is ignored."""
        if is_fleet(name):
            self.damaged.pop(name, None)
            return self.fleets.restore(name, stored)
        document = storage.decode(name, stored)
        compiled = storage.model_for(name, document.run, self._compiled)
        self.forget(name)
        if compiled is None:
            return []
        if document.model == compiled.model.digest:
            pir = self._pirs[name] = Pir(name, compiled, document.state(compiled))
            if not document.watched_as(compiled):
                pir.state.output.note_watch(lead_of(pir.context()))
                self._keep(pir, None)
            return []
        pir, events, losses = carry_over(name, document, compiled)
        for loss in losses:
            self._losses[compiled.model.name, loss] += 1
            self._losers.setdefault((compiled.model.name, loss), name)
        self._keep(pir, None)
        return events

    def forget(self, name: str) -> None:
        if is_fleet(name):
            self.fleets.forget(name)
        self._pirs.pop(name, None)
        self.damaged.pop(name, None)
        self._changed.discard(name)
        self._last_counted = None
        self._cache_room += self._cached.pop(name, 0)

    def set_aside(self, name: str, cause: str) -> None:
        """Of a PIR whose stored state cannot be used. Its reports are rejected, until it is restored or forgotten."""
        self.forget(name)
        self.damaged[name] = cause

    def retire(self, now: int, keep: int) -> dict[str, int]:
        """Forget the PIRs that earlier calls have seen closed for `keep` or longer. Gives each one's last sequence."""
        retired = {}
        for pir in [pir for pir in self._pirs.values() if not pir.state.output.is_open]:
            if (closed := pir.state.clock.closed) is None:
                pir.state.clock.note_closed(now)
                self._changed.add(pir.name)
            elif now - closed >= keep:
                retired[pir.name] = pir.state.output.sequence
                self.forget(pir.name)
        return retired

    def take_losses(self) -> list[str]:
        """What changed models have taken from the PIRs that were restored since the last call, in sentences."""
        losses, self._losses = self._losses, Counter()
        return [
            f"Under the new model {model}, {loss}: {count:,} in all, first on {self._losers.pop((model, loss))}."
            for (model, loss), count in losses.items()
        ]

    def _pin_many(self, report: Report) -> tuple[list[Event], list[Rejection]]:
        try:
            self.fleets.pin(report)
        except Rejection as rejection:
            return [], [rejection]
        return self._spread_orders(report), []

    def _tell_fleet(self, pir: Pir, report: Report, orders: Orders) -> list[Event]:
        if fleet_name(report.model.name) in self.damaged or report.cause != "report":
            return []
        assert pir.state.output.latest
        events = self.fleets.note(report, pir.state.output.latest.readings)
        if report.model.checks_across_pirs and self.fleets.orders_for(pir.name, report.model.name) != orders:
            events += self._spread_orders(report)
        return events

    def _spread_orders(self, cause: Report) -> list[Event]:
        """Live, only to so many PIRs, so that other reports are not held up. Ticks see to the rest."""
        events = []
        if self.fleets.link_of is None:
            for pir in [*islice(self._behind(), OBEYING_AT_ONCE if cause.envelope.arrival else None)]:
                before = pir.state.output.latest
                events += self._obey(pir)
                self._keep(pir, before)
        return events

    def _behind(self) -> Iterator[Pir]:
        """The open PIRs that may not be in line with their orders."""
        if not self.fleets.has_orders():
            return
        for pir in self._pirs.values():
            orders = self.fleets.orders_for(pir.name, pir.compiled.model.name)
            if pir.obeyed is not orders and (orders.pins or orders.discredited) and pir.state.output.is_open:
                yield pir

    def _obey(self, pir: Pir) -> list[Event]:
        orders = self.fleets.orders_for(pir.name, pir.compiled.model.name)
        events = pir.obey(orders) if pir.obeyed is not orders and pir.state.output.is_open else []
        pir.obeyed = orders
        return events

    def _new(self, report: Report) -> Pir:
        state = State(output=Output(self.sequence_before(report.pir)))
        return Pir(report.pir, self._compiled[report.model.name], state)

    def _warn_of_slow_clock(self, report: Report, pir: Pir) -> None:
        """A source whose every report is rejected has no channel, and so no skew in the PIR's status."""
        if (anchor := pir.state.clock.anchor) is None or report.skew is None:
            return
        behind = anchor.skew - report.skew
        for address in (claim.address for claim in report.claims):
            if address.ttl is not None and address.ttl < behind:
                self._reader.warn(
                    f"Reports from {address.source!r:.100} come about {float(f'{behind / SECOND:.2g}'):,.0f} s behind "
                    "the feed, which is past their ttl. If its clock is slow, give the source `time: arrival`."
                )

    def _keep(self, pir: Pir, before: Outcome | None) -> None:
        """After a PIR has been used. It has changed if its latest step is no longer the one `before`."""
        if (latest := pir.state.output.latest) is not before:
            self._pirs[pir.name] = pir
            self._changed.add(pir.name)
        # A cache grows slowly, so in a run of reports on one PIR it is only measured now and then.
        if latest is not None and (pir is not self._last_counted or not pir.state.output.sequence % 64):
            self._count_cache(pir)

    def _count_cache(self, pir: Pir) -> None:
        """Count its cache, and drop those that have gone unused longest until there is room."""
        cached, size = self._cached, pir.cache_bytes()
        self._cache_room += cached.pop(pir.name, 0) - size
        while self._cache_room < 0 and cached:
            name, freed = cached.popitem(last=False)
            self._pirs[name].drop_cache()
            self._cache_room += freed
        cached[pir.name], self._last_counted = size, pir


def _compile(model: Model, run: int) -> Compiled:
    compiled = Compiled(model, run)
    if (model.defaults or model.rules) and not Beliefs(compiled, State()).possible():
        raise ModelError(
            "The model is impossible before any report: its defaults, rules and tables contradict.", model.place
        )
    return compiled
