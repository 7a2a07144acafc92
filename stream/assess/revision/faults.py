"""Giving each new reading to its channel's monitor, and ignoring the channel while it is faulty."""

from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from stream.assess.address import DISCOUNTED, Claim
from stream.assess.context import Context
from stream.assess.health import Monitor, diagnose, is_unexpected
from stream.assess.report import Step
from stream.assess.revision.consistency import make_possible, pass_conflict_checks
from stream.assess.revision.reviser import Reviser
from stream.assess.state import Channel
from stream.messages.events import Fault
from stream.messages.times import SECOND


def judge_health(reviser: Reviser, step: Step) -> None:
    if step.cause != "report":
        return
    for claim in step.claims:
        if claim.address.settings.health:
            _judge(reviser, claim)


def _judge(reviser: Reviser, claim: Claim) -> None:
    context, key, checks = reviser.context, claim.key, claim.address.settings.checks
    channels, had = context.state.channels, context.state.levels.stance(key).fault
    channel = channels[key]
    time = channel.time / SECOND
    contradicted = checks.outvoted_after is not None and _is_contradicted(context, claim, checks.tolerance)
    monitor = (channel.monitor or Monitor(time)).after(time, claim.value, contradicted, checks, claim.address.ttl)
    monitor, fault = diagnose(monitor, _other_monitors(context, claim), was_faulty=had is not None)
    channels.set_monitor(key, monitor)
    if fault and fault != had:
        _set_fault(reviser, claim, fault, monitor.describe(checks))
    elif had and not fault:
        _take_back(reviser, claim)


def _take_back(reviser: Reviser, claim: Claim) -> None:
    """A channel that has recovered stays ignored while its report is impossible even when discounted."""
    context, variable = reviser.context, claim.key[1]
    with context.beliefs.supposing({claim.key: DISCOUNTED}):
        if not context.beliefs.possible():
            return
    _set_fault(reviser, claim, None, "it has recovered")
    pass_conflict_checks(reviser, [context.compiled.logic.group(variable)])
    make_possible(reviser, variable)


def _set_fault(reviser: Reviser, claim: Claim, fault: Fault | None, why: str) -> None:
    stance = reviser.context.state.levels.stance(claim.key)
    change = reviser.move(claim.key, replace(stance, fault=fault))
    if change["from"] != change["to"] and (named := fault or stance.fault):
        change["fault"] = reviser.tell("health", [change], why)["fault"] = named


def _is_contradicted(context: Context, claim: Claim, tolerance: float) -> bool:
    """It takes two witnesses. Against one there is no majority, and against none there is only the prior."""
    variable = claim.address.variable
    expected = _poll(context, claim) if variable.table is None else context.beliefs.predicted(claim.address)
    reading = claim.value if claim.value is not None and variable.bins else claim.likelihood
    if not expected or reading is None or not is_unexpected(expected, reading, variable.bins, tolerance):
        return False
    can_judge = context.compiled.witnesses.can_judge
    witnesses = (other for other in _healthy_others(context, claim) if can_judge(other.variable, variable.name))
    return len(list(islice(witnesses, 2))) == 2


def _poll(context: Context, claim: Claim) -> Sequence[float]:
    """Outside the network nothing is predicted, so count what the other sources say of the same variable."""
    votes = [other.likelihood for other in _healthy_others(context, claim) if other.variable == claim.key[1]]
    return [sum(weights) for weights in zip(*votes, strict=True)] if len(votes) >= 2 else []


def _healthy_others(context: Context, claim: Claim) -> Iterator[Channel]:
    for other in context.state.channels.standing():
        if other.key != claim.key and not context.state.levels.stance(other.key).fault:
            yield other


def _other_monitors(context: Context, claim: Claim) -> Iterator[Monitor]:
    for other in context.state.channels.standing():
        if other.monitor and other.key != claim.key:
            yield other.monitor
