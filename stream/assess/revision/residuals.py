"""How far each new reading of a number is from what the other sensors imply, as far as it can be blamed for that.

One broken sensor makes the sensors that go with it look wrong too. So of a cluster's readings that count, only the
furthest is charged with more than its limit. Once that is ignored, the others are judged without it.
"""

from collections.abc import Sequence

from stream.assess.address import IGNORED, Claim
from stream.assess.context import Context
from stream.assess.health import blamable
from stream.assess.numeric import Evaluator
from stream.assess.prediction import numbers_in

Implied = tuple[float, float]
"""A distance in standard deviations, and the reading less what was expected."""


def implied_by_others(context: Context, claims: Sequence[Claim]) -> dict[str, Implied]:
    checked = [claim for claim in claims if claim.address.settings.health and claim.value is not None]
    expectations = context.beliefs.expected(numbers_in(checked), by_level=True)
    implied: dict[str, Implied] = {}
    suspects: dict[Evaluator, str | None] = {}
    for claim in checked:
        name, checks = claim.key[1], claim.address.settings.checks
        limit = checks.deviation or context.model.limits.deviation
        if (expected := expectations.get(name)) is None or (distance := expected.distance) is None:
            continue
        if distance > limit and not checks.judges(claim.value or 0):
            continue  # it may be the worst event yet, or a fault, so it speaks neither way
        if distance > limit and context.level(claim.key) != IGNORED:
            if (cluster := context.compiled.evaluator_of[name]) not in suspects:
                suspects[cluster] = _suspect(context, cluster)
            distance = distance if suspects[cluster] == name else limit
        implied[name] = distance, expected.off or 0.0
    return implied


def _suspect(context: Context, cluster: Evaluator) -> str | None:
    """None once as many are ignored as the rest can vouch against, and while the process is abnormal."""
    faulty = {key[1] for key, stance in context.state.levels.stances.items() if stance.fault in ("drifting", "noisy")}
    if len(faulty.intersection(cluster.reported)) >= blamable(len(cluster.reported)) or not context.is_normal():
        return None
    readings = {
        name: value for name, value in context.beliefs.counted_numbers(cluster).items() if name in cluster.reported
    }
    by_level, by_change = (context.beliefs.expected(readings, by_level) for by_level in (True, False))
    # Of two sensors that only vouch for each other, the one that has left its own past is the broken one.
    return max(
        by_level, key=lambda name: (by_level[name].distance or 0) + (by_change[name].distance or 0), default=None
    )
