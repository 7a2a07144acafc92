"""One PIR, and its step: (state, report) -> (state, events).

The rules that it keeps:

- Time is data. What time alone causes happens first, each thing at its due time.
- A report is checked against what the others predict, and defaults are revised, before any belief is published.
- A step that fails leaves no trace.
"""

from collections.abc import Sequence

from stream.assess.address import Claim
from stream.assess.admission import admit, forget_expired, make_room
from stream.assess.alerting import review_alerts
from stream.assess.compiled import Compiled
from stream.assess.context import Context
from stream.assess.prediction import check_again, check_against_prediction
from stream.assess.publishing import publish
from stream.assess.report import Report, Step
from stream.assess.revision import Contradiction, revise, spend_slack
from stream.assess.state import State
from stream.assess.timers import Timers
from stream.messages.events import Event
from stream.messages.rejection import Rejection


class Pir:
    __slots__ = ("_context", "compiled", "name", "state", "timers")

    def __init__(self, name: str, compiled: Compiled, state: State) -> None:
        self.name = name
        self.compiled = compiled
        self.state = state
        self.timers = Timers(compiled.model, state)
        self._context: Context | None = None

    def post(self, report: Report) -> tuple[list[Event], list[Rejection]]:
        """The report's events, and why any part of it was not used."""
        claims, rejections = admit(self.state, report)
        while claims is not None:
            before = self.state.snapshot()
            try:
                return self._accept(report, claims), rejections
            except Rejection as rejection:
                self.restore(before)
                rejections.append(rejection)
                claims = rejection.innocent(claims) if isinstance(rejection, Contradiction) else None
            except BaseException:
                self.restore(before)
                raise
        return [], rejections

    def _accept(self, report: Report, claims: Sequence[Claim]) -> list[Event]:
        state = self.state
        time = state.clock.time_of(report, state.output.latest is None)
        events = self.advance(time)
        state.clock.accept(report, time, state.channels.skew_of(claims) if report.envelope.arrival else None)
        if report.cause == "close":
            return events + self._close(report)
        step, context = Step(report.cause, claims, report), self.context()
        spend_slack(context, step)
        state.channels_for(report).record(report, claims, state.output.steps)
        for claim in claims if report.cause != "override" else ():
            context.beliefs.post(claim)
        events += self.assess(step)
        make_room(state, state.channels_for(report))
        return events

    def assess(self, step: Step) -> list[Event]:
        """Das and Lawless's method, on claims that have just been recorded. Raises Rejection if they cannot stand."""
        context = self.context()
        readings = check_against_prediction(context, step.claims)
        if revisions := revise(context, step, readings):
            readings = check_again(context, step.claims, readings)
        alerts = review_alerts(context, step, revisions)
        events = publish(context, step, readings, revisions, alerts)
        self.timers.note(step)
        forget_expired(context, step, alerts)
        return events

    def advance(self, time: int) -> list[Event]:
        """Whatever falls due before `time`."""
        events: list[Event] = []
        while (due := self.timers.due_before(time)) is not None:
            self.state.clock.fall_due(due)
            events += self._close(None) if due == self.timers.closing_time() else self._expire(due)
        return events

    def _expire(self, time: int) -> list[Event]:
        """With no report expiring, it is an alert that has waited long enough."""
        context, channels = self.context(), self.state.channels
        keys = self.timers.take_expiring(time)
        step = Step("expiry" if keys else "timer", [Claim(key, channels[key].address, "") for key in keys])
        spend_slack(context, step)
        channels.withdraw(keys, self.state.output.steps)
        for claim in step.claims:
            context.beliefs.post(claim)
        return self.assess(step)

    def _close(self, report: Report | None) -> list[Event]:
        self.state.close()
        self.drop_cache()
        context, step = self.context(), Step("close", (), report)
        return publish(context, step, [], (), review_alerts(context, step, ()))

    def restore(self, snapshot: State) -> None:
        self.state.restore(snapshot)
        self.timers = Timers(self.compiled.model, self.state)
        self.drop_cache()

    def context(self) -> Context:
        if self._context is None:
            self._context = Context(self.name, self.compiled, self.state)
        return self._context

    def cache_bytes(self) -> int:
        return 0 if self._context is None else self._context.beliefs.nbytes

    def drop_cache(self) -> None:
        self._context = None
