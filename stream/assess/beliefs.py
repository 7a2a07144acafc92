"""A PIR's numbers: its reports and levels, kept in step in the network and the ATMS. It is only a cache."""

from collections.abc import Sequence
from math import inf

from stream.assess.compiled import Compiled
from stream.assess.report import Claim
from stream.assess.state import DISCOUNTED, IGNORED, Address, Channel, Key, State
from stream.atms import Worlds
from stream.model import Level
from stream.network import rounded


class Beliefs:
    __slots__ = ("_compiled", "_lone", "_state", "_worlds", "inference")

    def __init__(self, compiled: Compiled, state: State) -> None:
        self._compiled = compiled
        self._state = state
        self._worlds: Worlds | None = Worlds(compiled.logic) if compiled.in_logic else None
        self._lone: dict[str, str | None] = dict.fromkeys(compiled.in_logic)
        """A variable's one source, unless that has the variable's name; or None where the ATMS combines its sources."""
        self.inference = compiled.network.inference()
        for block in range(len(compiled.logic.blocks)):
            self.inference.weigh(block, self.worlds.factor(block))
        for key in state.stances:
            if key[0] is None:
                self.set_level(key, state.level(key))
        for key, channel in state.channels.items():
            self.set_level(key, state.level(key, channel.address.start))

    @property
    def worlds(self) -> Worlds:
        if self._worlds is None:
            self._worlds = Worlds(self._compiled.logic)
        return self._worlds

    @property
    def nbytes(self) -> int:
        return 400 + 32 * len(self._lone) + self.inference.nbytes + (self._worlds.nbytes if self._worlds else 0)

    def post(self, address: Address, likelihood: Sequence[float] | None, level: int) -> None:
        """Count a channel's likelihood at a level. None withdraws it."""
        vector, name = counted(address, likelihood, level), address.variable.name
        lone = self._lone.get(name, name)
        if lone is not None and lone != address.source:
            first = self._state.channels.get((lone, name))
            lone = self._lone[name] = None if first else address.source
            if first:
                self.set_level(first.address.key, self._state.level(first.address.key, first.address.start))
        if lone is not None:
            # One source cannot conflict with itself, so the ATMS need not hear of it.
            self.inference.observe(name, vector)
            return
        self.worlds.put(name, address.source, vector)
        if name in self._compiled.model.network:
            self.inference.observe_log(name, self.worlds.log_likelihood(name))
        else:
            self._carry(name)

    def set_level(self, key: Key, level: int) -> None:
        """Hold a default or a channel at a level here, whatever the state says."""
        if key[0] is None:
            self.assume(key[1], self._compiled.model.defaults[key[1]][level])
        elif (channel := self._state.channels.get(key)) and channel.stands:
            self.post(channel.address, channel.likelihood, level)

    def assume(self, name: str, level: Level) -> None:
        if name in self._compiled.model.network:
            self.inference.assume(name, level)
        else:
            self.worlds.assume(name, level)
            self._carry(name)

    def _carry(self, name: str) -> None:
        """Let the rules take a change outside the network into it."""
        for block in self._compiled.logic.blocks_of(name):
            self.inference.weigh(block, self.worlds.factor(block))

    def predicted(self, channel: Channel | Claim) -> Sequence[float] | None:
        """Its probabilities given every other report; None outside the network or if those are impossible."""
        address = channel.address
        name = address.variable.name
        if address.variable.table is None:
            return None
        if self._lone.get(name, "") is not None:
            return self.inference.prediction(name, rounded=True)
        self.inference.observe_log(name, self.worlds.log_likelihood(name, without=address.source))
        marginal = self.inference.marginal(name)
        self.inference.observe_log(name, self.worlds.log_likelihood(name))
        return marginal and [rounded(probability) for probability in marginal]

    def probabilities(self, name: str) -> Sequence[float] | None:
        """A network variable's probabilities, and any other's beliefs; None if the reports are impossible."""
        return self.inference.marginal(name) if name in self._compiled.model.network else self.worlds.support(name)[0]

    def belief(self, name: str, state: str) -> float:
        """What an alert or a constraint reads."""
        numbers = self.probabilities(name)
        return rounded(numbers[self._compiled.model.names[name].spelling.exact[state]]) if numbers else 0.0

    def conflict(self, group: str | None = None) -> float:
        """A group's conflict, or else the worst group's."""
        if self._worlds is None:
            return 0.0
        return rounded(self._worlds.worst_conflict() if group is None else self._worlds.conflict(group))

    def possible(self) -> bool:
        return (self.inference if self.conflict() < 1 else self).log_evidence() > -inf

    def log_evidence(self) -> float:
        """The log of the weight that the reports and the defaults have together."""
        logic, network = self._compiled.logic, self._compiled.model.network
        apart = (group for group in self._compiled.groups if network.keys().isdisjoint(logic.members(group)))
        return self.inference.log_evidence() + sum(self.worlds.log_consistency(group) for group in apart)


def counted(address: Address, likelihood: Sequence[float] | None, level: int) -> Sequence[float] | None:
    if likelihood is None or level == IGNORED:
        return None
    if level == DISCOUNTED:
        reliability = address.settings.reliability
        return [1.0 if weight == 1 else reliability * weight + (1 - reliability) for weight in likelihood]
    return likelihood
