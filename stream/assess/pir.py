"""One PIR, and its step: (state, report) -> (state, events).

The rules that it keeps:

- Time is data. What time alone causes happens first, each thing at its due time.
- A report is checked against what the others predict, and defaults are revised, before any belief is published.
- A step that fails leaves no trace.
"""

from collections.abc import Iterable
from itertools import chain

from msgspec.structs import replace

from stream.assess.address import Claim
from stream.assess.admission import admit, admit_again, forget_expired, make_room
from stream.assess.alerting import review_alerts, with_beliefs_before
from stream.assess.compiled import Compiled
from stream.assess.context import Context
from stream.assess.copies import as_of_its_original
from stream.assess.fleet import Orders
from stream.assess.fleet.obeying import discredits_due, pins_due, returns_due
from stream.assess.prediction import check_again, check_against_prediction
from stream.assess.publishing import publish
from stream.assess.recording import record, record_expiry
from stream.assess.report import Report
from stream.assess.revision import Contradiction, revise
from stream.assess.silence import first_change
from stream.assess.state import State
from stream.assess.step import Step
from stream.assess.timers import Timers
from stream.messages.events import Event
from stream.messages.rejection import Rejection


class Pir:
    __slots__ = ("_context", "compiled", "name", "obeyed", "state", "timers")

    def __init__(self, name: str, compiled: Compiled, state: State) -> None:
        self.name = name
        self.compiled = compiled
        self.state = state
        self.timers = Timers(compiled.model, state)
        self._context: Context | None = None
        self.obeyed: Orders | None = None
        """The orders that it is known to be in line with. It only saves looking again."""

    def post_under(self, orders: Orders, report: Report) -> tuple[list[Event], list[Rejection]]:
        """`post`, with the steps that its fleet's orders call for. Those are taken only if the report is."""
        before = self.state.snapshot()
        try:
            events = self.obey(orders, report) if report.cause != "close" else []
            latest = self.state.output.latest
            own, rejections = self.post(report)
            if self.state.output.latest is latest:
                if latest is not before.output.latest:
                    self.restore(before)
                return [], rejections
            self.obeyed = orders if self.state.output.is_open else None
            return events + own + self._take(returns_due(orders, self.compiled, self.state, report)), rejections
        except BaseException:
            self.restore(before)
            raise

    def obey(self, orders: Orders, coming: Report | None = None) -> list[Event]:
        about = orders, self.compiled, self.name, self.state, coming
        is_in_line = self.obeyed is orders and self.state.output.is_open
        return self._take(chain(() if is_in_line else pins_due(*about), discredits_due(*about)))

    def _take(self, steps: Iterable[Step]) -> list[Event]:
        """One that would make this PIR's reports impossible is passed over."""
        events = []
        for step in steps:
            assert step.report
            before = self.state.snapshot()
            try:
                events += self._accept(step, step.report)
            except Rejection:
                self.restore(before)
        return events

    def post(self, report: Report) -> tuple[list[Event], list[Rejection]]:
        """The report's events, and why any part of it was not used."""
        if report.dated is None and self.state.output.latest and self.compiled.is_normal_now(report.claims):
            report = replace(report, time=self.state.clock.now)  # like an override, it is no sign that time has passed
        if self.compiled.dynamics:
            report = as_of_its_original(report, self.state.journal)
        step, rejections = admit(self.state, report)
        while step:
            before = self.state.snapshot()
            try:
                return self._accept(step, report), rejections
            except Rejection as rejection:
                self.restore(before)
                rejections.append(rejection)
                step = rejection.without_the_blamed(step) if isinstance(rejection, Contradiction) else None
            except BaseException:
                self.restore(before)
                raise
        return [], rejections

    def _accept(self, step: Step, report: Report) -> list[Event]:
        state = self.state
        time = state.clock.time_of(report, state.output.latest is None)
        latest = state.output.latest
        events = self.advance(time) if self.timers.earliest < time or self.compiled.dynamics else []
        if step.withdrawn and state.output.latest is not latest:  # what it names may just have expired
            step = admit_again(state, report, step)
        if state.shelf.closing:
            state.note_silence(time)
        state.clock.accept(report, time, state.channels.skew_of(step.claims) if report.envelope.arrival else None)
        if step.cause == "close":
            return events + self._close(step)
        context = self._context or self.context()  # `record` brings it to the right slice
        if context.timeline and state.alerts.raised:
            step = with_beliefs_before(context, step)
        record(context, step, report)
        events += self.assess(context, step)
        make_room(state, report)
        return events

    def assess(self, context: Context, step: Step) -> list[Event]:
        """Das and Lawless's method, on claims that have just been recorded. Raises Rejection if they cannot stand."""
        readings = check_against_prediction(context, step.claims)
        if revisions := revise(context, step, readings):
            readings = check_again(context, step.claims, readings)
        if context.timeline:
            context.timeline.note_levels()
        alerts = review_alerts(context, step, revisions) if context.model.alerts or self.state.alerts.raised else ()
        events = publish(context, step, readings, revisions, alerts)
        self.timers.note(step)
        if alerts or step.cause == "expiry":
            forget_expired(context, step, alerts)
        return events

    def advance(self, time: int) -> list[Event]:
        """Whatever falls due before `time`."""
        events: list[Event] = []
        while (due := self._due_before(time)) is not None:
            self.state.clock.fall_due(due)
            events += self._close(Step("close")) if due == self.timers.closing_time() else self._expire(due)
        return events

    def _due_before(self, time: int) -> int | None:
        due = self.timers.due_before(time)
        if self.compiled.dynamics and (slices := self.timers.unexamined(time if due is None else due)):
            if (index := first_change(self.context(), slices)) is not None:
                return self.compiled.dynamics.timing.start_of(index)
            self.timers.note_examined(slices[-1])
        return due

    def _expire(self, time: int) -> list[Event]:
        """With no report expiring, an alert has waited long enough, or silence has changed something."""
        context, channels = self.context(), self.state.channels
        claims = [Claim(key, channels[key].address, "") for key in self.timers.take_expiring(time)]
        quiet = context.timeline is not None and all(claim.address.variable.changes for claim in claims)
        step = Step("expiry" if claims else "timer", claims, quiet=quiet)
        record_expiry(context, step)
        return self.assess(context, step)

    def _close(self, step: Step) -> list[Event]:
        is_early = step.report is None and self.state.shelf.closing
        self.state.close(self.state.shelve_all(self.compiled.dynamics) if is_early else None)
        self.drop_cache()
        context = self.context()
        return publish(context, step, [], (), review_alerts(context, step, ()))

    def restore(self, snapshot: State) -> None:
        self.state.restore(snapshot)
        self.obeyed = None
        self.timers = Timers(self.compiled.model, self.state)
        self.drop_cache()

    def context(self) -> Context:
        if self._context is None:
            self._context = Context(self.name, self.compiled, self.state)
        if timeline := self._context.timeline:
            timeline.show_present()
        return self._context

    def cache_bytes(self) -> int:
        return 0 if self._context is None else self._context.nbytes

    def drop_cache(self) -> None:
        self._context = None
