"""A column of history as a variable: its states, and the state of each row."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from stream.learn.bins import Codes, Numbers, binned, choose_bins
from stream.logs.cells import spelled

ALL = slice(None)
_BIN_NAMES = {2: ("low", "high"), 3: ("low", "medium", "high"), 4: ("lowest", "low", "high", "highest")}


@dataclass(frozen=True, eq=False)
class Column:
    """Text has `states` and `codes` from the start. Numbers get them when they are cut into bins."""

    name: str
    states: tuple[str, ...]
    codes: Codes
    values: Numbers | None = None
    bins: tuple[float, ...] | None = None
    weights: Numbers | None = None
    """How much each row counts, in a log of changes. The label carries them."""

    def take(self, rows: Codes | slice) -> Self:
        values, weights = (None if each is None else each[rows] for each in (self.values, self.weights))
        return replace(self, codes=self.codes[rows], values=values, weights=weights)

    def weighed(self, rows: Codes | slice = ALL) -> Numbers:
        return np.ones(len(self.codes[rows])) if self.weights is None else self.weights[rows]

    def cut(self, label: "Column", rows: Codes | slice = ALL) -> Self:
        """With bins chosen on those rows."""
        if self.values is None:
            return self
        edges = choose_bins(self.values[rows], label.codes[rows], len(label.states), label.weighed(rows))
        return replace(self, states=_name_bins(self.values, edges), codes=binned(self.values, edges), bins=edges)


def _name_bins(values: Numbers, edges: tuple[float, ...]) -> tuple[str, ...]:
    """A switch that reads 0 or 1 keeps those names."""
    size, distinct = len(edges) + 1, np.unique(values[~np.isnan(values)])
    if len(distinct) == size:
        return tuple(map(spelled, distinct))
    return _BIN_NAMES.get(size) or tuple(f"level_{number + 1}" for number in range(size))
