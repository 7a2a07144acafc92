"""Carrying a PIR over to a changed model: it keeps the reports, pins and faults that still fit, and revises anew."""

from collections.abc import Collection
from contextlib import suppress

import orjson
from msgspec.structs import replace

from stream.assess.address import Claim, Key
from stream.assess.pir import Pir
from stream.assess.revision import Contradiction
from stream.assess.state import Channel
from stream.assess.step import Step
from stream.messages.events import Event, Fault
from stream.messages.rejection import Rejection


def migrate(pir: Pir, returning: Collection[Key]) -> list[Event]:
    """The `returning` reports were set aside by an earlier change, so they give way to any that stood."""
    state = pir.state
    if not state.output.is_open:
        state.output.note_watch(())
        return []
    claims, pins = _refit_channels(pir), _refit_pins(pir)
    state.output.forget_revisions()
    state.alerts.forget_levels()
    _refit_journal(pir)
    while True:
        state.levels.start_afresh(pins, _lasting_faults(pir))
        pir.drop_cache()
        before, context = state.snapshot(), pir.context()
        if context.timeline and context.timeline.note_levels(afresh=True):
            context.timeline.show_present()
        try:
            counted = [claim for key, claim in claims.items() if context.beliefs.report(key)]
            return pir.assess(context, Step("model", counted))
        except Rejection as rejection:
            blamed = rejection.keys if isinstance(rejection, Contradiction) else list(claims)
            reports = [report for key in reversed(blamed) if (report := context.beliefs.report(key))]
            past = context.timeline.first_impossible() if context.timeline else None
            pir.restore(before)
            _give_up(pir, past, [each for each in reports if each.key in returning] or reports, claims, pins)


def _give_up(pir: Pir, past: int | None, blamed: list[Channel], claims: dict[Key, Claim], pins: dict[Key, int]) -> None:
    """One thing that keeps the PIR from being possible. As when they arrived, the newest of rival reports goes."""
    state, timing = pir.state, pir.compiled.model.timing
    newest = max(blamed, key=lambda report: report.time, default=None)
    if past is not None:
        state.journal.drop(past)
    elif newest and timing and newest.address.variable.changes and newest in state.journal.newest_first():
        state.journal.withdraw(timing.slice_of(newest.time), newest)
    elif newest and newest.key in claims:
        state.channels.forget([newest.key])
        del claims[newest.key]
    elif pins or not timing:
        pins.popitem()
    else:  # what the checkpoint holds is impossible now
        state.journal.start_at(state.clock.now, timing.slice_of(state.clock.now))


def _refit_journal(pir: Pir) -> None:
    """The report that stands on a variable which has only now begun to change goes into its slice, if it still can."""
    state, timing = pir.state, pir.compiled.model.timing
    if timing is None:
        return
    journal = state.journal
    if journal.checkpoint is None:
        began = min([state.clock.now, *(channel.time for channel in state.channels.standing())])
        journal.start_at(began, timing.slice_of(began))
    assert journal.checkpoint
    for channel in state.channels.standing():
        index = timing.slice_of(channel.time)
        if (
            channel.address.variable.changes
            and index >= journal.checkpoint.index
            and not journal.reports_in(index, channel.key)
        ):
            journal.add(index, replace(channel, earlier=(), monitor=None, loss=None, skew=None))


def _refit_channels(pir: Pir) -> dict[Key, Claim]:
    """Each standing report as the new model reads it. Any that it cannot read, or finds past its limits, goes."""
    channels, now = pir.state.channels, pir.state.clock.now
    channels.withdraw([channel.key for channel in channels if channel.expires < now], pir.state.output.steps)
    claims, unfit = {}, []
    for channel in [*channels]:
        if channel.monitor and not channel.address.settings.health:
            channels.note_health(channel.key, None, None if channel.stands else channel.loss)
        if channel.stands:
            try:
                claims[channel.key] = pir.compiled.claim_again(channel.address, channel.content)
            except Rejection:
                unfit.append(channel.key)
    channels.forget(unfit)
    return claims


def _lasting_faults(pir: Pir) -> dict[Key, Fault]:
    """A broken sensor is not mended by a new model. Its next reading is judged by the new limits."""
    faults = {}
    for channel in pir.state.channels:
        fault, settings = pir.state.levels.stance(channel.key).fault, channel.address.settings
        if fault and (
            pir.compiled.model.minds_health(channel.source, settings) if fault == "invalid" else settings.health
        ):
            faults[channel.key] = fault
    return faults


def _refit_pins(pir: Pir) -> dict[Key, int]:
    pins = {}
    for key, override in pir.state.overrides.by_key().items():
        with suppress(Rejection):
            if (pin := pir.compiled.override(key, orjson.loads(override.content)["level"]).pin) is not None:
                pins[key] = pin
    return pins
