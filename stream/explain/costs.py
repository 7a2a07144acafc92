"""Roughly how many microseconds the clusters of numbers take to weigh their readings.

Each new set of known numbers needs its matrices inverted, for every case. Each step then needs products with them.
"""

from collections import Counter
from collections.abc import Collection, Iterable

from stream.assess import Key
from stream.model import Model
from stream.model.clusters import Cluster


class NumberCosts:
    def __init__(self, model: Model, steps: Iterable[Collection[Key]]) -> None:
        """`steps` has the channels that are read in each."""
        self.cluster_of = {member.name: cluster for cluster in model.clusters for member in cluster.members}
        self._read: Counter[tuple[Cluster, frozenset[Key]]] = Counter()
        for keys in steps if model.clusters else ():
            by_cluster: dict[Cluster, set[Key]] = {}
            for key in keys:
                if cluster := self.cluster_of.get(key[1]):
                    by_cluster.setdefault(cluster, set()).add(key)
            self._read.update((cluster, frozenset(own)) for cluster, own in by_cluster.items())

    def of_change(self, name: str) -> float:
        """Of putting one reading in or taking it out, within one step."""
        cluster = self.cluster_of[name]
        return _inverting(cluster, 1) + _multiplying(cluster, 1)

    def of_check(self, name: str) -> float:
        """Of what a number should read, where its cluster's readings have not changed."""
        return _multiplying(self.cluster_of[name], 1) + 100

    def of_steps(self, without: Collection[Key] = (), fraction: float = 1.0) -> float:
        """Of weighing this fraction of the steps again, without some channels."""
        read: Counter[tuple[Cluster, frozenset[Key]]] = Counter()
        for (cluster, keys), count in self._read.items():
            if kept := keys.difference(without):
                read[cluster, kept] += count
        total = 0.0
        for (cluster, keys), count in read.items():
            known = len(keys) / sum(member.summary is None for member in cluster.members)
            total += _inverting(cluster, known) + fraction * count * _multiplying(cluster, known)
        return total


def _inverting(cluster: Cluster, known: float) -> float:
    """`known` is the fraction of its numbers that are."""
    cases, size = len(cluster.means), len(cluster.members)
    return _passes(cluster) * (200 + cases * (3 + size**2 * (0.002 + 0.009 * known**2 + size * known / 40_000)))


def _multiplying(cluster: Cluster, known: float) -> float:
    cases, size = len(cluster.means), len(cluster.members)
    return size * (0.3 + known / 2) + _passes(cluster) * (40 + cases * size * (0.01 + size * known / 10_000))


def _passes(cluster: Cluster) -> int:
    return 2 if cluster.level_weight else 1
