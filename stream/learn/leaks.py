"""Columns from which the label follows so well that it was probably made from them, or they from it.

Good sensors give the label too, so accuracy alone does not tell. Two things do:

- The parts of a label fit together. Shuffle each column within each class, and an OR of flags or a threshold on a sum
  breaks, while independent witnesses do as well as before.
- A threshold cuts sharply through a crowd of readings. Where a true sensor's classes meet, they mix.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream.learn.bins import Numbers
from stream.learn.columns import Column
from stream.learn.tables import count

Flags = NDArray[np.bool_]

NEARLY = 0.2
"""A rule may be wrong in this many rows for each row of the rarer side."""
COPY = 0.025
"""The same for a single flag, which shows no other sign of being a copy."""
LEAST_ROWS = 20
CHANGES_PER_TERM = 15
"""Of the label. Over fewer episodes, some mix of drifting sensors always fits it."""
MOST_CELLS = 1_000_000
MOST_TERMS = 20


class Rule(NamedTuple):
    terms: list[int]
    margin: Callable[[Numbers], Numbers]
    """Takes a row per term and a column per reading. The rule holds where the result is not negative."""

    def errors(self, terms: Numbers, wanted: Flags) -> int:
        return int(((self.margin(terms) >= 0) != wanted).sum())


def find_leaks(label: Column, sensors: Sequence[Column]) -> list[list[str]]:
    """The names in each set of sensors that gives the label."""
    random = np.random.default_rng(0)
    rows = _sample(label, max(MOST_CELLS // len(sensors), 2000), random)
    terms = [(each.name, values) for each in sensors for values in _terms(each, rows)]
    totals = np.bincount(label.codes[rows], minlength=len(label.states))
    # The commonest class against the rest; with a few classes, as for bands of a sum, each of them in turn.
    classes = np.argsort(-totals)[: len(totals) if 2 < len(totals) <= 5 else 1]
    sides = [label.codes[rows] != each for each in classes if LEAST_ROWS <= totals[each] <= len(rows) - LEAST_ROWS]

    alone = {each.name for each in sensors if _gives_away(each, label)}
    alone |= {name for name, values in terms for side in sides[:1] if _is_cut_from(values, side)}
    leaks = [[each.name] for each in sensors if each.name in alone]
    for side in sides:
        while left := [term for term in terms if not any(term[0] in leak for leak in leaks)]:
            parts = _parts(np.array([values for _, values in left]), side, random)
            if len(names := list(dict.fromkeys(left[term][0] for term in sorted(parts)))) < 2:
                break
            leaks.append(names)
    return leaks


def _sample(label: Column, most: int, random: np.random.Generator) -> NDArray[np.intp]:
    """In a log of changes, without the moments between one column's change and another's."""
    weights = label.weighed()
    rows = np.flatnonzero((label.codes >= 0) & (weights >= np.median(weights) / 10))
    return rows if len(rows) <= min(most, 20_000) else np.sort(random.choice(rows, min(most, 20_000), replace=False))


def _terms(sensor: Column, rows: NDArray[np.intp]) -> Iterator[Numbers]:
    """A numeric column, standardised, or a flag for each state of a text one."""
    if sensor.values is None:
        states = range(len(sensor.states)) if len(sensor.states) > 2 else [1]
        columns = [np.where(sensor.codes[rows] < 0, np.nan, sensor.codes[rows] == state) for state in states]
    else:
        columns = [np.clip(sensor.values[rows], -1e100, 1e100)]
    for values in columns:
        if not np.isnan(values).all() and (spread := np.nanstd(values)):
            yield np.nan_to_num((values - np.nanmedian(values)) / spread)


def _gives_away(sensor: Column, label: Column) -> bool:
    counts = count([label, sensor])
    return bool(counts.sum() > 0.9 * count([label]).sum() and ((counts > 0).sum(axis=0) <= 1).all())


def _rarer(side: Flags) -> int:
    return int(min(side.sum(), (~side).sum()))


def _best_cut(values: Numbers, gains: Numbers) -> tuple[float, int, float]:
    """The gain, sign and threshold of the condition `sign * values >= threshold` whose rows gain most."""
    distinct, places = np.unique(values, return_inverse=True)
    sums = np.bincount(places, gains)
    below, above = sums.cumsum(), sums[::-1].cumsum()[::-1]
    return max((above.max(), 1, distinct[above.argmax()]), (below.max(), -1, -distinct[below.argmax()]))


def _is_cut_from(values: Numbers, side: Flags) -> bool:
    """Whether the label is a copy of this one column, or a threshold on it."""
    gain, sign, threshold = _best_cut(values, np.where(side, 1.0, -1.0))
    if (errors := side.sum() - gain) > NEARLY * _rarer(side):
        return False
    if len(np.unique(values)) <= 2:
        return bool(errors <= COPY * _rarer(side))
    distance = sign * values - threshold
    for half, right in ((distance >= 0, side), (distance < 0, ~side)):
        near = half & (np.abs(distance) <= values[half].std() / 4) if half.any() else half
        if near.sum() < max(10, 0.03 * half.sum()) or right[near].mean() < 0.9:
            return False
    return True


def _parts(terms: Numbers, side: Flags, random: np.random.Generator) -> list[int]:
    """The terms of a rule that gives the side nearly always, and only because of how they fit together."""
    for wanted, find in ((side, _any_of), (~side, _any_of), (side, _weighted_sum)):
        rule = find(terms, wanted)
        used = terms[rule.terms]
        if len(used) < 2 or (errors := rule.errors(used, wanted)) > NEARLY * _rarer(side):
            continue
        are_flags = all(len(np.unique(values)) <= 3 for values in used)
        is_tested = np.count_nonzero(np.diff(side)) >= CHANGES_PER_TERM * len(used)
        if not (are_flags or is_tested or _is_cut_from(rule.margin(used), wanted)):
            continue
        for rows in (side, ~side):
            used[:, rows] = random.permuted(used[:, rows], axis=1)
        if rule.errors(used, wanted) > 1.5 * errors + max(5, 0.03 * _rarer(side)):
            return rule.terms
    return []


def _any_of(terms: Numbers, wanted: Flags) -> Rule:
    """An OR of flags or thresholds, each of which is hardly ever met on the other side. Greedy."""
    gains, enough = np.where(wanted, 1.0, -5.0), max(3, 0.01 * _rarer(wanted))
    conditions: list[tuple[int, int, float]] = []
    hopeful = list(range(len(terms)))
    while hopeful and len(conditions) < MOST_TERMS:
        cuts = {term: _best_cut(terms[term], gains) for term in hopeful}
        if hopeful := sorted((term for term in cuts if cuts[term][0] >= enough), key=lambda term: -cuts[term][0])[:50]:
            _, sign, threshold = cuts[hopeful[0]]
            conditions.append((hopeful[0], sign, threshold))
            gains[(sign * terms[hopeful[0]] >= threshold) & wanted] = 0
    used = sorted({term for term, _, _ in conditions})

    def margin(rows: Numbers) -> Numbers:
        return np.asarray(np.max([sign * rows[used.index(term)] - least for term, sign, least in conditions], axis=0))

    return Rule(used, margin)


def _weighted_sum(terms: Numbers, wanted: Flags) -> Rule:
    """A threshold on a weighted sum, with every term dropped that it can do without."""

    def fitted(chosen: list[int]) -> tuple[Rule, Numbers, int]:
        weights = _logistic(terms[chosen], wanted)
        rule = Rule(chosen, lambda rows: weights[1:] @ rows + weights[0])
        return rule, np.abs(weights[1:]), rule.errors(terms[chosen], wanted)

    contrast = np.abs(terms[:, wanted].mean(axis=1) - terms[:, ~wanted].mean(axis=1))
    rule, sizes, errors = fitted(np.argsort(-contrast)[:MOST_TERMS].tolist())
    allowed = 1.2 * errors + 0.01 * _rarer(wanted) + 2
    while errors <= NEARLY * _rarer(wanted) and len(rule.terms) > 1:
        fewer, sizes, errors = fitted(np.delete(rule.terms, sizes.argmin()).tolist())
        if errors > allowed:
            break
        rule = fewer
    return rule


def _logistic(terms: Numbers, wanted: Flags) -> Numbers:
    """An intercept and weights, by Newton's method. Its later steps pass over the rows that are grossly mislabelled."""
    inputs, weights = np.vstack([np.ones(len(wanted)), terms]), np.zeros(len(terms) + 1)
    ridge = 1e-3 * np.eye(len(weights))
    for step in range(16):
        chance = 0.5 + 0.5 * np.tanh(weights @ inputs / 2)
        misses = (wanted - chance) * (np.abs(wanted - chance) < 0.98 if step >= 6 else 1)
        curvature = (inputs * (chance * (1 - chance))) @ inputs.T + ridge
        weights = weights + np.linalg.solve(curvature, inputs @ misses - ridge @ weights)
    return weights
