"""Whether each alert's condition holds after a step, and the words for those that fire or resolve."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from stream.assess.address import IGNORED, channel_name
from stream.assess.context import Context
from stream.assess.diagnosis import diagnosis_of
from stream.assess.losses import belief_before_losses
from stream.assess.state import AlertKey, Raised
from stream.assess.step import Step
from stream.messages.events import AlertCause, AlertChange, Revision
from stream.messages.times import format_time
from stream.model.settings import Alert

_CLEARLY = 1 + 1e-7
"""Beyond rounding."""
_SILENCE = Step("timer")
_LOSSES = {
    "expiry": "a report expired",
    "retraction": "a retraction",
    "override": "an override",
    "health": "a faulty channel was ignored",
    "model": "a change of model",
}


class _Condition(NamedTuple):
    key: AlertKey
    holds: bool
    value: float | None
    cause: AlertCause | None
    """Where it is not that of the step."""
    words: str
    no_data: bool = False


def review_alerts(context: Context, step: Step, revisions: Sequence[Revision]) -> Sequence[AlertChange]:
    """Bring the PIR's alerts up to date with a step, and give those that fire or resolve."""
    state = context.state
    cause = _cause(step, revisions)
    if cause == "close":
        return _withdraw(context, state.alerts.raised, cause)
    changes = _withdraw(context, _undefined(context), cause) if cause == "model" else []
    for alert in context.model.alerts:
        for condition in (
            _on_health(alert, context, step, revisions)
            if alert.health is not None
            else _on_belief(alert, context, step)
        ):
            if not condition.holds:
                since = state.alerts.release(condition.key)
            else:
                since = state.alerts.hold(condition.key, state.clock.now, state.output.steps, alert.wait)
                if alert.health is None:
                    state.alerts.note_support(condition.key, condition.no_data, state.levels)
            if since is not None:
                changes.append(change := _change(alert, condition, since, cause))
                if condition.holds and (diagnosis := diagnosis_of(context)):
                    change["message"] += f" {diagnosis['message']}"
    state.alerts.note_reviewed(True)
    return changes


def with_beliefs_before(context: Context, step: Step) -> Step:
    assert context.timeline
    context.timeline.show_present()
    alerts, belief = context.model.alerts, context.beliefs.belief
    return replace(
        step, before={each.name: belief(each.variable, each.state) for each in alerts if each.variable and each.state}
    )


def would_change(context: Context) -> bool:
    """Whether any alert on belief would, at the slice that the beliefs are at."""
    for alert in context.model.alerts:
        for condition in _on_belief(alert, context, _SILENCE) if alert.health is None else ():
            raised = context.state.alerts.raised.get(condition.key)
            if not (raised and condition.holds and raised.no_data == condition.no_data):
                return True
    return False


def _cause(step: Step, revisions: Sequence[Revision]) -> AlertCause:
    if step.cause == "override" and step.claims[0].discredited is not None:
        return "health"
    if step.cause != "report" and step.cause != "timer":
        return step.cause
    ignored = any(each["trigger"] == "health" and each["changes"][0]["to"] == "ignored" for each in revisions)
    return "health" if ignored else "threshold"


def _undefined(context: Context) -> list[AlertKey]:
    """Those raised under an earlier model that this one cannot raise. Another state or label makes a new alert."""
    return [
        (name, source, variable)
        for (name, source, variable), raised in context.state.alerts.raised.items()
        if not any(
            alert.name == name
            and (alert.variable == variable if source is None else alert.covers(source))
            and (raised.event is None or (raised.event["state"], raised.event["labels"]) == (alert.state, alert.labels))
            for alert in context.model.alerts
        )
    ]


def _withdraw(context: Context, keys: Iterable[AlertKey], cause: AlertCause) -> list[AlertChange]:
    """Resolve alerts that have lost their PIR or their definition."""
    why = "its PIR was closed" if cause == "close" else "the model has changed"
    return [
        {
            "name": event["name"],
            "status": "resolved",
            "cause": cause,
            "variable": event["variable"],
            "state": event["state"],
            "source": event["source"],
            "value": None,
            "since": event["since"],
            "labels": event["labels"],
            "message": f"{event['name']} resolved: {why}.",
        }
        for event in context.state.alerts.withdraw(keys)
    ]


def _on_belief(alert: Alert, context: Context, step: Step) -> Iterator[_Condition]:
    assert alert.variable is not None and alert.state is not None and alert.above is not None
    key, value = (alert.name, None, alert.variable), context.beliefs.belief(alert.variable, alert.state)
    raised = context.state.alerts.raised.get(key)
    if raised is None and value <= alert.above:
        return
    firing, words = raised is not None and raised.event is not None, f"{alert.variable}={alert.state} is at {value:.3g}"
    if alert.holds_at(value, firing):
        yield _Condition(key, True, value, None, f"{words}, above {alert.above:g}")
    elif raised and alert.no_data == "keep" and _lacks_data(alert, context, step, raised):
        yield _Condition(key, True, value, None, f"{words}, but only for lack of data", no_data=True)
    else:
        unread = alert.no_data == "resolve" and any(claim.invalid is not None for claim in step.claims)
        yield _Condition(
            key, False, value, "health" if unread else None, f"{words}, below {alert.clear_below or alert.above:g}"
        )


def _lacks_data(alert: Alert, context: Context, step: Step, raised: Raised) -> bool:
    """Of an alert whose belief has fallen: whether that is only because sensors were lost."""
    firing = raised.event is not None
    if firing and step.cause in ("expiry", "timer", "report") and not _fell_on_evidence(alert, context, step):
        return True
    assert alert.variable is not None and alert.state is not None
    belief = belief_before_losses(context, alert.variable, alert.state, raised)
    return belief is not None and alert.holds_at(belief, firing)


def _fell_on_evidence(alert: Alert, context: Context, step: Step) -> bool:
    """With steps, belief also drifts. So this step, or the evidence of the last two slices, must have lowered it."""
    if context.timeline is None:
        return bool(step.withdrawn) or any(claim.likelihood is not None for claim in step.claims)
    assert alert.variable is not None and alert.state is not None
    beliefs, shown = context.beliefs, context.beliefs.moment
    value = beliefs.belief(alert.variable, alert.state) * _CLEARLY
    if step.withdrawn or (step.before and value < step.before.get(alert.name, 0)):
        return True
    beliefs.show(context.timeline.without_evidence())
    drifted = beliefs.belief(alert.variable, alert.state)
    beliefs.show(shown)
    return value < drifted


def _on_health(alert: Alert, context: Context, step: Step, revisions: Sequence[Revision]) -> Iterator[_Condition]:
    """Of those that are raised, only the ones that this step can have changed are looked at."""
    state, alerts = context.state, context.state.alerts
    touched = state.channels.by_key() if step.cause == "model" else [claim.key for claim in step.claims]
    keys: Collection[AlertKey] = alerts.raised
    if keys and alerts.reviewed:
        moved = [(change["source"], change["variable"]) for each in revisions for change in each["changes"]]
        affected = {(alert.name, source, variable) for source, variable in (*touched, *moved)} & alerts.raised.keys()
        affected.update(alerts.due(alert, state.clock.now))
        keys = affected if len(affected) < 2 else [*filter(affected.__contains__, alerts.raised)]
    raised = [(source, variable) for name, source, variable in keys if name == alert.name]
    for source, variable in dict.fromkeys([*raised, *touched]):
        if source is not None and alert.covers(source):
            yield _health(alert, context, source, variable)


def _health(alert: Alert, context: Context, source: str, variable: str) -> _Condition:
    key, name = (alert.name, source, variable), channel_name(source, variable)
    channel, levels = context.state.channels.get((source, variable)), context.state.levels
    if channel and channel.invalid and key in context.state.alerts.raised:
        return _Condition(key, True, None, "health", f"{name} still has no reading")
    if channel and channel.is_overdue:
        return _Condition(key, True, None, "expiry", f"{name} has been silent since {format_time(channel.time)}")
    if levels.stance((source, variable)).fault == "discredited":
        return _Condition(key, False, None, "health", f"{name} is now set aside on every PIR, under one alert")
    if levels.level((source, variable), 0) != IGNORED:
        return _Condition(key, False, None, None, f"{name} is neither ignored nor overdue")
    if fault := levels.stance((source, variable)).fault:
        return _Condition(key, True, None, "health", f"{name} is ignored as {fault}")
    override = context.state.overrides.get((source, variable))
    is_for_many = override is not None and override.pattern is not None  # which would page once for every PIR
    return _Condition(key, not is_for_many, None, "override", f"{name} is ignored by an override")


def _change(alert: Alert, condition: _Condition, since: int, cause: AlertCause) -> AlertChange:
    name, source, variable = condition.key
    lost = "" if cause == "threshold" or alert.health else f" (after {_LOSSES[cause]})"
    return {
        "name": name,
        "status": "firing" if condition.holds else "resolved",
        "cause": condition.cause or cause,
        "variable": variable,
        "state": alert.state,
        "source": source,
        "value": condition.value,
        "since": format_time(since),
        "labels": dict(alert.labels),
        "message": f"{name} {'is firing' if condition.holds else 'resolved'}: {condition.words}{lost}.",
    }
