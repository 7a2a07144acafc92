"""Whether a source that many PIRs share can still be believed.

It becomes a suspect when, over one stretch of its reports:

- They are at odds with the other evidence: its own recent habits predict them far better than the other reports on the
  same PIRs do. This is Page's cumulative sum, which also says when the stretch began.
- Those habits are neither its earlier ones, nor what the model expects of a sound source.

A real event across the fleet looks like that too, to the first source that sees it. So it is discredited only if the
sources that reflect the same causes then go on as before, and do not bear it out on the PIRs that it has spoken of.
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
"""The reports that other sources must have made since it became a suspect. Earlier ones may predate an event.

It takes four times as many if few of them are on the PIRs that it has spoken of.
"""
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
    said: dict[int, int] = {}
    """The state that it last named in the stretch, by the hash of the PIR."""
    others: dict[str, list[float]] | None = None
    """While it is a suspect: by variable, the other sources' habits when it became one."""
    dissent: float = 0.0
    """Since then, how far the others have gone against its word. It falls if they bear it out."""
    compared: int = 0
    """The reports that this rests on."""
    faulty: list[float] | None = None
    """While it is discredited, what it said in the stretch that showed that."""

    def note(self, sighting: Sighting) -> None:
        state, chance = sighting.state, max(sighting.chance, 1e-3)
        if not self.score or (self.others is None and self.faulty is None and sum(self.recent) >= _LONGEST):
            self.score = 0
            self.since, self.recent, self.said = sighting.time, [0.0] * len(self.habits), {}
        if self.faulty is None:
            self.habits[state] += 1
            gain = log((self.recent[state] + 1 / len(self.habits) + chance) / (sum(self.recent) + 2) / chance)
        else:
            gain = log(chance * (sum(self.faulty) + 1) / (self.faulty[state] + 1 / len(self.habits)))
        self.recent[state] += 1
        if self.faulty is None and (len(self.said) < _LONGEST or sighting.pir in self.said):
            self.said[sighting.pir] = state
        self.score = min(max(self.score + gain, 0), 2 * _AT_ODDS)

    def is_suspect(self, usual: Counts) -> bool:
        is_at_odds = self.faulty is None and self.score > _AT_ODDS and len(self.said) >= _PIRS
        if not is_at_odds or _change([10 * each for each in usual], self.recent) < 3:
            return False
        return _change(less(self.habits, self.recent), self.recent) > _CHANGED

    @property
    def has_recovered(self) -> bool:
        """The other reports now predict it far better than its faulty habits do."""
        return self.faulty is not None and self.score > _AT_ODDS and sum(self.recent) >= _PROBATION

    def suspect(self, others: dict[str, list[float]]) -> None:
        self.others, self.dissent, self.compared = others, 0.0, 0

    def hear(self, state: int, usual: Sequence[float], given_its_word: Sequence[float]) -> None:
        """Another source has named a state on a PIR that this suspect has spoken of, with these chances.

        If the suspect is broken, the usual ones predict it better. Half of the gain that this would bring is taken off.
        """
        gains = [log(max(one, 1e-3) / max(other, 1e-3)) for one, other in zip(usual, given_its_word, strict=True)]
        self.compared += 1
        self.dissent += gains[state] - sum(chance * gain for chance, gain in zip(usual, gains, strict=True)) / 2

    def stands_alone(self, others: Mapping[str, Counts]) -> bool:
        """Of a suspect. `others` are the other sources' habits now."""
        stretches = [(before, less(others[name], before)) for name, before in (self.others or {}).items()]
        changes, heard = [_change(*each) for each in stretches], sum(sum(recent) for _, recent in stretches)
        if sum(changes) > _CHANGED or heard >= _LONGEST:
            self.clear()
        is_heard = self.others is not None and heard >= _TESTIMONY * (1 if self.compared >= _TESTIMONY / 3 else 4)
        return is_heard and self.dissent >= 0 and sum(changes) < -1 and max(changes) < 1

    def clear(self) -> None:
        self.score, self.others = 0, None

    def discredit(self) -> None:
        self.habits, self.faulty = less(self.habits, self.recent), self.recent
        self.clear()

    def restore(self) -> None:
        self.faulty = None
        self.clear()


def less(counts: Counts, others: Counts) -> list[float]:
    return [max(one - other, 0) for one, other in zip(counts, others, strict=True)]


def _change(before: Counts, after: Counts) -> float:
    """The log Bayes factor for two different sets of frequencies, against one."""

    def evidence(counts: Counts) -> float:
        return sum(lgamma(each + 0.5) for each in counts) - lgamma(sum(counts) + len(counts) / 2)

    together = [one + other for one, other in zip(before, after, strict=True)]
    return evidence(before) + evidence(after) - evidence(together) - evidence([0] * len(before))
