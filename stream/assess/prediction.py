"""Das and Lawless's check of a report against what all the other reports predict."""

# ruff: noqa: B905 (passing `strict` to zip costs a twentieth of a report's time)

from collections.abc import Sequence
from math import dist

from stream.assess.address import Claim
from stream.assess.context import Context
from stream.assess.numeric import Expectation
from stream.messages.events import Reading
from stream.network import rounded


def distance(predicted: Sequence[float], likelihood: Sequence[float]) -> float:
    total = sum(likelihood)
    return rounded(dist(predicted, [weight / total for weight in likelihood]))


def check_against_prediction(context: Context, claims: Sequence[Claim]) -> list[Reading]:
    """A reading for each channel that the claims touch."""
    readings: list[Reading] = []
    numbers = context.beliefs.expected(numbers_in(claims)) if context.model.clusters else {}
    for claim in claims:
        (source, name), likelihood = claim.key, claim.likelihood
        if source is None:
            continue
        if name in numbers:
            readings.append(_of_number(context, claim, numbers[name]))
            continue
        expected, how_far = None, None
        if likelihood is not None and (predicted := context.beliefs.predicted(claim.address)) is not None:
            expected, how_far = dict(zip(claim.address.variable.states, predicted)), distance(predicted, likelihood)
        surprising = how_far is not None and how_far > context.model.limits.distance
        readings.append(
            {"source": source, "variable": name, "predicted": expected, "distance": how_far, "surprising": surprising}
        )
        if claim.invalid is not None:
            readings[-1]["invalid"] = claim.invalid
    return readings


def numbers_in(claims: Sequence[Claim]) -> dict[str, float | None]:
    """A correction may withdraw one source's reading of a number, and post another's."""
    numbers: dict[str, float | None] = {}
    for claim in claims:
        if claim.address.variable.gaussian and numbers.get(claim.key[1]) is None:
            numbers[claim.key[1]] = claim.value
    return numbers


def _of_number(context: Context, claim: Claim, expected: Expectation) -> Reading:
    if claim.value is None:
        expected = Expectation(expected.mean, expected.sd, None, None)
    reading: Reading = {
        "source": claim.address.source,
        "variable": claim.key[1],
        "predicted": None,
        "distance": expected.distance,
        "surprising": (expected.distance or 0) > context.model.limits.deviation,
        "expected": expected.mean,
        "spread": expected.sd,
    }
    if expected.off is not None:
        reading["off"] = expected.off
    elif claim.invalid is not None:
        reading["invalid"] = claim.invalid
    return reading


def check_again(context: Context, claims: Sequence[Claim], readings: list[Reading]) -> list[Reading]:
    """After a revision. A reading had no prediction if the other reports were impossible at the earlier levels."""
    if all(reading["distance"] is not None for reading in readings):
        return readings
    again = check_against_prediction(context, claims)
    return [new if old["distance"] is None else old for old, new in zip(readings, again)]
