"""When the present state began: the first step of its unbroken run up to the present one."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from stream.assess import Smoother
from stream.explain.inquiry import Allowance, Inquiry
from stream.explain.types import Answer, Began
from stream.messages.spelling import listed
from stream.messages.times import format_time
from stream.network import rounded

COVERAGE = 0.9
"""Of the interval."""
_NOISE = 1e-12


def add_onsets(inquiry: Inquiry, answers: Sequence[Answer]) -> None:
    """To those of changing variables, which share the allowance equally."""
    if (smoother := inquiry.smoother) is None:
        return
    changing = [each for each in answers if inquiry.model.names[each["variable"]].changes]
    cost, unfinished = 4 * smoother.slice_effort + 2 * inquiry.query_cost, []
    for answer in changing:
        name, allowance, since = answer["variable"], Allowance(1 / len(changing)), {}
        for index, probability in smoother.unbroken(name, inquiry.model.names[name].states.index(answer["state"])):
            since[index] = probability
            if not allowance.spend(cost) and index > smoother.oldest:
                unfinished.append(name)
                break
        if now := since[smoother.present]:
            answer["began"] = _began(smoother, {index: each / now for index, each in since.items()})
    if unfinished:
        inquiry.cut_short.append(f"The states of {listed(unfinished)} were not traced as far back as rewind.")


def _began(smoother: Smoother, since: Mapping[int, float]) -> Began:
    """`since` has the probability that the run began in each slice or before it, from the present one back."""
    last = min(since)
    is_whole = last == smoother.oldest and not smoother.has_older
    by = {**since, last - 1: 0.0} if is_whole else since
    chances = {index: by[index] - by[before] for index, before in pairwise(by)}
    horizon = min(by) + 1
    earlier = by[horizon - 1]

    def time(index: int) -> str:
        return format_time(smoother.timing.start_of(index))

    def quantile(share: float) -> str | None:
        index = min(index for index, probability in by.items() if probability >= share - _NOISE)
        return time(index) if index >= horizon else None

    likeliest = max(chances, key=lambda index: round(chances[index], 12), default=None)
    return {
        "median": quantile(0.5),
        "earliest": quantile((1 - COVERAGE) / 2),
        "latest": quantile((1 + COVERAGE) / 2),
        "likeliest": None if likeliest is None or chances[likeliest] < earlier else time(likeliest),
        "horizon": time(horizon),
        "before_horizon": None if is_whole else rounded(earlier),
        "steps": [
            {"time": time(index), "probability": rounded(chance)}
            for index, chance in reversed(chances.items())
            if chance > _NOISE
        ],
    }
