"""Carrying a PIR over to a changed model: it keeps the reports, pins and faults that still fit, and revises anew."""

from contextlib import suppress

import orjson

from stream.assess.address import Claim, Key
from stream.assess.pir import Pir
from stream.assess.report import Step
from stream.assess.revision import Contradiction
from stream.messages.events import Event, Fault
from stream.messages.rejection import Rejection


def migrate(pir: Pir) -> list[Event]:
    state = pir.state
    if not state.output.is_open:
        state.output.note_watch(())
        return []
    claims, pins = _refit_channels(pir), _refit_pins(pir)
    state.output.forget_revisions()
    state.alerts.forget_levels()
    while True:
        state.levels.start_afresh(pins, _lasting_faults(pir))
        before = state.snapshot()
        try:
            return pir.assess(Step("model", [*claims.values()]))
        except Rejection as rejection:
            pir.restore(before)
            # As when they arrived, the newest of reports that cannot stand together is the one to go.
            if blamed := rejection.keys if isinstance(rejection, Contradiction) else list(claims):
                newest = max(reversed(blamed), key=lambda key: state.channels[key].time)
                state.channels.forget([newest])
                del claims[newest]
            else:
                pins.popitem()


def _refit_channels(pir: Pir) -> dict[Key, Claim]:
    """Each standing report as the new model reads it. Any that it cannot read, or finds past its limits, goes."""
    channels, now = pir.state.channels, pir.state.clock.now
    channels.withdraw([channel.key for channel in channels if channel.expires < now], pir.state.output.steps)
    claims, unfit = {}, []
    for channel in [*channels]:
        if channel.monitor and not channel.address.settings.health:
            channels.note_health(channel.key, None, None if channel.stands else channel.loss)
        if channel.stands:
            content = orjson.loads(channel.content)
            with suppress(Rejection):
                if "value" not in content or channel.address.variable.is_measurement(content["value"]):
                    claims[channel.key] = pir.compiled.claim(channel.address, content)
            if channel.key not in claims:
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
