"""A model's network as a product of factors: tables, which are fixed, and inputs, which each PIR sets.

Factors range over axes. An axis is a variable less the states that no level makes possible, or the choice among a
default's tables. What is left with one state needs no axis.
"""

from array import array
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from math import prod
from struct import Struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream.model.model import Level, Model
from stream.model.variable import Table, Variable, parents_first
from stream.network.kernel import PLAIN

Scope = tuple[int, ...]
Positions = NDArray[np.uint32]

REPORTED, REVISED = 4, 1


@dataclass(frozen=True, eq=False, slots=True)
class Factor:
    """A leaf of the join tree."""

    scope: Scope
    activity: int
    """How often it is expected to change, relative to the others."""


@dataclass(frozen=True, eq=False, slots=True)
class Fixed(Factor):
    table: Table


@dataclass(frozen=True, eq=False, slots=True)
class Input(Factor):
    """In a PIR's inputs it has its form at `start`, then `count` values. Each entry is the value at its position."""

    number: int
    start: int
    count: int
    positions: Positions
    layout: Struct


class Factors:
    """Every factor of a network, and the inputs that a PIR starts with."""

    def __init__(self, model: Model, scopes: Sequence[tuple[str, ...]], joints: int = 0) -> None:
        self.variables = model.network
        self.ladders = {name: ladder for name, ladder in model.defaults.items() if name in self.variables}
        self.scopes = tuple(scopes)
        self.names: list[str] = []
        """The variable of each axis."""
        self.sizes: list[int] = []
        self.axes: dict[str, Scope] = {}
        self.states: dict[str, NDArray[np.intp]] = {}
        """Each variable's possible states."""
        self.inputs: list[Input] = []
        self.initial = array("d")
        self.tables: dict[str, Fixed] = {}
        self.likelihoods: dict[str, Input] = {}
        self.rows: dict[str, Input] = {}
        """A default's row: the prior of a variable without parents, and evidence on any other."""
        self.choices: dict[str, Input] = {}
        """Which of a default's tables is in force, where it has several."""
        self._alternatives: dict[str, list[Table]] = {}
        for name in parents_first(self.variables):
            self._add(self.variables[name])
        self.weights = [self._input_on(scope, REPORTED) for scope in self.scopes]
        self.joints = {str(place): self.weights[place] for place in range(len(scopes) - joints, len(scopes))}
        """The further factors whose incoming messages can be asked for, by their places."""

    def _add(self, variable: Variable) -> None:
        name = variable.name
        assert variable.table is not None
        if name in self.ladders and not variable.parents:
            tables = [np.ones_like(variable.table)]
        else:
            tables = [variable.table, *(level.table for level in self.ladders.get(name, ()) if level.table is not None)]
        table = np.stack(tables)
        for axis, parent in enumerate(variable.parents, 1):
            table = table.take(self.states[parent], axis)
        self.states[name] = np.flatnonzero(table.reshape(-1, len(variable.states)).any(axis=0))
        self.axes[name] = self._new_axis(name, len(self.states[name]))
        choice = self._new_axis(name, len(tables))
        scope = choice + self._scope((*variable.parents, name))
        self.tables[name] = Fixed(scope, 0, table.take(self.states[name], -1).reshape(self.shape(scope)))
        self.likelihoods[name] = self._input_on((name,), REPORTED)
        if name in self.ladders:
            self.rows[name] = self._input_on((name,), REVISED)
        if choice:
            self._alternatives[name] = tables
            self.choices[name] = self._input(choice, np.arange(len(tables)), len(tables), REVISED)
        if name in self.ladders:
            for factor, values in self.settings(name, self.ladders[name][0]):
                factor.layout.pack_into(self.initial, 8 * factor.start, PLAIN, *values)

    def _new_axis(self, name: str, size: int) -> Scope:
        if size == 1:
            return ()
        self.names.append(name)
        self.sizes.append(size)
        return (len(self.sizes) - 1,)

    def _scope(self, names: Iterable[str]) -> Scope:
        return tuple(axis for name in names for axis in self.axes[name])

    def _input_on(self, names: tuple[str, ...], activity: int) -> Input:
        shape = [len(self.variables[name].states) for name in names]
        entries = np.arange(prod(shape)).reshape(shape)
        for axis, name in enumerate(names):
            entries = entries.take(self.states[name], axis)
        return self._input(self._scope(names), entries, prod(shape), activity)

    def _input(self, scope: Scope, entries: NDArray[np.intp], count: int, activity: int) -> Input:
        positions = np.array(entries + 1, np.uint32).reshape(self.shape(scope))
        number, start = len(self.inputs), len(self.initial)
        self.inputs.append(Input(scope, activity, number, start, count, positions, Struct(f"{1 + count}d")))
        self.initial += array("d", [PLAIN]) + array("d", [1.0]) * count
        return self.inputs[-1]

    def shape(self, scope: Scope) -> list[int]:
        return [self.sizes[axis] for axis in scope]

    def settings(self, name: str, level: Level) -> list[tuple[Input, Sequence[float]]]:
        """The inputs that put a default at a level."""
        variable = self.variables[name]
        table = variable.table if level.table is None else level.table
        assert table is not None
        row = level.row or ([1.0] * len(variable.states) if variable.parents else table.tolist())
        settings = [(self.rows[name], row)]
        if name in self.choices:
            settings.append((self.choices[name], [float(table is other) for other in self._alternatives[name]]))
        return settings

    def ancestry(self, names: Iterable[str]) -> set[str]:
        """These variables and all their ancestors."""
        found, pending = set(), list(names)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending.extend(self.variables[name].parents)
        return found

    def select(self, observed: Collection[str], watched: Collection[str]) -> "Selection":
        """The factors that can matter. A variable with nothing observed, watched or assumed below it sums to 1."""
        matter = self.ancestry(chain(observed, watched, self.ladders, *self.scopes))
        factors: list[Factor] = [*self.weights, *self.rows.values(), *self.choices.values()]
        taps: dict[str, Factor] = dict(self.rows)
        for name in self.tables:
            if name in matter:
                factors.append(self.tables[name])
            if name in observed:
                taps[name] = self.likelihoods[name]
                factors.append(taps[name])
            elif name in watched and name not in taps:
                taps[name] = Fixed(self.axes[name], 0, np.ones(self.shape(self.axes[name])))
                factors.append(taps[name])
        factors += [Fixed((), 0, np.ones(())) for _ in range(1 if factors else 2)]
        return Selection(factors, taps, {taps[name] for name in watched} or {factors[-1]})


class Selection(NamedTuple):
    factors: list[Factor]
    """The last is the number 1, from which the tree hangs."""
    taps: dict[str, Factor]
    """For each variable that can be asked about, a factor on it alone."""
    watched: set[Factor]
    """Those whose incoming messages are wanted after every change."""
