"""The hidden states of history's rows: stages within each state of the label, and operating modes across them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream.learn.bins import Codes, Numbers
from stream.learn.numeric.rows import Rows

MOST_MODES = 8
_CLUSTERED_ROWS = 3000
_LEAST_ROWS = 20
"""Of a stage or a mode."""
_UNSEEN_CHANGES = 0.5
"""Each state is taken to have changed this many times more than history shows, so that no change is ruled out."""


@dataclass(frozen=True)
class Chain:
    """A hidden variable, with its state in each row; -1 where that is not known."""

    codes: Codes
    size: int
    rows: Rows

    @cached_property
    def shares(self) -> Numbers:
        known = self.codes >= 0
        counts = np.bincount(self.codes[known], self.rows.label.weighed()[known], self.size) + 0.5
        return np.asarray(counts / counts.sum())

    @cached_property
    def first(self) -> Numbers:
        """Its table in a subject's first step. A new subject may be met at any point of its life."""
        starts = self.codes[(np.diff(self.rows.subjects, prepend=-1) != 0) & (self.codes >= 0)]
        if not np.isfinite(self.rows.waits).any():
            return self.shares
        counts = np.bincount(starts, minlength=self.size) + max(len(starts), 20) * self.shares
        return np.asarray(counts / counts.sum())

    @cached_property
    def then(self) -> Numbers:
        """Its table in each later step. Between labels that are some steps apart, one step has the change."""
        known = np.flatnonzero(self.codes >= 0)
        steps = np.diff(np.minimum(self.rows.waits, 1e9).cumsum()[known])
        near = steps <= 3 * np.median(steps[steps < 1e9]) if (steps < 1e9).any() else np.zeros(len(steps), bool)
        before, after = self.codes[known[:-1]][near], self.codes[known[1:]][near]
        counts = np.bincount(before * self.size + after, minlength=self.size**2).reshape(self.size, self.size)
        stays = np.diag(np.bincount(before, steps[near] - 1, self.size))
        table = counts + stays + _UNSEEN_CHANGES * (self.shares + 1 / self.size) / 2
        return np.asarray(table / table.sum(axis=1, keepdims=True))


def stages_of(rows: Rows, most: int) -> tuple[Chain, Codes]:
    """Each state of the label cut up by how soon it will end, and the state of the label that each stage is in.

    The last stage lasts a third as long as the briefest state, and each before it twice as long as the next. A state
    that mostly lasts until its subject's log ends, such as failing, is cut up by how long it has lasted.
    """
    labels, classes = rows.label.codes, len(rows.label.states)
    if most == 1:
        return Chain(labels, classes, rows), np.arange(classes)
    known = np.flatnonzero(labels >= 0)
    is_first = np.diff(rows.subjects[known], prepend=-1) != 0
    begins = is_first | (np.diff(labels[known], prepend=-1) != 0)
    episodes, starts = begins.cumsum() - 1, np.flatnonzero(begins)
    ends = np.append(starts[1:], len(known))
    has_end = ~np.append(is_first, True)[ends][episodes]
    since, left = known - known[starts][episodes], known[ends - 1][episodes] - known
    own = [labels[known] == state for state in range(classes)]
    briefest = min(np.median((since + left)[each]) for each in own if each.any())
    edges = max(briefest / 3, 1) * 2.0 ** np.arange(most - 1)

    codes, owners = np.full(len(labels), -1), list[int]()
    for state, each in enumerate(own):
        by_end = each.any() and has_end[each].mean() > 0.5
        parts = np.searchsorted(edges, np.where(has_end, left, np.inf)[each] if by_end else since[each], "right")
        common = np.flatnonzero(np.bincount(parts, minlength=1) >= _LEAST_ROWS)
        parts = np.minimum(np.searchsorted(common, parts), max(len(common) - 1, 0))
        codes[known[each]] = len(owners) + (parts.max(initial=0) - parts if by_end else parts)
        owners += [state] * (parts.max(initial=0) + 1)
    return Chain(codes, len(owners), rows), np.array(owners)


def modes_of(rows: Rows) -> Chain | None:
    """The clusters of the readings, by k-means, with the number that Caliński and Harabasz's index favours."""
    from sklearn.cluster import KMeans  # slow to import
    from sklearn.metrics import calinski_harabasz_score

    points = rows.filled.T
    points = (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1e-300)
    sample = np.random.default_rng(0).permutation(points)[:_CLUSTERED_ROWS]
    counts = range(
        2, min(MOST_MODES, len(np.unique(sample.round(6), axis=0)) - 1, len(sample) // (2 * _LEAST_ROWS)) + 1
    )
    fits = [KMeans(count, n_init=2, random_state=0).fit(sample) for count in counts]
    fits = [each for each in fits if np.bincount(each.labels_).min() >= _LEAST_ROWS]
    if not fits:
        return None
    best = max(fits, key=lambda each: calinski_harabasz_score(sample, each.labels_))
    return Chain(best.predict(points).astype(np.intp), best.n_clusters, rows)
