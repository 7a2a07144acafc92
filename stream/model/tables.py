"""Rows and tables as a model file writes them."""

from collections.abc import Callable, Sequence
from math import isfinite, nan

import numpy as np

from stream.messages.spelling import listed
from stream.model.document import Cursor
from stream.model.errors import Place
from stream.model.file import NoisyOr
from stream.model.formats.noisy import noisy_max
from stream.model.variable import Row, Table, Variable, empty_table, normalised


def state_index(variable: Variable, state: object, at: Cursor) -> int:
    if not isinstance(state, str) or (index := variable.spelling.index(state)) is None:
        raise at.error(variable.no_such_state(state))
    return index


def read_row(written: object, variable: Variable, at: Cursor) -> Row:
    return tuple(read_table(written, variable, (), at).tolist())


def read_table(written: object, variable: Variable, parents: Sequence[Variable], at: Cursor) -> Table:
    table = empty_table(variable.name, [len(each.states) for each in (*parents, variable)], at.place)
    pending: list[tuple[object, list[list[int]], Cursor]] = [(written, [], at)]
    placed: list[tuple[list[list[int]], Cursor]] = []
    while pending:
        node, chosen, here = pending.pop()
        placed.append((chosen, here))
        if len(chosen) == len(parents):
            table[np.ix_(*chosen)] = _numbers(node, variable, here)
        elif isinstance(node, dict):
            keys = branches(node, parents[len(chosen)], here)
            pending += [(node[key], [*chosen, states], here / key) for key, states in keys.items()]
        else:
            parent = parents[len(chosen)]
            raise here.error(
                f"{variable.name}'s table needs a key here for each state of {parent.name}: {listed(parent.states)}."
            )

    def describe(row: tuple[int, ...]) -> tuple[str, Place]:
        given = ", ".join(f"{parent.name}={parent.states[state]}" for parent, state in zip(parents, row, strict=True))
        nearest = [here for chosen, here in placed if all(map(list.__contains__, chosen, row))][-1]
        return f"{variable.name}'s row{given and ' for '}{given}", nearest.place

    return normalised(table, describe)


def branches(node: dict[str, object], variable: Variable, at: Cursor) -> dict[str, list[int]]:
    """The states that each key stands for."""
    named: dict[int, str] = {}
    for key in node:
        if key != "*" and named.setdefault(state_index(variable, key, at / key), key) != key:
            raise (at / key).error(f"{variable.name}'s state {key!r} is given twice.")
    rest = [state for state in range(len(variable.states)) if state not in named]
    return {key: [state] for state, key in named.items()} | ({"*": rest} if "*" in node and rest else {})


def by_states(
    written: object, name: str, keys: Sequence[Variable], read: Callable[[object, Cursor], float], at: Cursor
) -> Table:
    """One level of keys for each of `keys`, as in a table, and then a value. One stands for all the levels below it."""
    table = empty_table(name, [len(each.states) for each in keys], at.place)
    if not (isinstance(written, dict) and keys):
        table[...] = read(written, at)
        return table
    for key, states in branches(written, keys[0], at).items():
        table[states] = by_states(written[key], name, keys[1:], read, at / key)
    if np.isnan(table).any():
        state = keys[0].states[np.argwhere(np.isnan(table))[0][0]]
        raise at.error(f"{name} needs an entry here for {keys[0].name}={state}.")
    return table


def _numbers(row: object, variable: Variable, at: Cursor) -> list[float]:
    if isinstance(row, dict):
        by_state = {state: row[key] for key, states in branches(row, variable, at).items() for state in states}
        row = [by_state.get(state, 0) for state in range(len(variable.states))]
    if not isinstance(row, list) or len(row) != len(variable.states):
        raise at.error(f"{variable.name} needs a row here, with a number for each of {listed(variable.states)}.")
    return [read_number(cell, at) for cell in row]


def read_number(cell: object, at: Cursor) -> float:
    try:
        number = float(cell) if isinstance(cell, str | int | float) else nan
    except ValueError:
        number = nan
    if not isfinite(number):
        raise at.error(f"There should be a number here, and {str(cell)[:60]!r} is not one.")
    return number


def noisy_or_table(entry: NoisyOr, variable: Variable, parents: Sequence[Variable], at: Cursor) -> Table:
    if len(variable.states) != 2:
        raise at.error(f"noisy_or needs two states, and {variable.name} has {len(variable.states)}.")
    causes = []
    for parent, (key, written) in zip(parents, entry.causes.items(), strict=True):
        strengths = np.zeros(len(parent.states))
        for state, strength in written.items():
            strengths[state_index(parent, state, at / "causes" / key)] = strength
        causes.append(np.column_stack([strengths, 1 - strengths]))
    table = noisy_max(variable.name, causes, [entry.leak, 1 - entry.leak], at.place)
    return table[..., ::-1].copy() if state_index(variable, entry.state, at / "state") else table
