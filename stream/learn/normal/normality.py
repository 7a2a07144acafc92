"""The distribution of normal rows, and how far from it rows that it has not seen lie."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from stream.learn.bins import Codes, Numbers
from stream.learn.calibrate import wander
from stream.learn.numeric.design import Layout
from stream.learn.numeric.estimation import resolutions_of
from stream.learn.numeric.rows import Flags
from stream.network.gaussian import ClusterInference, Fit

_STRETCHES = 10
"""Held out in turn. With fewer, a short history's fits would be much worse than the one that is written."""
_MOST_ROWS, _BLOCK = 100_000, 200
"""Those fits use about so many rows at most, in unbroken blocks."""
_SHRINKAGE = 1e-4
_NOISE = 0.003
"""The least noise of a sensor, as a share of its spread. A live feed is seldom as precise as an export."""
_STALE = 0.07
"""The same for a summary, as a share of a step between readings. One that missed a reading is a little out."""
_BAD_FOR = 9
"""A bad stretch lasts at least about half this many rows,"""
_BAD_BY = 3
"""in which the squared distance is this many times what nine in ten rows stay under."""
_MOST_BAD = 0.15


class Normality:
    def __init__(self, layout: Layout, kept: Flags) -> None:
        self.layout, self.kept = layout, kept
        self.tails = max(2.0 * len(layout.rows.names), 10)
        self._stretches = np.minimum((kept.cumsum() - 1).clip(0) * _STRETCHES // kept.sum(), _STRETCHES - 1)

    def fitted(self, rows: Flags) -> tuple[Numbers, Numbers]:
        """Each mode's means and covariances.

        A sensor that wandered will go where history has not been. Its readings and their averages get a further, shared
        variance, so that it is judged by its steps and not by its level.
        """
        layout, moments = self.layout, self.layout.moments(rows)
        values, modes = layout.rows.filled[:, rows], layout.modes.codes[rows]
        rest, size = values - moments.means[modes, : len(values)].T, len(values)
        spreads, shares = rest.std(axis=1) * (np.ptp(values, axis=1) > 0), np.array([wander(each) for each in rest])
        if layout.structure.baseline:  # there, long stretches differ by their subjects
            shares *= 0
        noise = _NOISE * np.where(spreads > 0, spreads, np.where(values[:, 0], np.abs(values[:, 0]), 1))
        covariances = moments.covariances(1, _SHRINKAGE, self._resolutions)
        sensors = np.arange(covariances.shape[1]) % size
        steps = np.minimum(np.diff(values, axis=1).std(axis=1), spreads)
        noises = np.hypot(noise[sensors], _STALE * steps[sensors] * (np.arange(len(sensors)) >= size))
        further = spreads**2 * _unseen(shares)
        return moments.means, covariances + np.diag(noises**2) + (sensors[:, None] == sensors) * further[sensors]

    @cached_property
    def squares(self) -> tuple[Numbers, Numbers, Numbers]:
        """Each held-out row's squared distance from its nearest mode, for each reading that it has: given its past,
        and by its levels alone. The third is its log density."""
        found = np.full((3, len(self.kept)), np.nan)
        for rows, changes, levels in self._held_out():
            if count := changes.count:
                densities = changes.log_density(self.tails) + np.log(self.layout.modes.shares)[:, None]
                nearest = changes.squares.min(axis=0) / count, levels.squares.min(axis=0) / count
                found[:, rows] = *nearest, np.logaddexp.reduce(densities, axis=0)
        return found[0], found[1], found[2]

    @cached_property
    def scale(self) -> float:
        """How much wider held-out rows are than those that were fitted."""
        squares = self.squares[0][self.kept]
        return max(float(np.nanmean(np.minimum(squares, np.nanquantile(squares, 0.95)))), 1.0)

    def distances(self, by_level: bool) -> Numbers:
        """Of each kept reading from what the others predict, by number and row."""
        values = self.layout.rows.values
        distances, priors = np.full(values.shape, np.nan), np.log(self.layout.modes.shares)[:, None]
        for rows, changes, levels in self._held_out(self.scale):
            distances[:, rows] = (levels if by_level else changes).predict(priors, np.nan_to_num(values[:, rows]))[2]
        return np.where(np.isnan(values), np.nan, distances)[:, self.kept]

    def bad_rows(self) -> Flags:
        """Those in stretches that are far stranger than the rest, unless there are too many to be exceptions."""
        bad = np.zeros(len(self.kept), bool)
        for squares in self.squares[:2]:
            usual = max(np.nanquantile(squares, 1 - _MOST_BAD), 1.5)
            typical = pd.Series(squares).rolling(_BAD_FOR, min_periods=_BAD_FOR // 2, center=True).median()
            near = (typical > _BAD_BY * usual).rolling(_BAD_FOR, min_periods=1, center=True).max().to_numpy() > 0
            bad |= near if (bad | near).mean() <= _MOST_BAD else False
        return bad

    @cached_property
    def _resolutions(self) -> Numbers:
        """A switch, or a column that never changed, is not a rounded amount."""
        values = self.layout.rows.values
        return np.where([len(np.unique(each[~np.isnan(each)])) > 2 for each in values], resolutions_of(values), 1e-25)

    def _held_out(self, scale: float = 1) -> Iterator[tuple[Codes, Fit, Fit]]:
        for stretch, (means, covariances) in enumerate(self._folds):
            inference = ClusterInference(self.layout.cluster(means, scale * covariances, self.tails))
            for rows, values, trust in self.layout.batches(self._stretches == stretch):
                yield rows, inference.fit(values, trust), inference.fit(values, inference.without_averages(trust))

    @cached_property
    def _folds(self) -> list[tuple[Numbers, Numbers]]:
        blocks = np.arange(len(self.kept)) // _BLOCK
        sample = self.kept & (blocks % (1 + len(blocks) // _MOST_ROWS) == 0)
        return [self.fitted(sample & (self._stretches != stretch)) for stretch in range(_STRETCHES)]


def _unseen(shares: Numbers) -> Numbers:
    """How many times its own variance a sensor may yet wander, by the share of that which lies between long stretches.

    Under a third, history has seen its level many times over. Above a half, it has had only a look or two.
    """
    return np.minimum(4 * (shares / (1.05 - shares)) ** 6, 200)
