"""A PIR's answer and a report's rejection, in the form in which they are sent. Nothing here changes anything."""

from collections.abc import Sequence
from hashlib import blake2b

import orjson

from stream.assess.context import Context
from stream.assess.diagnosis import diagnosis_of
from stream.assess.report import Report, Unusable
from stream.assess.state import Channel, State
from stream.messages.events import BeliefUpdate, Estimate, RejectedReport, Revised, Skew, Standing, Support
from stream.messages.rejection import Rejection
from stream.messages.times import SECOND, format_time
from stream.model import Variable
from stream.network import rounded

_SHOWN_BYTES = 16 << 10


def update_of(context: Context) -> BeliefUpdate:
    """The PIR's answer as of its latest step, under the sequence of the last update sent."""
    compiled, state, name = context.compiled, context.state, context.name
    latest, sequence, numbers = state.output.latest, state.output.sent.sequence, context.beliefs.watched()
    assert latest is not None and numbers is not None
    probabilities: dict[str, dict[str, float]] = {}
    for variable, places in compiled.layout:  # plain loops take half the time of dict(zip(...))
        by_state = probabilities[variable] = {}
        for label, place in places:
            by_state[label] = numbers[place]
    update: BeliefUpdate = {
        "type": "belief-update",
        "id": f"{compiled.prefix}{name}:{sequence}",
        "pir": name,
        "report": latest.report,
        "time": format_time(state.clock.now),
        "model": compiled.model.digest,
        "run": compiled.run,
        "sequence": sequence,
        "cause": latest.cause,
        "readings": latest.readings,
        "probabilities": probabilities,
        "support": {each.name: support_of(context, each) for each in compiled.supported} if compiled.supported else {},
        "conflict": latest.conflict,
        "revised": revised_of(context) if state.levels.stances else [],
        "firing": firing_of(state) if state.alerts.raised else [],
    }
    if compiled.estimated:
        update["estimates"] = estimates_of(context, compiled.estimated)
    if state.alerts.raised and (lacking := state.alerts.lacking_data()):
        update["no_data"] = lacking
    if compiled.model.normal and (diagnosis := diagnosis_of(context)):
        update["diagnosis"] = diagnosis
    if latest.meta is not None:
        update["meta"] = latest.meta
    return update


def support_of(context: Context, variable: Variable) -> dict[str, Support]:
    return {
        state: {"belief": rounded(belief), "plausibility": rounded(plausibility)}
        for state, belief, plausibility in zip(variable.states, *context.beliefs.support(variable.name), strict=True)
    }


def estimates_of(context: Context, names: Sequence[str]) -> dict[str, Estimate]:
    """A number's reading if one counts, and otherwise what the others imply. A counter with no total has neither."""
    read: dict[str, float] = {}
    for cluster in dict.fromkeys(context.compiled.evaluator_of[name] for name in names):
        read |= context.beliefs.counted_numbers(cluster)
    estimates: dict[str, Estimate] = {name: {"mean": value, "sd": 0.0} for name, value in read.items()}
    for name, expected in context.beliefs.expected({name: None for name in names if name not in read}).items():
        estimates[name] = {"mean": expected.mean, "sd": expected.sd}
    return {name: estimates[name] for name in names if name in estimates}


def revised_of(context: Context) -> list[Revised]:
    return [
        {"variable": key[1], "source": key[0], "level": context.level_name(key), "pinned": stance.pin is not None}
        for key, stance in context.state.levels.stances.items()
    ]


def firing_of(state: State) -> list[str]:
    return state.alerts.firing_names()


def standing_of(context: Context) -> list[Standing]:
    return [_standing(context, channel) for channel in context.state.channels.standing()]


def _standing(context: Context, channel: Channel) -> Standing:
    levels = context.state.levels
    standing: Standing = {
        "id": channel.id,
        "source": channel.source,
        "variable": channel.variable,
        "time": format_time(channel.time),
        "expires": format_time(channel.expires) if channel.expires < 2**63 else None,
        "content": orjson.loads(channel.content),
        "level": context.level_name(channel.key),
        "pinned": levels.is_pinned(channel.key),
        "fault": levels.stance(channel.key).fault,
    }
    if better := context.beliefs.counted_instead(channel.key):
        standing["counted_instead"] = str(better[0])
    return standing


def skews_of(state: State) -> list[Skew]:
    """Of each source that dates its live reports."""
    latest = {each.source: each.skew for each in sorted(state.channels, key=lambda each: each.time)}
    return [{"source": name, "seconds": round(skew / SECOND, 3)} for name, skew in latest.items() if skew is not None]


def rejection_of(report: Report | Unusable, rejection: Rejection, run: int, clock: int | None) -> RejectedReport:
    model, message = report.model.digest if report.model else None, rejection.message[:2000]
    origin, payload = report.envelope.origin, report.envelope.payload
    digest = blake2b(ascii((origin, report.pir, message)).encode() + payload, digest_size=10).hexdigest()
    return {
        "type": "rejected-report",
        "id": f"{model or '-'}:{run}:rejected:{digest}",
        "pir": report.pir,
        "report": report.id,
        "time": None if clock is None else format_time(clock),
        "model": model,
        "run": run,
        "sequence": None,
        "reason": rejection.reason,
        "message": message,
        "origin": origin,
        "payload": payload[:_SHOWN_BYTES].decode(errors="backslashreplace").rstrip("\r\n"),
    }
