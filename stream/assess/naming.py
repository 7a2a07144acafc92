"""Finding the reports that a retraction or a correction names."""

from stream.assess.address import RETRACTED
from stream.assess.report import Report
from stream.assess.state import Channel, State
from stream.messages.rejection import Rejection


def withdrawn_by(state: State, report: Report) -> list[Channel]:
    """One for each channel that the named report spoke on. Raises Rejection if the PIR does not hold it."""
    timing, name = report.model.timing, report.withdraws
    found = _latest(state, report) if name is None else _named(state, name, timing.step if timing else 0)
    if timing:
        now = max(state.clock.now, state.clock.time_of(report, is_first=False))
        oldest = timing.start_of(timing.slice_of(now) - timing.rewind)
        if any(each.address.variable.changes and each.time < oldest for each in found):
            raise Rejection(
                "stale", f"The report {found[0].id!r} is further back than rewind, so it cannot be withdrawn."
            )
    return found


def _latest(state: State, report: Report) -> list[Channel]:
    """For `retract: true`."""
    (claim,) = report.claims
    latest = state.journal.last_word(claim.key, report.time) or state.channels.get(claim.key)
    return [latest] if latest and latest.content != RETRACTED and latest.time <= report.time else []


def _named(state: State, name: str, step: int) -> list[Channel]:
    """If several reports have had this id, the latest."""
    found: dict[object, Channel] = {}
    was_withdrawn, time = False, None
    for each in state.journal.newest_first():
        if time is not None and each.time < time - step:  # its readings are all in one slice
            break
        if each.id == name and each.content != RETRACTED:
            was_withdrawn |= not (each.stands or each.invalid)
            if (each.stands or each.invalid) and time in (None, each.time):
                time = found.setdefault(each.key, each).time
    for each in state.channels:
        if each.content == RETRACTED:
            was_withdrawn |= any(earlier == name for earlier, _ in each.earlier)
        elif each.id == name and not (each.address.variable.changes and (time is not None or was_withdrawn)):
            found[each.key] = each
    if found:
        return [*found.values()]
    if was_withdrawn:
        raise Rejection("duplicate", f"The report {name!r} has already been withdrawn.")
    if state.journal.checkpoint and state.journal.checkpoint.message is not None:
        raise Rejection("stale", f"The PIR does not hold the report {name!r}. It may be further back than rewind.")
    raise Rejection("unknown-report", f"The PIR does not hold the report {name!r}: it never came, or no longer stands.")
