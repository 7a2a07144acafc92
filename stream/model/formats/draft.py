"""A network as a file gives it, piece by piece and in any order, with the checks that all formats share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import NoReturn

import numpy as np

from stream.messages.spelling import listed
from stream.model.errors import ModelError, Place
from stream.model.formats.intervals import bins_between, edges_in_names
from stream.model.formats.limits import (
    MAX_NAME,
    MAX_NETWORK_STATES,
    MAX_PARENTS,
    MAX_STATES,
    MAX_VARIABLES,
)
from stream.model.formats.numbers import Numbers
from stream.model.variable import Gaussian, Table, Then, Variable, empty_table, normalised, parents_first, within_total

Index = tuple[int, ...]

_UNDEFINED = Gaussian()


class Draft:
    """Declare every variable, then define each one's table.

    A changing variable may then be defined again, for the steps after the first. In that definition, `lagged` says how
    many of the parents, at the end of the list, are copies from one step back. The others are among its own parents.
    """

    def __init__(self, file: str) -> None:
        self.file = file
        self._variables: dict[str, Variable] = {}
        self._falling: set[str] = set()
        self._states = self._entries = 0

    def at(self, line: int | None) -> Place:
        return Place(self.file, line)

    def declare(
        self,
        name: str,
        states: Sequence[str],
        place: Place,
        edges: Sequence[float] | None = None,
        is_number: bool = False,
    ) -> None:
        """`edges` are the bounds of an interval node's states, the outer two included."""
        if overlong := [text for text in (name, *states) if len(text) > MAX_NAME]:
            raise ModelError(f"The name {overlong[0][:40]!r}... is over the limit of {MAX_NAME} characters.", place)
        if name in self._variables:
            raise ModelError(f"{name} is declared twice, first at {self._variables[name].place}.", place)
        if len(states) > MAX_STATES:
            raise ModelError(f"{name} has more than the limit of {MAX_STATES:,} states.", place)
        if not name or "" in states:
            raise ModelError(f"A state of {name} has no name." if name else "A variable has no name.", place)
        if garbled := [text for text in (name, *states) if "\ufffd" in text]:
            raise ModelError(f"The name {garbled[0]!r} is not in UTF-8. Save the file as UTF-8.", place)
        self._states += len(states)
        if len(self._variables) >= MAX_VARIABLES or self._states > MAX_NETWORK_STATES:
            raise ModelError(
                f"The network passes the limit of {MAX_VARIABLES:,} variables or {MAX_NETWORK_STATES:,} states.", place
            )
        if is_number:
            self._variables[name] = Variable(name, (), place=place, gaussian=_UNDEFINED)
            return
        edges = edges_in_names(states) if edges is None else edges
        bins = None if edges is None else bins_between(name, len(states), edges, place)
        self._variables[name] = Variable(name, tuple(states), bins=bins, place=place)
        if edges and edges[0] > edges[-1]:
            self._falling.add(name)

    def mark_changing(self, name: str) -> None:
        self._variables[name] = replace(self._variables[name], changes=True)

    def states(self, name: str, place: Place) -> tuple[str, ...]:
        if name not in self._variables:
            raise ModelError(f"{name[:MAX_NAME]!r} is not in the network, which has {listed(self._variables)}.", place)
        return self._variables[name].states

    def is_number(self, name: str) -> bool:
        return name in self._variables and self._variables[name].gaussian is not None

    def blank(self, name: str, parents: Sequence[str], place: Place) -> Table:
        """A table of the right shape, with every row missing."""
        if numbers := [*filter(self.is_number, parents)]:
            raise ModelError(f"{name} is discrete, so it cannot have the continuous parent {numbers[0]}.", place)
        return self._blank(name, parents, len(self.states(name, place)), place)

    def _blank(self, name: str, parents: Sequence[str], width: int, place: Place) -> Table:
        if len(parents) > MAX_PARENTS:
            raise ModelError(f"{name} has more than the limit of {MAX_PARENTS} parents.", place)
        keys = [each for each in parents if not self.is_number(each)]
        table = empty_table(name, [*(len(self.states(each, place)) for each in keys), width], place)
        within_total(self._entries + table.size, name, place)
        return table

    def define(
        self,
        name: str,
        parents: Sequence[str],
        table: Table,
        place: Place,
        row_place: Callable[[Index], Place],
        lagged: int = 0,
    ) -> None:
        def describe(index: Index) -> tuple[str, Place]:
            given = ", ".join(f"{each}={self.states(each, place)[i]}" for each, i in zip(parents, index, strict=True))
            return f"{name}'s row for {given}" if parents else f"{name}'s table", row_place(index)

        variable = self._variables[name]
        if (variable.then if lagged else variable.table) is not None:
            raise ModelError(f"{name} has two tables.", place)
        table = normalised(table, describe)
        if lagged:
            then = self._then(variable, parents[:-lagged], parents[-lagged:], table, place)
            self._variables[name] = replace(variable, then=then)
            self._entries += then.table.size
        else:
            self._variables[name] = replace(variable, parents=tuple(parents), table=table)
            self._entries += table.size

    def _then(
        self, variable: Variable, present: Sequence[str], previous: Sequence[str], table: Table, place: Place
    ) -> Then:
        """With the axes of `previous` first, and the same rows for each state of a parent that is not `present`."""
        full = self.blank(variable.name, [*previous, *variable.parents], place)
        table = np.moveaxis(table, range(len(present), table.ndim - 1), range(len(previous)))
        absent = [axis for axis, name in enumerate(variable.parents, len(previous)) if name not in present]
        full[...] = np.expand_dims(table, absent)
        return Then(tuple(previous), full)

    def define_by_rows(self, name: str, parents: Sequence[str], numbers: Numbers, lagged: int = 0) -> None:
        """From one row after another, with the last parent's state changing fastest."""
        table = self.blank(name, parents, numbers.place)
        table.flat[:] = numbers.read(table.size, f"{name}'s table")

        def row_place(index: Index) -> Place:
            return numbers.place_of(int(np.ravel_multi_index((*index, 0), table.shape)))

        self.define(name, parents, table, numbers.place, row_place, lagged)

    def define_by_outcomes(
        self, name: str, parents: Sequence[str], outcomes: Sequence[int], place: Place, lagged: int = 0
    ) -> None:
        """A deterministic node: the state that it takes in each row."""
        table = self.blank(name, parents, place)
        rows = table.reshape(-1, table.shape[-1])
        if len(outcomes) != len(rows):
            raise ModelError(f"{name} needs {len(rows):,} resulting states, one for each row.", place)
        rows[:] = 0
        rows[np.arange(len(rows)), outcomes] = 1
        self.define(name, parents, table, place, lambda _: place, lagged)

    def define_number(self, name: str, parents: Sequence[str], rows: Iterable[Sequence[float]], place: Place) -> None:
        """A row for each joint state of its discrete parents: the mean, the sd, and a slope for each other parent."""
        if self._variables[name].gaussian is not _UNDEFINED:
            raise ModelError(f"{name} has two tables.", place)
        numbers = [*dict.fromkeys(filter(self.is_number, parents))]
        table = self._blank(name, parents, 2 + len(numbers), place)
        count = table.size // table.shape[-1]
        if len(found := [*islice(rows, count + 1)]) != count:
            has = "more" if len(found) > count else f"{len(found):,}"
            raise ModelError(
                f"{name} needs a distribution for each state of its discrete parents: {count:,}, but has {has}.", place
            )
        table = self._rising(np.reshape(found, table.shape), [each for each in parents if each not in numbers])
        mean, sd, *slopes = (table[..., column] for column in range(table.shape[-1]))
        gaussian = Gaussian(mean, sd, dict(zip(numbers, slopes, strict=True)))
        self._variables[name] = replace(self._variables[name], parents=tuple(parents), gaussian=gaussian)
        self._entries += table.size

    def positions(self, name: str, place: Place) -> "Positions":
        return Positions(name, self.states(name, place), place)

    def variables(self) -> list[Variable]:
        if not self._variables:
            raise ModelError("The file declares no variables.", self.at(None))
        parents_first(self._variables)
        return [self._finished(variable) for variable in self._variables.values()]

    def _finished(self, variable: Variable) -> Variable:
        if variable.gaussian not in (None, _UNDEFINED):
            return variable
        if variable.table is None:
            raise ModelError(f"{variable.name} has no table.", variable.place)
        states = variable.states[::-1] if variable.name in self._falling else variable.states
        axes, then = (*variable.parents, variable.name), variable.then
        if then:
            then = Then(then.previous, self._rising(then.table, (*then.previous, *axes)))
        return replace(variable, states=states, table=self._rising(variable.table, axes), then=then)

    def _rising(self, table: Table, axes: Sequence[str]) -> Table:
        """Bins rise, so the states of a node whose intervals fall are turned round, wherever it appears."""
        falling = tuple(axis for axis, name in enumerate(axes) if name in self._falling)
        table = np.ascontiguousarray(np.flip(table, falling))
        table.setflags(write=False)
        return table


class Positions(dict[str, int]):
    """Each state's position. An unknown state is the file's error."""

    def __init__(self, name: str, states: Sequence[str], place: Place) -> None:
        super().__init__({state: position for position, state in enumerate(states)})
        self.name, self.place = name, place

    def __missing__(self, state: str) -> NoReturn:
        raise ModelError(f"{self.name} has no state {state[:100]!r}; its states are {listed(self)}.", self.place)


def refuse(nodes: Sequence[tuple[str, str, Place]]) -> None:
    """Refuse the network if there are any of these nodes, each given by its name, its kind and its place."""
    if nodes:
        named = listed([f"{name} ({kind})" for name, kind, _ in nodes])
        raise ModelError(
            f"Only discrete chance nodes and Hugin's Gaussian ones can be used, and these are not: {named}. "
            "Remove them, or make them chance nodes with states or intervals.",
            nodes[0][2],
        )
