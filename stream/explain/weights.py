"""Each sensor's weight of evidence: its share of the log odds of an answer's state.

Log odds go on growing where a probability has all but reached 1. And a share, unlike the effect of leaving one sensor
out, does not vanish when another sensor says the same.
"""

from collections.abc import Sequence
from math import inf, isfinite

from stream.explain.inquiry import Inquiry
from stream.explain.odds import Bits, Player, Trials, trials
from stream.explain.readings import add_if_not, measurements
from stream.explain.sensors import Sensor
from stream.explain.shares import compromise, shapley
from stream.explain.types import Answer, Measurement, Weight
from stream.messages.times import format_time

MAX_WEIGHTS = 2000
"""Listed in all; each variable has an equal share."""
_TELLING = 0.5
"""In bits. A sensor that says less by itself, such as one of the load, only helps to predict the others."""


def add_weights(inquiry: Inquiry, answers: Sequence[Answer]) -> None:
    """To those of network variables."""
    if not (answers := [each for each in answers if each["probabilities"]]):
        return
    tried, most = trials(inquiry, answers), MAX_WEIGHTS // len(answers)
    if (count := len(tried.players)) > most:
        inquiry.cut_short.append(f"Only each variable's {most:,} largest weights are listed, of {count:,}.")
    for answer in answers:
        name = answer["variable"]
        if (shares := _shares(tried, name)) is None:
            inquiry.cut_short.append(f"The odds of {name} are too long to share among the sensors.")
            continue
        ranked = sorted(range(count), key=lambda at: (len(tried.players[at]) > 1, -abs(round(shares[at], 9))))[:most]
        read = _readings(inquiry, tried, answer)
        start, end, weights = tried.start[name], tried.end[name], []
        for at in ranked:
            weight = _described(inquiry, tried.players[at])
            weight["certainty" if end == inf else "bits"] = _finite(shares[at])
            weight["alone"] = _finite(tried.alone[at][name] - start)
            weight["last"] = _finite(end - tried.without[at][name])
            if reading := read.get(at):
                weight["reading"] = reading
            weights.append(weight)
        is_exact = bool(tried.subsets)
        answer["evidence"] = {"start": _finite(start), "bits": _finite(end), "exact": is_exact, "weights": weights}


def _shares(tried: Trials, name: str) -> list[float] | None:
    """Infinite odds cannot be shared, so where the answer is certain it is the certainty that is."""

    def value(bits: Bits) -> float:
        return float(bits[name] == inf) if tried.end[name] == inf else bits[name]

    if not all(
        isfinite(value(each)) for each in (tried.start, tried.end, *tried.alone, *tried.without, *tried.subsets)
    ):
        return None
    if tried.subsets:
        return shapley([*map(value, tried.subsets)])
    start, end = value(tried.start), value(tried.end)
    first, last = [value(each) - start for each in tried.alone], [end - value(each) for each in tried.without]
    return compromise(end - start, first, last)


def _readings(inquiry: Inquiry, tried: Trials, answer: Answer) -> dict[int, Measurement]:
    """The latest of each numeric sensor, by its place among the players."""
    name, numbers = answer["variable"], inquiry.model.numbers
    latest = [[each.reports[0] for each in player if each.variable in numbers] for player in tried.players]
    singles = {at: own[0] for at, own in enumerate(latest) if own and len(tried.players[at]) == 1}
    telling = [at for at, alone in enumerate(tried.alone) if abs(alone[name] - tried.start[name]) >= _TELLING]
    found = measurements(inquiry, [*singles.values()])
    add_if_not(inquiry, found, answer, [report for at in telling for report in latest[at]])
    return {at: found[report] for at, report in singles.items()}


def _described(inquiry: Inquiry, player: Player) -> Weight:
    """As yet without its numbers."""
    sensor = player[0] if len(player) == 1 else Sensor("others", f"the other {len(player):,} sensors together", None)
    weight: Weight = {
        "kind": sensor.kind,
        "source": sensor.reports[0].source if sensor.reports else None,
        "variable": sensor.variable,
        "text": sensor.text,
        "bits": None,
        "certainty": None,
        "alone": None,
        "last": None,
    }
    if sensor.kind == "older" and (smoother := inquiry.smoother):
        weight["time"] = format_time(smoother.timing.start_of(smoother.oldest))
    return weight


def _finite(value: float) -> float | None:
    """JSON has no infinity. Adding 0 turns -0 into 0."""
    return round(value, 9) + 0.0 if isfinite(value) else None
