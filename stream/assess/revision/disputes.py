"""Whom a discounted channel was in dispute with, and whether it still is."""

from collections.abc import Collection
from heapq import nlargest

from stream.assess.address import DISCOUNTED, TRUSTED, Key
from stream.assess.context import Context
from stream.assess.revision.checks import Conflict
from stream.assess.revision.nogoods import contradicting
from stream.assess.state import Channel
from stream.model import OWN

MOST_RIVALS = 8
"""A few are enough: when one is withdrawn and the dispute goes on, they are chosen again from those that are left."""

_Side = tuple[str, frozenset[int]]
"""A variable, and the states of it that a report finds likeliest."""


def rivals_of(context: Context, keys: Collection[Key], nogood: Collection[Key]) -> dict[Key, tuple[Key, ...]]:
    """For each channel, the latest in the nogoods to deny its report outright, or else to say anything different."""
    reports = {report.key: report for report in context.beliefs.reports_on([*keys, *nogood])}
    sides: dict[_Side, list[Key]] = {}
    for key in nogood:
        sides.setdefault(_side(reports[key]), []).append(key)

    def against(side: _Side) -> tuple[Key, ...]:
        others = [other for other in sides if other != side]
        opposed = [(name, states) for name, states in others if name == side[0] and states.isdisjoint(side[1])]
        rivals = (key for other in opposed or others for key in sides[other])
        return tuple(nlargest(MOST_RIVALS, rivals, key=lambda key: (reports[key].time, key)))

    taken = {key: _side(reports[key]) for key in keys if key[0] is not None}
    rivals = {side: against(side) for side in set(taken.values())}
    return {key: rivals[side] for key, side in taken.items()}


def in_dispute(context: Context, keys: Collection[Key]) -> set[Key]:
    """The channels in the nogoods that would fail a check if these were trusted again.

    Every channel that a check has discounted is supposed trusted too, so that neither side of a dispute wins by
    returning first. A nogood that a declared default could end by giving way does not count.
    """
    stances, beliefs = context.state.levels.stances, context.beliefs
    doubted = [key for key, stance in stances.items() if key[0] is not None and stance.grounds and stance.pin is None]
    with beliefs.supposing({key: TRUSTED for key in doubted if context.level(key) == DISCOUNTED}):
        if (disputed := _in_failing_nogoods(context, keys)) and (free := _unpinned_defaults(context)):
            with beliefs.supposing(dict.fromkeys(free, OWN)):
                disputed &= _in_failing_nogoods(context, keys)
    return disputed


def _in_failing_nogoods(context: Context, keys: Collection[Key]) -> set[Key]:
    beliefs, found = context.beliefs, set[Key]()
    for group in {context.compiled.logic.group(variable) for _, variable in keys}:
        if not Conflict(context, group).passes():
            found.update(key for key in beliefs.implicated(group) if key[0] is not None)
    standing = [key for key in keys if beliefs.report(key)]
    if not found.issuperset(standing) and not beliefs.possible():
        found.update(contradicting(context))
    return found


def _unpinned_defaults(context: Context) -> list[Key]:
    return [(None, name) for name in context.model.defaults if not context.state.levels.is_pinned((None, name))]


def _side(report: Channel) -> _Side:
    return report.variable, frozenset(state for state, weight in enumerate(report.likelihood) if weight == 1)
