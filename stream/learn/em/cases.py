"""What was seen of a model's variables, case by case: in the rows of a table, or in a log of reports."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from stream.assess import Channel, Key, Report
from stream.learn.bins import Codes, Numbers
from stream.learn.columns import Column
from stream.model import Model


@dataclass(frozen=True)
class Votes:
    """The reports on one variable from sources whose errors are to be learnt. Each array has an entry per report."""

    names: list[str]
    cases: Codes
    sources: Codes
    said: Codes


@dataclass(frozen=True)
class Cases:
    weights: Numbers
    evidence: dict[str, Numbers]
    """By variable: the likelihood of all but its votes, by state and case."""
    votes: dict[str, Votes] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.weights)

    def known(self, name: str) -> Codes:
        """The variable's state in each case; -1 where that is not certain."""
        if name not in self.evidence:
            return np.full(len(self), -1)
        possible = self.evidence[name] > 0
        return np.where(possible.sum(axis=0) == 1, possible.argmax(axis=0), -1)


def cases_of_rows(columns: Mapping[str, Column], rows: Codes, most: int) -> Cases:
    """Rows that are alike are one case. If there are over `most` cases, a sample stands for them."""
    own = next(iter(columns.values())).weights
    codes, places = np.unique([each.codes[rows] for each in columns.values()], axis=1, return_inverse=True)
    weights = np.bincount(places.ravel(), None if own is None else own[rows]).astype(float)
    if len(weights) > most:
        drawn = np.random.default_rng(0).multinomial(most, weights / weights.sum())
        codes, weights = codes[:, drawn > 0], drawn[drawn > 0] * weights.sum() / most
    evidence = {
        name: ((np.arange(len(column.states))[:, None] == states) | (states < 0)).astype(float)
        for (name, column), states in zip(columns.items(), codes, strict=True)
    }
    return Cases(weights, evidence)


def rounds(model: Model, reports: Iterable[Report]) -> Iterable[tuple[str, int, list[Channel]]]:
    """The reports that stood together, each time with their PIR and the time of the latest. Reports come in time order.

    In a model with steps, a round is a step. Otherwise it ends when most channels have reported and one does so again.
    """
    standing, renewed = defaultdict[str, dict[Key, Channel]](dict), defaultdict[str, set[Key]](set)
    clocks: dict[str, int] = {}

    def ended(pir: str) -> Iterable[tuple[str, int, list[Channel]]]:
        if renewed.pop(pir, None):
            yield pir, clocks[pir], [each for each in standing[pir].values() if each.expires >= clocks[pir]]

    for report in reports:
        pir, keys = report.pir, {claim.key for claim in report.claims}
        own, clock = standing[pir], clocks.setdefault(pir, report.time)
        if model.timing:
            is_over = model.timing.slice_of(report.time) != model.timing.slice_of(clock)
        else:
            is_over = report.time > clock and not keys.isdisjoint(renewed[pir]) and 2 * len(renewed[pir]) > len(own)
        if report.cause == "close" or (is_over and report.cause == "report" and report.withdraws is None):
            yield from ended(pir)
            own = standing[pir] = {} if report.cause == "close" else dict(filter(_outlasts_its_round, own.items()))
        if report.cause != "override":
            own = standing[pir] = _after(own, report)
            renewed[pir] |= keys & own.keys()
            clocks[pir] = report.time
    for pir in [*standing]:
        yield from ended(pir)


def _outlasts_its_round(item: tuple[Key, Channel]) -> bool:
    address = item[1].address
    return not address.variable.changes or address.settings.holds


def _after(standing: dict[Key, Channel], report: Report) -> dict[Key, Channel]:
    if report.withdraws is not None:
        standing = {key: each for key, each in standing.items() if each.id != report.withdraws}
    for claim in report.claims:
        if claim.likelihood:
            standing[claim.key] = Channel.of(report, claim)
        else:
            standing.pop(claim.key, None)
    return standing


def cases_of_rounds(model: Model, found: Sequence[Sequence[Channel]], truths: Mapping[str, Codes]) -> Cases:
    """A source's errors on a variable can be learnt if another source, or the truth, is there to compare it with."""
    by_variable = defaultdict[str, list[tuple[int, Channel]]](list)
    for case, reports in enumerate(found):
        for report in _one_of_each_original(reports):
            by_variable[report.variable].append((case, report))
    evidence, votes = {}, {}
    for name in [*by_variable, *(truths.keys() - by_variable.keys())]:
        states, own = np.arange(len(model.variables[name].states)), by_variable[name]
        truth = truths.get(name, np.full(len(found), -1))
        evidence[name] = ((states[:, None] == truth) | (truth < 0)).astype(float)
        has_rivals = name in truths or len({report.source for _, report in own}) > 1
        sources, cast = dict[str, int](), []
        for case, report in own:
            address, likelihood = report.address, report.likelihood
            if has_rivals and report.source != name and address.reliability < 1 and sum(likelihood) == 1:
                cast.append((case, sources.setdefault(report.source, len(sources)), likelihood.index(1)))
            else:
                evidence[name][:, case] *= address.counted(likelihood, address.start)
        if cast:
            votes[name] = Votes([*sources], *np.array(cast).T)
    return Cases(np.ones(len(found)), evidence, votes)


def _one_of_each_original(reports: Sequence[Channel]) -> Iterable[Channel]:
    best_last = sorted(reports, key=lambda each: each.address.reliability)
    return {(each.variable, each.original or each.key): each for each in best_last}.values()
