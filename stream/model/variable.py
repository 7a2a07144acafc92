"""A variable, and the rules that its table and its parents must keep, whatever file it came from."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from math import inf, isfinite, prod

import numpy as np
from numpy.typing import NDArray

from stream.messages.quality import NO_READING
from stream.messages.spelling import Spelling, fold, listed
from stream.model.errors import ModelError, Place

Table = NDArray[np.float64]
Row = tuple[float, ...]

ROW_TOLERANCE = 0.0101
"""How far from 1 a row may sum: enough for three thirds written as 0.33."""
MAX_TABLE_ENTRIES = 2**22
MAX_MODEL_ENTRIES = 2**24
LARGEST = 1e30
"""Of a mean, a slope or a standard deviation, which may be no smaller than one over this."""


@dataclass(frozen=True, eq=False)
class Then:
    """A variable's table in each step but the first. It has an axis for each of `previous`, and then as ever."""

    previous: tuple[str, ...]
    table: Table


@dataclass(frozen=True)
class Summary:
    """What a number is, if it is worked out from another's earlier readings and never reported."""

    subject: str
    over: int
    is_baseline: bool
    """A baseline is the mean of the first `over` readings. Otherwise it is a moving average of the latest."""
    steady: int = 0
    """If not 0, it is known only after so many readings, and only in a step that follows one."""


@dataclass(frozen=True, eq=False)
class Confusion:
    """How a source errs."""

    table: Table
    """By true state, and then by the state that it names."""
    weight: float = 1
    """The power to which its likelihoods are raised. Sources that err together are each worth less than 1."""

    @classmethod
    def of_accuracy(cls, accuracy: float, states: int) -> "Confusion":
        return cls(np.where(np.eye(states), accuracy, (1 - accuracy) / max(states - 1, 1)))

    @cached_property
    def reliability(self) -> float:
        """That of a source which is as often right: 0 for one that guesses."""
        size = len(self.table)
        return float((self.table.trace() - 1) / max(size - 1, 1))

    def of_truth(self, said: Sequence[float]) -> list[float]:
        """The likelihood of each true state, from that of each named one. The greatest is 1."""
        likelihood = self.table @ np.array(said)
        weighed: list[float] = ((likelihood / likelihood.max()) ** self.weight).tolist()
        return weighed


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A number's distribution. Each table has one axis per parent that has states."""

    mean: Table = field(default_factory=lambda: np.zeros(()))
    sd: Table = field(default_factory=lambda: np.ones(()))
    slopes: Mapping[str, Table] = field(default_factory=dict)
    """For each parent that is a number, how much one unit of it adds to the mean."""
    angle: float | None = None
    """The size of a full turn."""
    is_counter: bool = False
    summary: Summary | None = None


@dataclass(frozen=True, eq=False)
class Variable:
    """A variable or a token set. `table` has one axis per parent, in order, then one for its own states.

    A numeric variable, or number, has `gaussian` in place of states and a table.
    """

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...] = ()
    table: Table | None = None
    bins: Row | None = None
    place: Place | None = None
    limits: tuple[float, float] = (-inf, inf)
    missing: tuple[str, ...] = ()
    changes: bool = False
    """Whether it has a copy in each step."""
    then: Then | None = None
    otherwise: int | None = None
    """The state that it is taken to have had in a finished step with no report."""
    gaussian: Gaussian | None = None
    unlisted: int | None = None
    """The state that any other word is read as."""

    def __post_init__(self) -> None:
        if self.gaussian:
            self._check_gaussian(self.gaussian)
        elif not self.states:
            raise ModelError(f"{self.name} has no states.", self.place)
        for kind, names in (("state", self.states), ("parent", self.parents)):
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise ModelError(f"{self.name} lists the {kind} {repeated[0]!r} twice.", self.place)
        if self.bins is not None and (len(self.bins) != len(self.states) - 1 or not np.all(np.diff(self.bins) > 0)):
            raise ModelError(
                f"{self.name} has {len(self.states)} states, so it needs {len(self.states) - 1} rising bins.",
                self.place,
            )
        if self.limits[0] > self.limits[1]:
            raise ModelError(f"{self.name}'s limits are [low, high], with the lower first.", self.place)
        if self.bins is None and (both := [code for code in self.missing if self.spelling.index(code) is not None]):
            raise ModelError(f"{both[0]!r} cannot be both a state of {self.name} and a missing-value code.", self.place)

    def _check_gaussian(self, gaussian: Gaussian) -> None:
        if not (gaussian.sd >= 1 / LARGEST).all():
            raise ModelError(f"{self.name}'s sd must be above 0.", self.place)
        if not all((np.abs(each) <= LARGEST).all() for each in (gaussian.mean, gaussian.sd, *gaussian.slopes.values())):
            raise ModelError(f"{self.name}'s mean, sd and slopes must be within ±{LARGEST:g}.", self.place)

    @property
    def summary(self) -> Summary | None:
        return self.gaussian.summary if self.gaussian else None

    @property
    def takes_numbers(self) -> bool:
        """Whether its readings are amounts, and not the names of states."""
        return self.bins is not None or self.gaussian is not None

    def is_measurement(self, number: float) -> bool:
        return self.limits[0] <= number <= self.limits[1] and number not in self._missing_numbers

    def means_no_reading(self, text: str) -> bool:
        """Of a reading that is none of its states."""
        with suppress(ValueError):
            if isfinite(number := float(text)):
                return not self.is_measurement(number)
        return fold(text) in NO_READING or fold(text) in map(fold, self.missing)

    @cached_property
    def _missing_numbers(self) -> frozenset[float]:
        numbers = set()
        for code in self.missing:
            with suppress(ValueError):
                numbers.add(float(code))
        return frozenset(numbers)

    @cached_property
    def spelling(self) -> Spelling:
        return Spelling(self.states)

    @property
    def entries(self) -> int:
        return (0 if self.table is None else self.table.size) + (self.then.table.size if self.then else 0)

    def no_such_state(self, state: object) -> str:
        if self.gaussian:
            return f"{self.name} is a number, so it has no state {state!r}."
        return f"{self.name} has no state {state!r}; its states are {listed(self.states)}."


def empty_table(name: str, shape: Sequence[int], place: Place | None) -> Table:
    """A table whose rows are all missing (NaN), unless it would be too large to hold."""
    if (entries := prod(shape)) > MAX_TABLE_ENTRIES:
        raise ModelError(f"{name}'s table would have {entries:,} entries; the limit is {MAX_TABLE_ENTRIES:,}.", place)
    return np.full(shape, np.nan)


def within_total(entries: int, name: str, place: Place | None) -> int:
    """The entries of all tables so far, with this variable's. A few lines can ask for a great many."""
    if entries > MAX_MODEL_ENTRIES:
        raise ModelError(f"With {name}, the tables pass the limit of {MAX_MODEL_ENTRIES:,} entries in all.", place)
    return entries


def normalised(table: Table, describe: Callable[[tuple[int, ...]], tuple[str, Place | None]]) -> Table:
    """The table with rounding taken out of its rows. `describe` names and places a row by its parents' states."""
    sums = table.sum(axis=-1)
    for faulty, cause in (
        (np.isnan(sums), "is missing"),
        ((table < 0).any(axis=-1), "has a negative number"),
        (abs(sums - 1) > ROW_TOLERANCE, "sums to {:.6g}, not 1"),
    ):
        if faulty.any():
            index = tuple(int(state) for state in np.unravel_index(faulty.argmax(), faulty.shape))
            row, place = describe(index)
            raise ModelError(f"{row} {cause.format(sums[index])}.", place)
    result: Table = table / sums[..., None]
    result.setflags(write=False)
    return result


def by_name(variables: Iterable[Variable]) -> dict[str, Variable]:
    named: dict[str, Variable] = {}
    for variable in variables:
        if named.setdefault(variable.name, variable) is not variable:
            raise ModelError(f"{variable.name} is declared twice.", variable.place)
    return named


def parents_first(variables: Mapping[str, Variable]) -> list[str]:
    """The names in an order that puts each after its parents, which must exist and form no cycle."""
    for variable in variables.values():
        for parent in variable.parents:
            if parent not in variables:
                raise ModelError(
                    f"{variable.name}'s parent {parent!r} is not in the network, which has {listed(variables)}.",
                    variable.place,
                )
    try:
        return list(TopologicalSorter({name: variable.parents for name, variable in variables.items()}).static_order())
    except CycleError as error:
        cycle = error.args[1]
        raise ModelError(f"The network has a cycle: {' -> '.join(cycle)}.", variables[cycle[0]].place) from None
