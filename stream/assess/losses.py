"""What a PIR would believe if the sensors that it has lost still counted. An alert resolves only if that is low too."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import orjson
from msgspec.structs import replace

from stream.assess.address import Claim
from stream.assess.context import Context
from stream.assess.prediction import check_against_prediction
from stream.assess.revision import revise, spend_slack
from stream.assess.state import Raised
from stream.assess.step import Step
from stream.messages.rejection import Rejection


def belief_before_losses(context: Context, variable: str, state: str, raised: Raised) -> float | None:
    """With the last sound reading of each channel that was lost since an alert was raised, and whatever they revise.

    None if there are no such readings, or if the reports that stand rule them out.
    """
    if not (claims := [*_lost_readings(context, raised)]):
        return None
    with suppress(Rejection), _revived(context, claims, raised):
        return context.beliefs.belief(variable, state)
    return None


def _lost_readings(context: Context, raised: Raised) -> Iterator[Claim]:
    """While an alert waits to fire, an expired report is not among them: `for` is there to pass over a lone one."""
    for channel in context.state.channels:
        if (loss := channel.loss) and loss.step > raised.step and (raised.event or not channel.is_overdue):
            with suppress(Rejection):  # the model may have changed
                yield context.compiled.claim(channel.address, orjson.loads(loss.content))


@contextmanager
def _revived(context: Context, claims: Sequence[Claim], raised: Raised) -> Iterator[None]:
    """A default that returned when its reading was lost is put back too. It returns again if it can."""
    state, beliefs, step = context.state, context.beliefs, Step("model", claims)
    before, moment = state.snapshot(), beliefs.moment
    try:
        spend_slack(context, step)
        state.channels.revive(claims)
        for claim in claims:
            if (stance := state.levels.stance(claim.key)).fault:
                state.levels.move(claim.key, replace(stance, fault=None))
            beliefs.refresh(claim.key)
        if revived := {claim.key: state.channels[claim.key] for claim in claims if claim.address.variable.changes}:
            beliefs.show(replace(moment, reports={**moment.reports, **revived}))
        for name, stance in raised.revised:
            if (None, name) not in state.levels.stances:
                state.levels.move((None, name), stance)
                beliefs.refresh((None, name))
        revise(context, step, check_against_prediction(context, claims))
        yield
    finally:
        moved = {key for key, _ in state.levels.stances.items() ^ before.levels.stances.items()}
        state.restore(before)
        beliefs.show(moment)
        for key in [*(claim.key for claim in claims), *sorted(moved, key=str)]:
            beliefs.refresh(key)
