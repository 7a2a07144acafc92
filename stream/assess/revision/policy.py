"""What a revision or a return must respect, beside the check that asks for it."""

from collections.abc import Iterable, Mapping

from stream.assess.address import Key
from stream.assess.beliefs import Supposition
from stream.assess.context import Context
from stream.assess.revision.checks import Check, Conflict, Constraint, Impossible
from stream.assess.revision.search import Moves
from stream.model import OWN, Level


class Stability:
    """Those of the conflict, impossible and constraint checks that moving these keys must not break."""

    def __init__(self, context: Context, keys: Iterable[Key]) -> None:
        model, group = context.model, context.compiled.logic.group
        groups = {group(name) for source, name in keys if source or name not in model.network}
        checks: list[Check] = [Conflict(context, each) for each in groups]
        checks += [Constraint(context, position) for position in range(len(model.constraints))]
        checks.append(Impossible(context, ""))
        self._beliefs = context.beliefs
        self._passing = [check for check in checks if check.passes()]

    def holds_at(self, moves: Moves) -> bool:
        with self._beliefs.supposing(moves):
            return all(check.passes() for check in self._passing)


def overturned(context: Context, key: Key, leaves: int, revision: Moves) -> bool:
    """Whether the reports as a whole overturn a level: the state that it favours is less likely than not.

    That is judged at the level itself or, since a certain one admits no doubt, with the revision made. Where the new
    level is certain too it would settle the question by itself, so then nothing is assumed.
    """
    ladder = context.model.defaults[key[1]]
    judged_at: Supposition = {key: leaves}
    if ladder[leaves].is_certain:
        judged_at = {**revision, key: OWN} if ladder[revision.get(key, context.level(key))].is_certain else revision
    with context.beliefs.supposing(judged_at):
        return _is_unlikely(context, key[1], ladder[leaves])


def in_doubt(context: Context) -> dict[Key, bool]:
    """The defaults that can move and whose level is overturned, or is certain and so cannot be judged yet (True)."""
    levels, doubted = context.state.levels, dict[Key, bool]()
    for name, ladder in context.model.defaults.items():
        position = levels.level(key := (None, name), 0)
        level = ladder[position]
        if position + 1 < len(ladder) and (level.is_certain or _is_unlikely(context, name, level)):
            doubted[key] = level.is_certain
    return {key: certain for key, certain in doubted.items() if not levels.is_pinned(key)}


def is_overturned_yet(context: Context, doubted: Mapping[Key, bool]) -> bool:
    """Whether any of those in doubt is overturned. A certain one is tried alone, and then with all the others."""
    if not all(doubted.values()):
        return True
    together = {key: context.level(key) + 1 for key in doubted}
    for key, below in together.items():
        alone = ({key: level} for level in range(below, len(context.model.defaults[key[1]])))
        if any(overturned(context, key, below - 1, revision) for revision in alone):
            return True
    return len(together) > 1 and any(overturned(context, key, below - 1, together) for key, below in together.items())


def _is_unlikely(context: Context, name: str, level: Level) -> bool:
    """A level that favours no single state has nothing to defend."""
    if level.favoured is None or (numbers := context.beliefs.probabilities(name)) is None:
        return True
    return numbers[level.favoured] < 0.5 - 1e-9
