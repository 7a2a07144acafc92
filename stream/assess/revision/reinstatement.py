"""Which revised defaults and discounted channels go back, and how far."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from stream.assess.address import DISCOUNTED, TRUSTED, Key
from stream.assess.context import Context
from stream.assess.revision.checks import Check, check_of
from stream.assess.revision.nogoods import contradicting, without_rivals
from stream.assess.revision.policy import Stability, overturned
from stream.assess.revision.search import Moves
from stream.assess.state import Ground

CALM_REPORTS = 20
"""How many of its reports in a row must be in no nogood before a discounted channel is trusted again."""


class Reinstatement:
    """Each goes back to the highest level at which the checks that moved it from there would pass."""

    def __init__(self, context: Context, keys: Collection[Key]) -> None:
        self._context = context
        self._keys = keys
        self._checks: dict[tuple[Key, int], list[Check] | None] = {}

    def find(self) -> Moves:
        units: list[Moves] = [alone for key in self._keys if (alone := self._alone(key))]
        for together in self._entangled(units):
            if not any(key in unit for unit in units for key in together) and self._can_return(together):
                units.append(together)

        def joined(numbers: Iterable[int]) -> Moves:
            return {key: level for number in numbers for key, level in units[number].items()}

        return joined(without_rivals(range(len(units)), lambda numbers: self._can_return(joined(numbers))))

    @cached_property
    def _stability(self) -> Stability:
        return Stability(self._context, self._keys)

    def _alone(self, key: Key) -> Moves | None:
        return next(filter(self._can_return, ({key: level} for level in range(self._context.level(key)))), None)

    def _entangled(self, units: list[Moves]) -> Iterator[Moves]:
        """Defaults may be able to return only all at once: those that one check moved, or all that are left."""
        left = [key for key in self._keys if not any(key in unit for unit in units)]
        by_check: dict[object, dict[Key, int]] = {}
        for key in left:
            by_check.setdefault(self._context.state.levels.stance(key).grounds[0].check, {})[key] = 0
        yield from (together for together in by_check.values() if len(together) > 1)
        if len(by_check) > 1:
            yield dict.fromkeys(left, 0)

    def _can_return(self, moves: Moves) -> bool:
        checks = []
        for move in moves.items():
            if move not in self._checks:
                self._checks[move] = self._sustaining(*move)
            if (sustaining := self._checks[move]) is None:
                return False
            checks += sustaining
        with self._context.beliefs.supposing(moves):
            if not all(check.passes() for check in checks):
                return False
        return self._stability.holds_at(moves)

    def _sustaining(self, key: Key, level: int) -> list[Check] | None:
        """The checks that must pass for it to go back to this level; None if it could not stay there."""
        context, grounds = self._context, self._context.state.levels.stance(key).grounds
        if key[0] is not None:
            return []
        if context.model.policy == "guarded" and any(ground.trigger == "distance" for ground in grounds):
            if level and not overturned(context, key, 0, {key: level}):
                return None
            if not overturned(context, key, level, {}):
                grounds = tuple(ground for ground in grounds if ground.trigger != "distance")
        return [check_of(ground, context) for ground in grounds if ground.level > level]


def inherited(context: Context, key: Key, grounds: Iterable[Ground]) -> list[Ground]:
    """Of the grounds of defaults that have just returned, those that pass only because this one is still revised.

    It takes them over. Otherwise it would return in its turn, and the same reports would go round for ever.
    """
    own = {ground.check for ground in context.state.levels.stance(key).grounds}
    passing = [ground for ground in grounds if ground.check not in own and check_of(ground, context).passes()]
    with context.beliefs.supposing({key: 0}):
        return [replace(each, level=context.level(key)) for each in passing if not check_of(each, context).passes()]


def calm_channels(context: Context, posted: Iterable[Key]) -> list[Key]:
    """Count a new report on each of these that is discounted, and give those that have been calm for long enough."""
    levels, calm = context.state.levels, []
    for key in posted:
        if (stance := levels.stance(key)).grounds and key[0] is not None and context.level(key) == DISCOUNTED:
            count = 0 if _in_nogood(context, key[0], key[1]) else stance.calm + 1
            levels.note(key, replace(stance, calm=count))
            if count >= CALM_REPORTS and stance.pin is None:
                calm.append(key)
    return calm


def _in_nogood(context: Context, source: str, variable: str) -> bool:
    """Whether a discounted channel's report is in a nogood of the kind for which the channel was discounted."""
    beliefs, stances = context.beliefs, context.state.levels.stances
    if beliefs.conflict(context.compiled.logic.group(variable)) and beliefs.in_nogood(source, variable):
        return True
    if stances[source, variable].grounds[-1].trigger != "impossible":
        return False
    with beliefs.supposing(
        {key: TRUSTED for key in stances if key[0] is not None and context.level(key) == DISCOUNTED}
    ):
        # The first nogood is usually enough to tell.
        return not beliefs.possible() and any(contradicting(context, [(source, variable)], most) for most in (1, 8))
