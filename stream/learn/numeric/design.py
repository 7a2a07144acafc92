"""The choices that make a model of numbers, and history as one such model sees it."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stream.learn.bins import Codes, Numbers
from stream.learn.columns import Column
from stream.learn.learned import Namer
from stream.learn.numeric.estimation import Moments, moments_of
from stream.learn.numeric.rows import Flags, Rows
from stream.learn.numeric.states import Chain, modes_of, stages_of
from stream.model.clusters import Cluster
from stream.model.variable import Gaussian, Summary, Variable
from stream.network.gaussian import Trust

_PATTERNS = 24
"""Of gaps. Each costs a matrix inversion for every case."""
_ROWS_AT_ONCE = 256


class Structure(NamedTuple):
    memory: int = 0
    """The readings in each sensor's moving average; 0 for none."""
    baseline: int = 0
    stages: int = 1
    """At most, in each state of the label."""
    has_modes: bool = False
    has_previous: bool = False
    """Whether each sensor's last reading is a summary too, beside its average.

    The two together give its slope, but only if neither is stale or newly begun. So those of a sensor that is read in
    nearly every step are `steady`.
    """


class Design(NamedTuple):
    structure: Structure
    pooling: float = 0.5
    shrinkage: float = 0.01
    tails: float = 5


@dataclass(frozen=True)
class Layout:
    rows: Rows
    structure: Structure

    @cached_property
    def _stages(self) -> tuple[Chain, Codes]:
        return stages_of(self.rows, self.structure.stages)

    @property
    def stages(self) -> Chain:
        return self._stages[0]

    @property
    def owners(self) -> Codes:
        """The state of the label that each stage is in."""
        return self._stages[1]

    @cached_property
    def modes(self) -> Chain:
        return (self.structure.has_modes and modes_of(self.rows)) or Chain(
            np.zeros(len(self.rows), np.intp), 1, self.rows
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.stages.size, self.modes.size

    @cached_property
    def cases(self) -> Column:
        """Each row's stage and mode together."""
        codes = np.where(self.stages.codes < 0, -1, self.stages.codes * self.modes.size + self.modes.codes)
        return Column("", ("",) * (self.stages.size * self.modes.size), codes, weights=self.rows.label.weights)

    @property
    def summaries(self) -> list[Summary]:
        """Those that each number has."""
        structure = self.structure
        kinds = (int(structure.has_previous), False), (structure.memory, False), (structure.baseline, True)
        return [Summary("", over, is_baseline) for over, is_baseline in kinds if over]

    @cached_property
    def values(self) -> Numbers:
        """By member and row: the numbers, and then each kind of summary of them."""
        rows = self.rows
        return np.vstack(
            [
                rows.values,
                *((rows.baselines if each.is_baseline else rows.averages)(each.over) for each in self.summaries),
            ]
        )

    @cached_property
    def _is_whole(self) -> Flags:
        return np.asarray(~np.isnan(self.values).any(axis=0))

    def moments(self, rows: Flags) -> Moments:
        """Of those rows. The few in which a summary is still unknown are left out, as they would only be gaps."""
        rows = rows & (self.stages.codes >= 0)
        if (whole := rows & self._is_whole).sum() > 0.8 * rows.sum():
            rows = whole
        return moments_of(self.values[:, rows], self.stages.codes[rows], self.modes.codes[rows], self.shape)

    def cluster(self, means: Numbers, covariances: Numbers, tails: float) -> Cluster:
        kinds = [Variable("", (), gaussian=Gaussian(summary=each)) for each in (None, *self.summaries)]
        members = tuple(kind for kind in kinds for _ in self.rows.values)
        return Cluster(members, (), means, covariances, tails, 1, 0)

    def variables(
        self, parents: Sequence[Variable], means: Numbers, sds: Numbers, counters: Collection[str], new_name: Namer
    ) -> list[Variable]:
        """The members, whose means and sds are by case."""
        members = [(name, Gaussian(is_counter=name in counters)) for name in self.rows.names]
        for summary in self.summaries:
            word = "baseline" if summary.is_baseline else "average" if summary.over > 1 else "before"
            members += [
                (new_name(f"{name} {word}"), Gaussian(summary=replace(summary, subject=name, steady=steady)))
                for name, steady in zip(self.rows.names, self._steady(summary), strict=True)
            ]
        names, shape = tuple(each.name for each in parents), [len(each.states) for each in parents]
        return [
            Variable(name, (), names, gaussian=replace(gaussian, mean=mean.reshape(shape), sd=sd.reshape(shape)))
            for (name, gaussian), mean, sd in zip(members, means.T, sds.T, strict=True)
        ]

    def batches(self, rows: Flags) -> Iterator[tuple[Codes, Numbers, Trust]]:
        """Those rows, some at a time, with their values and which of them are known."""
        patterns, trusts, values = self._patterns
        for pattern, trust in enumerate(trusts):
            own = np.flatnonzero(rows & (patterns == pattern))
            for start in range(0, len(own), _ROWS_AT_ONCE):
                some = own[start : start + _ROWS_AT_ONCE]
                yield some, values[:, some], trust

    def _steady(self, summary: Summary) -> list[int]:
        """For each number."""
        if summary.is_baseline or not self.structure.has_previous:
            return [0] * len(self.rows.names)
        is_regular = self.rows.unsteady(1).mean(axis=1) < 0.25
        return [int(each) * (1 if summary.over == 1 else 2 * summary.over) for each in is_regular]

    @cached_property
    def _patterns(self) -> tuple[Codes, list[Trust], Numbers]:
        """In a row whose pattern of gaps is rare, they are filled from the latest readings, which is near enough."""
        known = ~np.isnan(self.values)
        for own, summary in zip(np.split(known, 1 + len(self.summaries))[1:], self.summaries, strict=True):
            if any(steady := self._steady(summary)):
                own &= ~(self.rows.unsteady(max(steady)) & (np.array(steady)[:, None] > 0))
        keys = [each.tobytes() for each in np.ascontiguousarray(known.T)]
        common = [bytes([1] * len(known)), *(key for key, _ in Counter(keys).most_common(_PATTERNS))]
        places = {key: place for place, key in enumerate(common)}
        latest = np.tile(self.rows.filled, (1 + len(self.summaries), 1))
        trusts = [tuple(map(float, key)) for key in common]
        return np.array([places.get(key, 0) for key in keys]), trusts, np.where(known, self.values, latest)
