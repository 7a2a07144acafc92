"""The log odds of the answers given various sets of the sensors: as many sets as the allowance pays for."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from math import inf, log, log2
from typing import NamedTuple

from stream.explain.inquiry import ALLOWANCE, Allowance, Inquiry
from stream.explain.sensors import Sensor, Sensors
from stream.explain.types import Answer
from stream.messages.rejection import Rejection

MAX_EXACT = 10
"""Sensors, for which every subset may be tried."""
_SHARE = 2.5
"""Of the usual allowance."""
_UNDERFLOW = 1e-250

Bits = Mapping[str, float]
"""By variable, the log odds of its answer's state."""
Player = Sequence[Sensor]
"""One sensor, or all those that there was no allowance to weigh singly."""


class Trials(NamedTuple):
    players: list[Player]
    start: Bits
    """Given no sensor."""
    end: Bits
    """Given all."""
    alone: list[Bits]
    """Given each player,"""
    without: list[Bits]
    """and given all but it."""
    subsets: list[Bits]
    """Given each set of players, in whose index bit i stands for player i. Empty if there are too many."""


def trials(inquiry: Inquiry, answers: Sequence[Answer]) -> Trials:
    odds = _Odds(inquiry, sensors := Sensors(inquiry), answers)
    count = len(sensors.all)
    subsets = [
        [each for place, each in enumerate(sensors.all) if bits >> place & 1]
        for bits in range(1 << count if count <= MAX_EXACT else 0)
    ]
    if count > 2 and sum(map(odds.cost, subsets)) > _SHARE * ALLOWANCE:
        subsets = []
    players: list[Player] = [[each] for each in sensors.all] if subsets else _affordable(inquiry, odds)
    kinds = {each[0].alike: each for each in players}
    alone = {kind: odds.given(each) for kind, each in kinds.items()}
    without = {kind: odds.given(odds.all_but(each)) for kind, each in kinds.items()}
    return Trials(
        players,
        odds.given(()),
        odds.given(sensors.all),
        [alone[each[0].alike] for each in players],
        [without[each[0].alike] for each in players],
        [*map(odds.given, subsets)],
    )


class _Odds:
    def __init__(self, inquiry: Inquiry, sensors: Sensors, answers: Sequence[Answer]) -> None:
        self._inquiry = inquiry
        self.sensors = sensors
        names = inquiry.model.names
        self._states = {each["variable"]: names[each["variable"]].states.index(each["state"]) for each in answers}
        self._reading = inquiry.read_cost([*self._states]) + 10 * len(answers)
        self._known: dict[Hashable, Bits] = {}
        self._kinds = {each.alike: place for place, each in enumerate(sensors.all)}

    def all_but(self, some: Collection[Sensor]) -> list[Sensor]:
        some = {*some}
        return [each for each in self.sensors.all if each not in some]

    def cost(self, kept: Collection[Sensor]) -> float:
        return self.sensors.cost(self.all_but(kept)) + self._reading

    def given(self, kept: Collection[Sensor]) -> Bits:
        if (key := tuple(sorted(self._kinds[each.alike] for each in kept))) not in self._known:
            with self.sensors.without(self.all_but(kept)):
                self._known[key] = {name: self._of(name, state) for name, state in self._states.items()}
        return self._known[key]

    def _of(self, name: str, state: int) -> float:
        beliefs = self._inquiry.pir.beliefs
        if (marginal := beliefs.probabilities(name)) is None:
            return -inf
        yes, no = marginal[state], sum(each for other, each in enumerate(marginal) if other != state)
        if min(yes, no) < _UNDERFLOW:  # only logarithms can tell very long odds from certainty
            with suppress(Rejection):
                with self._inquiry.supposing_states({name: state}):
                    log_yes = beliefs.log_network_weight()
                with self._inquiry.supposing_not(name, state):
                    return (log_yes - beliefs.log_network_weight()) / log(2)
        return log2(yes) - log2(no) if yes and no else inf if yes else -inf


def _affordable(inquiry: Inquiry, odds: _Odds) -> list[Player]:
    """Each is tried alone, and then, the strongest first, left out. Those that this does not reach count as one."""
    allowance, everyone = Allowance(_SHARE), odds.sensors.all
    start, strengths = odds.given(()), {}
    for sensor in {each.alike: each for each in everyone}.values():
        if allowance.left > _SHARE * ALLOWANCE / 2 and allowance.spend(odds.cost([sensor])):
            moves = (abs(bits - start[name]) for name, bits in odds.given([sensor]).items() if bits != start[name])
            strengths[sensor] = round(max(moves, default=0), 9)
    reached = set()
    for sensor in sorted(strengths, key=lambda each: -strengths[each]):
        if allowance.spend(odds.cost(odds.all_but([sensor]))):
            reached.add(sensor.alike)
    players: list[Player] = [[each] for each in everyone if each.alike in reached]
    rest = [each for each in everyone if each.alike not in reached]
    if len(rest) > 1:
        inquiry.cut_short.append(f"Of the {len(everyone):,} sensors, {len(rest):,} were only weighed together.")
    return [*players, rest] if rest else players
