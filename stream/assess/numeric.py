"""From the reports on a cluster of numbers to what its inference takes, and back to the sensors' own units.

A cluster enters the network through a *node*: a variable with one state for each joint state of the cluster's parents.
The readings are a likelihood on it. Earlier readings reach a slice only through the *memory* that the filter carries.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from math import remainder

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from stream.model import Model, Variable
from stream.model.clusters import Cluster
from stream.model.variable import Summary
from stream.network import all_rounded
from stream.network.gaussian import ClusterInference, Inputs

_REACH = 1e4
"""A reading counts as at most this many standard deviations out, or it would swamp the digits of the others."""


class Heard(Struct, frozen=True, gc=False):
    """A report on a number."""

    name: str
    source: str
    time: int
    expires: int
    value: float
    trust: float
    """1 at its word, 0 if it is ignored, and its source's reliability if it is discounted."""


class Trace(Struct, frozen=True, array_like=True, gc=False):
    """What is remembered of a number's earlier readings: a summary of them, or a counter's last total."""

    value: float
    count: int
    """How many went into it."""
    time: int
    """Of the latest."""
    expires: int


Chosen = Mapping[str, Heard]
"""By number, the report that stands for it."""
Memory = Mapping[str, Trace]
"""By the name of the summary or the counter."""


class Expectation(Struct, frozen=True, gc=False):
    mean: float
    sd: float
    off: float | None
    """The reading less the mean. None without a reading."""
    distance: float | None


def with_nodes(model: Model) -> Model:
    nodes = {}
    for cluster in model.clusters:
        cases = len(cluster.means)
        table = np.eye(cases).reshape(*(len(model.variables[name].states) for name in cluster.scope), cases)
        states, changes = tuple(map(str, range(cases))), cluster.members[0].changes
        nodes[cluster.node] = Variable(cluster.node, states, cluster.scope, table, changes=changes)
    return replace(model, variables={**model.variables, **nodes}) if nodes else model


class Evaluator:
    def __init__(self, model: Model, cluster: Cluster) -> None:
        self.node = cluster.node
        self.places = {member.name: place for place, member in enumerate(cluster.members)}
        self._inference = ClusterInference(cluster)
        self.reported = [member.name for member in cluster.members if not member.summary]
        self.log_likelihood = self._inference.log_likelihood
        sds = np.sqrt(np.einsum("kii->ki", cluster.covariances))
        reach = _REACH * sds
        bounds = zip(
            (cluster.means - reach).min(axis=0).tolist(), (cluster.means + reach).max(axis=0).tolist(), strict=True
        )
        self._bounds = dict(zip(self.places, bounds, strict=True))
        self._timing = model.timing
        self._summaries = {member.name: member.summary for member in cluster.members if member.summary}
        self._counters = dict.fromkeys(
            each.name for each in cluster.members if each.gaussian and each.gaussian.is_counter
        )
        self._turns = {each.name: each.gaussian.angle for each in cluster.members if each.gaussian}
        self._is_normal = _normal_cases(model, cluster)
        self._normal_means, self._normal_sds = cluster.means[self._is_normal], sds[self._is_normal]
        self._shifts = {name: shift_of(name) for name in self.reported} if model.normal else {}
        self._settles_over = model.normal.over if model.normal else 0

    def chosen(self, heard: Iterable[Heard]) -> Chosen:
        """Of several sources' readings of one number, the latest that is not ignored."""
        chosen: dict[str, Heard] = {}
        for each in heard:
            rival = chosen.setdefault(each.name, each)
            if rival is not each and (each.trust > 0, each.time, each.source) > (
                rival.trust > 0,
                rival.time,
                rival.source,
            ):
                chosen[each.name] = each
        return chosen

    def inputs(self, chosen: Chosen, memory: Memory, index: int) -> Inputs:
        """An average is unknown once its last reading has expired, and while its subject is ignored."""
        values, trusts, places = [0.0] * len(self.places), [0.0] * len(self.places), self.places
        start, before = self._start_of(index), self._start_of(index - 1)
        for name, heard in chosen.items():
            if name in self._counters and heard.time < start:  # held over: the next rise will cover this step
                continue
            if heard.trust and (amount := self._amount(name, heard.value, memory, index)) is not None:
                values[places[name]], trusts[places[name]] = amount, heard.trust
        for name, summary in self._summaries.items():
            trace, own = memory.get(name), chosen.get(summary.subject)
            if trace is None or (summary.steady and (trace.count < summary.steady or trace.time < before)):
                continue
            if summary.is_baseline or (trace.expires >= start and (own is None or own.trust)):
                values[places[name]], trusts[places[name]] = trace.value, 1.0
        return Inputs(tuple(values), tuple(trusts))

    def summaries_in(self, inputs: Inputs) -> dict[str, float]:
        return {name: inputs.values[self.places[name]] for name in self._summaries if inputs.trust[self.places[name]]}

    def remembering(self, memory: Memory, chosen: Chosen, inputs: Inputs, index: int) -> Memory:
        """The memory after a slice. A reading that is only held over from an earlier one is not taken in again."""
        if not (self._summaries or self._counters or memory):
            return memory
        after, start = dict(memory), self._start_of(index)
        if self._shifts.get(self.reported[0]) in memory:
            after |= self._shifted(
                memory, [each for each in chosen.values() if each.trust and each.time >= start], index
            )
        for name, summary in self._summaries.items():
            if (heard := chosen.get(summary.subject)) is None:
                continue
            if inputs.trust[place := self.places[heard.name]] and heard.time >= start:
                old = memory.get(name)
                old = old if old and (summary.is_baseline or old.expires >= start) else None
                after[name] = _summarised(old, inputs.values[place], heard, summary, self._turns[name])
            elif not (heard.trust or summary.is_baseline):
                after.pop(name, None)
        for name in self._counters:
            if (heard := chosen.get(name)) and heard.trust and heard.time >= start:
                after[name] = Trace(heard.value, 1, heard.time, heard.expires)
        return after

    def starting_afresh(self, memory: Memory) -> Memory:
        """After "this is normal now": the summaries are forgotten, and each number's level is to be found anew."""
        kept = {name: trace for name, trace in memory.items() if name not in self._summaries}
        return kept | dict.fromkeys(self._shifts.values(), Trace(0.0, 0, 0, 0))

    def narrowed(self, inputs: Inputs, by_level: bool, alone: bool) -> Inputs:
        inputs = self._inference.by_level(inputs) if by_level else inputs
        count = len(self.reported)
        return Inputs(inputs.values, (0.0,) * count + inputs.trust[count:]) if alone else inputs

    def if_normal(self, log_prior: Sequence[float]) -> Sequence[float]:
        floored = np.maximum(log_prior, -1e300)
        narrowed: list[float] = np.where(self._is_normal, floored - floored[self._is_normal].max(), -np.inf).tolist()
        return narrowed

    def expected(
        self,
        inputs: Inputs,
        log_prior: Sequence[float],
        readings: Mapping[str, float | None],
        memory: Memory,
        index: int,
    ) -> dict[str, Expectation]:
        """For those of the readings that are this cluster's. A counter is left out while it has no earlier total."""
        tested, amounts = [0.0] * len(self.reported), {}
        for name, value in readings.items():
            if (place := self.places.get(name, len(tested))) < len(tested):
                amounts[name] = amount = None if value is None else self._amount(name, value, memory, index)
                tested[place] = amount or 0.0
        means, sds, distances = self._inference.predict(inputs, log_prior, tested)
        names, rows = [], list[float]()
        for name, amount in amounts.items():
            place, value, turn = self.places[name], readings[name] or 0.0, self._turns[name]
            shift = memory.get(self._shifts[name]) if self._shifts else None
            mean, sd = means[place] + (shift.value if shift else 0), sds[place]
            if name in self._counters:
                if (last := self._last_total(name, memory, index)) is None:
                    continue
                mean, sd = last[0] + mean * last[1], sd * last[1]
            off = remainder(value - mean, turn) if turn else value - mean
            names.append((name, amount is not None))
            rows += mean % turn if turn else mean, sd, off, distances[place]
        numbers = iter(all_rounded(rows))
        return {
            name: Expectation(mean, sd, off, distance) if is_read else Expectation(mean, sd, None, None)
            for (name, is_read), mean, sd, off, distance in zip(names, *[numbers] * 4, strict=True)
        }

    def _shifted(self, memory: Memory, heard: Sequence[Heard], index: int) -> Memory:
        """How far each number's new normal is from the old: the mean gap between its readings and the nearest case."""
        amounts = {
            each: amount for each in heard if (amount := self._raw(each.name, each.value, memory, index)) is not None
        }
        places = [self.places[each.name] for each in amounts]
        gaps = np.array([*amounts.values()]) - self._normal_means[:, places]
        nearest = gaps[((gaps / self._normal_sds[:, places]).clip(-_REACH, _REACH) ** 2).sum(axis=1).argmin()].tolist()
        shifts, summary = {}, Summary("", self._settles_over, is_baseline=True)
        for each, gap in zip(amounts, nearest, strict=True):
            old = memory.get(key := self._shifts[each.name])
            shifts[key] = _summarised(old if old and old.count else None, gap, each, summary, self._turns[each.name])
        return shifts

    def _amount(self, name: str, value: float, memory: Memory, index: int) -> float | None:
        """What the model describes. None while a number's new normal level is still unknown."""
        amount = self._raw(name, value, memory, index) if name in self._counters else value
        if amount is not None and self._shifts and (shift := memory.get(self._shifts[name])):
            amount = amount - shift.value if shift.count else None
        if amount is None:
            return None
        if turn := self._turns[name]:
            return amount % turn
        low, high = self._bounds[name]
        return low if amount < low else high if amount > high else amount

    def _raw(self, name: str, value: float, memory: Memory, index: int) -> float | None:
        """The reading, or a counter's increase in a step. A fall is a reset."""
        if name not in self._counters:
            return value
        last = self._last_total(name, memory, index)
        return None if last is None or value < last[0] else (value - last[0]) / last[1]

    def _last_total(self, name: str, memory: Memory, index: int) -> tuple[float, int] | None:
        """And how many steps ago it was."""
        assert self._timing
        trace = memory.get(name)
        if trace is None or trace.expires < self._start_of(index):
            return None
        return trace.value, max(index - self._timing.slice_of(trace.time), 1)

    def _start_of(self, index: int) -> int:
        return self._timing.start_of(index) if self._timing else 0


def shift_of(name: str) -> str:
    """The name under which the memory holds how far a number's normal level has been moved."""
    return f"(the new normal of {name})"


def _normal_cases(model: Model, cluster: Cluster) -> NDArray[np.bool_]:
    is_normal = np.ones([len(model.variables[name].states) for name in cluster.scope], bool)
    if (normal := model.normal) and normal.variable in cluster.scope:
        states = np.indices(is_normal.shape)[cluster.scope.index(normal.variable)]
        is_normal = states == model.variables[normal.variable].states.index(normal.state)
    return is_normal.ravel()


def _summarised(old: Trace | None, amount: float, heard: Heard, summary: Summary, turn: float | None) -> Trace:
    """The plain mean of the first `over` readings. After those a baseline stays, and an average moves by 1/`over`."""
    if old is None:
        return Trace(amount, 1, heard.time, heard.expires)
    if summary.is_baseline and old.count >= summary.over:
        return old
    count, change = min(old.count + 1, max(summary.over, summary.steady)), amount - old.value
    change = (remainder(change, turn) if turn else change) / min(count, summary.over)
    return Trace(old.value + change, count, heard.time, heard.expires)
