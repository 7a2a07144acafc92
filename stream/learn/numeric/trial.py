"""A design, tried on rows that it was not fitted to."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream.learn.bins import Codes, Numbers
from stream.learn.numeric.design import Design, Layout
from stream.learn.numeric.estimation import Moments, resolutions_of
from stream.learn.tables import count, diluted
from stream.learn.validation import STRETCHES, HeldOut, stretches_of
from stream.network.gaussian import ClusterInference, Trust

_LONG_WAIT = 10**6


class Weights(NamedTuple):
    weight: float
    level_weight: float
    doubts: tuple[float, ...]
    """For each sensor that has states, the share of its readings that say nothing."""


class Folds:
    """What the trials of one structure share."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.stretches = stretches_of(layout.rows.label)
        self.resolutions = resolutions_of(layout.rows.values)
        self.switch_logs = lru_cache(64)(self._switch_logs)

    @cached_property
    def moments(self) -> list[Moments]:
        """Each without one stretch."""
        return [self.layout.moments(self.stretches != stretch) for stretch in range(STRETCHES)]

    def filtered(self, logs: Numbers) -> tuple[Numbers, Numbers]:
        """The cases' probabilities before each row and after it. All three are by row, variant and case."""
        stages, modes, (order, waits) = self.layout.stages, self.layout.modes, self._course
        first, then = np.kron(stages.first, modes.first), np.kron(stages.then, modes.then)
        power = lru_cache(256)(lambda steps: np.linalg.matrix_power(then, int(min(steps, _LONG_WAIT))))
        after = np.exp(logs - logs.max(axis=2, keepdims=True)) + 1e-200
        before = np.broadcast_to(first, after.shape).copy()
        for (last, row), wait in zip(pairwise([0, *order.tolist()]), waits.tolist(), strict=True):
            if wait < np.inf:
                np.dot(after[last], power(wait), out=before[row])
            own = after[row]
            own *= before[row]
            own /= own.sum(axis=1, keepdims=True)
        return before, after

    @cached_property
    def _course(self) -> tuple[Codes, Numbers]:
        """The order in which the rows are answered, and the steps before each.

        If history has a run for each state and hardly a change, a model that never changes its mind would score best.
        So then each stretch's runs are joined end to end, as if they were one subject's.
        """
        rows = self.layout.rows
        known = np.flatnonzero(rows.label.codes >= 0)
        changes = np.count_nonzero((np.diff(rows.label.codes[known]) != 0) & (np.diff(rows.subjects[known]) == 0))
        if changes >= len(rows.label.states) - 1 or not np.isfinite(rows.waits).any():
            return np.arange(len(rows)), rows.waits
        order = np.argsort(self.stretches, kind="stable")
        return order, np.append(np.inf, np.where(np.isfinite(rows.waits[order]), rows.waits[order], 1)[1:])

    def _switch_logs(self, switch: int, doubt: float) -> Numbers:
        sensor, cases = self.layout.rows.switches[switch], self.layout.cases
        logs = np.zeros((len(sensor.codes), len(cases.states)))
        for stretch in range(STRETCHES):
            table = diluted(count([cases, sensor], np.flatnonzero(self.stretches != stretch)), doubt)
            own = (self.stretches == stretch) & (sensor.codes >= 0)
            logs[own] = np.log(table).T[sensor.codes[own]]
        return logs


class Trial:
    def __init__(self, folds: Folds, design: Design) -> None:
        self.folds, self.design = folds, design
        layout = folds.layout
        self._changes, self._levels = np.zeros((2, len(layout.rows), len(layout.cases.states)))
        for inference, rows, values, trust in self._batches():
            self._changes[rows] = inference.fit(values, trust).log_density(design.tails).T
            if design.structure.memory:
                self._levels[rows] = (
                    inference.fit(values, inference.without_averages(trust)).log_density(design.tails).T
                )

    def best(self, choices: Sequence[Weights], lenience: float = 0) -> tuple[Weights, HeldOut]:
        """With a `lenience` of 1, the first that cannot be told from the best."""
        layout = self.folds.layout
        owners = np.eye(len(layout.rows.label.states))[layout.owners.repeat(layout.modes.size)]
        beliefs = (self._filtered(choices)[1] @ owners).transpose(1, 2, 0)
        scores = [HeldOut(layout.rows.label, self.folds.stretches, each) for each in beliefs]
        enough = min(each.loss for each in scores) + lenience * scores[0].luck
        return next(pair for pair in zip(choices, scores, strict=True) if pair[1].loss <= enough)

    def priors(self, weights: Weights) -> Numbers:
        """By case and row, given the rows before."""
        return self._filtered([weights])[0][:, 0].T

    def distances(self, priors: Numbers, by_level: bool) -> Numbers:
        """Of each reading from its prediction, by number and row."""
        readings = self.folds.layout.rows.values
        distances = np.empty(readings.shape)
        for inference, rows, values, trust in self._batches():
            fit = inference.fit(values, inference.without_averages(trust) if by_level else trust)
            distances[:, rows] = fit.predict(np.log(priors[:, rows]), values[: len(readings)])[2]
        return np.where(np.isnan(readings), np.nan, distances)

    def _filtered(self, choices: Sequence[Weights]) -> tuple[Numbers, Numbers]:
        logs = np.empty((len(self._changes), len(choices), self._changes.shape[1]))
        for place, (weight, level_weight, doubts) in enumerate(choices):
            switches = sum(self.folds.switch_logs(switch, doubt) for switch, doubt in enumerate(doubts))
            logs[:, place] = weight * self._changes + level_weight * self._levels + switches
        return self.folds.filtered(logs)

    def _batches(self) -> Iterator[tuple[ClusterInference, Codes, Numbers, Trust]]:
        folds, design = self.folds, self.design
        for stretch, moments in enumerate(folds.moments):
            covariances = moments.covariances(design.pooling, design.shrinkage, folds.resolutions)
            inference = ClusterInference(folds.layout.cluster(moments.means, covariances, design.tails))
            for batch in folds.layout.batches(folds.stretches == stretch):
                yield inference, *batch
