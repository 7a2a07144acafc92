"""One validated, immutable model, shared by all its PIRs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from stream.messages.spelling import matches
from stream.model.clusters import Cluster
from stream.model.errors import Place
from stream.model.settings import Alert, Constraint, Input, Limits, Log, Normal, Policy, Publish, Source
from stream.model.timing import Timing
from stream.model.variable import Confusion, Row, Table, Variable


@dataclass(frozen=True, eq=False)
class Level:
    """One rung of a default's ladder. With neither `row` nor `table` it is `own`: no assumption.

    A `row` replaces the prior of a token set or of a variable without parents, is evidence on a variable with
    parents, and outside the network marks the one state that is taken as certain. A `table` replaces the variable's.
    """

    name: str
    row: Row | None = None
    table: Table | None = None

    @cached_property
    def favoured(self) -> int | None:
        """The one state that all its rows make the likeliest, if there is one."""
        if (rows := self._rows) is None:
            return None
        (states,) = (rows > rows.max(axis=1, keepdims=True) - 1e-9).any(axis=0).nonzero()
        return int(states[0]) if len(states) == 1 else None

    @cached_property
    def is_certain(self) -> bool:
        """Whether it leaves no room for any state but the favoured one."""
        return self._rows is not None and self.favoured is not None and bool(self._rows[:, self.favoured].min() == 1)

    @property
    def _rows(self) -> Table | None:
        written = self.table if self.row is None else np.array(self.row)
        return None if written is None else written.reshape(-1, written.shape[-1])


OWN = Level("own")
"""Nothing assumed."""


@dataclass(frozen=True, eq=False)
class Rule:
    """Each name maps to a bit set of states: bit i stands for state i. No `conclusion` means a contradiction."""

    name: str
    condition: Mapping[str, int]
    conclusion: Mapping[str, int] | None
    validity: float = 1.0
    place: Place | None = None


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    digest: str
    """A hash of the content."""
    place: Place
    variables: Mapping[str, Variable]
    """Those in the network, those outside it, which have no table, and the numbers."""
    tokens: Mapping[str, Variable]
    """Token sets; the table of each is its prior."""
    rules: tuple[Rule, ...]
    defaults: Mapping[str, tuple[Level, ...]]
    """Each default's ladder, `held` first."""
    sources: Mapping[str, Source]
    constraints: tuple[Constraint, ...]
    limits: Limits
    policy: Policy
    watch: tuple[str, ...]
    asked: tuple[str, ...]
    """The file's own `watch`, if it has one, whatever overrides it."""
    target: str | None
    """The variable whose column in a table of history is the label, and not a reading."""
    subject_column: str | None
    """The column of a table that says which PIR a row is about."""
    log: Log
    alerts: tuple[Alert, ...]
    publish: Publish | None
    close_after: int | None
    """In nanoseconds, like every time and duration."""
    input: Input | None
    timing: Timing | None = None
    """None unless some variable changes."""
    clusters: tuple[Cluster, ...] = ()
    normal: Normal | None = None
    confusion: Mapping[str, Mapping[str, Confusion]] = field(default_factory=dict)
    """By variable, and then by source or pattern."""

    @cached_property
    def numbers(self) -> Mapping[str, Variable]:
        """The numeric variables."""
        return {name: variable for name, variable in self.variables.items() if variable.gaussian}

    @cached_property
    def network(self) -> Mapping[str, Variable]:
        return {name: variable for name, variable in self.variables.items() if variable.table is not None}

    @cached_property
    def names(self) -> Mapping[str, Variable]:
        """All that has states: token sets, and every variable but the numbers. They share one namespace."""
        return {**{name: each for name, each in self.variables.items() if not each.gaussian}, **self.tokens}

    @cached_property
    def reads_belief(self) -> bool:
        """Whether it has an alert or a constraint on a belief."""
        return bool(self.constraints) or any(alert.health is None for alert in self.alerts)

    def minds_health(self, source: str, settings: Source) -> bool:
        """Whether anything follows from this source's being broken or silent."""
        return bool(settings.health) or any(alert.covers(source) for alert in self.alerts)

    @cached_property
    def checks_across_pirs(self) -> bool:
        """Whether one PIR's reports can have a source set aside on another."""
        return any(each.health and not each.any_source for each in self.sources.values())

    def source(self, name: str, variable: str = "") -> Source:
        """The entry with that very name, or else the longest pattern that matches it, or else the variable's."""
        if name in self.sources:
            return self.sources[name]
        if patterns := [pattern for pattern in self.sources if matches(name, pattern)]:
            return self.sources[max(patterns, key=len)]
        return self.sources[variable] if variable in self.sources and self.sources[variable].any_source else Source()

    def errors(self, source: str, variable: Variable) -> Confusion | None:
        """The table with its very name, or else what its entry states, or else the table of the longest pattern.

        A report that names no source is not covered by a pattern.
        """
        tables, settings = self.confusion.get(variable.name, {}), self.source(source, variable.name)
        if source in tables or not variable.states:
            return tables.get(source)
        if settings.accuracy is not None:
            return Confusion.of_accuracy(settings.accuracy, len(variable.states))
        if "reliability" in settings.model_fields_set or source == variable.name:
            return None
        patterns = [each for each in tables if ("*" in each or "?" in each) and matches(source, each)]
        return tables[max(patterns, key=len)] if patterns else None
