"""One model's record of its sources, and its orders. It is stored as a PIR is, under a name that no PIR can have."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache

import msgspec
import orjson
from msgspec import Struct
from typing_extensions import TypedDict

from stream.assess.address import Key, channel_name
from stream.assess.beliefs import Beliefs
from stream.assess.compiled import Compiled
from stream.assess.fleet.credit import Credit, less
from stream.assess.fleet.link import Discredit, Notes, Orders, Pin, Sighting
from stream.assess.report import Report
from stream.assess.state import State
from stream.assess.state.storage import FORMAT, NewerFormat, StateError
from stream.messages.events import AlertCause, AlertEvent, AlertStatus, Event, documented
from stream.messages.rejection import Rejection
from stream.messages.times import SECOND, format_time
from stream.model import Level

MOST_SOURCES = 2000
"""Past this, those that have been silent longest are forgotten."""
MOST_ORDER_BYTES = 32 << 10
_PRIOR_REPORTS = 10


@documented
class SourceRecord(TypedDict):
    """One source's reports on one variable, over all the PIRs of a model."""

    model: str
    source: str
    variable: str
    reports: int
    surprising: float
    """The share of them."""
    expected: float
    """The share that would be, if the model were right."""
    skew_seconds: float | None
    """How far its latest live report was dated after its arrival."""
    latest: str
    silent_seconds: float
    """Since that arrived."""
    set_aside_since: str | None


class StoredFleet(Struct):
    run: int
    model: str = ""
    sequence: int = 0
    time: int = 0
    orders: Orders = Orders()
    notes: Notes = msgspec.field(default_factory=Notes)
    credits: list[tuple[Key, Credit]] = []
    firing: list[AlertEvent] = []
    format: int = FORMAT


def fleet_name(model: str) -> str:
    return f"{model}/"


def is_fleet(name: str) -> bool:
    return name.endswith("/") and name.count("/") == 1


def decode(name: str, stored: bytes) -> StoredFleet:
    try:
        document = msgspec.json.decode(stored, type=StoredFleet)
    except msgspec.DecodeError as error:
        raise StateError(f"What is stored for {name} is not a record of sources: {error}.") from None
    if document.format > FORMAT:
        raise NewerFormat(f"{name} has format {document.format}, and this release reads up to {FORMAT}. Upgrade it.")
    return document


class Fleet:
    def __init__(self, compiled: Compiled, state: StoredFleet) -> None:
        self.name = fleet_name(compiled.model.name)
        self._compiled, self.state = compiled, state
        self._credits = dict(state.credits)
        self._suspects = {key: each for key, each in state.credits if each.others is not None}
        self._chances = lru_cache(4096)(self._chances_of)
        self._habits: dict[str, list[float]] = {}
        """By variable, those of all its sources together. It is a cache."""

    def save(self) -> bytes:
        self.state.credits = [*self._credits.items()]
        return msgspec.json.encode(self.state)

    def fit_to_model(self) -> list[Event]:
        """After a restore. A source stays discredited only if this model would still check it."""
        if self.state.model == (digest := self._compiled.model.digest):
            return []
        self.state.model, events = digest, list[Event]()
        for key, credit in [*self._credits.items()]:
            credit.clear()
            fits = is_checked = False
            with suppress(Rejection):
                address = self._compiled.address(*key)
                fits = address.key == key and len(address.variable.states) == len(credit.habits)
                is_checked = address.is_checked_across_pirs
            if credit.faulty is not None and not (fits and is_checked):
                events += self._release(key, "model", "the model has changed")
            if not fits:
                del self._credits[key]
        return events

    def pin(self, report: Report) -> None:
        """Take an override for many PIRs. Raises Rejection."""
        assert report.pattern is not None
        (claim,), orders = report.claims, self.state.orders
        pin = Pin(report.pattern, claim.key, orjson.loads(claim.content)["level"], report.time, report.id)
        for old in orders.pins:
            if (old.pattern, old.key) == (pin.pattern, pin.key) and (old.time > pin.time or old == pin):
                if old == pin:
                    raise Rejection("duplicate", f"The override {pin.id} is already in force.")
                raise Rejection("stale", f"A later override for these PIRs was made at {format_time(old.time)}.")
        kept = [each for each in orders.pins if each.key != pin.key or pin.pattern not in (each.pattern, "*")]
        pins = tuple(sorted([*kept, pin], key=lambda each: each.time))
        if len(msgspec.json.encode(pins)) > MOST_ORDER_BYTES:
            raise Rejection("too-large", f"A model's overrides for many PIRs may take {MOST_ORDER_BYTES >> 10} KiB.")
        self.state.orders, self.state.time = Orders(pins, orders.discredited), max(self.state.time, pin.time)

    def receive(self, notes: Notes) -> list[Event]:
        for source, own in notes.tallies.items():
            for variable, tally in own.items():
                self.state.notes.tally(source, variable).add(tally)
                self.state.time = max(self.state.time, tally.time)
        events = [event for sighting in notes.sightings for event in self._judge(sighting)]
        if max(len(self.state.notes.tallies), len(self._credits)) > MOST_SOURCES:
            self._forget_the_silent()
        return events

    def records(self, now: int) -> Iterator[SourceRecord]:
        since = {each.key: format_time(each.since) for each in self.state.orders.discredited}
        for source, own in sorted(self.state.notes.tallies.items()):
            for variable, tally in own.items():
                yield SourceRecord(
                    model=self._compiled.model.name,
                    source=source,
                    variable=variable,
                    reports=tally.reports,
                    surprising=round(tally.surprises / tally.reports, 6),
                    expected=round(tally.expected / tally.reports, 6),
                    skew_seconds=None if tally.skew is None else round(tally.skew / SECOND, 3),
                    latest=format_time(tally.time),
                    silent_seconds=round(max(now - tally.time + (tally.skew or 0), 0) / SECOND, 3),
                    set_aside_since=since.get((source, variable)),
                )

    def _judge(self, sighting: Sighting) -> list[Event]:
        """One that was noted under another model, and does not fit this one, is passed over."""
        key, self.state.time = sighting.key, max(self.state.time, sighting.time)
        if (usual := self._usual.get(key[1])) is None or sighting.state >= len(usual):
            return []
        habits = self._habits_on(key[1])
        credit = self._credits.get(key) or self._credits.setdefault(key, Credit([*usual]))
        habits[sighting.state] += credit.faulty is None
        credit.note(sighting)
        if credit.has_recovered:
            return self._release(key, "health", "its reports agree with the other sources' again")
        if not (credit.is_suspect(usual) and self._compiled.address(*key).is_checked_across_pirs):
            credit.others = None
        elif credit.others is None:
            credit.suspect(self._others(key))
            self._suspects[key] = credit
        return self._try_suspects(sighting) if self._suspects else []

    def _try_suspects(self, sighting: Sighting) -> list[Event]:
        self._suspects = {key: each for key, each in self._suspects.items() if each.others is not None}
        for key, credit in self._suspects.items():
            if key != sighting.key and (said := credit.said.get(sighting.pir)) is not None:
                credit.hear(sighting.state, *(self._chances(sighting.key, key, each) for each in (None, said)))
            if credit.stands_alone(self._others(key)):
                return self._discredit(key, credit)
        return []

    def _chances_of(self, witness: Key, suspect: Key, said: int | None) -> Sequence[float]:
        """Of what the witness says on a new PIR, given what the suspect has said there, if anything."""
        address, beliefs = self._compiled.address(*suspect), self._prior
        states = range(len(address.variable.states))
        row = None if said is None else address.counted([float(said == each) for each in states], address.start)
        with beliefs.supposing({suspect: Level("", row=tuple(row))} if row else {}):
            chances = beliefs.predicted(self._compiled.address(*witness))
        return chances or [1.0] * len(self._usual[witness[1]])

    def _others(self, key: Key) -> dict[str, list[float]]:
        """By variable, the habits of the other sources that reflect the same causes."""
        witnesses, (_, own) = self._compiled.witnesses, key
        found = {name: [*self._habits_on(name)] for name in self._usual if witnesses.common_causes(name, own)}
        return found | {own: less(self._habits_on(own), less(self._credits[key].habits, self._usual[own]))}

    def _habits_on(self, variable: str) -> list[float]:
        if variable not in self._habits:
            usual = self._usual[variable]
            own = [less(credit.habits, usual) for key, credit in self._credits.items() if key[1] == variable]
            self._habits[variable] = [sum(each) for each in zip(usual, *own, strict=True)]
        return self._habits[variable]

    @cached_property
    def _prior(self) -> Beliefs:
        return Beliefs(self._compiled, State())

    @cached_property
    def _usual(self) -> dict[str, list[float]]:
        """By variable, the reports that the model's prior stands for. Whole numbers keep every sum exact."""
        priors = {name: self._prior.probabilities(name) or () for name in self._compiled.model.network}
        return {name: [float(round(_PRIOR_REPORTS * each)) for each in own] for name, own in priors.items()}

    def _discredit(self, key: Key, credit: Credit) -> list[Event]:
        orders, reports, since = self.state.orders, int(sum(credit.recent)), credit.since
        discredited = (*orders.discredited, Discredit(key, since))
        if len(msgspec.json.encode(discredited)) > MOST_ORDER_BYTES:
            return []
        credit.discredit()
        self._start_afresh()
        self.state.orders, (source, variable) = Orders(orders.pins, discredited), key
        assert source is not None
        why = (
            f"{channel_name(source, variable)} is set aside on every PIR. Its last {reports:,} reports are at odds "
            "with the other sources, which have not changed"
        )
        alerts = [
            self._alert(alert.name, key, "firing", "health", format_time(since), dict(alert.labels), why)
            for alert in self._compiled.model.alerts
            if alert.covers(source)
        ]
        self.state.firing = [*self.state.firing, *alerts]
        return [*alerts]

    def _release(self, key: Key, cause: AlertCause, why: str) -> list[Event]:
        self._credits[key].restore()
        orders, why = self.state.orders, f"{channel_name(str(key[0]), key[1])} counts again, since {why}"
        self.state.orders = Orders(orders.pins, tuple(each for each in orders.discredited if each.key != key))
        ended = [each for each in self.state.firing if (each["source"], each["variable"]) == key]
        self.state.firing = [each for each in self.state.firing if each not in ended]
        return [self._alert(each["name"], key, "resolved", cause, each["since"], each["labels"], why) for each in ended]

    def _alert(
        self, name: str, key: Key, status: AlertStatus, cause: AlertCause, since: str, labels: dict[str, str], why: str
    ) -> AlertEvent:
        self.state.sequence += 1
        return {
            "type": "alert",
            "id": f"{self._compiled.prefix}{self.name}:{self.state.sequence}",
            "pir": self.name,
            "report": None,
            "time": format_time(self.state.time),
            "model": self._compiled.model.digest,
            "run": self._compiled.run,
            "sequence": self.state.sequence,
            "name": name,
            "status": status,
            "cause": cause,
            "variable": key[1],
            "state": None,
            "source": key[0],
            "value": None,
            "since": since,
            "labels": labels,
            "message": f"{name} {'is firing' if status == 'firing' else 'resolved'}: {why}.",
        }

    def _start_afresh(self) -> None:
        """Some habits have been taken out of the sums, so no stretch can be compared with its start."""
        self._habits.clear()
        for credit in self._credits.values():
            if credit.faulty is None:
                credit.clear()

    def _forget_the_silent(self) -> None:
        tallies, kept = self.state.notes.tallies, MOST_SOURCES * 3 // 4
        latest = sorted(tallies, key=lambda source: max(each.time for each in tallies[source].values()))
        for source in latest[:-kept]:
            del tallies[source]
        if len(self._credits) > MOST_SOURCES:
            ranked = sorted(self._credits.items(), key=lambda item: (item[1].faulty is not None, item[1].since))
            self._start_afresh()
            self._credits = dict(ranked[-kept:])
