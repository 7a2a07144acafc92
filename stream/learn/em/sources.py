"""Each source's confusion table, as Dawid and Skene estimate it (Applied Statistics 28, 1979), with two changes.

A source is shrunk toward the others, by as much as sources turn out to be alike. And since sources err together on hard
cases, reports get the weight under which the truth, or else each other report, is best predicted.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from stream.learn.bins import Codes, Numbers
from stream.learn.em.cases import Votes
from stream.learn.tables import softmax
from stream.model.variable import Confusion

_STRENGTHS = (0.5, 1, 2, 4)
"""How many reports of a true state the common table may count for."""
_WEIGHTS = np.geomspace(1, 0.05, 27)
_FEW_TRUTHS, _ENOUGH_TRUTHS = 3, 50
"""Of each state, to start from; and in all, to choose the weight by."""
_UNSEEN = 1.5
"""A mistake that all the sources make cannot be seen without the truth. So the weight is raised to this power."""
_FEW_ERRORS = 3
"""A source's share of errors is moved toward the common one by so many."""


@dataclass(frozen=True)
class Errors:
    votes: Votes
    tables: Numbers
    """By source, true state and named state."""
    common: Numbers
    """For a source that is new."""

    @classmethod
    def at_first(cls, votes: Votes, states: int, truth: Codes) -> "Errors":
        """From the cases whose truth is known, which can show up a majority. With too few, it starts as a vote."""
        common = _better_than_chance(states)
        alike = cls(votes, np.tile(common, (len(votes.names), 1, 1)), common)
        known = (np.arange(states)[:, None] == truth).astype(float)
        return alike.refitted(known) if known.sum(axis=1).min() >= _FEW_TRUTHS else alike

    def logs(self) -> Numbers:
        """The log likelihood of each report, by true state and report."""
        return np.log(self.tables[self.votes.sources, :, self.votes.said].T)

    def summed(self, cases: int) -> Numbers:
        """The same, by true state and case."""
        return np.array([np.bincount(self.votes.cases, each, cases) for each in self.logs()])

    def refitted(self, beliefs: Numbers) -> "Errors":
        """`beliefs` are in the variable, by state and case."""
        votes, (sources, states, _) = self.votes, self.tables.shape
        cells = votes.sources * states + votes.said
        by_truth = np.array([np.bincount(cells, each[votes.cases], sources * states) for each in beliefs], float)
        counts: Numbers = by_truth.reshape(states, sources, states).transpose(1, 0, 2)
        # A busy source says no more of what a new one is like than one with a few dozen reports does.
        pooled = (counts / (1 + counts.sum(axis=(1, 2), keepdims=True) / (20 * states))).sum(axis=0)
        common = _rows(pooled + states * _better_than_chance(states))
        centres = _as_able(common, counts)
        strength = max(_STRENGTHS, key=lambda each: _log_evidence(counts, each * centres))
        return Errors(votes, _rows(counts + strength * centres), common)

    def weight(self, priors: Numbers, truth: Codes) -> float:
        """`priors` are by state and case, given all but this variable's evidence. `truth` is -1 where not known."""
        cases, own, known = self.votes.cases, self.logs(), np.flatnonzero(truth >= 0)
        logs, every = np.log(np.maximum(priors, 1e-300)), self.summed(len(truth))
        usual, others, likelihoods = logs[:, cases], every[:, cases] - own, np.exp(own)

        def on_truths(weight: float) -> float:
            return _log_sum(softmax(logs + weight * every)[truth[known], known])

        def on_reports(weight: float) -> float:
            return _log_sum((softmax(usual + weight * others) * likelihoods).sum(axis=0))

        best = (
            max(_WEIGHTS, key=on_truths) if len(known) >= _ENOUGH_TRUTHS else max(_WEIGHTS, key=on_reports) ** _UNSEEN
        )
        return float(f"{best:.2g}")


def _log_sum(probabilities: Numbers) -> float:
    """Rounded, so that of weights that do equally well the first is taken."""
    return float(np.log(np.maximum(probabilities, 1e-300)).sum().round(6))


def _better_than_chance(states: int) -> Numbers:
    return Confusion.of_accuracy((1 + 1 / states) / 2, states).table


def _as_able(common: Numbers, counts: Numbers) -> Numbers:
    """For each source, the common table with its errors scaled to the source's own. So one state tells of the rest."""
    is_error = ~np.eye(len(common), dtype=bool)
    rates = (common * is_error).sum(axis=1)
    ratios = ((counts * is_error).sum(axis=(1, 2)) + _FEW_ERRORS) / (counts.sum(axis=2) @ rates + _FEW_ERRORS)
    odds = np.where(
        is_error,
        ratios[:, None, None],
        np.maximum(1 - ratios[:, None] * rates, 0.05)[:, :, None] / (1 - rates[:, None]),
    )
    return _rows(common * odds)


def _log_evidence(counts: Numbers, prior: Numbers) -> float:
    """Of the counts, under Dirichlet priors."""
    rows = gammaln(prior.sum(axis=2)) - gammaln((prior + counts).sum(axis=2))
    return float(rows.sum() + (gammaln(prior + counts) - gammaln(prior)).sum())


def _rows(weights: Numbers) -> Numbers:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
