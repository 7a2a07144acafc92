"""Whether a source that many PIRs share can still be believed.

It is discredited when three things hold over one stretch of its reports:

- They are at odds with the other evidence: its own recent habits predict them far better than the other reports on the
  same PIRs do. This is Page's cumulative sum, which also says when the stretch began.
- It has changed its habits.
- The other sources that reflect the same causes have not changed theirs. In a real event across the fleet they would.
"""

from collections.abc import Mapping, Sequence
from math import lgamma, log

from msgspec import Struct

from stream.assess.fleet.link import Sighting

Counts = Sequence[float]
"""Of reports, by the state that they name."""

_AT_ODDS, _CHANGED = 20, 10
"""Log likelihood ratios."""
_PIRS = 10
_TESTIMONY = 60
"""The reports that other sources must have made in the stretch."""
_LONGEST = 400
"""A stretch of this many reports that has come to nothing is given up, or it would dilute a real fault."""
_PROBATION = 30
"""The fewest reports over which a source can show that it has recovered."""


class Credit(Struct, gc=False):
    habits: list[float]
    """Its reports while it was believed, with a few that the model's prior stands for."""
    score: float = 0.0
    since: int = 0
    recent: list[float] = []
    """Its reports in the stretch."""
    pirs: list[int] = []
    others: dict[str, list[float]] = {}
    """By variable, the other sources' habits when the stretch began."""
    faulty: list[float] | None = None
    """While it is discredited, what it said in the stretch that showed that."""

    def note(self, sighting: Sighting) -> bool:
        """Gives whether a stretch has just begun."""
        state, chance, begins = sighting.state, max(sighting.chance, 1e-3), not self.score
        if begins:
            self.since, self.recent, self.pirs = sighting.time, [0.0] * len(self.habits), []
        if self.faulty is None:
            self.habits[state] += 1
            gain = log((self.recent[state] + 1 / len(self.habits) + chance) / (sum(self.recent) + 2) / chance)
        else:
            gain = log(chance * (sum(self.faulty) + 1) / (self.faulty[state] + 1 / len(self.habits)))
        self.recent[state] += 1
        if len(self.pirs) < _PIRS and sighting.pir not in self.pirs:
            self.pirs.append(sighting.pir)
        self.score = min(max(self.score + gain, 0), 2 * _AT_ODDS)
        return begins and self.score > 0

    @property
    def is_suspect(self) -> bool:
        return self.faulty is None and self.score > _AT_ODDS and len(self.pirs) >= _PIRS

    @property
    def has_recovered(self) -> bool:
        """The other reports now predict it far better than its faulty habits do."""
        return self.faulty is not None and self.score > _AT_ODDS and sum(self.recent) >= _PROBATION

    def stands_alone(self, others: Mapping[str, Counts]) -> bool:
        """Of a suspect. `others` are the other sources' habits now."""
        stretches = [(before, less(others[name], before)) for name, before in self.others.items()]
        changes = [_change(*each) for each in stretches]
        is_heard = sum(sum(recent) for _, recent in stretches) >= _TESTIMONY
        has_changed = _change(less(self.habits, self.recent), self.recent) > _CHANGED
        if has_changed and is_heard and sum(changes) < 0 and max(changes) < 2:
            return True
        if sum(changes) > _CHANGED or (is_heard and sum(self.recent) >= _LONGEST):
            self.score = 0
        return False

    def discredit(self) -> None:
        self.habits, self.faulty, self.score = less(self.habits, self.recent), self.recent, 0

    def restore(self) -> None:
        self.faulty, self.score = None, 0


def less(counts: Counts, others: Counts) -> list[float]:
    return [max(one - other, 0) for one, other in zip(counts, others, strict=True)]


def _change(before: Counts, after: Counts) -> float:
    """The log Bayes factor for two different sets of frequencies, against one."""

    def evidence(counts: Counts) -> float:
        return sum(lgamma(each + 0.5) for each in counts) - lgamma(sum(counts) + len(counts) / 2)

    together = [one + other for one, other in zip(before, after, strict=True)]
    return evidence(before) + evidence(after) - evidence(together) - evidence([0] * len(before))
