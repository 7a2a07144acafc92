"""The one place where a step changes levels, and keeps the revisions that say so."""

from collections.abc import Collection

from msgspec.structs import replace

from stream.assess.address import Key
from stream.assess.context import Context
from stream.assess.revision.checks import Check
from stream.assess.revision.disputes import rivals_of
from stream.assess.revision.reinstatement import Reinstatement, inherited
from stream.assess.revision.search import Moves, Search
from stream.assess.revision.wording import change_of, revision_of
from stream.assess.state import Stance
from stream.messages.events import Change, Revision, Trigger


class Reviser:
    __slots__ = ("_reasons", "_returnable", "context", "moved", "revisions")

    def __init__(self, context: Context) -> None:
        self.context = context
        self.revisions: list[Revision] = []
        self._reasons: tuple[str, ...] = ()
        """The `why` of each revision, in case its message has to be written again."""
        self.moved: frozenset[Key] = frozenset()
        """What a check has moved down in this round, and so cannot return in it."""
        self._returnable: Moves | None = None
        """The declared defaults that can return from the present levels, once that is known."""

    def move(self, key: Key, stance: Stance) -> Change:
        context, before = self.context, self.context.level(key)
        context.state.levels.move(key, stance)
        context.beliefs.refresh(key)
        self._returnable = None
        return change_of(context.compiled, key, before, context.level(key))

    def tell(self, trigger: Trigger, changes: list[Change], why: str = "") -> Revision:
        self._reasons = (*self._reasons[: len(self.revisions)], why)
        self.revisions.append(revision_of(self.context.model, trigger, changes, why))
        return self.revisions[-1]

    def next_round(self) -> None:
        if self.moved:
            self.moved, self._returnable = frozenset(), None

    def net_revisions(self) -> list[Revision]:
        """The step's revisions, less any word of what the checks moved and then moved back."""
        if len(self.revisions) < 2:
            return self.revisions
        paths: dict[Key, list[Change]] = {}
        undone: set[int] = set()
        for revision in self.revisions:
            for change in revision["changes"]:
                path = paths.setdefault((change["source"], change["variable"]), [])
                path.append(change)
                if revision["trigger"] in ("override", "health"):
                    path.clear()
                elif change["to"] in (left := [each["from"] for each in path]):
                    start = left.index(change["to"])
                    undone.update(map(id, path[start:]))
                    del path[start:]
        net = []
        for revision, why in zip(self.revisions, self._reasons, strict=True):
            if changes := [each for each in revision["changes"] if id(each) not in undone]:
                message = revision_of(self.context.model, revision["trigger"], changes, why)["message"]
                revision.update({"changes": changes, "message": message})
                net.append(revision)
        return net

    def fails(self, check: Check) -> bool:
        """An earlier revision may be all that is in the way. Then it returns, and nothing more gives way."""
        if check.passes():
            return False
        if not (returnable := self._returnable_with(())):
            return True
        with self.context.beliefs.supposing(returnable):
            if not check.passes():
                return True
        self.move_back(returnable)
        return False

    def revise(self, search: Search, nogood: Collection[Key] = ()) -> bool:
        """Make the least revision that passes the search's check, if there is one."""
        if moves := search.recover():
            self.make(search, moves, nogood)
        return bool(moves)

    def make(self, search: Search, moves: Moves, nogood: Collection[Key]) -> None:
        check, state = search.check, self.context.state
        before, alternatives = check.value(), search.alternatives(moves)
        rivals = rivals_of(self.context, moves, nogood)
        changes = [
            self.move(key, Stance((*state.levels.stance(key).grounds, check.ground(level, rivals.get(key, ())))))
            for key, level in moves.items()
        ]
        self.moved |= moves.keys()
        reports = sorted(self.context.beliefs.reports_on(nogood), key=lambda channel: (channel.time, channel.id))
        self.tell(check.trigger, changes, check.describe(before)).update(
            {
                "checked": check.variable,
                "limit": check.limit,
                "before": check.shown(before),
                "after": check.shown(check.value()),
                "ranking": search.ranks(),
                "alternatives": alternatives,
                "nogood": list(dict.fromkeys(channel.id for channel in reports)),
            }
        )

    def reinstate(self, channels: Collection[Key]) -> None:
        """Those of the declared defaults, and of these channels, that can return."""
        if returnable := self._returnable_with(channels):
            self.move_back(returnable)

    def _returnable_with(self, channels: Collection[Key]) -> Moves:
        if channels or self._returnable is None:
            stances = self.context.state.levels.stances
            declared = [key for key, stance in stances.items() if key[0] is None and stance.pin is None]
            keys = [key for key in (*declared, *channels) if key not in self.moved]
            self._returnable = Reinstatement(self.context, keys).find() if keys else {}
        return self._returnable

    def move_back(self, moves: Moves) -> None:
        levels = self.context.state.levels
        freed = {ground for key in moves for ground in levels.stance(key).grounds if ground.trigger == "distance"}
        changes = []
        for key, level in moves.items():
            # The checks that moved it past this level still account for its being there.
            kept = dict.fromkeys(replace(each, level=min(each.level, level)) for each in levels.stance(key).grounds)
            changes.append(self.move(key, Stance(tuple(kept) if level else ())))
        for key, stance in levels.stances.items() if freed else ():
            if key[0] is None and stance.pin is None:
                taken = dict.fromkeys(inherited(self.context, key, sorted(freed)))
                levels.note(key, replace(stance, grounds=(*stance.grounds, *taken)))
        if self.revisions and self.revisions[-1]["trigger"] == "reinstated":
            changes = self.revisions.pop()["changes"] + changes
        self.tell("reinstated", changes)
