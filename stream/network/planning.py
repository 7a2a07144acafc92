"""Choosing a join tree, within the memory limit."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle
from math import log10, prod
from typing import NamedTuple

from stream.messages.spelling import listed
from stream.model.clusters import NODE_PREFIX
from stream.model.errors import ModelError, Place
from stream.model.model import Model
from stream.network.annealing import anneal
from stream.network.factors import Factors, Selection
from stream.network.tree import HEURISTICS, Hopeless, Tree, greedy_tree

MEMORY_LIMIT = 2 * 10**9
BYTES_PER_ENTRY = 100
"""What an entry of a tree's messages may cost at the peak: a float each way, and the indices that make and use it."""
MAX_ENTRIES = MEMORY_LIMIT // BYTES_PER_ENTRY
SMALL_MESSAGE = 20
MOVES_PER_NANOSECOND = 250
"""How many moves a search may try for each nanosecond that a report takes."""
MAX_MOVES = 12_000_000
"""The most that a search tries: about a second's worth."""


class Size(NamedTuple):
    """What a network needs if every variable is reported."""

    variables: int
    largest_clique: tuple[str, ...]
    largest_table: int
    """The joint states of that clique."""
    bytes_per_pir: int
    """The most that one keeps, whatever is reported."""
    bytes_in_all: int
    """To compile it and run one PIR. This is what MEMORY_LIMIT bounds."""


def first_trees(selection: Selection, sizes: Sequence[int]) -> list[Tree]:
    """Different greedy trees, smallest first. One is enough if it is hopeless, or if its messages are all small."""
    leaves = [factor.scope for factor in selection.factors]
    trees = [greedy_tree(leaves, sizes, HEURISTICS[0])]
    if trees[0].entries(sizes) > SMALL_MESSAGE * len(trees[0].scopes):
        for heuristic in HEURISTICS[1:]:
            with suppress(Hopeless):
                trees.append(greedy_tree(leaves, sizes, heuristic))
    return sorted(trees, key=lambda tree: tree.entries(sizes))


def search(trees: Sequence[Tree], selection: Selection, sizes: Sequence[int]) -> Tree:
    """The quickest tree that is found within the limit, or failing that the smallest.

    Ever longer runs start from these trees and from the best so far, until more would cost more than it could save.
    """

    def run(tree: Tree, sweeps: int, heat: float, slack: float) -> tuple[int, float, Tree]:
        time, tree = anneal(tree, selection, sizes, sweeps, heat, slack)
        return max(tree.entries(sizes), MAX_ENTRIES), time, tree

    best = min(run(tree, 0, 0.0, 0.0) for tree in trees)
    starts, sweeps, moves = cycle(trees), 60, 0
    while (moves := moves + 3 * sweeps * len(selection.factors)) <= min(best[1] * MOVES_PER_NANOSECOND, MAX_MOVES):
        best = min(best, run(next(starts), sweeps, 0.5, 0.0), run(next(starts), sweeps, 0.8, 5.0))
        best = min(best, run(best[2], sweeps, 0.25, 10.0))
        sweeps += sweeps // 2
    return best[2]


def check_scopes(model: Model, scopes: Sequence[tuple[str, ...]]) -> None:
    """Refuse further factors that pass the limit by themselves, before they are laid out."""
    entries = [prod(len(model.network[name].states) for name in scope) for scope in scopes]
    if sum(entries) > MAX_ENTRIES:
        raise _too_dense("upwards of", sum(entries), scopes[entries.index(max(entries))], model.place)


def whole_tree(factors: Factors, selection: Selection, place: Place) -> Tree:
    """A tree within the limit for the whole network, which is what any reports whatever may need."""
    sizes = factors.sizes
    try:
        trees = first_trees(selection, sizes)
    except Hopeless as hopeless:
        entries = prod(sizes[axis] for axis in hopeless.clique)
        raise _too_dense("upwards of", entries, _names(factors, hopeless.clique), place) from None
    tree = trees[0] if trees[0].entries(sizes) <= MAX_ENTRIES else search(trees, selection, sizes)
    if tree.entries(sizes) > MAX_ENTRIES:
        raise _too_dense("about", tree.entries(sizes), _names(factors, tree.largest_clique(sizes)), place)
    return tree


def size_of(factors: Factors, tree: Tree) -> Size:
    clique, entries = tree.largest_clique(factors.sizes), tree.entries(factors.sizes)
    # A message each way, and as much again, since a quicker tree may well be larger.
    floats = 4 * entries + 16 * len(tree.scopes) + 3 * len(factors.initial) + 100
    table = prod(factors.shape(tuple(clique)))
    return Size(len(factors.variables), _names(factors, clique), table, 8 * floats, BYTES_PER_ENTRY * entries)


def _names(factors: Factors, clique: set[int]) -> tuple[str, ...]:
    """A cluster's node only repeats its parents."""
    names = dict.fromkeys(factors.names[axis] for axis in sorted(clique))
    return tuple(name for name in names if not name.startswith(NODE_PREFIX))


def _too_dense(roughly: str, entries: int, names: Sequence[str], place: Place) -> ModelError:
    return ModelError(
        f"The network is too densely connected for exact answers: they would need {roughly} "
        f"{_gigabytes(entries * BYTES_PER_ENTRY)}, and the limit is {_gigabytes(MEMORY_LIMIT)}. "
        f"These {len(names)} variables must be considered together: {listed(names)}. "
        "Remove links or rules among them, or merge some of their states.",
        place,
    )


def _gigabytes(count: int) -> str:
    return f"{count / 10**9:,.1f} GB" if count < 10**13 else f"10^{int(log10(count)) - 9} GB"
