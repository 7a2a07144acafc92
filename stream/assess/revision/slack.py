"""Not searching again for a constraint that no revision can meet, until reports may have brought it within reach.

A failed search leaves a slack: how far its best revision fell short, in log odds. Replacing one factor of the joint
distribution moves any log odds, at any levels, by no more than the spread of the logs of new over old. So each report
spends that much of the slack, and while some is left every revision that was weighed would still fail.
"""

from math import inf, log

import numpy as np

from stream.assess.address import Claim
from stream.assess.context import Context
from stream.assess.report import Step

_MARGIN = 1e-8
"""For the rounding of the values."""


def shortfall(best: float, needed: float) -> float:
    best, needed = best + _MARGIN, needed - _MARGIN
    return log(needed / (1 - needed)) - log(best / (1 - best)) if best < needed else 0.0


def spend_slack(context: Context, step: Step) -> None:
    """Before the step's claims are recorded, while the reports that they replace are at hand."""
    levels = context.state.levels
    if not levels.slack:
        return
    if step.cause in ("override", "expiry"):
        levels.forget_slack()
    else:
        levels.spend_slack(sum(_reach(claim, context) for claim in step.claims))


def _reach(claim: Claim, context: Context) -> float:
    """How far it can move any log odds."""
    channels = context.state.channels
    variable, latest = claim.address.variable, channels.get(claim.key)
    if latest and latest.stands and latest.content == claim.content:
        return 0.0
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
