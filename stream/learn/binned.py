"""A model whose sensors are all cut into bins, and which has no memory."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stream.learn.bins import Codes
from stream.learn.calibrate import ENOUGH, Limits, distances_from, patience, seldom_passed
from stream.learn.classifier import Classifier
from stream.learn.columns import ALL, Column
from stream.learn.structure import Candidate, Fold, Link, search, split
from stream.learn.tables import count
from stream.learn.timeline import Timeline
from stream.learn.validation import STRETCHES, HeldOut, stretches_of
from stream.model import settings

RARE = 0.05
"""A class with a smaller share of the rows may be missing from the later ones, so its signs are kept untested."""
SEARCH_CELLS = 1_000_000
"""Structure is chosen on about this many rows x sensors x classes. Tables are fitted to every row."""
VOTE_CELLS = 4_000_000
"""The same for what the sensors made of one another, from the latest rows."""


class Binned:
    def __init__(self, label: Column, standing: Sequence[Column]) -> None:
        """In each row, `standing` has the reading that stands then."""
        self._label, self.sensors = label, _cut(label, standing)
        rare = (totals := count([label])) < RARE * totals.sum()
        self.in_rare = rare[label.codes] & (label.codes >= 0)
        signs = [_is_sign_of(rare, label, each) for each in self.sensors]
        self._sample = _thinned(np.flatnonzero(label.codes >= 0), self._affordable(SEARCH_CELLS))
        label, sensors = label.take(self._sample), [each.take(self._sample) for each in self.sensors]
        folds = split(label, sensors)
        naive = [Link()] * len(sensors)
        candidate = (
            search(label, sensors, folds, signs) if folds else Candidate([Fold(label, sensors, ALL, ALL)], naive)
        )
        self._links = candidate.links
        self.classifier = Classifier(self._label, self.sensors, self._links)
        self.leans = np.logical_or(candidate.leans_on(), signs)
        """Whether the others cannot stand in for each sensor."""

    def held_out(self, rows: Codes | None = None) -> HeldOut:
        rows = self._sample if rows is None else rows
        label, sensors = self._label.take(rows), [each.take(rows) for each in self.sensors]
        stretches, beliefs = stretches_of(label), np.zeros((len(label.states), len(rows)))
        for stretch in range(STRETCHES):
            rest, own = (
                np.flatnonzero(stretches != stretch),
                np.flatnonzero((stretches == stretch) & (label.codes >= 0)),
            )
            if not len(own):
                continue
            fold = Fold(label, [each.cut(label, rest) for each in sensors], rest, own)
            beliefs[:, own] = Candidate([fold], self._links).beliefs()
        return HeldOut(label, stretches, beliefs)

    def votes(self, timeline: Timeline) -> tuple[list[Limits], float]:
        """Each sensor's limits on being outvoted, and the distance past which a reading is surprising."""
        size = len(self._label.codes)
        recent = timeline.series(np.arange(size) >= size - self._affordable(VOTE_CELLS))[0]
        limits, distances = [], []
        for sensor, link, expected in zip(self.sensors, self._links, self.classifier.predictions(recent), strict=True):
            heard = sensor.codes[recent] >= 0
            can_vote = link.doubt < 1 and heard.sum() >= ENOUGH
            limits.append(patience(sensor.take(recent[heard]), expected[:, heard]) if can_vote else {})
            distances.append(distances_from(expected, sensor.codes[recent]))
        return limits, seldom_passed(np.array(distances), settings.Limits().distance)

    def _affordable(self, cells: int) -> int:
        return max(cells // (len(self.sensors) * len(self._label.states)), 5000)


def _cut(label: Column, sensors: Sequence[Column]) -> list[Column]:
    """In a long history bins come from a sample, in which no rare class is lost."""
    by_class = [_thinned(np.flatnonzero(label.codes == code), 2000) for code in range(len(label.states))]
    sample = np.unique(np.concatenate([_thinned(np.flatnonzero(label.codes >= 0), 200_000), *by_class]))
    return [each.cut(label, sample) for each in sensors]


def _thinned(rows: Codes, most: int) -> Codes:
    """Still in order. At random, since every nth row may always be the same subject or the same hour."""
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def _is_sign_of(classes: NDArray[np.bool_], label: Column, sensor: Column) -> bool:
    """Whether one of its states goes with one of those classes, and with little else."""
    counts = count([label, sensor])
    telling = (counts >= 0.8 * counts.sum(axis=0)) & (counts > 0.5 * counts.sum(axis=1, keepdims=True))
    return bool(telling[classes].any())
