"""A step's events, in their order and with their stamps: revisions, one update, then alerts."""

from collections.abc import Sequence
from typing import Any

from stream.assess.context import Context
from stream.assess.events import update_of
from stream.assess.state import Outcome
from stream.assess.step import Step
from stream.messages.events import AlertChange, Event, Reading, Revision
from stream.messages.times import format_time
from stream.network import rounded


def publish(
    context: Context, step: Step, readings: list[Reading], revisions: Sequence[Revision], alerts: Sequence[AlertChange]
) -> list[Event]:
    state, output, report = context.state, context.state.output, step.report
    name, meta = (report.id, report.meta) if report else (None, None)
    output.note_step(Outcome(step.cause, name, readings, meta, context.beliefs.conflict(), lead_of(context)))

    events: list[Event] = []
    for revision in revisions:
        events.append(revised := _stamped("revised-default", revision, context, name))
        output.note_revision(revised, state.levels.stances)

    if step.quiet and not (revisions or alerts):
        return events
    numbers: Sequence[float] = ()
    no_data: Sequence[str] = ()
    # A close leaves no numbers to compare with, so whatever reopens the PIR is news.
    if (policy := context.model.publish) and step.cause != "close":
        numbers, no_data = _numbers(context), state.alerts.lacking_data()
        is_news = revisions or alerts or step.cause == "model"
        if not (is_news or output.is_news(policy, state.clock.now, numbers, no_data)):
            return events
    output.note_update(state.clock.now, numbers, no_data)

    if not alerts:
        events.append(update_of(context))
        return events
    # Alerts follow the update, but it tells which of them are firing.
    alerted = [_stamped("alert", change, context, name) for change in alerts]
    state.alerts.note_sent(alerted)
    return [*events, update_of(context), *alerted]


def lead_of(context: Context) -> Sequence[float]:
    compiled = context.compiled
    if compiled.lead_size:
        return (context.beliefs.watched() or ())[: compiled.lead_size]
    return context.beliefs.support(compiled.lead.name)[0] if compiled.lead else ()


def _numbers(context: Context) -> list[float]:
    """Every watched number."""
    supports = (side for each in context.compiled.supported for side in context.beliefs.support(each.name))
    return [*(context.beliefs.watched() or ()), *(rounded(number) for side in supports for number in side)]


def _stamped(kind: str, body: Revision | AlertChange, context: Context, report: str | None) -> Any:
    compiled, sequence = context.compiled, context.state.output.next_sequence()
    return {
        "type": kind,
        "id": f"{compiled.prefix}{context.name}:{sequence}",
        "pir": context.name,
        "report": report,
        "time": format_time(context.state.clock.now),
        "model": compiled.model.digest,
        "run": compiled.run,
        "sequence": sequence,
        **body,
    }
