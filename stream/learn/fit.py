"""A whole model from labelled history: bins, structure and tables, and each source's ttl and health."""

import logging
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream.learn.bins import Codes
from stream.learn.calibrate import ENOUGH, Limits, counter_texture, patience, steadiness, texture, without_outliers
from stream.learn.classifier import Classifier
from stream.learn.cleaning import Findings, clean, holds, is_polled, label_rows, weights_of
from stream.learn.columns import ALL, Column
from stream.learn.features import read_label, read_sensors
from stream.learn.leaks import find_leaks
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
    """The share of later rows that are called rightly, or of their time in a log of changes."""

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
    class_time: list[float] | None
    """Each class's share of the time, in a log of changes."""
    findings: dict[str, Findings]
    skipped: dict[str, str]
    leans_on: list[str]
    """The sensors for which the others cannot stand in."""
    leaks: list[list[str]]
    """Each set of sensors from which the label follows, so that it may have been made from them."""
    validation: Validation | None
    without_leaks: Validation | None


def fit(history: History) -> Fitted:
    """`history` must have a target. Raises LogError if nothing can be learnt from it."""
    timeline = Timeline(history)
    lasts = holds(history, timeline)
    history, findings = clean(history, timeline)
    label = read_label(history).take(label_rows(history, timeline, lasts is not None))
    class_rows = count([label]).astype(int).tolist()
    if lasts is not None:
        label = replace(label, weights=weights_of(lasts, label.codes))
    readings, skipped = read_sensors(history)
    if timeline.is_crowded():
        logger.warning("Many rows share their time with another. If subjects differ, give --subject-column.")
    ttls = [_ttl(each, history, timeline, lasts is not None) for each in readings]
    standing = [
        each.take(timeline.standing(history.sent(each.name), _span(ttl)))
        if ttl or history.long or lasts is not None
        else each
        for each, ttl in zip(readings, ttls, strict=True)
    ]
    sensors = _cut(label, standing)
    rare = (totals := count([label])) < RARE * totals.sum()
    signs = [_is_sign_of(rare, label, each) for each in sensors]
    candidate, validation = _choose(label, sensors, signs)
    classifier, leans = Classifier(label, sensors, candidate.links), np.logical_or(candidate.leans_on(), signs)

    rows, in_rare = len(label.codes), rare[label.codes] & (label.codes >= 0)
    recent = timeline.series(np.arange(rows) >= rows - _affordable(VOTE_CELLS, label, sensors))[0]
    sources: dict[str, dict[str, object]] = {}
    for index, (column, expected) in enumerate(zip(readings, classifier.predictions(recent), strict=True)):
        # Where no other sensor can stand in, a jump or a lone opinion is what a real change looks like.
        counts = column.name in findings and findings[column.name].is_counter
        spare, heard = not leans[index] and not counts, column.codes[recent] >= 0
        health = _own_limits(column, timeline, _span(ttls[index]), classifier.response(index), spare, counts, in_rare)
        if spare and candidate.links[index].doubt < 1 and heard.sum() >= ENOUGH:
            health |= patience(sensors[index].take(recent[heard]), expected[:, heard])
        sources[column.name] = {key: value for key, value in (("ttl", ttls[index]), ("health", health)) if value}

    leaks = find_leaks(label, sensors)
    honest = [not any(each.name in leak for leak in leaks) for each in sensors]
    others = list(compress(sensors, honest))
    return Fitted(
        variables=[_bounded(each, findings.get(each.name, Findings())) for each in classifier.variables()],
        sources=sources,
        class_rows=class_rows,
        class_time=None if lasts is None else (totals / totals.sum()).tolist(),
        findings=findings,
        skipped=skipped,
        leans_on=list(compress(sources, leans)),
        leaks=leaks,
        validation=validation,
        without_leaks=_choose(label, others, list(compress(signs, honest)))[1] if leaks and others else None,
    )


def _bounded(variable: Variable, found: Findings) -> Variable:
    return replace(variable, limits=found.limits, missing=found.missing)


def _ttl(column: Column, history: History, timeline: Timeline, of_changes: bool) -> str | None:
    sent = history.sent(column.name)
    return timeline.ttl(column.codes >= 0, sent, on_change=of_changes and not is_polled(history, timeline, column.name))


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
    accuracies = candidate.accuracy(), Candidate(folds, naive).accuracy(), candidate.commonest()
    return candidate, Validation(len(candidate.truth), *accuracies)


def _own_limits(
    column: Column,
    timeline: Timeline,
    ttl: int | None,
    response: float,
    spare: bool,
    counts: bool,
    real: NDArray[np.bool_],
) -> Limits:
    rows, waits = timeline.series(column.codes >= 0)
    if column.values is None or len(rows) < ENOUGH:
        return {}
    series = without_outliers(column.values[rows], real[rows]), ~(waits <= (ttl or np.inf)), response
    if not series[0].std():
        return {}
    if counts:
        return counter_texture(*series[:2])
    return texture(*series) | (steadiness(*series) if spare else {})
