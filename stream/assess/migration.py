"""Carrying a PIR over to a changed model: it keeps the reports and pins that still fit, and finds its levels anew."""

from contextlib import suppress

import orjson
from msgspec.structs import replace

from stream.assess.address import Claim, Key
from stream.assess.pir import Pir
from stream.assess.report import Step
from stream.assess.revision import Contradiction
from stream.messages.events import Event
from stream.messages.rejection import Rejection


def migrate(pir: Pir) -> list[Event]:
    state = pir.state
    if state.output.latest and not state.output.is_open:
        state.output.note_step(replace(state.output.latest, lead=()))
        return []
    claims, pins = _refit_channels(pir), _refit_pins(pir)
    state.output.forget_revisions()
    while True:
        state.levels.start_afresh(pins)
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
    """Each standing report as the new model reads it. Health, which was judged by other settings, starts afresh."""
    channels = pir.state.channels
    channels.expire([channel.key for channel in channels if channel.expires < pir.state.clock.now])
    claims, unfit = {}, []
    for channel in [*channels]:
        channels.set_monitor(channel.key, None)
        try:
            if channel.stands:
                claims[channel.key] = pir.compiled.claim(channel.address, orjson.loads(channel.content))
        except Rejection:
            unfit.append(channel.key)
    channels.forget(unfit)
    return claims


def _refit_pins(pir: Pir) -> dict[Key, int]:
    pins = {}
    for key, override in pir.state.overrides.by_key().items():
        with suppress(Rejection):
            if (pin := pir.compiled.override(key, orjson.loads(override.content)["level"]).pin) is not None:
                pins[key] = pin
    return pins
