"""Not searching again for a constraint that no revision can meet, until reports may have brought it within reach.

A failed search leaves a slack: how far its best revision fell short, in log odds. Replacing one factor of the joint
distribution moves any log odds, at any levels, by no more than the spread of the logs of new over old. So each report
spends that much of the slack, and while some is left every revision that was weighed would still fail.

Likewise, `guarded` does not review the standing readings until a report is news.
"""

from math import inf, log

import numpy as np

from stream.assess.address import Claim
from stream.assess.context import Context
from stream.assess.step import Step

_MARGIN = 1e-8
"""For the rounding of the values."""
_CONFIDENCE = ',"confidence":'


def shortfall(best: float, needed: float) -> float:
    best, needed = best + _MARGIN, needed - _MARGIN
    return log(needed / (1 - needed)) - log(best / (1 - best)) if best < needed else 0.0


def spend_slack(context: Context, step: Step) -> None:
    """Before the step's claims are recorded, while the reports that they replace are at hand."""
    levels, model = context.state.levels, context.model
    if model.defaults and model.policy == "guarded" and any(_is_news(claim, context) for claim in step.claims):
        levels.ask_for_review()
    if not levels.slack:
        return
    if step.cause in ("override", "expiry") or context.timeline:
        levels.forget_slack()
    else:
        levels.spend_slack(sum(_reach(claim, context) for claim in step.claims))


def _is_news(claim: Claim, context: Context) -> bool:
    """Whether its channel starts, stops or favours another state. While a reading is unexplained, any change is."""
    latest = context.state.channels.get(claim.key)
    if latest is None or not latest.stands or claim.likelihood is None:
        return claim.likelihood is not None or (latest is not None and latest.stands)
    if latest.content == claim.content and not claim.address.variable.changes:  # there, repeats add up
        return False
    if context.state.levels.unexplained or claim.address.variable.gaussian:
        return True
    if latest.content.partition(_CONFIDENCE)[0] == claim.content.partition(_CONFIDENCE)[0]:  # saves reading it again
        return False
    return [weight == 1 for weight in latest.likelihood] != [weight == 1 for weight in claim.likelihood]


def _reach(claim: Claim, context: Context) -> float:
    """How far it can move any log odds."""
    channels = context.state.channels
    variable, latest = claim.address.variable, channels.get(claim.key)
    if latest and latest.stands and latest.content == claim.content:
        return 0.0
    if variable.gaussian or claim.original is not None or (latest and latest.original is not None):
        return inf
    level, flat = context.level(claim.key), [1.0] * len(variable.states)
    old = claim.address.counted(latest.likelihood if latest and latest.stands else None, level) or flat
    new = claim.address.counted(claim.likelihood, level) or flat
    if old == new:
        return 0.0
    if variable.table is None:
        return inf
    if variable.name in context.compiled.sensors and not any(
        key[1] == variable.name and key != claim.key for key in channels.by_key()
    ):
        # Nothing else bears on it, so it acts only through its table, which blunts it.
        old, new = np.dot((old, new), variable.table.reshape(-1, len(flat)).T).tolist()
    ratios = [after / before if before else inf for before, after in zip(old, new, strict=True) if before or after]
    return log(max(ratios) / min(ratios)) if ratios and 0 < min(ratios) < inf else inf
