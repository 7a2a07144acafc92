"""Which of a report's claims a PIR takes, and which channels it must remember to tell."""

from collections.abc import Sequence

from stream.assess.address import RETRACTED, Claim, Key
from stream.assess.context import Context
from stream.assess.naming import withdrawn_by
from stream.assess.report import Report
from stream.assess.state import Channel, Channels, Clock, State
from stream.assess.step import Step
from stream.messages.events import AlertChange, Reason
from stream.messages.rejection import Rejection
from stream.messages.spelling import listed
from stream.messages.times import format_time

MAX_CHANNELS = 10_000


def admit(state: State, report: Report) -> tuple[Step | None, list[Rejection]]:
    """The step to take, or None if the report is to change nothing; and a rejection for each reason for the rest."""
    if report.cause == "close":
        refusal = _against_closing(state, report)
        return (None, [refusal]) if refusal else (Step("close", (), report), [])
    withdrawn: Sequence[Channel] = ()
    missing = None
    if report.cause == "retraction" or report.withdraws is not None:
        try:
            withdrawn = withdrawn_by(state, report)
        except Rejection as rejection:
            missing = rejection
    claims, refused = _sift(state, report, withdrawn)
    if refused and not claims:  # a correction that is delivered again is a duplicate, whatever became of the original
        return None, [*report.rejections, *refused]
    if missing:
        return None, [missing]
    step = _withdrawing(report, claims, withdrawn) if withdrawn else Step(report.cause, claims, report)
    return step, [*report.rejections, *refused]


def admit_again(state: State, report: Report, step: Step) -> Step:
    """The same step, with what it withdraws found anew. Raises Rejection if the PIR no longer holds that."""
    posted = [claim for claim in step.claims if claim in report.claims]
    return _withdrawing(report, posted, withdrawn_by(state, report))


def _withdrawing(report: Report, claims: list[Claim], withdrawn: Sequence[Channel]) -> Step:
    if report.withdraws is not None:
        claimed = {claim.key for claim in claims}
        claims += [Claim(each.key, each.address, RETRACTED) for each in withdrawn if each.key not in claimed]
    return Step(report.cause, claims, report, withdrawn)


def _sift(state: State, report: Report, withdrawn: Sequence[Channel]) -> tuple[list[Claim], Sequence[Rejection]]:
    channels = state.channels_for(report)
    admitted: list[Claim] = []
    refused: dict[Reason, list[str]] = {}
    room = None
    for claim in report.claims:
        latest = channels.get(claim.key)
        if claim.address.variable.changes and report.cause != "override":
            objection = _against_in_slice(claim, report, latest, state)
        else:
            objection = _against(claim, report, latest, state.clock, bool(report.withdraws) and latest in withdrawn)
        if latest is None and objection is None:
            room = (_room(state, channels, len(report.claims)) if room is None else room) - 1
            objection = ("too-large", f"the PIR already has {MAX_CHANNELS:,} channels") if room < 0 else None
        if objection:
            refused.setdefault(objection[0], []).append(f"{claim.key[1]} from {claim.address.source}: {objection[1]}")
        else:
            admitted.append(claim)
    return admitted, [Rejection(reason, f"{listed(each, 5)}.") for reason, each in refused.items()] if refused else ()


def make_room(state: State, report: Report) -> None:
    """After a report that has taken a PIR past its limit."""
    channels = state.channels_for(report)
    if (excess := channels.size - MAX_CHANNELS) > 0:
        state.forget(channels, _spare(state, channels)[:excess])
        state.alerts.note_reviewed(False)


def forget_expired(context: Context, step: Step, alerts: Sequence[AlertChange]) -> None:
    """Drop the channels that have just expired, or that were kept for an alert that has just resolved.

    A report that is older than an expired one has expired too, so a channel is seldom needed to refuse it.
    """
    state, model = context.state, context.model
    resolved = any(each["status"] == "resolved" and each["source"] is None for each in alerts)
    keys = state.channels.by_key() if resolved else [claim.key for claim in step.claims if step.cause == "expiry"]
    on_belief = state.alerts.any_on_belief()

    def is_needed(channel: Channel) -> bool:
        if not channel.is_overdue or channel.ahead or channel.key in state.levels.stances:
            return True
        return model.minds_health(channel.source, channel.address.settings) or (on_belief and channel.loss is not None)

    state.forget(state.channels, [key for key in keys if not is_needed(state.channels[key])])


def _against(
    claim: Claim, report: Report, latest: Channel | None, clock: Clock, is_correction: bool
) -> tuple[Reason, str] | None:
    time, ttl = report.time, claim.address.ttl
    if time < clock.floor:
        return _closed(clock)
    if latest and (time <= latest.time or latest.ahead):
        if latest.has_accepted(report, claim):
            return "duplicate", "the same report was already accepted"
        if not is_correction and (time < latest.time or _was_overtaken(report, claim, latest)):
            return "stale", f"the channel has a later report, of {format_time(latest.time)}"
    if ttl is not None and report.cause == "report" and time + ttl < clock.standing_from:
        return "stale", f"it expired at {format_time(time + ttl)}"
    return None


def _against_in_slice(claim: Claim, report: Report, latest: Channel | None, state: State) -> tuple[Reason, str] | None:
    """On a changing variable every report counts in its own slice, for as long as that can be changed."""
    timing = report.model.timing
    assert timing
    if report.time < state.clock.floor:
        return _closed(state.clock)
    index = timing.slice_of(report.time)
    if index < timing.slice_of(state.clock.now) - timing.rewind:
        return "stale", f"its step is further back than rewind, which is {timing.rewind:,} steps"
    for known in (*state.journal.reports_in(index, claim.key), latest):
        if known and known.has_accepted(report, claim):
            return "duplicate", "the same report was already accepted"
    return None


def _closed(clock: Clock) -> tuple[Reason, str]:
    return "stale", f"the PIR was closed after a later report, of {format_time(min(clock.floor, clock.reported))}"


def _was_overtaken(report: Report, claim: Claim, latest: Channel) -> bool:
    """While a source's clock is fast its reports are timed by arrival, but their own dates still tell their order."""
    is_fast = report.dated is not None and report.time < report.dated < latest.dated
    return is_fast and claim.address.settings.time == "report"


def _against_closing(state: State, report: Report) -> Rejection | None:
    reported, latest = state.clock.reported, state.output.latest
    if report.time < reported:
        return Rejection("stale", f"The PIR has a later report, of {format_time(reported)}.")
    if latest and (latest.cause, latest.report, reported) == ("close", report.id, report.time):
        return Rejection("duplicate", "The same report has already closed the PIR.")
    return None


def _room(state: State, channels: Channels, wanted: int) -> int:
    """How many more channels the PIR can take. Spare ones are only looked for if they might be needed."""
    free = MAX_CHANNELS - len(channels)
    return free if free >= wanted else free + len(_spare(state, channels))


def _spare(state: State, channels: Channels) -> list[Key]:
    """The channels that hold nothing but the time of their latest report. They make room for new ones."""
    return [key for key, each in channels.by_key().items() if not each.stands and key not in state.levels.stances]
