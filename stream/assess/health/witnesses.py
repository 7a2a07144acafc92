"""Which sensors can vouch for which, as the model's tables and rules tell.

A variable's clarity about one of its causes is how well it tells two states of that cause apart: 0 is chance and 1 is
always. Along a chain of parents, clarities multiply.
"""

from collections.abc import Mapping
from math import prod

import numpy as np

from stream.model.model import Model
from stream.model.variable import Table, parents_first

FAINT = 0.2
"""Under this, a variable says nothing of a cause."""
CLEAR = 0.5
"""From this, it would have noticed a change."""


class Witnesses:
    def __init__(self, model: Model) -> None:
        self._clarity = _clarities(model)

    def common_causes(self, witness: str, variable: str) -> list[str]:
        """What `variable` reflects, and `witness` clearly does too."""
        return [cause for cause in self._clarity[variable] if self._clarity[witness].get(cause, 0) >= CLEAR]


def unvouched(model: Model) -> list[str]:
    """The sensors that the others cannot vouch for: only their own numbers can show that they are broken.

    A sensor is a variable that `sources` names, or one with no children that no rule concludes. It is vouched for if,
    on something that it reflects, its witnesses together are wrong at most twice as often as it is. A number is
    vouched for by the others in its cluster, if there are two.
    """
    causes = {parent for variable in model.network.values() for parent in variable.parents}
    causes.update(name for rule in model.rules for name in rule.conclusion or ())
    causes.update(name for cluster in model.clusters for name in cluster.scope)
    with_states = model.variables.keys() - model.numbers.keys()
    sensors = {each for each in with_states if each != model.target and (each in model.sources or each not in causes)}
    clarity = _clarities(model)
    witnesses: dict[str, dict[str, float]] = {}
    for name in sensors:
        parents = model.variables[name].parents
        echo = not sensors.isdisjoint(parents)  # it partly repeats another, so it is no second opinion
        for cause, clear in clarity[name].items():
            if clear >= CLEAR and (not echo or cause in sensors):
                witnesses.setdefault(cause, {})[name] = clear

    def is_covered(name: str, cause: str) -> bool:
        doubts = [1 - clear for other, clear in witnesses.get(cause, {}).items() if other != name]
        return bool(doubts) and prod(doubts) <= max(2 * (1 - clarity[name][cause]), 0.1) + 1e-9

    alone = {name for name in sensors if not any(is_covered(name, cause) for cause in clarity[name])}
    for cluster in model.clusters:
        reported = [member.name for member in cluster.members if not member.summary]
        alone.update(() if blamable(len(reported)) else reported)
    return [name for name in model.variables if name in alone]


def blamable(reported: int) -> int:
    """How many of a cluster's numbers may be ignored on the word of the others. Against one there is no majority."""
    return min((reported - 1) // 2, max(2, reported // 8))


def _clarities(model: Model) -> Mapping[str, Mapping[str, float]]:
    """By variable, then by cause. Each is its own cause, and those in one rule are one another's."""
    clarity: dict[str, dict[str, float]] = {name: {name: 1.0} for name in model.names}
    clarity |= {name: {} for name in model.numbers}
    for name in parents_first(model.network):
        variable, own = model.network[name], clarity[name]
        assert variable.table is not None
        for axis, parent in enumerate(variable.parents):
            link = contrast(variable.table, axis)
            for cause, further in clarity[parent].items():
                if link * further >= own.get(cause, FAINT):
                    own[cause] = link * further
    for rule in model.rules:
        linked = dict.fromkeys([*rule.condition, *(rule.conclusion or ())], rule.validity)
        for name in linked:
            clarity[name] = linked | clarity[name]
    return clarity


def contrast(table: Table, axis: int) -> float:
    """The greatest total variation between the rows for two states of one parent, averaged over the other parents."""
    rows = np.moveaxis(table, axis, 0).reshape(table.shape[axis], -1, table.shape[-1])
    return max(float(np.abs(rows - row).sum(axis=2).mean(axis=1).max()) for row in rows) / 2
