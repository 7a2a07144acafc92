"""Writing a report's claims and withdrawals into a PIR's state, and letting its beliefs follow."""

from collections.abc import Sequence

from stream.assess.address import DISCOUNTED, RETRACTED, Claim
from stream.assess.context import Context
from stream.assess.filtering import Timeline
from stream.assess.report import Report
from stream.assess.revision import spend_slack
from stream.assess.state import Channel
from stream.assess.state.journal import Span
from stream.assess.step import Step


def record(context: Context, step: Step, report: Report) -> None:
    """Afterwards the beliefs are at the slice that the report is about, which for a late one is not the present."""
    state, timeline = context.state, context.timeline
    spend_slack(context, step)
    if timeline:
        is_from_a_source = step.cause == "report" or (step.cause == "retraction" and report.withdraws is None)
        if (is_from_a_source and report.time < state.journal.began) or state.journal.checkpoint is None:
            timeline.begin_by(min(report.time, state.clock.now))
    if step.cause == "override":
        state.overrides.record(report, [each for each in step.claims if each.discredited is None], state.output.steps)
    elif timeline is None:
        _record_fixed(context, step, report, step.claims)
    else:
        changing = [claim for claim in step.claims if claim.address.variable.changes]
        if len(changing) < len(step.claims):
            _record_fixed(context, step, report, [each for each in step.claims if not each.address.variable.changes])
        if changing:
            _record_changing(context, timeline, step, report, changing)
            return
    if timeline:
        timeline.show_present()


def record_expiry(context: Context, step: Step) -> None:
    spend_slack(context, step)
    context.state.channels.withdraw([claim.key for claim in step.claims], context.state.output.steps)
    context.beliefs.post(claim for claim in step.claims if not claim.address.variable.changes)
    if context.timeline:  # a report stays in its own slice, but is no longer held in a later one
        context.timeline.changed(context.timeline.present)
        context.timeline.show_present()


def _record_fixed(context: Context, step: Step, report: Report, claims: Sequence[Claim]) -> None:
    channels, posted = context.state.channels, claims
    if report.withdraws is not None:
        channels.retract(each.key for each in step.withdrawn if not each.address.variable.changes)
        posted = [claim for claim in claims if claim.content != RETRACTED]
    channels.record(report, posted, context.state.output.steps)
    context.beliefs.post(claims)


def _record_changing(context: Context, timeline: Timeline, step: Step, report: Report, claims: Sequence[Claim]) -> None:
    state, slice_of = context.state, timeline.timing.slice_of
    index, present, touched = slice_of(report.time), timeline.present, []
    for each in step.withdrawn:
        if each.address.variable.changes:
            touched.append(slice_of(each.time))
            state.journal.withdraw(touched[-1], each)
            _fall_back(context, each)
    posted, newest = [], []
    for claim in claims:
        if claim.content != RETRACTED:
            posted.append(claim)
            if state.channels.is_newest(claim.key, report.time):
                newest.append(claim)
        if claim.content != RETRACTED or report.withdraws is None:  # so that a repeated `retract` is known
            state.journal.add(index, Channel.of(report, claim))
    state.channels.record(report, newest, state.output.steps)

    if index == present and posted and not touched:
        timeline.show_reports([claim.key for claim in claims])
        return
    focus = index if posted else min(touched, default=present)
    if focus < present:
        _discount_late(context, posted, focus)
    timeline.changed(min([focus, *touched]))
    if focus < present:
        timeline.show_past(focus)
    else:
        timeline.show_present()


def _fall_back(context: Context, withdrawn: Channel) -> None:
    """If that was the channel's latest report, the one before it is its latest again."""
    channels, journal = context.state.channels, context.state.journal
    if (latest := channels.get(withdrawn.key)) and (latest.id, latest.time) == (withdrawn.id, withdrawn.time):
        assert journal.checkpoint
        channels.retract([withdrawn.key])
        if earlier := journal.last_word(withdrawn.key) or journal.checkpoint.latest.get(withdrawn.key):
            channels.reinstate(earlier)


def _discount_late(context: Context, claims: Sequence[Claim], index: int) -> None:
    """A late report from a channel that has since been discounted is discounted too."""
    journal, levels = context.state.journal, context.state.levels
    keys = [claim.key for claim in claims if levels.stance(claim.key).grounds]
    if spans := [Span(key, DISCOUNTED, index, index + 1) for key in keys if not journal.level_in(index, key, 0)]:
        journal.set_spans([*journal.spans, *spans])
