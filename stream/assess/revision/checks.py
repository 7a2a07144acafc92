"""Detection: the four checks. Each reads its value from the beliefs, at whatever levels are being supposed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from math import exp, inf
from statistics import fmean, pvariance
from typing import ClassVar

from stream.assess.address import IGNORED, TRUSTED, Key
from stream.assess.beliefs import Beliefs
from stream.assess.context import Context
from stream.assess.prediction import distance
from stream.assess.state import Ground, State
from stream.messages.events import Trigger
from stream.model import Level
from stream.network import rounded


class Check(ABC):
    trigger: ClassVar[Trigger]
    limit: float

    def __init__(self, context: Context, source: str | None, subject: str) -> None:
        self.context = context
        self.beliefs = context.beliefs
        self.source = source
        self.subject = self.variable = subject

    @abstractmethod
    def value(self) -> float: ...

    @abstractmethod
    def describe(self, value: float) -> str:
        """Why it fails, as a clause."""

    def accepts(self, value: float) -> bool:
        return value <= self.limit

    def cost(self, value: float) -> float:
        """Of two revisions of one size, the one with the lower cost is the better."""
        return value

    def shown(self, value: float) -> float | None:
        return value if value < inf else None

    def passes(self) -> bool:
        return self.accepts(self.value())

    def ground(self, level: int, rivals: tuple[Key, ...]) -> Ground:
        return Ground(level, self.trigger, self.source, self.subject, rivals)

    def candidates(self) -> list[Key]:
        """What may be revised: the defaults that the network or the rules could link to the checked variable."""
        compiled, model, group = self.context.compiled, self.context.model, self.context.compiled.logic.group
        if self._is_in_network:
            observed = [compiled.node_of(channel.variable) for channel in self.beliefs.reports()]
            inside = compiled.network.relevant(compiled.node_of(self.variable), observed)
            outside = {group(scope[0]) for scope in compiled.logic.blocks}
        else:
            inside, outside = (), {group(self.variable)}
        return [
            (None, name)
            for name in model.defaults
            if (name in inside if name in model.network else group(name) in outside)
        ]

    def sensitivities(self, keys: Sequence[Key]) -> list[float]:
        """The variance of belief in the checked variable, with each candidate's states equally likely."""
        network = self.context.model.network
        inside = [name for source, name in keys if source is None and name in network]
        known = dict(zip(inside, self._in_network(inside), strict=True)) if self._is_in_network and inside else {}
        return [known[key[1]] if key[0] is None and key[1] in known else self._by_supposing(key) for key in keys]

    @property
    def _is_in_network(self) -> bool:
        return self.variable in self.context.model.network or self.variable in self.context.model.numbers

    def _in_network(self, names: list[str]) -> list[float]:
        return self.beliefs.sensitivities(self.context.compiled.node_of(self.variable), names, None, own_report=False)

    def _watched(self) -> Sequence[float] | None:
        """The numbers whose variance is the sensitivity."""
        return self.beliefs.probabilities(self.variable)

    def _by_supposing(self, key: Key) -> float:
        levels: Sequence[int | Level] = (TRUSTED, IGNORED)  # a source is reliable, or it is not
        if key[0] is None:
            states = range(len(self.context.model.names[key[1]].states))
            levels = [Level("", row=tuple(float(other == state) for other in states)) for state in states]
        outcomes = []
        for level in levels:
            with self.beliefs.supposing({key: level}):
                outcomes.append(self._watched())
        return sum(fmean(column) * pvariance(column) for column in zip(*filter(None, outcomes), strict=True))


class Conflict(Check):
    trigger = "conflict"

    def __init__(self, context: Context, group: str) -> None:
        super().__init__(context, None, group)
        self.limit = context.model.limits.conflict

    def value(self) -> float:
        return self.beliefs.conflict(self.subject)

    def describe(self, value: float) -> str:
        return f"the conflict over {self.subject} rose to {value:.3g}, above {self.limit:g}"

    def candidates(self) -> list[Key]:
        model, members = self.context.model, self.context.compiled.logic.members(self.subject)
        declared: list[Key] = [(None, name) for name in members if name in model.defaults and name not in model.network]
        firm = sorted(self.beliefs.firm(self.subject))
        return declared + [key for key in firm if self.context.level(key) == TRUSTED]

    def _watched(self) -> Sequence[float]:
        return (conflict := self.value()), 1 - conflict


class Impossible(Check):
    """Its value is the log of the reports' probability, given the defaults."""

    trigger = "impossible"
    limit = 0.0

    def __init__(self, context: Context, variable: str) -> None:
        super().__init__(context, None, variable)

    @cached_property
    def _defaults_alone(self) -> Beliefs:
        """With no reports, and at the first levels, since the check outlives any others."""
        return Beliefs(self.context.compiled, State())

    def value(self) -> float:
        if (joint := self.beliefs.log_weight()) == -inf:
            return -inf
        revised = {key: self.context.level(key) for key in self.context.state.levels.stances if key[0] is None}
        with self._defaults_alone.supposing({**revised, **self.beliefs.supposed}):
            return joint - self._defaults_alone.log_weight()

    def passes(self) -> bool:
        return self.beliefs.possible()

    def accepts(self, value: float) -> bool:
        return value > -inf

    def cost(self, value: float) -> float:
        return -value

    def shown(self, value: float) -> float:
        return rounded(exp(min(value, 0)))

    def describe(self, value: float) -> str:
        return "the reports were impossible"

    def candidates(self) -> list[Key]:
        """Only a level that rules something out can be to blame."""
        defaults = self.context.model.defaults
        levels = {name: ladder[self.context.level((None, name))] for name, ladder in defaults.items()}
        return [(None, name) for name, level in levels.items() if level.row is None or 0 in level.row]


class Constraint(Check):
    trigger = "constraint"

    def __init__(self, context: Context, position: int) -> None:
        super().__init__(context, None, str(position))
        entry = context.model.constraints[position]
        self.variable, self.state, self.limit = entry.variable, entry.state, entry.at_least

    def value(self) -> float:
        return self.beliefs.belief(self.variable, self.state)

    def accepts(self, value: float) -> bool:
        return value >= self.limit

    def cost(self, value: float) -> float:
        return -value

    def describe(self, value: float) -> str:
        return f"{self.variable}={self.state} fell to {value:.3g}, below {self.limit:g}"

    def _in_network(self, names: list[str]) -> list[float]:
        state = self.context.model.names[self.variable].states.index(self.state)
        return self.beliefs.sensitivities(self.variable, names, state, own_report=True)

    def _watched(self) -> Sequence[float] | None:
        return ((belief := self.value()), 1 - belief) if self.beliefs.possible() else None


class Distance(Check):
    trigger = "distance"

    def __init__(self, context: Context, source: str | None, variable: str) -> None:
        super().__init__(context, source, variable)
        limits = context.model.limits
        self.limit = limits.deviation if variable in context.model.numbers else limits.distance
        channel = context.beliefs.report((source, variable)) or context.state.channels.get((source, variable))
        self._report = channel if channel and channel.stands and context.level(channel.key) != IGNORED else None

    def value(self) -> float:
        if (report := self._report) is None:
            return 0.0
        if report.address.variable.gaussian:
            expected = self.beliefs.expected({self.variable: report.value}).get(self.variable)
            return (expected.distance or 0.0) if expected else 0.0 if self.beliefs.possible() else inf
        predicted = self.beliefs.predicted(report.address)
        return inf if predicted is None else distance(predicted, report.likelihood)

    def describe(self, value: float) -> str:
        report = f"the report on {self.variable}" + (f" from {self.source}" if self.source != self.variable else "")
        return f"{report} was {value:.3g} from its prediction, beyond {self.limit:g}"

    def _watched(self) -> Sequence[float] | None:
        return self.beliefs.predicted(self._report.address) if self._report else None


def check_of(ground: Ground, context: Context) -> Check:
    match ground.trigger:
        case "conflict":
            return Conflict(context, ground.subject)
        case "impossible":
            return Impossible(context, ground.subject)
        case "constraint":
            return Constraint(context, int(ground.subject))
    return Distance(context, ground.source, ground.subject)
