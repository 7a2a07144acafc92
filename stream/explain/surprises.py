"""For a surprising report, the fewest others whose retraction would make it ordinary (Das and Lawless, section 2.2)."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from itertools import combinations
from math import comb

from stream.assess import IGNORED, Channel, Distance
from stream.explain.inquiry import Allowance, Inquiry, latest_first
from stream.explain.readings import measurements
from stream.explain.types import Retraction, Surprise
from stream.explain.wording import report_text

MAX_SURPRISES = 10


def surprises(inquiry: Inquiry) -> list[Surprise]:
    """The most surprising first."""
    model = inquiry.model
    reports = [each for each in inquiry.counting if each.variable in model.network or each.variable in model.numbers]
    allowance, found = Allowance(), []
    for checked, channel in enumerate(reports):
        if not allowance.spend(_check_cost(inquiry, channel.variable)):
            inquiry.cut_short.append(
                f"Only the latest {checked:,} of {len(reports):,} reports were checked for surprise."
            )
            break
        if not (check := inquiry.pir.distance_check(channel)).passes():
            found.append((channel, check))
    if len(found) > MAX_SURPRISES:
        inquiry.cut_short.append(f"Only the {MAX_SURPRISES} most surprising reports are listed, of {len(found):,}.")
    found = sorted(found, key=lambda pair: -pair[1].value() / (pair[1].limit or 1))[:MAX_SURPRISES]
    allowance = Allowance(1 if model.clusters else 3)  # With numbers, the weights have taken most of the time.
    result = [_Retractor(inquiry, channel, check, allowance).surprise() for channel, check in found]
    if not all(each["exact"] for each in result):
        inquiry.cut_short.append("There were too many sets of reports to retract to try them all; a smaller may exist.")
    return result


def _check_cost(inquiry: Inquiry, name: str) -> float:
    if name in inquiry.model.numbers:
        return inquiry.query_cost + inquiry.number_costs.of_check(name)
    return 2 * inquiry.change_cost(name)


class _Retractor:
    def __init__(self, inquiry: Inquiry, channel: Channel, check: Distance, allowance: Allowance) -> None:
        self._inquiry, self._channel, self._check, self._allowance = inquiry, channel, check, allowance
        self._beliefs = inquiry.pir.beliefs
        self._others = [other for other in inquiry.counting if other is not channel]
        self._cost = max(inquiry.change_cost(each.variable) for each in (channel, *self._others)) + 20
        present = {*inquiry.standing}
        self._past = [each for each in inquiry.smoother.reports() if each not in present] if inquiry.smoother else []

    def surprise(self) -> Surprise:
        address, (retracted, exact) = self._channel.address, self._fewest()
        after = None if retracted is None else self._distance_without(retracted)
        if self._past and (retracted is None or len(retracted) > 1):
            distances = self._without_each_past()
            best = min(distances, key=distances.__getitem__, default=None)
            if best and self._check.accepts(distances[best]):
                retracted, after, exact = [best], distances[best], True
            elif len(distances) < len(self._past):
                exact = False
            elif retracted is None:
                exact &= len(self._past) == 1 and not self._others
            else:
                exact &= len(retracted) == 2
        surprise: Surprise = {
            "report": self._channel.id,
            "source": address.source,
            "variable": address.variable.name,
            "text": report_text(self._channel),
            "predicted": dict(zip(address.variable.states, self._beliefs.predicted(address) or (), strict=True)),
            "distance": self._check.value(),
            "limit": self._check.limit,
            "retract": None if retracted is None else [_cited(other) for other in reversed(retracted)],
            "distance_after": after,
            "exact": exact,
        }
        if address.variable.gaussian:
            surprise["reading"] = measurements(self._inquiry, [self._channel])[self._channel]
        return surprise

    def _without_each_past(self) -> dict[Channel, float]:
        """Reports of earlier steps are only tried one at a time, the latest first. A number's own come before those."""
        smoother, share, distances = self._inquiry.smoother, Allowance(1 / MAX_SURPRISES), {}
        assert smoother
        number = self._channel.variable if self._channel.address.variable.gaussian else None
        for report in sorted(latest_first(self._past), key=lambda each: each.variable != number):
            if not share.spend(self._inquiry.filter_cost(smoother.slice_of(report)) + 2 * self._cost):
                break
            with smoother.without_report(report):
                distances[report] = self._check.value()
        return distances

    def _fewest(self) -> tuple[Sequence[Channel] | None, bool]:
        """Tries every set of one, then of two, while that can be afforded. Of one size, the best wins."""
        others = self._others
        for size in range(1, len(others) + 1):
            cost = comb(len(others), size) * (self._cost + 10 * size)
            if cost > self._allowance.left / 4:
                greedy = self._greedy()
                return greedy, greedy is not None and len(greedy) == size
            self._allowance.spend(cost)
            best = min(combinations(others, size), key=self._distance_without)
            if self._check.accepts(self._distance_without(best)):
                return best, True
        return None, True

    def _greedy(self) -> Sequence[Channel] | None:
        """Retracts those that speak most against it when alone, until it is ordinary. Then puts back what it can."""
        others = self._others[: max(int(self._allowance.left / self._cost / 3), 0)]
        if not others:
            return None
        self._allowance.spend(3 * self._cost * len(others))
        with self._without(self._others):
            alone = {other: self._distance_with(other) for other in others}

        with ExitStack() as so_far:
            retracted: list[Channel] = []
            for other in sorted(others, key=lambda other: -alone[other]):
                so_far.enter_context(self._without([other]))
                retracted.append(other)
                if self._check.passes():
                    break
            else:
                return None
            needed = []
            for other in reversed(retracted):
                if self._check.accepts(self._distance_with(other)):
                    so_far.enter_context(self._with(other))
                else:
                    needed.append(other)
        return sorted(needed, key=lambda other: -other.time)

    def _distance_without(self, channels: Sequence[Channel]) -> float:
        with self._without(channels):
            return self._check.value()

    def _distance_with(self, channel: Channel) -> float:
        with self._with(channel):
            return self._check.value()

    def _without(self, channels: Sequence[Channel]) -> AbstractContextManager[None]:
        return self._beliefs.supposing({channel.key: IGNORED for channel in channels})

    def _with(self, channel: Channel) -> AbstractContextManager[None]:
        return self._beliefs.supposing({channel.key: self._inquiry.level(channel)})


def _cited(channel: Channel) -> Retraction:
    return {"report": channel.id, "source": channel.source, "variable": channel.variable, "text": report_text(channel)}
