"""A dynamic model as two ordinary networks, each of one slice of time (Murphy's interface algorithm).

All that one slice needs to know of the others is a factor on the *interface*: the changing variables that the next
slice depends on, and the fixed ones that any slice does. Both networks have a copy of the first kind from the slice
before, and end with two further factors: what comes before the slice, and what comes after it.

The *present* network has every variable. The *transition* network leaves the fixed variables' own tables and reports
out, so the factors that it passes on stay true whatever is later reported or assumed of those.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from stream.messages.spelling import listed
from stream.model import Model, ModelError, Variable
from stream.model.variable import empty_table

MAX_INTERFACE = 4096
"""Joint states."""
MAX_LINKED = 1024
"""Those of its changing part, whose square is the size of the matrix that skips a silence."""
FIRST = "(first step)"
IN_FIRST, IN_LATER = (1.0, 0.0), (0.0, 1.0)


class Slices:
    """`ruled` are the scopes of the rules' factors. Those with a changing variable hold in each slice."""

    def __init__(self, model: Model, ruled: Sequence[tuple[str, ...]]) -> None:
        network = model.network
        changing = [variable for variable in network.values() if variable.changes]
        self.ruled = [place for place, scope in enumerate(ruled) if any(network[name].changes for name in scope)]
        used = {*(parent for each in changing for parent in each.parents), *(n for at in self.ruled for n in ruled[at])}
        previous = {name for variable in changing if variable.then for name in variable.then.previous}
        self.fixed = [variable for name, variable in network.items() if name in used and not variable.changes]
        self.linked = [variable for variable in changing if variable.name in previous]
        self.shape = prod(len(each.states) for each in self.fixed), prod(len(each.states) for each in self.linked)
        _check_size(model, self.shape, self.fixed, self.linked)

        copies = [_flat(each, earlier(each.name)) for each in self.linked]
        own = [_flat(Variable(FIRST, ("yes", "no")), FIRST), *copies, *map(_in_any_slice, changing)]
        self.present = replace(model, variables=_by_name([*network.values(), *own]))
        unasked = replace(model, watch=(), alerts=(), constraints=(), defaults={})
        self.transition = replace(unasked, variables=_by_name([*(_flat(each, each.name) for each in self.fixed), *own]))
        self.scopes = [tuple(_by_name([*self.fixed, *rest])) for rest in (copies, self.linked)]
        """Of the factors before and after."""


def earlier(name: str) -> str:
    return f"{name} (a step earlier)"


def _in_any_slice(variable: Variable) -> Variable:
    """One table for the first slice and the later ones, between which a further parent chooses."""
    if (then := variable.then) is None:
        return variable
    table = empty_table(variable.name, (2, *then.table.shape), variable.place)
    table[0], table[1] = variable.table, then.table
    return replace(variable, parents=(FIRST, *map(earlier, then.previous), *variable.parents), table=table)


def _flat(variable: Variable, name: str) -> Variable:
    return Variable(name, variable.states, table=np.full(len(variable.states), 1 / len(variable.states)))


def _by_name(variables: Iterable[Variable]) -> dict[str, Variable]:
    return {variable.name: variable for variable in variables}


def _check_size(model: Model, shape: tuple[int, int], fixed: list[Variable], linked: list[Variable]) -> None:
    for variables, states, limit in ((linked, shape[1], MAX_LINKED), (fixed + linked, prod(shape), MAX_INTERFACE)):
        if states > limit:
            raise ModelError(
                f"To be exact, each step must pass on every joint state of {listed(_by_name(variables))}. "
                f"There are {states:,} of those, and the limit is {limit:,}.",
                model.place,
            )
