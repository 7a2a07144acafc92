"""How good a run of beliefs is, given the truth. A figure that has nothing to measure is None."""

from typing import TypedDict

import numpy as np

from stream.learn.backtest.case import FOREVER, Case, Flags, Floats, Integers
from stream.messages.times import SECOND

_BINS = 10
_LEAST_BELIEF = 1e-12  # so that one confident mistake does not make the log loss infinite


class StateScores(TypedDict):
    rows: int
    precision: float | None
    recall: float | None
    f1: float | None


class Bin(TypedDict):
    rows: int
    believed: float
    observed: float


class Detection(TypedDict):
    episodes: int
    detected: int
    false_alarms: int
    median_seconds: float | None
    worst_seconds: float | None


class Scores(TypedDict):
    accuracy: float
    f1: float | None
    brier: float
    log_loss: float
    calibration_error: float
    calibration: list[Bin]
    detection: Detection
    states: dict[str, StateScores]
    confusion: list[list[int]]


def score(case: Case, beliefs: Floats) -> Scores:
    """With two states, F1, the Brier score and calibration are those of the state to detect.

    With more, F1 is the mean over the states that occur, and calibration is that of the likeliest state.
    In a log of changes each row counts for as long as it held, except in the figures that are numbers of rows.
    """
    labelled, size = case.truth >= 0, len(case.target.states)
    every_answer = answers_of(case, beliefs)
    truth, beliefs, answers = case.truth[labelled], beliefs[labelled], every_answer[labelled]
    confusion = np.bincount(truth * size + answers, minlength=size * size).reshape(size, size)
    weights = case.weights[labelled]
    weighed = np.bincount(truth * size + answers, weights, size * size).reshape(size, size).astype(float)
    states = [_state_scores(weighed, state, int(confusion[state].sum())) for state in range(size)]
    counted = [states[1 - case.normal]] if size == 2 else states
    f1s = [state["f1"] for state in counted if state["f1"] is not None]
    claimed = np.full_like(answers, 1 - case.normal) if size == 2 else answers
    rows = np.arange(len(truth))
    bins, calibration_error = _calibration(beliefs[rows, claimed], truth == claimed, weights)
    squared_error = (beliefs**2).sum(axis=1) - 2 * beliefs[rows, truth] + 1
    return Scores(
        accuracy=float(np.average(truth == answers, weights=weights)),
        f1=ratio(sum(f1s), len(f1s)),
        brier=float(np.average(squared_error, weights=weights) / (2 if size == 2 else 1)),
        log_loss=float(np.average(-np.log(np.maximum(beliefs[rows, truth], _LEAST_BELIEF)), weights=weights)),
        calibration_error=calibration_error,
        calibration=bins,
        detection=_detection(case, every_answer),
        states=dict(zip(case.target.states, states, strict=True)),
        confusion=confusion.tolist(),
    )


def answers_of(case: Case, beliefs: Floats) -> Integers:
    """The likeliest state; in a tie, the normal one."""
    return np.where(beliefs[:, case.normal] >= beliefs.max(axis=1), case.normal, beliefs.argmax(axis=1))


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def median(values: list[float]) -> float | None:
    return float(np.median(values)) if values else None


def _state_scores(confusion: Floats, state: int, rows: int) -> StateScores:
    right, true, answered = confusion[state, state], confusion[state].sum(), confusion[:, state].sum()
    return StateScores(
        rows=rows,
        precision=ratio(right, answered),
        recall=ratio(right, true),
        f1=ratio(2 * right, true + answered),
    )


def _calibration(believed: Floats, came_true: Flags, weights: Floats) -> tuple[list[Bin], float]:
    """The bins, and the mean gap between belief and outcome."""
    bins = np.minimum((believed * _BINS).astype(int), _BINS - 1)
    totals, beliefs, outcomes = (np.bincount(bins, weights * each) for each in (1, believed, came_true))
    filled = [
        Bin(rows=int(rows), believed=float(belief / total), observed=float(outcome / total))
        for rows, total, belief, outcome in zip(np.bincount(bins), totals, beliefs, outcomes, strict=True)
        if rows
    ]
    return filled, float(np.abs(beliefs - outcomes).sum() / totals.sum())


def _detection(case: Case, answers: Integers) -> Detection:
    """An episode is detected at its first right answer. A false alarm is a run of one answer that is never right."""
    size, right = len(answers), answers == case.truth
    next_right = np.minimum.accumulate(np.append(np.where(right, np.arange(size), size), size)[::-1])[::-1]
    episodes = [each for own in case.episodes.values() for each in own if each.state != case.normal]
    detected = [(each, row) for each in episodes if (row := next_right[each.rows.start]) < each.rows.stop]
    delays = [(int(case.times[row]) - each.start) / SECOND for each, row in detected if each.start > -FOREVER]

    labelled = case.truth >= 0
    given, subjects = answers[labelled], case.begins.cumsum()[labelled]
    starts = np.flatnonzero(np.diff(given, prepend=-1) | np.diff(subjects, prepend=-1))
    ever_right = np.logical_or.reduceat(right[labelled], starts)
    return Detection(
        episodes=len(episodes),
        detected=len(detected),
        false_alarms=int((~ever_right & (given[starts] != case.normal)).sum()),
        median_seconds=median(delays),
        worst_seconds=max(delays, default=None),
    )
