"""Each family's joint posterior, for many cases at once.

The service's kernel answers for one PIR, with single marginals and fixed tables. Fitting needs whole families,
thousands of cases and new tables in every round, so this is bucket elimination on arrays whose last axis is the case.
"""

from collections.abc import Mapping, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from stream.learn.bins import Numbers

Scope = tuple[str, ...]


class Posterior(NamedTuple):
    families: dict[str, Numbers]
    """By variable: an axis for each parent, one for itself, and one for the case. All 0 in an impossible case."""
    log_likelihoods: Numbers


class Elimination:
    def __init__(self, families: Mapping[str, Scope], sizes: Mapping[str, int]) -> None:
        """Each family is a variable's parents and then itself."""
        self._families, self._sizes = families, sizes
        neighbours: dict[str, set[str]] = {name: set() for name in families}
        for family in families.values():
            for name in family:
                neighbours[name].update(family)
        cliques = {}
        while neighbours:
            name = min(neighbours, key=lambda each: prod(sizes[other] for other in neighbours[each]))
            cliques[name] = clique = neighbours.pop(name)
            for other in clique - {name}:
                neighbours[other] = (neighbours[other] | clique) - {name}
        self._rank = {name: place for place, name in enumerate(cliques)}
        self._cliques = {name: self._ordered(clique) for name, clique in cliques.items()}
        """In the order of elimination, as are the axes of each. So a clique's first axis is its own variable."""
        self.cells = sum(prod(sizes[each] for each in clique) for clique in cliques.values())
        """For one case."""

    def posterior(self, tables: Mapping[str, Numbers], evidence: Mapping[str, Numbers], cases: int) -> Posterior:
        """`evidence` has likelihoods, by state and case."""
        beliefs = {name: np.ones((*map(self._sizes.__getitem__, own), cases)) for name, own in self._cliques.items()}
        for name, family in self._families.items():
            table = tables[name].transpose([family.index(each) for each in self._ordered(family)])
            home = self._ordered(family)[0]
            beliefs[home] *= self._spread(table[..., None], family, home)
        for name, likelihoods in evidence.items():
            beliefs[name] *= self._spread(likelihoods, (name,), name)

        logs = np.zeros(cases)
        for name, (_, *rest) in self._cliques.items():
            message = beliefs[name].sum(axis=0)
            beliefs[name] /= np.where(message > 0, message, 1)
            totals = message.reshape(-1, cases).sum(axis=0)
            with np.errstate(divide="ignore"):
                logs += np.log(totals)
            if rest:
                beliefs[rest[0]] *= self._spread(message / np.where(totals > 0, totals, 1), rest, rest[0])
        for name, (_, *rest) in reversed(self._cliques.items()):
            beliefs[name] *= self._summed(beliefs, rest) if rest else logs > -np.inf

        families = {}
        for name, family in self._families.items():
            axes = [*map(self._ordered(family).index, family), len(family)]
            families[name] = self._summed(beliefs, family).transpose(axes)
        return Posterior(families, logs)

    def _ordered(self, names: Sequence[str] | set[str]) -> Scope:
        return tuple(sorted(names, key=self._rank.__getitem__))

    def _spread(self, array: Numbers, names: Sequence[str], home: str) -> Numbers:
        """With an axis for every variable of that clique."""
        return array.reshape(*(self._sizes[each] if each in names else 1 for each in self._cliques[home]), -1)

    def _summed(self, beliefs: Mapping[str, Numbers], names: Sequence[str]) -> Numbers:
        home = self._ordered(names)[0]
        others = tuple(place for place, each in enumerate(self._cliques[home]) if each not in names)
        return np.asarray(beliefs[home].sum(axis=others))
