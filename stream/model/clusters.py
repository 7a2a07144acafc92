"""Numeric variables that depend on one another, as one multivariate Gaussian for each state of their parents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from stream.messages.spelling import listed
from stream.model.document import Cursor
from stream.model.errors import ModelError
from stream.model.file import NoiseEntry
from stream.model.names import Names
from stream.model.tables import branches, read_number
from stream.model.variable import MAX_MODEL_ENTRIES, Gaussian, Table, Variable, within_total

MAX_CASES = 2048
"""Joint states of one cluster's parents."""
NODE_PREFIX = "(the parents of "


@dataclass(frozen=True, eq=False)
class Cluster:
    """A case is a joint state of `scope`, with its last variable running fastest."""

    members: tuple[Variable, ...]
    """Those that are reported come before the summaries of their earlier readings."""
    scope: tuple[str, ...]
    means: Table
    """By case and member."""
    covariances: Table
    tails: float | None
    weight: float
    level_weight: float

    @property
    def node(self) -> str:
        """The name of the variable that stands for its cases in the network."""
        return f"{NODE_PREFIX}{self.members[0].name})"


@dataclass(frozen=True, eq=False)
class _Noise:
    entry: NoiseEntry
    names: list[str]
    parents: list[Variable]
    at: Cursor


def read_clusters(variables: Mapping[str, Variable], entries: Sequence[NoiseEntry], at: Cursor) -> tuple[Cluster, ...]:
    numbers = {name: each for name, each in variables.items() if each.gaussian}
    of = Names(numbers, "a number")
    given = Names({name: each for name, each in variables.items() if each.table is not None}, "a variable with a table")
    noises = []
    for place, entry in enumerate(entries):
        names = [of.get(name, at / place / "of").name for name in entry.of]
        if len({*names}) < len(names):
            raise (at / place / "of").error("A number is named twice here.")
        noises.append(
            _Noise(entry, names, [given.get(name, at / place / "parents") for name in entry.parents], at / place)
        )

    clusters, entries_left, in_nodes = [], MAX_MODEL_ENTRIES, 0
    for names in _linked(numbers, noises):
        own = [noise for noise in noises if noise.names[0] in names]
        if len(own) > 1:
            raise own[1].at.error(
                f"{own[0].names[0]} and {own[1].names[0]} are linked, so they share one `noise` entry."
            )
        members = sorted((numbers[name] for name in names), key=lambda each: each.summary is not None)
        noise = own[0] if own else _Noise(NoiseEntry(of=[members[0].name]), [], [], at)
        clusters.append(_cluster(members, noise, variables, entries_left))
        entries_left -= clusters[-1].covariances.size
        in_nodes = within_total(in_nodes + len(clusters[-1].means) ** 2, members[0].name, members[0].place)
    return tuple(clusters)


def _of(variable: Variable) -> Gaussian:
    assert variable.gaussian
    return variable.gaussian


def _linked(numbers: Mapping[str, Variable], noises: Sequence[_Noise]) -> list[list[str]]:
    """The names in each cluster, in the model's order."""
    links = [noise.names for noise in noises]
    for name, variable in numbers.items():
        summary = variable.summary
        links.append([name, *_of(variable).slopes, *([summary.subject] if summary else [])])
    sets = {name: {name} for name in numbers}
    for first, *others in links:
        for other in others:
            small, large = sorted((sets[first], sets[other]), key=len)
            if small is not large:
                large |= small
                sets.update(dict.fromkeys(small, large))
    clusters: dict[int, list[str]] = {}
    for name in numbers:
        clusters.setdefault(id(sets[name]), []).append(name)
    return [*clusters.values()]


def _cluster(members: Sequence[Variable], noise: _Noise, variables: Mapping[str, Variable], room: int) -> Cluster:
    """Each member is its mean, plus its slopes times its parents, plus its noise. This solves for all at once."""
    places = {each.name: place for place, each in enumerate(members)}
    parents = [*(name for each in members for name in each.parents), *(each.name for each in noise.parents)]
    sizes = {name: len(variables[name].states) for name in parents if name not in places}
    cases, size = prod(sizes.values()), len(members)
    _check(members, [variables[name] for name in sizes], cases, room)

    def by_case(table: Table, axes: Sequence[str]) -> Table:
        states = np.indices([*sizes.values()]).reshape(len(sizes), cases)
        picked = table[tuple(states[[*sizes].index(name)] for name in axes)]
        return np.broadcast_to(picked, (cases, *table.shape[len(axes) :]))

    means, sds, system = np.empty((cases, size)), np.empty((cases, size)), np.tile(np.eye(size), (cases, 1, 1))
    for place, member in enumerate(members):
        gaussian, axes = _of(member), [name for name in member.parents if name in sizes]
        means[:, place], sds[:, place] = by_case(gaussian.mean, axes), by_case(gaussian.sd, axes)
        for parent, slope in gaussian.slopes.items():
            system[:, place, places[parent]] = -by_case(slope, axes)
    covariances = np.tile(np.eye(size), (cases, 1, 1))
    if noise.entry.correlations is not None:
        named = np.array([places[name] for name in noise.names])
        matrices = _matrices(noise.entry.correlations, noise.names, noise.parents, noise.at / "correlations")
        covariances[:, named[:, None], named] = by_case(matrices, [each.name for each in noise.parents])
    covariances *= sds[:, :, None] * sds[:, None, :]
    if any(_of(member).slopes for member in members):
        solved = np.linalg.inv(system)
        means, covariances = np.einsum("kij,kj->ki", solved, means), solved @ covariances @ solved.mT
    if not _is_definite(covariances):
        raise ModelError(
            f"Some of {listed(places)} follow from the others with next to no noise. Give them a larger `sd`.",
            members[0].place,
        )
    entry = noise.entry
    return Cluster(tuple(members), tuple(sizes), means, covariances, entry.tails, entry.weight, entry.level_weight)


def _check(members: Sequence[Variable], scope: Sequence[Variable], cases: int, room: int) -> None:
    names, place = listed([each.name for each in members], 5), members[0].place
    if cases > MAX_CASES:
        raise ModelError(f"The parents of {names} have {cases:,} joint states, and the limit is {MAX_CASES:,}.", place)
    if cases * len(members) ** 2 > room:
        raise ModelError(f"With {names}, the covariances pass the limit of {MAX_MODEL_ENTRIES:,} entries.", place)
    changing = [each for each in (*members, *scope) if each.changes]
    if changing and (fixed := [each for each in members if not each.changes]):
        raise ModelError(
            f"{fixed[0].name} is fixed, but is linked to {changing[0].name}, which changes with time. "
            "That cannot be kept exact. Give it `fresh: true`.",
            fixed[0].place,
        )


def _matrices(written: Any, names: Sequence[str], parents: Sequence[Variable], at: Cursor) -> Table:
    """One level of keys for each parent, as in a table. A matrix stands for all the levels below it."""
    table = np.full([*(len(each.states) for each in parents), len(names), len(names)], np.nan)
    if isinstance(written, dict) and parents:
        for key, states in branches(written, parents[0], at).items():
            table[states] = _matrices(written[key], names, parents[1:], at / key)
        if np.isnan(table).any():
            state = parents[0].states[np.argwhere(np.isnan(table))[0][0]]
            raise at.error(f"The correlations need a matrix here for {parents[0].name}={state}.")
        return table
    lengths = [len(row) if isinstance(row, list) else 0 for row in written] if isinstance(written, list) else None
    if lengths != [*range(1, len(names))]:
        raise at.error(
            f"The correlations need a row for each number after {names[0]}, with an entry for each number before it."
        )
    matrix = np.zeros((len(names), len(names)))
    matrix[np.tril_indices(len(names), -1)] = [read_number(cell, at) for row in written for cell in row]
    table[...] = matrix = matrix + matrix.T + np.eye(len(names))
    if not _is_definite(matrix):
        raise at.error("No numbers can have all these correlations together. Move them toward 0.")
    return table


def _is_definite(matrices: Table) -> bool:
    """With a margin for rounding."""
    try:
        np.linalg.cholesky(matrices * (1 - 1e-13 * np.eye(matrices.shape[-1])))
    except np.linalg.LinAlgError:
        return False
    return bool(np.abs(matrices).max() < 1e100)
