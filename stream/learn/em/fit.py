"""The tables, and the sources' errors, under which the cases are likeliest."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from stream.learn.bins import Numbers
from stream.learn.em.cases import Cases
from stream.learn.em.elimination import Elimination, Posterior
from stream.learn.em.sources import Errors
from stream.learn.tables import estimate
from stream.model import Model
from stream.model.variable import Table

MOST_CELLS = 2_000_000
"""In the joint tables of one case, and of as many as are worked out at once."""
_ROUNDS = 300
_SETTLED = 1e-6
"""A gain in log likelihood, for each case."""


class Fitted(NamedTuple):
    tables: dict[str, Table]
    errors: dict[str, tuple[Errors, float]]
    """By variable, with the weight of a report."""


class Fitting:
    """Only the variables that were `seen`, and their ancestors, take part. Nothing can be learnt of the others."""

    def __init__(self, model: Model, seen: Collection[str], blank: Collection[str], fixed: Collection[str]) -> None:
        """The `blank` variables' tables mean nothing yet, and the `fixed` ones' are not to change."""
        self.families: dict[str, tuple[str, ...]] = {}
        wanted = [*seen]
        while wanted:
            if (name := wanted.pop()) not in self.families:
                self.families[name] = (*model.variables[name].parents, name)
                wanted += model.variables[name].parents
        self._sizes = {name: len(model.variables[name].states) for name in self.families}
        self._elimination = Elimination(self.families, self._sizes)
        self.cells = self._elimination.cells
        self._blank, self._free = blank, [name for name in self.families if name not in fixed]
        self._given = {}
        for name, family in self.families.items():
            table, shape = model.variables[name].table, [self._sizes[each] for each in family]
            self._given[name] = _leaning(shape) if table is None or name in blank else table

    def fit(self, cases: Cases, counted: Mapping[str, Table]) -> Fitted:
        """`counted` has the counts of the families that were seen whole, in these cases or in any other."""
        known = {name: cases.known(name) >= 0 for name in self.families}
        shares = {
            name: cases.weights * ~np.logical_and.reduce([known[each] for each in self.families[name]])
            for name in self._free
        }
        tables = self._given | {name: self._table(name, counted.get(name), 0) for name in self._free}
        errors = {
            name: Errors.at_first(votes, self._sizes[name], cases.known(name)) for name, votes in cases.votes.items()
        }
        last = -np.inf
        for _ in range(_ROUNDS if len(cases) and self.cells <= MOST_CELLS else 0):
            evidence, total = _with_votes(cases, errors)
            expected: dict[str, Table | float] = dict.fromkeys(self._free, 0.0)
            beliefs = {name: np.empty((self._sizes[name], len(cases))) for name in errors}
            for some, (families, logs) in self._posteriors(tables, evidence, len(cases)):
                total += float(np.nan_to_num(logs, neginf=0) @ cases.weights[some])
                expected = {name: each + families[name] @ shares[name][some] for name, each in expected.items()}
                for name, own in beliefs.items():
                    own[:, some] = _marginal(families[name])
            tables |= {name: self._table(name, counted.get(name), each) for name, each in expected.items()}
            errors = {name: each.refitted(beliefs[name]) for name, each in errors.items()}
            if abs(total - last) < _SETTLED * cases.weights.sum():
                break
            last = total
        weights = {name: self._weight(name, tables, cases, errors) for name in errors}
        return Fitted(
            {name: tables[name] for name in self._free}, {name: (errors[name], weights[name]) for name in errors}
        )

    def _table(self, name: str, counted: Table | None, expected: Table | float) -> Table:
        """A family that was never seen whole leans on the table that it had, which tells what its states mean."""
        given = self._given[name]
        if counted is None or not counted.any():
            counts = expected + given * given.shape[-1]
            return np.asarray(counts / counts.sum(axis=-1, keepdims=True))
        counts = counted + expected
        occurs = counted.any(axis=-1, keepdims=True) | (counts.sum(axis=-1, keepdims=True) >= 1)
        return np.where(occurs | (name in self._blank), estimate(counts), given)

    def _posteriors(
        self, tables: Mapping[str, Table], evidence: Mapping[str, Numbers], cases: int
    ) -> Iterator[tuple[slice, Posterior]]:
        for start in range(0, cases, at_once := max(MOST_CELLS // self.cells, 1)):
            some = slice(start, min(start + at_once, cases))
            own = {name: each[:, some] for name, each in evidence.items()}
            yield some, self._elimination.posterior(tables, own, some.stop - start)

    def _weight(self, name: str, tables: Mapping[str, Table], cases: Cases, errors: Mapping[str, Errors]) -> float:
        others = {other: each for other, each in _with_votes(cases, errors)[0].items() if other != name}
        priors = [_marginal(each.families[name]) for _, each in self._posteriors(tables, others, len(cases))]
        return errors[name].weight(np.hstack(priors), cases.known(name))


def _with_votes(cases: Cases, errors: Mapping[str, Errors]) -> tuple[dict[str, Numbers], float]:
    """All the evidence, and the log of the factor by which it was scaled down."""
    evidence, scale = dict(cases.evidence), 0.0
    for name, each in errors.items():
        logs = each.summed(len(cases))
        evidence[name] = evidence[name] * np.exp(np.maximum(logs - logs.max(axis=0), -200))
        scale += float(logs.max(axis=0).sum())
    return evidence, scale


def _marginal(family: Numbers) -> Numbers:
    return np.asarray(family.reshape(-1, *family.shape[-2:]).sum(axis=0))


def _leaning(shape: list[int]) -> Table:
    """A start for a table that is not given: earlier states go with the parents' earlier states, and no two are alike.

    So where hidden and seen variables list their states in the same order, the hidden ones come to mean what they say.
    """
    *parents, own = (places / max(size - 1, 1) for places, size in zip(np.indices(shape), shape, strict=True))
    lean = np.exp(-np.abs(own - np.mean(parents, axis=0))) if parents else np.ones(shape)
    weights = lean * np.random.default_rng(0).uniform(0.95, 1.05, shape) if parents else lean
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
