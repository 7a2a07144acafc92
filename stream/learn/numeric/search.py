"""Choosing a design. From a plain one, it changes one thing at a time if held-out rows clearly favour that."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from stream.learn.bins import Codes, Numbers
from stream.learn.numeric.design import Design, Layout, Structure
from stream.learn.numeric.rows import Rows
from stream.learn.numeric.trial import Folds, Trial, Weights
from stream.learn.validation import STRETCHES, HeldOut

Progress = Callable[[int, int], None]
"""Told how much is done, and of how much."""

MOST_ENTRIES = 2**22
"""Of a model's covariances."""
_MOST_ROWS = 20_000
_WORK = 3e9
"""A trial takes about this many multiplications for each view of its rows."""
_CHUNK = 400
_FLEET = 4
"""Each state of the label must be seen in this many subjects before a baseline can be told from the state."""

_CLEARLY, _VERY_CLEARLY = 0.03, 0.12
"""The share of the loss that a change must save, and that a further hidden variable or summary must."""
_WEIGHTS = (1, 0.3, 0.1, 0.03, 0.01)
_DOUBTS = (0, 0.4, 0.8, 1)


class Choice(NamedTuple):
    trial: Trial
    weights: Weights
    held_out: HeldOut
    confusion: Numbers | None = None
    """The label's table given the state that the sensors point to, where the two often differ."""


def search(rows: Rows, progress: Progress) -> Choice | None:
    """None if the model would be too large."""
    sample = rows.take(_sample(rows))
    folds = lru_cache(2)(lambda structure: Folds(Layout(sample, structure)))
    memories = _memories(sample)
    starts = [Structure(memory) for memory in (memories[:4][-1], 0)]
    if (start := next((each for each in starts if _fits(folds(each).layout)), None)) is None:
        return None
    tried = {Design(start)}
    best = _weighed(Trial(folds(start), Design(start)), (0.4,) * len(rows.switches))
    changes = [*_changes(sample, memories)] * 2
    for done, (field, values, margin) in enumerate(changes):
        progress(done, len(changes))
        for direction in (-1, 1):
            while (design := _next(best.trial.design, field, values, direction)) and design not in tried:
                tried.add(design)
                if not _fits(folds(design.structure).layout):
                    break
                choice = _weighed(Trial(folds(design.structure), design), best.weights.doubts)
                if choice.held_out.beats(best.held_out, margin):
                    best = choice
    return _calibrated(_tuned(best))


def _memories(rows: Rows) -> tuple[int, ...]:
    """An average that reaches across much of a stretch would carry the rows that were learnt into those held out."""
    if not np.isfinite(rows.waits).any():
        return (0,)
    stretch = np.median(np.bincount(rows.label.codes[rows.label.codes >= 0])) / STRETCHES
    return (0, 1, *(memory for memory in (4, 16, 64) if 8 * memory <= stretch))


def _changes(rows: Rows, memories: tuple[int, ...]) -> Iterator[tuple[str, tuple[float, ...], float]]:
    yield "has_modes", (False, True), _VERY_CLEARLY
    yield "shrinkage", (0.0001, 0.01, 0.3), _CLEARLY
    yield "pooling", (1, 0.5, 0.1, 0.02), _CLEARLY
    yield "tails", (5, 100), _CLEARLY
    if len(memories) > 1:
        yield "memory", memories, _CLEARLY
        yield "stages", (1, 3), _VERY_CLEARLY
        subjects = [len(np.unique(rows.subjects[rows.label.codes == state])) for state in range(len(rows.label.states))]
        if min(subjects) >= _FLEET:
            lives = np.unique(rows.subjects, return_counts=True)[1]
            yield "baseline", (0, int(np.clip(np.median(lives) // 8, 1, 100))), _VERY_CLEARLY


def _next(design: Design, field: str, values: tuple[float, ...], direction: int) -> Design | None:
    """With the value beside the one that it has, if there is one on that side."""
    place = values.index((design._asdict() | design.structure._asdict())[field]) + direction
    if not 0 <= place < len(values):
        return None
    change: dict[str, Any] = {field: values[place]}
    return (
        design._replace(**change)
        if field in Design._fields
        else design._replace(structure=design.structure._replace(**change))
    )


def _fits(layout: Layout) -> bool:
    members = len(layout.rows.values) * (1 + len(layout.summaries))
    return len(layout.cases.states) * members**2 <= MOST_ENTRIES and len(layout.cases.states) <= 128


def _weighed(trial: Trial, doubts: tuple[float, ...]) -> Choice:
    shares = (0.3, 1) if trial.design.structure.memory else (0,)
    return Choice(trial, *trial.best([Weights(each, each * share, doubts) for each in _WEIGHTS for share in shares]))


def _tuned(choice: Choice) -> Choice:
    """Each sensor with states in turn, and then the lowest weights that do as well as any.

    Later rows are never as like history as its own are, so of equals the least sure model is the safest.
    """
    trial, weights = choice.trial, choice.weights
    for switch in range(len(weights.doubts)):
        before, after = weights.doubts[:switch], weights.doubts[switch + 1 :]
        weights, _ = trial.best([weights._replace(doubts=(*before, doubt, *after)) for doubt in _DOUBTS])
    scaled = [
        weights._replace(weight=min(1, weights.weight * factor), level_weight=min(1, weights.level_weight * factor))
        for factor in (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2)
    ]
    return Choice(trial, *trial.best(scaled, lenience=1))


def _calibrated(choice: Choice) -> Choice:
    """Some states look alike for long stretches, and then no weight keeps the filter from growing sure of one."""
    confusion = choice.held_out.confusion()
    mixed = replace(choice.held_out, beliefs=confusion.T @ choice.held_out.beliefs)
    return choice._replace(held_out=mixed, confusion=confusion) if mixed.beats(choice.held_out, 0) else choice


def _sample(rows: Rows) -> Codes:
    """All of a short history. Of a long one, chunks of rows at random, and first a few that show each state."""
    classes = len(rows.label.states)
    most = int(np.clip(_WORK / (classes * (2 * len(rows.values)) ** 2), 5 * _CHUNK, _MOST_ROWS))
    if len(rows) <= most:
        return np.arange(len(rows))
    size, random = min(_CHUNK, max(most // (4 * classes), 20)), np.random.default_rng(0)
    chunks = np.arange(len(rows)) // size
    showing = [random.permutation(np.unique(chunks[rows.label.codes == state]))[:4] for state in range(classes)]
    labelled = random.permutation(np.unique(chunks[rows.label.codes >= 0]))
    chosen = [*dict.fromkeys(np.concatenate([*showing, labelled]).tolist())][: max(most // size, 4 * classes)]
    return np.flatnonzero(np.isin(chunks, chosen))
