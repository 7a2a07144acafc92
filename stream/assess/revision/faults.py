"""Giving each new reading to its channel's monitor, and ignoring the channel while it is faulty."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from stream.assess.address import DISCOUNTED, IGNORED, RETRACTED, Claim
from stream.assess.context import Context
from stream.assess.health import Monitor, diagnose, is_unexpected
from stream.assess.revision.consistency import make_possible, pass_conflict_checks
from stream.assess.revision.residuals import Implied, implied_by_others
from stream.assess.revision.reviser import Reviser
from stream.assess.state import Channel, Loss
from stream.assess.step import Step
from stream.messages.events import Fault
from stream.messages.times import SECOND

INVALID_RUN = 3
"""So many reports in a row with no measurement are a fault, whatever the other sensors do."""
_ENOUGH_WITNESSES = 16
"""To know which causes they bear on."""
_SWAY = 0.15
"""A reading that moves belief in its cause by this much, for all that the others say, has not been outvoted."""


def judge_health(reviser: Reviser, step: Step) -> None:
    if step.cause != "report":
        return
    stances, channels = reviser.context.state.levels.stances, reviser.context.state.channels
    implied = implied_by_others(reviser.context, step.claims) if reviser.context.model.clusters else {}
    for claim in step.claims:
        if step.withdrawn and claim.content == RETRACTED:
            continue
        if claim.address.variable.changes and step.report and channels[claim.key].time != step.report.time:
            continue  # the detectors take readings in order
        if claim.key in stances and stances[claim.key].fault == "discredited":
            channels.note_health(claim.key, channels[claim.key].monitor, None)
        elif claim.invalid is not None:
            _judge_invalid(reviser, claim)
        elif claim.address.settings.health:
            _judge(reviser, claim, implied.get(claim.key[1]))
        elif claim.key in stances and stances[claim.key].fault:
            _take_back(reviser, claim)


def follow_fleet(reviser: Reviser, claim: Claim) -> None:
    """A report that was made before the fault began is a sound one lost, and an alert that rests on it goes on."""
    state, since = reviser.context.state, claim.discredited
    if channel := state.channels.get(claim.key):
        loss = channel.lost_at(state.output.steps) if since and channel.time < since else None
        monitor = Monitor(channel.time / SECOND, began=since / SECOND) if since else None
        state.channels.note_health(claim.key, monitor, loss)
    if since is False:
        _take_back(reviser, claim)
    else:
        set_fault(reviser, claim, "discredited", "it is at odds with the other sources across many PIRs")


def _judge_invalid(reviser: Reviser, claim: Claim) -> None:
    context, address = reviser.context, claim.address
    run, had = context.state.channels[claim.key].invalid, context.state.levels.stance(claim.key).fault
    if run >= INVALID_RUN and had != "invalid" and context.model.minds_health(address.source, address.settings):
        why = f"it has sent no measurement {run} times in a row, most lately {claim.invalid}"
        set_fault(reviser, claim, "invalid", why)


def _judge(reviser: Reviser, claim: Claim, implied: Implied | None) -> None:
    context, key, checks = reviser.context, claim.key, claim.address.settings.checks
    state = context.state
    channel, had = state.channels[key], state.levels.stance(key).fault
    time = channel.time / SECOND
    if claim.address.variable.gaussian:
        contradicted = implied is not None and implied[0] > context.model.limits.deviation
    else:
        contradicted = checks.outvoted_after is not None and _is_contradicted(context, claim, checks.tolerance)
    monitor = (channel.monitor or Monitor(time)).after(time, claim, contradicted, checks, implied)
    if state.levels.upset is not None and not had and monitor.symptom in ("drifting", "noisy"):
        monitor = monitor.afresh()  # the process is upset, and that is what moves the sensors
    monitor, fault = diagnose(monitor, _other_monitors(context, claim), was_faulty=had not in (None, "invalid"))
    if fault and fault != had:
        set_fault(reviser, claim, fault, monitor.describe(checks))
    elif had and not fault:
        _take_back(reviser, claim)
    loss = None
    if (fault or had) and state.levels.stance(key).fault:
        loss = channel.loss if had else Loss(state.output.steps, monitor.sound) if monitor.sound else None
    state.channels.note_health(key, monitor, loss)


def _take_back(reviser: Reviser, claim: Claim) -> None:
    """A channel that has recovered stays ignored while its report is impossible even when discounted."""
    context, variable = reviser.context, claim.key[1]
    with context.beliefs.supposing({claim.key: DISCOUNTED}):
        if not context.beliefs.possible():
            return
    set_fault(reviser, claim, None, "it has recovered")
    pass_conflict_checks(reviser, [context.compiled.logic.group(variable)])
    make_possible(reviser, variable)


def set_fault(reviser: Reviser, claim: Claim, fault: Fault | None, why: str) -> None:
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
    causes: set[str] = set()
    witnesses = 0
    for other in _healthy_others(context, claim):
        if common := context.compiled.witnesses.common_causes(other.variable, variable.name):
            witnesses += 1
            causes.update(cause for cause in common if cause != variable.name or other.variable == cause)
            if witnesses >= _ENOUGH_WITNESSES:
                break
    return witnesses >= 2 and not _sways(context, claim, sorted(causes))


def _sways(context: Context, claim: Claim, causes: Sequence[str]) -> bool:
    """A rare reading is always unexpected. But one that is rarer still without its cause is news, and not dissent."""
    beliefs, stance = context.beliefs, context.state.levels.stance(claim.key)
    answers = []
    for level in (stance.grounds[-1].level if stance.grounds else claim.address.start, IGNORED):
        with beliefs.supposing({claim.key: level}):
            answers.append([number for cause in causes for number in beliefs.probabilities(cause) or ()])
    return any(abs(one - other) > _SWAY for one, other in zip(*answers, strict=False))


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
