"""One PIR's worlds: the weights that its reports and defaults give to the shared labels."""

from collections.abc import Collection, Sequence
from math import expm1, inf, prod

from stream.atms.errors import TooLargeError
from stream.atms.logic import Logic
from stream.atms.pool import Evidence, Pool, evidence
from stream.atms.tally import Tally
from stream.messages.rejection import Rejection
from stream.model.model import Level

MAX_GRADED_STATES = 8
"""On a network variable with more states and in no rule, only what reports rule out counts as conflict."""

Channel = tuple[str, str]
"""A source and a variable."""
Support = tuple[Sequence[float], Sequence[float]]


class Worlds:
    """A cache: all of it follows from the calls to `put` and `assume` that stand, in any order."""

    def __init__(self, logic: Logic) -> None:
        """It starts with no reports, and every default at its first level."""
        self.logic = logic
        self._model = logic.model
        self._pools: dict[str, Pool] = {}
        self._tallies: dict[str, Tally] = {}
        self._rows: dict[str, Sequence[float]] = {}
        self._firm: dict[str, dict[Channel, None]] = {}
        self._conflicts: dict[str, float] = {}
        self._unchecked = set(logic.groups)
        self._supports: dict[str, dict[str, Support]] = {}
        self._entries = 0

    def put(self, variable: str, source: str, plausibilities: Sequence[float] | None) -> None:
        """Sets a channel's vector as it counts, or removes it. A too-large Rejection changes nothing."""
        pool = self.pool(variable)
        group = self.logic.group(variable)
        ruled = group in self.logic.groups
        new = None
        if plausibilities is not None:
            firm_only = pool.size > MAX_GRADED_STATES and not ruled and variable in self._model.network
            new = evidence(tuple(plausibilities), firm_only)
        old = pool.sources.get(source)
        if new is old:
            return
        tally = self._tally(group) if ruled else None
        reshaped = pool.replace(source, new)
        if reshaped and new is not None:
            self._admit(pool, tally, source, old)
        if tally:
            tally.weigh(pool, reshaped)
        self._unchecked.add(group)
        self._supports.pop(group, None)
        self._entries += ((old is None) - (new is None)) * (pool.size + 2)
        if new is not None and new.firm:
            self._firm.setdefault(group, {})[source, variable] = None
        elif old is not None and old.firm:
            del self._firm[group][source, variable]

    def assume(self, name: str, level: Level) -> None:
        """Moves the default on a token set, or on a variable outside the network."""
        group = self.logic.group(name)
        tally = self._tally(group) if group in self.logic.groups else None
        self._unchecked.add(group)
        self._supports.pop(group, None)
        if name in self._model.tokens:
            self._rows[name] = self._row_at(name, level)
            if tally:
                tally.weigh_tokens(name, self._rows[name])
        else:
            pool = self.pool(name)
            reshaped = pool.replace(None, evidence(level.row, False) if level.row else None)
            if tally:
                tally.weigh(pool, reshaped)

    def log_likelihood(self, variable: str, without: str | None = None) -> Sequence[float]:
        """The log of the product of its channels' vectors, but for that of the source `without`."""
        return self.pool(variable).log_likelihood(without)

    def log_consistency(self, group: str) -> float:
        """log(1 - conflict), which is -inf only if every world is nogood."""
        if group in self.logic.groups:
            return self._tally(group).log_consistency()
        pool = self._pools.get(group)
        return pool.combined()[1] if pool and len(pool.weights) > 1 else 0.0

    def conflict(self, group: str) -> float:
        return 0.0 - expm1(self.log_consistency(group))

    def worst_conflict(self) -> float:
        while self._unchecked:
            group = self._unchecked.pop()
            if conflict := self.conflict(group):
                self._conflicts[group] = conflict
            else:
                self._conflicts.pop(group, None)
        return max(self._conflicts.values()) if self._conflicts else 0.0

    def factor(self, block: int) -> Sequence[float]:
        """The log probability that the world allows each assignment of the block's scope, in C order."""
        group, place = self.logic.block_homes[block]
        table: list[float] = self._tally(group).factor(place).tolist()
        return table

    def support(self, name: str) -> Support:
        """Each state's belief, and each state's plausibility. Where every world is nogood, nothing is known."""
        group = self.logic.group(name)
        known = self._supports.setdefault(group, {})
        if name not in known:
            known[name] = self._support(group, name)
        return known[name]

    def _support(self, group: str, name: str) -> Support:
        if self.log_consistency(group) == -inf:
            size = len(self._model.names[name].states)
            return [0.0] * size, [1.0] * size
        if group in self.logic.groups:
            return self._tally(group).support(name)
        return (self.row(name), self.row(name)) if name in self._model.tokens else self.pool(name).support()

    def implicated(self, group: str) -> tuple[set[Channel], set[str]]:
        """The channels, and the names of the defaults, in any minimal nogood of positive probability."""
        channels, defaults = set(), set()
        for name in self.logic.members(group):
            if name not in self._model.tokens:
                for source in self.pool(name).sources:
                    if self.in_nogood(name, source):
                        if source is None:
                            defaults.add(name)
                        else:
                            channels.add((source, name))
            elif name in self._model.defaults and group in self.logic.groups and self._tally(group).blamed(name):
                defaults.add(name)
        return channels, defaults

    def in_nogood(self, variable: str, source: str | None) -> bool:
        pool = self.pool(variable)
        if (own := pool.sources.get(source)) is None or not own.claims:
            return False
        strongest = own.claims[0][0]  # Whatever a channel's wider sets contradict, this one does too.
        group = self.logic.group(variable)
        if group in self.logic.groups:
            return strongest in self._tally(group).blamed(variable)
        return any(not strongest & left for left in pool.narrowest())

    def firm(self, group: str) -> Collection[Channel]:
        """The channels whose vector rules a state out."""
        return list(self._firm.get(group, ()))

    @property
    def nbytes(self) -> int:
        tallies = sum(tally.nbytes for tally in self._tallies.values()) if self._tallies else 0
        return 1000 + 1000 * len(self._pools) + 60 * self._entries + tallies

    def effort(self, name: str) -> float:
        """Roughly how many microseconds it takes to change a report on this name, or to read its support."""
        pool, group = self._pools.get(name), self.logic.group(name)
        own = len(pool.weights) * len(pool.combined()[0]) / 3 if pool else 0
        factors = sum(
            prod(len(self._model.names[each].states) for each in self.logic.blocks[block])
            for block in self.logic.blocks_of(name)
        )
        return 5 + own + 2 * factors + (self._tally(group).nodes_per_name / 20 if group in self.logic.groups else 0)

    def pool(self, variable: str) -> Pool:
        """What stands on a variable."""
        if (pool := self._pools.get(variable)) is None:
            pool = self._pools[variable] = Pool(variable, len(self._model.variables[variable].states))
            ladder = self._model.defaults.get(variable)
            if ladder and ladder[0].row and variable not in self._model.network:
                pool.replace(None, evidence(ladder[0].row, False))
        return pool

    def row(self, tokens: str) -> Sequence[float]:
        """The probabilities of a token set, at its present level."""
        if tokens not in self._rows:
            self._rows[tokens] = self._row_at(tokens, self._model.defaults.get(tokens, (Level("own"),))[0])
        return self._rows[tokens]

    def _row_at(self, tokens: str, level: Level) -> Sequence[float]:
        prior = self._model.tokens[tokens].table
        assert prior is not None
        return level.row or tuple(prior.tolist())

    def _tally(self, group: str) -> Tally:
        if (tally := self._tallies.get(group)) is None:
            tally = self._tallies[group] = self.logic.tally(group)
            for name in tally.group.names:
                if name in self._model.tokens:
                    tally.weigh_tokens(name, self.row(name))
                elif name in self._model.defaults:
                    tally.weigh(self.pool(name), reshaped=True)
        return tally

    def _admit(self, pool: Pool, tally: Tally | None, source: str, old: Evidence | None) -> None:
        try:
            pool.check_size()
            if tally:
                tally.admit(pool)
        except TooLargeError as error:
            pool.replace(source, old)
            whole = f" for {tally.group}" if tally else ""
            raise Rejection(
                "too-large", f"With this report on {pool.name}, exact labels{whole} would need {error}."
            ) from None
