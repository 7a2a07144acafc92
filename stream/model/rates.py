"""The shorthands `lasts` and `happens`: tables for one step, from durations that do not depend on the step."""

from collections.abc import Sequence
from math import ceil, inf, log2

import numpy as np

from stream.messages.times import parse_duration
from stream.model.document import Cursor
from stream.model.tables import branches, by_states, read_row, state_index
from stream.model.variable import Table, Variable, empty_table

_ENDLESS = ("forever", "for ever", "never")
_MAX_STATES = 256


def happening(
    variable: Variable, parents: Sequence[Variable], state: int, every: object, step: int, at: Cursor
) -> Table:
    """The chance that a Poisson process, with that mean time between events, has at least one in a step."""
    chance = -np.expm1(-step / by_states(every, variable.name, parents, _duration, at))
    return np.stack([chance, 1 - chance][:: 1 if state == 0 else -1], axis=-1)


def leaving_rates(
    variable: Variable, parents: Sequence[Variable], lasts: object, becomes: dict[str, object], step: int, at: Cursor
) -> Table:
    """The generator of a continuous-time Markov chain, in units of one step: a matrix for each state of the parents."""
    size = len(variable.states)
    if not 2 <= size <= _MAX_STATES:
        raise (at / "lasts").error(f"`lasts` needs from 2 to {_MAX_STATES} states, and {variable.name} has {size}.")
    empty_table(variable.name, [len(each.states) for each in (variable, *parents, variable)], at.place)  # not too large
    rates = np.moveaxis(step / by_states(lasts, variable.name, [variable, *parents], _duration, at / "lasts"), 0, -1)
    successors = (1 - np.eye(size)) / (size - 1)
    for key, states in branches(becomes, variable, at / "becomes").items():
        written, here = becomes[key], at / "becomes" / key
        is_state = isinstance(written, str)
        successors[states] = (
            np.eye(size)[state_index(variable, written, here)] if is_state else read_row(written, variable, here)
        )
        if successors.diagonal().any():
            raise here.error("A state that ends becomes another state, and never itself.")
    generator: Table = rates[..., None] * (successors - np.eye(size))
    return generator


def after_one_step(generator: Table) -> Table:
    """Its exponential, by scaling and squaring. The state before comes first among the table's axes."""
    halvings = max(0, ceil(log2(max(float(np.abs(generator).max()), 1e-300))) + 4)
    small = generator / 2**halvings
    term = total = np.broadcast_to(np.eye(generator.shape[-1]), generator.shape)
    for order in range(1, 14):
        term = term @ small / order
        total = total + term
    for _ in range(halvings):
        total = _rows(total @ total)
    return np.ascontiguousarray(np.moveaxis(_rows(total), -2, 0))


def in_the_long_run(variable: Variable, generator: Table, at: Cursor) -> Table:
    """The share of time that is spent in each state."""
    slowest = np.abs(np.diagonal(generator, axis1=-2, axis2=-1)).min()
    settled = after_one_step(generator * 1e6 / slowest) if slowest else None
    if settled is None or np.ptp(settled, axis=0).max() > 1e-6:
        raise at.error(
            f"{variable.name} does not always come back to each state, so it needs a table for its first step."
        )
    table: Table = settled[0]
    return table


def _rows(matrices: Table) -> Table:
    positive = np.maximum(matrices, 0)
    return np.asarray(positive / positive.sum(axis=-1, keepdims=True))


def _duration(written: object, at: Cursor) -> float:
    try:
        duration = inf if str(written).lower() in _ENDLESS else parse_duration(written)
    except ValueError as error:
        raise at.error(f"{error}, or as `forever` or `never`.") from None
    if not duration:
        raise at.error("A duration here must be longer than 0.")
    return duration
