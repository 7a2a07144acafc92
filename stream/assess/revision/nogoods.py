"""Minimal inconsistent subsets, where only a test of consistency is at hand (the ATMS has labels instead)."""

from collections import deque
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import TypeVar

from stream.assess.address import IGNORED, Key
from stream.assess.context import Context

Item = TypeVar("Item", bound=Hashable)
Consistent = Callable[[Collection[Item]], bool]


def minimal_nogoods(items: Sequence[Item], consistent: Consistent[Item], most: int = 32) -> list[frozenset[Item]]:
    """Up to `most` of them, by Reiter's hitting-set tree: each new one avoids a member of those found before."""
    found: list[frozenset[Item]] = []
    queue: deque[frozenset[Item]] = deque([frozenset()])
    seen = set(queue)
    for _ in range(8 * most):
        if not queue or len(found) == most:
            break
        without = queue.popleft()
        nogood = next((each for each in found if each.isdisjoint(without)), None)
        if nogood is None:
            rest = [item for item in items if item not in without]
            if consistent(rest):
                continue
            found.append(nogood := _shrunk(rest, consistent))
        branches = [branch for item in items if item in nogood and (branch := without | {item}) not in seen]
        seen.update(branches)
        queue += branches
    return found


def _shrunk(items: Sequence[Item], consistent: Consistent[Item]) -> frozenset[Item]:
    """The last item of the shortest inconsistent prefix belongs to a nogood, and the others lie before it."""
    needed: list[Item] = []
    end = len(items)
    while end and consistent(needed):
        low = 0
        while end - low > 1:
            middle = (low + end) // 2
            low, end = (middle, end) if consistent([*items[:middle], *needed]) else (low, middle)
        end -= 1
        needed.append(items[end])
    return frozenset(needed)


def implicated(
    items: Sequence[Item], consistent: Consistent[Item], among: Collection[Item] | None = None, most: int = 32
) -> list[Item]:
    """The items, of those `among` if that is given, that are in any minimal nogood.

    There can be too many to list, mostly where many items say the same. So an item counts too when it can stand in
    for a member of one that was listed.
    """
    nogoods = minimal_nogoods(items, consistent, most)
    members = frozenset[Item]().union(*nogoods)
    remainders = [nogood - {member} for nogood in nogoods for member in items if member in nogood][:most]
    asked = items if among is None else [item for item in items if item in among]
    return [item for item in asked if item in members or any(not consistent(rest | {item}) for rest in remainders)]


def without_rivals(items: Sequence[Item], consistent: Consistent[Item]) -> list[Item]:
    """The items, each consistent alone, less all that are in a nogood, so that none is preferred for its name.

    If A, B and C could each return, but A and B not together, only C does.
    """
    kept = list(items)
    while len(kept) > 1 and not consistent(kept):
        rivals = set(implicated(kept, lambda some: not some or consistent(some)))
        kept = [item for item in kept if item not in rivals]
    return kept


def contradicting(context: Context, among: Collection[Key] | None = None, most: int = 32) -> list[Key]:
    """The channels in any minimal nogood, the zeros of the tables included, at whatever levels are being supposed."""
    beliefs, firm = context.beliefs, {}
    for channel in beliefs.reports():
        level = beliefs.supposed.get(channel.key, context.level(channel.key))
        if isinstance(level, int) and 0 in (channel.address.counted(channel.likelihood, level) or ()):
            firm[channel.key] = level

    def consistent(kept: Collection[Key]) -> bool:
        with beliefs.supposing({key: firm[key] for key in kept}):
            return beliefs.possible()

    with beliefs.supposing(dict.fromkeys(firm, IGNORED)):
        return implicated(list(firm), consistent, among, most)
