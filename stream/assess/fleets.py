"""The fleets that one assessor holds, and the links by which its PIRs reach them."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from stream.assess.compiled import Compiled
from stream.assess.fleet import Fleet, Link, Notes, Orders, fleet_name
from stream.assess.fleet.fleet import StoredFleet, decode
from stream.assess.report import Report
from stream.assess.state.storage import model_for
from stream.messages.events import Event, Reading

NO_ORDERS = Orders()


class Fleets:
    def __init__(self, compiled: Mapping[str, Compiled], sequence_before: Callable[[str], int]) -> None:
        self._compiled, self._sequence_before = compiled, sequence_before
        self.held: dict[str, Fleet] = {}
        """By their own names."""
        self.changed: set[str] = set()
        self.keeps_tallies = False
        """Whether each source's reports are counted. Only a service has anyone to show that to."""
        self._link = Link()
        """Notes and orders pass through this one at once, unless others are connected."""
        self.link_of: Callable[[str], Link] | None = None
        self._links: Callable[[], Iterable[Link]] = lambda: [self._link]

    def connect(self, link_of: Callable[[str], Link], links: Callable[[], Iterable[Link]]) -> None:
        """Give each PIR a link. The caller then carries notes and orders between the links and the fleets."""
        self.link_of, self._links = link_of, links

    def has_orders(self) -> bool:
        return any(each.pins or each.discredited for link in self._links() for each in link.orders.values())

    def orders_for(self, pir: str, model: str) -> Orders:
        return (self.link_of(pir) if self.link_of else self._link).orders.get(model, NO_ORDERS)

    def note(self, report: Report, readings: Sequence[Reading]) -> list[Event]:
        """Of a report that its PIR has taken."""
        model = report.model
        pending = (self.link_of(report.pir) if self.link_of else self._link).notes
        if (notes := pending.get(model.name)) is None:
            notes = pending[model.name] = Notes()
        if self.keeps_tallies:
            notes.count(report, readings, model.limits)
        if model.checks_across_pirs and report.pir != model.name:
            notes.sight(report, readings)
        return self.receive(model.name, pending.pop(model.name)) if notes.sightings and not self.link_of else []

    def receive(self, model: str, notes: Notes) -> list[Event]:
        fleet = self._changing(model)
        events = fleet.receive(notes)
        self._publish(model, fleet)
        return events

    def pin(self, report: Report) -> None:
        """Raises Rejection."""
        fleet = self._changing(report.model.name)
        fleet.pin(report)
        self._publish(report.model.name, fleet)

    def take_changed(self) -> set[str]:
        while self._link.notes:
            model, notes = self._link.notes.popitem()
            if notes:
                self.receive(model, notes)
        changed, self.changed = self.changed, set()
        return changed

    def restore(self, name: str, stored: bytes) -> list[Event]:
        document = decode(name, stored)
        compiled = model_for(name, document.run, self._compiled)
        self.forget(name)
        if compiled is None:
            return []
        fleet = self.held[name] = Fleet(compiled, document)
        if document.model != compiled.model.digest:
            self.changed.add(name)
        events = fleet.fit_to_model()
        self._publish(compiled.model.name, fleet)
        return events

    def forget(self, name: str) -> None:
        self.held.pop(name, None)
        self.changed.discard(name)
        self._link.orders.pop(model := name.removesuffix("/"), None)
        self._link.notes.pop(model, None)

    def _publish(self, model: str, fleet: Fleet) -> None:
        self._link.orders[model] = NO_ORDERS if fleet.state.orders == NO_ORDERS else fleet.state.orders

    def _changing(self, model: str) -> Fleet:
        if (name := fleet_name(model)) not in self.held:
            compiled = self._compiled[model]
            self.held[name] = Fleet(
                compiled, StoredFleet(compiled.run, compiled.model.digest, self._sequence_before(name))
            )
        self.changed.add(name)
        return self.held[name]
