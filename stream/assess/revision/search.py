"""Isolation and recovery: which defaults a failed check is sensitive to, and the least revision that passes it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import combinations, groupby, islice, product
from typing import NamedTuple

from stream.assess.address import DISCOUNTED, Key
from stream.assess.revision.checks import Check
from stream.assess.revision.nogoods import without_rivals
from stream.assess.revision.wording import change_of
from stream.messages.events import Alternative, Change, Rank
from stream.network import rounded

EXACT_SIZE, EXACT_AMONG = 3, 8
_WITH_TIES = 12
_ALTERNATIVES = 5
TIE = 1e-9
_GAIN = 1e-6
"""Any less may be rounding."""

Moves = Mapping[Key, int]
"""A revision or a return: the new level of each default or channel that it moves."""


class Weighed(NamedTuple):
    moves: Moves
    value: float
    passes: bool


def lower_levels(check: Check, key: Key) -> range:
    """The levels to which a check may move a default or a channel."""
    context = check.context
    last = len(context.model.defaults[key[1]]) - 1 if key[0] is None else DISCOUNTED
    return range(0) if context.state.levels.is_pinned(key) else range(context.level(key) + 1, last + 1)


def movable(check: Check, keys: Iterable[Key]) -> list[Key]:
    return [key for key in keys if lower_levels(check, key)]


def isolate(check: Check, candidates: Sequence[Key]) -> dict[Key, float]:
    """The candidates' sensitivities, highest first."""
    sensitivities = [rounded(each) if each > 1e-18 else 0.0 for each in check.sensitivities(candidates)]
    return dict(sorted(zip(candidates, sensitivities, strict=True), key=lambda pair: -pair[1]))


class Search:
    """`allowed` is asked of each revision that passes the check."""

    def __init__(
        self, check: Check, candidates: Sequence[Key], allowed: Callable[[Moves], bool] = lambda _: True
    ) -> None:
        self.check = check
        self.ranking = isolate(check, candidates)
        self.weighed: list[Weighed] = []
        self._allowed = allowed

    def recover(self) -> Moves | None:
        """The fewest defaults, then the fewest steps, then the best value. Ties are made together or not at all."""
        if passing := self._exact(self.ranking, self._likeliest()):
            return self._together(passing)
        if len(self.ranking) <= EXACT_SIZE or not (found := self._greedy()):
            return None
        # Where sensitivities tell nothing apart, it is only now known which defaults matter.
        if len(found) <= _WITH_TIES and (passing := self._exact((), found)):
            return self._together(passing)
        return found if self._weigh(found).passes else None

    def improve(self, eligible: Callable[[Moves], bool]) -> Moves | None:
        """After `recover` has failed: the least of the revisions that it weighed which at least bettered the value."""
        check = self.check
        goal = check.cost(check.value()) - _GAIN

        def steps(each: Weighed) -> tuple[int, int]:
            return len(each.moves), sum(level - check.context.level(key) for key, level in each.moves.items())

        def will_do(each: Weighed) -> bool:
            return check.cost(each.value) < goal and eligible(each.moves) and self._allowed(each.moves)

        for _, equals in groupby(sorted(self.weighed, key=steps), key=steps):
            if better := [*filter(will_do, equals)]:
                return self._together(better, will_do)
        return None

    def ranks(self) -> list[Rank]:
        return [
            {"variable": variable, "source": source, "sensitivity": sensitivity}
            for (source, variable), sensitivity in islice(self.ranking.items(), EXACT_AMONG)
        ]

    def alternatives(self, chosen: Moves) -> list[Alternative]:
        """The least of the other revisions that were weighed. Ask before the chosen one is made."""
        check = self.check
        distinct = {frozenset(each.moves.items()): each for each in self.weighed}
        others = [each for each in distinct.values() if each.moves and each.moves != chosen]
        others.sort(key=lambda each: (len(each.moves), round(check.cost(each.value), 9)))
        return [
            {"changes": self._changes(each.moves), "value": check.shown(each.value), "passes": each.passes}
            for each in others[:_ALTERNATIVES]
        ]

    def _changes(self, moves: Moves) -> list[Change]:
        context = self.check.context
        return [change_of(context.compiled, key, context.level(key), level) for key, level in moves.items()]

    def _weigh(self, moves: Moves) -> Weighed:
        with self.check.beliefs.supposing(moves):
            value = self.check.value()
        self.weighed.append(Weighed(moves, value, self.check.accepts(value) and self._allowed(moves)))
        return self.weighed[-1]

    def _together(
        self, passing: list[Weighed], will_do: Callable[[Weighed], bool] = lambda each: each.passes
    ) -> Moves | None:
        best = min(self.check.cost(each.value) for each in passing)
        tied = [each.moves for each in passing if self.check.cost(each.value) <= best + TIE]
        if len(tied) == 1:
            return tied[0]
        union: dict[Key, int] = {}
        for moves in tied:
            union |= {key: max(level, union.get(key, 0)) for key, level in moves.items()}
        return union if will_do(self._weigh(union)) else None

    def _tiers(self) -> list[list[Key]]:
        """The ranking, with equally sensitive candidates together, so that none is blamed for its name."""
        return [list(keys) for _, keys in groupby(self.ranking, key=self.ranking.__getitem__)]

    def _likeliest(self) -> list[Key]:
        likeliest: list[Key] = []
        for tier in self._tiers():
            if len(likeliest) >= EXACT_AMONG or len(likeliest) + len(tier) > _WITH_TIES:
                break
            likeliest += tier
        return likeliest

    def _exact(self, alone: Collection[Key], together: Collection[Key]) -> list[Weighed]:
        """The revisions that pass, of the least size and number of steps at which any does."""
        lower = {key: list(enumerate(lower_levels(self.check, key))) for key in (*alone, *together)}
        for size in range(1, EXACT_SIZE + 1):
            by_steps: dict[int, list[Moves]] = {}
            for keys in combinations(alone if size == 1 else together, size):
                for choice in product(*map(lower.__getitem__, keys)):
                    steps, levels = zip(*choice, strict=True)
                    by_steps.setdefault(sum(steps), []).append(dict(zip(keys, levels, strict=True)))
            for _, revisions in sorted(by_steps.items()):
                if passing := [weighed for moves in revisions if (weighed := self._weigh(moves)).passes]:
                    return passing
        return []

    def _greedy(self) -> Moves | None:
        """Beyond the exact search: go down the ranking until the check passes, then put back what is not needed."""
        check, best = self.check, self._weigh({})
        for tier in self._tiers():
            lower = {key: lower_levels(check, key) for key in tier}
            for step in range(max(map(len, lower.values()))):
                tried = self._weigh({**best.moves, **{key: each[: step + 1][-1] for key, each in lower.items()}})
                gains = check.cost(tried.value) < check.cost(best.value) - TIE
                if gains or (not step and check.cost(tried.value) <= check.cost(best.value) + TIE):
                    best = tried
                if check.accepts(best.value):
                    return self._pruned(best.moves)
        return None

    def _pruned(self, moves: Moves) -> Moves:
        def without(keys: Collection[Key]) -> Moves:
            return {key: level for key, level in moves.items() if key not in keys}

        def spare(keys: Collection[Key]) -> bool:
            with self.check.beliefs.supposing(without(set(keys))):
                return self.check.passes()

        return without(set(without_rivals([key for key in moves if spare([key])], spare)))
