"""Scoring a model on rows that it was not fitted to.

The rows of each state of the label are cut, in their order, into a few stretches. Each stretch is answered by a model
from the others. So every state is both learnt and tested, even one that history shows once, and since a stretch is
long, a row's neighbours do not give it away.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from stream.learn.bins import Codes, Numbers
from stream.learn.columns import Column
from stream.learn.tables import count

STRETCHES = 4
_LUCK = 0.05
"""The loss of one episode is known no better than this. So few episodes settle only wide differences."""
_CERTAINTY = 0.1
"""How much the log loss counts beside the Brier score, which hardly tells 0.99 from 0.9999."""


def stretches_of(label: Column) -> Codes:
    """For each row. One with no label goes with the row before."""
    stretches = np.full(len(label.codes), np.nan)
    for state in range(len(label.states)):
        own = np.flatnonzero(label.codes == state)
        stretches[own] = np.arange(len(own)) * STRETCHES // max(len(own), 1)
    return pd.Series(stretches).ffill().fillna(0).to_numpy(np.intp)


@dataclass(frozen=True)
class HeldOut:
    """A model's beliefs, by state and row."""

    label: Column
    stretches: Codes
    beliefs: Numbers

    @cached_property
    def losses(self) -> Numbers:
        """Each stretch's part of the mean loss."""
        right = self.beliefs[self.label.codes, np.arange(len(self.stretches))]
        losses = (self.beliefs**2).sum(axis=0) - 2 * right + 1 - _CERTAINTY * np.log(np.maximum(right, 1e-6))
        return np.asarray(self._by_stretch(losses) / self._by_stretch(1).sum())

    @property
    def loss(self) -> float:
        return float(self.losses.sum())

    def beats(self, other: "HeldOut", margin: float) -> bool:
        """Whether it saves that share of the loss, more than luck would, and not all of it in one stretch."""
        gains = other.losses - self.losses
        return bool(gains.sum() > max(margin * other.loss, self.luck, gains.max()))

    @cached_property
    def luck(self) -> float:
        """Losses that differ by less than this cannot be told apart."""
        return _LUCK / (1 + np.count_nonzero(np.diff(self.label.codes[self.label.codes >= 0])))

    def accuracies(self) -> tuple[float, float]:
        """Over all the rows, and in the worst stretch."""
        right, totals = self._by_stretch(self.beliefs.argmax(axis=0) == self.label.codes), self._by_stretch(1)
        return float(right.sum() / totals.sum()), float((right[totals > 0] / totals[totals > 0]).min())

    def commonest(self) -> float:
        """The accuracy of always guessing the commonest state."""
        totals = count([self.label])
        return float(totals.max() / totals.sum())

    def confusion(self) -> Numbers:
        """How the true label is spread when the model is in each state, by EM, with a prior that it is right."""
        size, known = len(self.beliefs), self.label.codes >= 0
        beliefs, truth = self.beliefs[:, known], self.label.codes[known]
        counts = np.eye(size)[truth] * self.label.weighed()[known, None]
        table = 0.9 * np.eye(size) + 0.1 / size
        for _ in range(50):
            shares = beliefs * table[:, truth] + 1e-300
            table = (shares / shares.sum(axis=0)) @ counts + 5 * np.eye(size) + 0.5 / size
            table /= table.sum(axis=1, keepdims=True)
        return np.asarray(table)

    def _by_stretch(self, amounts: np.ndarray | int) -> Numbers:
        weights = self.label.weighed() * (self.label.codes >= 0) * amounts
        return np.bincount(self.stretches, weights, STRETCHES).astype(float)
