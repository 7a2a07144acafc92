"""Revising for `distance`. `eager` looks at a step's own readings, and `guarded` at those that came earlier too."""

from collections.abc import Iterable, Mapping, Sequence
from heapq import nlargest

from stream.assess.address import Key
from stream.assess.context import Context
from stream.assess.revision.checks import Distance
from stream.assess.revision.policy import Stability, in_doubt, is_overturned_yet, overturned
from stream.assess.revision.reviser import Reviser
from stream.assess.revision.search import Moves, Search, movable
from stream.messages.events import Reading

REVIEWED = 64
"""How many of the latest standing readings a review looks at."""
REMEMBERED = 8
"""How many surprising ones are kept for the next review, however old they get."""


def explain_surprises(reviser: Reviser, readings: Sequence[Reading], review: bool) -> None:
    """The most surprising first. Once anything has been revised, a reading that was ordinary may no longer be."""
    context = reviser.context
    if context.model.policy == "eager":
        for reading in sorted(readings, key=lambda reading: -(reading["distance"] or 0)):
            if reading["surprising"] or reviser.revisions:
                _bring_within_limit(reviser, Distance(context, reading["source"], reading["variable"]))
    elif review or any(reading["surprising"] for reading in readings):
        _review(reviser, {(reading["source"], reading["variable"]) for reading in readings}, review)


def _bring_within_limit(reviser: Reviser, check: Distance) -> None:
    if not check.passes() and (candidates := movable(check, check.candidates())):
        reviser.revise(Search(check, candidates, Stability(reviser.context, candidates).holds_at))


def _review(reviser: Reviser, new: set[Key], whole: bool) -> None:
    """Make the revision that the most surprising reading calls for. Any revision makes another review due.

    Only a whole review looks for earlier readings that have become surprising.
    """
    context, levels = reviser.context, reviser.context.state.levels
    if whole:
        levels.end_review()
    keys = {*new, *levels.unexplained}
    doubted = in_doubt(context)
    if doubted and whole:
        keys.update(each.key for each in nlargest(REVIEWED, context.state.channels.standing(), lambda each: each.time))
    surprising = _surprising(context, keys)
    levels.note_unexplained(tuple(surprising)[:REMEMBERED])
    # An earlier reading has had its search, so it gets another only if there is now something to find.
    again = levels.unexplained if surprising.keys() - new and is_overturned_yet(context, doubted) else ()
    for key, check in surprising.items():
        if (key in new or key in again) and _give_way(reviser, check, doubted):
            return


def _surprising(context: Context, keys: Iterable[Key]) -> dict[Key, Distance]:
    """The most surprising first."""
    checks = {key: Distance(context, *key) for key in keys}
    values = {key: value for key, check in checks.items() if not check.accepts(value := check.value())}
    return {key: checks[key] for key in sorted(values, key=lambda key: (-values[key], key))}


def _give_way(reviser: Reviser, check: Distance, doubted: Mapping[Key, bool]) -> bool:
    """Overturned defaults give way: those that bring the reading within the limit, or else nearer to it."""
    context = reviser.context
    if not doubted or not (candidates := [key for key in check.candidates() if key in doubted]):
        return False
    stability = Stability(context, candidates)

    def allowed(moves: Moves) -> bool:
        judged = (overturned(context, key, context.level(key), moves) for key in moves if doubted[key])
        return all(judged) and stability.holds_at(moves)

    def assumes_a_state(key: Key) -> bool:
        return context.model.defaults[key[1]][context.level(key)].favoured is not None

    search = Search(check, candidates, allowed)
    if moves := search.recover() or search.improve(lambda moves: all(map(assumes_a_state, moves))):
        reviser.make(search, moves, ())
    return bool(moves)
