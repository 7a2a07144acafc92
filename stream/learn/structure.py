"""Which sensors speak of the label, how far each is believed, and which depend on one another.

Every choice is judged on later rows, with bins and tables from the rows before them. First each sensor is judged
alone, which drops those that only happened to drift with the label. Then one sensor at a time is changed, and the
change is kept if the whole network predicts clearly better for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream.learn.bins import Codes, Numbers
from stream.learn.columns import Column
from stream.learn.tables import count, diluted, estimate, softmax

FOLDS = 5
CHANGES = 3
"""Until the label has changed this often, whatever drifts looks like a sign of it."""
DOUBTS = (0.0, 0.1, 0.4, 1.0)
PARTNERS = 2
"""How many are tried for each sensor."""
CLEARLY = 0.05
"""The share of the loss that a change must save."""
BROADLY = 1.4
"""A gain in one episode may be luck. This asks for as much as equal gains in two."""
FALLBACK = 0.25
"""How much it counts to be right without the strongest sensor, beside being right with it."""


class Link(NamedTuple):
    """How a sensor hangs in the network."""

    doubt: float = 0.0
    """The share of its readings that say nothing of the label. At 1, the label is not its parent."""
    partner: int | None = None
    """Another sensor that is its parent."""


@dataclass(frozen=True)
class Fold:
    """Columns whose bins come from the `earlier` rows, to be judged on the `later` ones."""

    label: Column
    sensors: Sequence[Column]
    earlier: Codes | slice
    later: Codes | slice


def split(label: Column, sensors: Sequence[Column]) -> list[Fold]:
    """Stretches of rows, each after all those before it. None, if the label changes too seldom to test anything."""
    changes, rows = np.flatnonzero(np.diff(label.codes)) + 1, len(label.codes)
    if len(changes) < 2 * CHANGES:
        return []
    first = max((changes[CHANGES - 1] + changes[CHANGES] + 1) // 2, rows // (FOLDS + 1))
    return [
        Fold(label, [each.cut(label, slice(start)) for each in sensors], slice(start), slice(start, end))
        for start, end in pairwise(np.unique(np.linspace(first, rows, FOLDS + 1).astype(int)))
    ]


class Candidate:
    """A structure, scored on the folds' later rows. Arrays have a row per class and a column per reading."""

    def __init__(self, folds: Sequence[Fold], links: Sequence[Link]) -> None:
        self._folds, self.links = folds, list(links)
        label = folds[0].label
        self.truth = np.concatenate([label.codes[fold.later] for fold in folds])
        self._weights = np.concatenate([label.weighed(fold.later) for fold in folds])
        self._totals = np.bincount(self.truth, self._weights)
        self._wanted = np.arange(len(label.states))[:, None] == self.truth
        self._episodes = np.flatnonzero(np.diff(self.truth, prepend=-1))
        priors = [estimate(count([label], fold.earlier)) for fold in folds]
        self._logits = np.log(np.repeat(priors, [len(label.codes[fold.later]) for fold in folds], axis=0).T.copy())
        for sensor, link in enumerate(links):
            self._logits += self._evidence(sensor, link)

    def beliefs(self) -> Numbers:
        return softmax(self._logits)

    def leans_on(self) -> list[bool]:
        """For each sensor, whether the answer is so much worse without it that the others cannot stand in for it."""
        losses = [self._loss(self._without(sensor)).sum() for sensor in range(len(self.links))]
        misses = self._totals.sum() - self._totals.max()  # of always guessing the commonest class
        bar = max(1.5 * self._loss(self._logits).sum() + 0.04 * misses, 0.75 * max(losses))
        return [loss > bar for loss in losses]

    def alone(self, sensor: int) -> Link:
        """The doubt under which the sensor by itself predicts best, with every class counting the same."""
        weights = self._weights / np.maximum(self._totals, 1e-300)[self.truth]

        def log_loss(link: Link) -> float:
            return float(-np.log(softmax(self._evidence(sensor, link)).T[self._wanted.T]) @ weights)

        # The small price on being believed drops a sensor that is pure noise.
        return min(map(Link, DOUBTS), key=lambda link: log_loss(link) - 0.004 * link.doubt)

    def improve(self, sensor: int, choices: Sequence[Link], strongest: int) -> bool:
        rest, lead = self._without(sensor), self._evidence(strongest, self.links[strongest])

        def judge(link: Link) -> Numbers:
            logits = rest + self._evidence(sensor, link)
            return self._loss(logits) + FALLBACK * self._loss(rest if sensor == strongest else logits - lead)

        now = judge(self.links[sensor])
        gains = {link: now - judge(link) for link in choices}
        enough = CLEARLY * now.sum() + 1e-4 * self._totals.sum()
        sure = [link for link, gain in gains.items() if gain.sum() > max(enough, BROADLY * np.sqrt(gain @ gain))]
        if sure:
            # Of near equals, keep the one that is believed most: it can stand in when another sensor breaks.
            most = max(gains[link].sum() for link in sure)
            near = [link for link in sure if gains[link].sum() >= 0.9 * most]
            best = self.links[sensor] = min(near, key=lambda link: (link.doubt, -gains[link].sum()))
            self._logits = rest + self._evidence(sensor, best)
        return bool(sure)

    def _loss(self, logits: Numbers) -> Numbers:
        """The Brier score of each episode. Log loss would let a few confident mistakes decide everything."""
        return np.add.reduceat(np.square(softmax(logits) - self._wanted).sum(axis=0) * self._weights, self._episodes)

    def _without(self, sensor: int) -> Numbers:
        return self._logits - self._evidence(sensor, self.links[sensor])

    def _evidence(self, sensor: int, link: Link) -> Numbers:
        return np.hstack([_evidence(fold, sensor, link) for fold in self._folds])


def _evidence(fold: Fold, sensor: int, link: Link) -> Numbers:
    """Where its partner is missing, a sensor is taken as if it had none, which is near enough for a comparison."""
    column = fold.sensors[sensor]
    own = column.codes[fold.later]
    logs = np.log(diluted(count([fold.label, column], fold.earlier), link.doubt))[:, own]
    if link.partner is not None:
        partner = fold.sensors[link.partner]
        given = partner.codes[fold.later]
        table = diluted(count([fold.label, partner, column], fold.earlier), link.doubt)
        logs = np.where(given >= 0, np.log(table)[:, given, own], logs)
    return np.ascontiguousarray(logs * (own >= 0))


def search(label: Column, sensors: Sequence[Column], folds: Sequence[Fold], fixed: Sequence[bool]) -> Candidate:
    """The `fixed` sensors stay as they are in naive Bayes."""
    naive = Candidate(folds, [Link()] * len(sensors))
    candidate = Candidate(folds, [Link() if stays else naive.alone(sensor) for sensor, stays in enumerate(fixed)])
    # A partner is always the stronger of the two, so there can be no cycle.
    ranked = sorted(range(len(sensors)), key=lambda sensor: -_information(count([label, sensors[sensor]])[None]))
    choices = {}
    for rank, sensor in enumerate(ranked):
        shared = {other: _information(count([label, sensors[other], sensors[sensor]])) for other in ranked[:rank][:30]}
        closest = sorted(shared, key=shared.__getitem__, reverse=True)[:PARTNERS]
        choices[sensor] = [Link(doubt, partner) for partner in (None, *closest) for doubt in DOUBTS]
    for _ in range(3):
        if not sum(
            candidate.improve(sensor, choices[sensor], ranked[0]) for sensor in ranked[::-1] if not fixed[sensor]
        ):
            break
    return candidate


def _information(counts: Numbers) -> float:
    """The mutual information of the last two axes, given the first."""
    totals = np.maximum(counts.sum(axis=(1, 2), keepdims=True), 1)
    expected = counts.sum(axis=1, keepdims=True) * counts.sum(axis=2, keepdims=True) / totals
    seen = counts > 0
    return float((counts[seen] * np.log(counts[seen] / expected[seen])).sum())
