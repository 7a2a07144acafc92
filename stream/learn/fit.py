"""A whole model from labelled history: bins, structure and tables, and each source's ttl and health."""

import logging
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream.learn.bins import Codes
from stream.learn.calibrate import ENOUGH, Limits, patience, steadiness, texture, without_outliers
from stream.learn.classifier import Classifier
from stream.learn.columns import ALL, Column
from stream.learn.features import read_label, read_sensors
from stream.learn.structure import Candidate, Fold, Link, search, split
from stream.learn.tables import count
from stream.learn.timeline import Timeline
from stream.logs.history import History
from stream.messages.times import parse_duration
from stream.model import Variable

logger = logging.getLogger(__name__)

RARE = 0.05
"""A class with a smaller share of the rows may be missing from the later ones, so its signs are kept untested."""
SEARCH_CELLS = 1_000_000
"""Structure is chosen on about this many rows x sensors x classes. Tables are fitted to every row."""
VOTE_CELLS = 4_000_000
"""The same for `outvoted_after`, from the latest rows."""


class Validation(NamedTuple):
    """The share of later rows that are called rightly."""

    rows: int
    accuracy: float
    naive: float
    commonest: float


@dataclass(frozen=True)
class Fitted:
    variables: list[Variable]
    """The label first."""
    sources: dict[str, dict[str, object]]
    class_rows: list[int]
    skipped: dict[str, str]
    leans_on: list[str]
    """The sensors for which the others cannot stand in."""
    giveaways: list[str]
    """The sensors that alone give the label of every row."""
    validation: Validation | None


def fit(history: History) -> Fitted:
    """`history` must have a target. Raises LogError if nothing can be learnt from it."""
    timeline = Timeline(history)
    label = read_label(history, timeline)
    readings, skipped = read_sensors(history)
    if timeline.is_crowded():
        logger.warning("Many rows share their time with another. If subjects differ, give --subject-column.")
    ttls = [timeline.ttl(each.codes >= 0) for each in readings]
    standing = [
        each.take(timeline.standing(each.codes >= 0, _span(ttl))) if ttl or history.long else each
        for each, ttl in zip(readings, ttls, strict=True)
    ]
    sensors = _cut(label, standing)
    rare = (class_rows := count([label])) < RARE * class_rows.sum()
    signs = [_is_sign_of(rare, label, each) for each in sensors]
    candidate, validation = _choose(label, sensors, signs)
    classifier, leans = Classifier(label, sensors, candidate.links), np.logical_or(candidate.leans_on(), signs)

    rows, in_rare = len(label.codes), rare[label.codes] & (label.codes >= 0)
    recent = timeline.series(np.arange(rows) >= rows - _affordable(VOTE_CELLS, label, sensors))[0]
    sources: dict[str, dict[str, object]] = {}
    for index, (column, expected) in enumerate(zip(readings, classifier.predictions(recent), strict=True)):
        # Where no other sensor can stand in, a jump or a lone opinion is what a real change looks like.
        spare, heard = not leans[index], column.codes[recent] >= 0
        health = _own_limits(column, timeline, _span(ttls[index]), classifier.response(index), spare, in_rare)
        if spare and candidate.links[index].doubt < 1 and heard.sum() >= ENOUGH:
            health |= patience(sensors[index].take(recent[heard]), expected[:, heard])
        sources[column.name] = {key: value for key, value in (("ttl", ttls[index]), ("health", health)) if value}
    return Fitted(
        variables=classifier.variables(),
        sources=sources,
        class_rows=class_rows.astype(int).tolist(),
        skipped=skipped,
        leans_on=list(compress(sources, leans)),
        giveaways=[each.name for each in sensors if _gives_away(each, label)],
        validation=validation,
    )


def _span(ttl: str | None) -> int | None:
    return parse_duration(ttl) if ttl else None


def _affordable(cells: int, label: Column, sensors: list[Column]) -> int:
    return max(cells // (len(sensors) * len(label.states)), 5000)


def _cut(label: Column, sensors: list[Column]) -> list[Column]:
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


def _choose(label: Column, sensors: list[Column], fixed: list[bool]) -> tuple[Candidate, Validation | None]:
    sample = _thinned(np.flatnonzero(label.codes >= 0), _affordable(SEARCH_CELLS, label, sensors))
    label, sensors = label.take(sample), [each.take(sample) for each in sensors]
    naive = [Link()] * len(sensors)
    if not (folds := split(label, sensors)):
        return Candidate([Fold(label, sensors, ALL, ALL)], naive), None
    candidate = search(label, sensors, folds, fixed)
    rows, commonest = len(candidate.truth), int(np.bincount(candidate.truth).max())
    return candidate, Validation(rows, candidate.accuracy(), Candidate(folds, naive).accuracy(), commonest / rows)


def _own_limits(
    column: Column, timeline: Timeline, ttl: int | None, response: float, spare: bool, real: NDArray[np.bool_]
) -> Limits:
    rows, waits = timeline.series(column.codes >= 0)
    if column.values is None or len(rows) < ENOUGH:
        return {}
    series = without_outliers(column.values[rows], real[rows]), ~(waits <= (ttl or np.inf)), response
    if not series[0].std():
        return {}
    return texture(*series) | (steadiness(*series) if spare else {})


def _gives_away(sensor: Column, label: Column) -> bool:
    return bool(sensor.codes.min() >= 0 and ((count([sensor, label]) > 0).sum(axis=1) <= 1).all())
