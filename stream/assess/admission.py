"""Which of a report's claims a PIR takes, and which channels it must remember to tell."""

from collections.abc import Sequence

from stream.assess.address import Claim, Key
from stream.assess.report import Report
from stream.assess.state import Channel, Channels, Clock, State
from stream.messages.events import Reason
from stream.messages.rejection import Rejection
from stream.messages.spelling import listed
from stream.messages.times import format_time
from stream.model import Model

MAX_CHANNELS = 10_000


def admit(state: State, report: Report) -> tuple[Sequence[Claim] | None, list[Rejection]]:
    """The claims to post, or None if the report is to change nothing; and a rejection for each reason for the rest."""
    if report.cause == "close":
        refusal = _against_closing(state, report)
        return (None, [refusal]) if refusal else ((), [])
    channels = state.channels_for(report)
    admitted: list[Claim] = []
    refused: dict[Reason, list[str]] = {}
    room = None
    for claim in report.claims:
        latest = channels.get(claim.key)
        objection = _against(claim, report, latest, state.clock)
        if latest is None and objection is None:
            room = (_room(state, channels, len(report.claims)) if room is None else room) - 1
            objection = ("too-large", f"the PIR already has {MAX_CHANNELS:,} channels") if room < 0 else None
        if objection:
            refused.setdefault(objection[0], []).append(f"{claim.key[1]} from {claim.address.source}: {objection[1]}")
        else:
            admitted.append(claim)
    if not refused:
        return admitted, [*report.rejections]
    rejections = [Rejection(reason, f"{listed(causes, 5)}.") for reason, causes in refused.items()]
    return admitted or None, [*report.rejections, *rejections]


def make_room(state: State, channels: Channels) -> None:
    """After a step that has taken a PIR past its limit."""
    if (excess := len(channels) - MAX_CHANNELS) > 0:
        channels.forget(_spare(state, channels)[:excess])


def forget_expired(state: State, model: Model, keys: Sequence[Key]) -> None:
    """Any report older than an expired one has expired too, so only health needs the channel to be remembered."""

    def is_needed(channel: Channel) -> bool:
        alerted = any(alert.covers(channel.source) for alert in model.alerts)
        return alerted or bool(channel.address.settings.health) or channel.key in state.levels.stances

    state.channels.forget([key for key in keys if not is_needed(state.channels[key])])


def _against(claim: Claim, report: Report, latest: Channel | None, clock: Clock) -> tuple[Reason, str] | None:
    time, ttl = report.time, claim.address.ttl
    if time < clock.floor:
        return "stale", f"the PIR was closed after a later report, of {format_time(clock.floor)}"
    if latest and time <= latest.time:
        if time < latest.time:
            return "stale", f"the channel has a later report, of {format_time(latest.time)}"
        if latest.has_accepted(report, claim):
            return "duplicate", "the same report was already accepted"
    if ttl is not None and claim.likelihood is not None and time + ttl < clock.now:
        return "stale", f"it expired at {format_time(time + ttl)}"
    return None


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
