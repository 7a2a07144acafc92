"""A PIR's numbers: what follows from its reports and levels. It is only a cache, and its two engines are private.

The network gives probabilities. The ATMS applies the rules, and finds the conflict among reports. A network variable
that is in no rule and has one source cannot be in conflict, so its report goes straight to the network. Reports on any
other are pooled in the ATMS, which passes their product on. Readings of numbers are gathered by cluster, and each
cluster gives the network one likelihood.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import inf, log

from msgspec import Struct

from stream.assess.address import DISCOUNTED, IGNORED, Address, Claim, Key
from stream.assess.compiled import Compiled
from stream.assess.copies import Copies
from stream.assess.dynamics import IMPLIED_FLOOR
from stream.assess.numeric import Evaluator, Expectation, Heard, Memory
from stream.assess.state import Channel, State
from stream.atms import Worlds
from stream.atms.reasons import Reasons
from stream.model import Level
from stream.network import rounded
from stream.network.gaussian import Inputs
from stream.network.slices import FIRST, IN_FIRST, IN_LATER

Supposition = Mapping[Key, int | Level]
"""A position on each one's ladder, or a level that is not on it. For a channel, such a level's row is its report."""


class Moment(Struct, frozen=True, eq=False):
    """The slice of time that the changing variables' beliefs are about."""

    before: Sequence[float] | None = None
    """The message from the slices before it. None in the first."""
    reports: Mapping[Key, Channel] = {}
    """Those that count in it."""
    held: Mapping[Key, Channel] = {}
    """Those of them that were made in earlier slices."""
    after: Sequence[float] | None = None
    """For a slice in the past, the message from those since,"""
    quiet: Mapping[str, Sequence[float]] = {}
    """and the evidence of `otherwise`."""
    index: int = 0
    memory: Memory = {}
    """Of the numbers' readings in the slices before."""


_NO_MOMENT = Moment()
_LOG_FLOOR = log(IMPLIED_FLOOR)


class Beliefs:
    __slots__ = (
        "_compiled",
        "_copies",
        "_heard",
        "_inference",
        "_inputs",
        "_pending",
        "_sole",
        "_stale",
        "_state",
        "_watched",
        "_worlds",
        "moment",
        "supposed",
    )

    def __init__(self, compiled: Compiled, state: State) -> None:
        self._compiled = compiled
        self._state = state
        self._inference = compiled.network.inference()
        self._worlds: Worlds | None = Worlds(compiled.logic) if compiled.in_logic else None
        self._sole: dict[str, str | None] = dict.fromkeys(compiled.in_logic)
        """A variable's one source, or None if its reports are pooled. By default, the source with its name."""
        self._heard: dict[Evaluator, dict[Key, Heard]] = {each: {} for each in compiled.evaluators}
        self._inputs: dict[Evaluator, Inputs] = {}
        """What the network has last been told of each cluster."""
        self._stale = {*compiled.evaluators}
        self._copies: Copies | None = None
        """None until a report has had an `original`."""
        self._watched: Sequence[float] | None = None
        self.supposed: dict[Key, int | Level] = {}
        self._pending: dict[Key, int | Level | None] = {}
        """Suppositions reach the engines at the next question. Until then, this has what the engines last heard."""
        for block in range(len(compiled.logic.blocks)):
            self._inference.weigh(block, self._atms().factor(block))
        self.moment = _NO_MOMENT
        if compiled.dynamics:
            self._inference.observe(FIRST, IN_FIRST)
        for key in state.levels.stances:
            if key[0] is None:
                self._apply(key)
        for channel in state.channels.standing():
            self._apply(channel.key)
        self._weigh_numbers()

    @property
    def nbytes(self) -> int:
        own = 600 + 32 * len(self._sole) + 200 * len(self._compiled.evaluator_of)
        return own + self._inference.nbytes + (self._worlds.nbytes if self._worlds else 0)

    # Following the state

    def post(self, claims: Iterable[Claim]) -> None:
        """Follow channels whose reports have just become these, or have been withdrawn."""
        if self._pending:
            self._settle()
        levels = self._state.levels
        for claim in claims:
            address = claim.address
            if address.variable.gaussian or self._copies or claim.original is not None:
                self._apply(address.key)
            else:
                level = levels.level(address.key, address.start) if levels.stances else address.start
                self._put(address.source, address.variable.name, address.counted(claim.likelihood, level))
        if self._stale:
            self._weigh_numbers()

    def show(self, moment: Moment, keys: list[Key] | None = None) -> None:
        """Move to a slice. `keys` are the only channels whose reports can differ, if that is known."""
        if self._pending:
            self._settle()
        old, self.moment, self._watched = self.moment, moment, None
        if moment.before is not old.before or moment.after is not old.after:
            self._link(old, moment)
        for name in old.quiet:
            self._inference.observe(name, None)
        if keys is None:
            reports, had = moment.reports, old.reports
            keys = [key for key in had if key not in reports]
            for key, report in reports.items():
                if had.get(key) is not report or (key in old.held) != (key in moment.held):
                    keys.append(key)
        for key in keys:
            self._apply(key)
        for name, likelihood in moment.quiet.items():
            self._inference.observe(name, likelihood)
        if self._heard:
            if moment.index != old.index or moment.memory is not old.memory:
                self._stale.update(self._heard)
            self._weigh_numbers()

    def report(self, key: Key) -> Channel | None:
        """The one that counts on a channel."""
        if key in self.moment.reports:
            return self.moment.reports[key]
        channel = self._state.channels.get(key)
        return channel if channel and channel.stands and not channel.address.variable.changes else None

    def reports_on(self, keys: Iterable[Key]) -> list[Channel]:
        return [report for key in keys if (report := self.report(key))]

    def reports(self) -> list[Channel]:
        """All that count: those that stand on fixed variables, and those of the slice."""
        standing = self._state.channels.standing()
        return [*(each for each in standing if not each.address.variable.changes), *self.moment.reports.values()]

    def counted_instead(self, key: Key) -> Key | None:
        """The channel whose copy of the same original counts in place of this one's."""
        return self._copies.counted_instead(key) if self._copies else None

    def refresh(self, key: Key) -> None:
        """Follow any change in the state of a default or a channel."""
        self._settle()
        self._apply(key)
        self._weigh_numbers()

    @contextmanager
    def supposing(self, levels: Supposition) -> Iterator[None]:
        """Within this, every answer is at these levels, and otherwise at those of any outer supposition."""
        outer = {key: self.supposed.get(key) for key in levels}
        self._pending = outer | self._pending
        self.supposed.update(levels)
        try:
            yield
        finally:
            self._pending = {**levels, **self._pending}
            for key, level in outer.items():
                if level is None:
                    del self.supposed[key]
                else:
                    self.supposed[key] = level

    # Questions. Probabilities are None where the reports are impossible.

    def watched(self) -> Sequence[float] | None:
        """The probabilities of the watched network variables, one after another and rounded."""
        if self._pending:
            self._settle()
        if self._watched is None:
            self._watched = self._inference.watched(rounded=True)
        return self._watched

    def predicted(self, address: Address) -> Sequence[float] | None:
        """A channel's probabilities given every other report, rounded. None outside the network."""
        if address.variable.table is None:
            return None
        truth = self._without(address)
        if truth and address.errors and address.start == DISCOUNTED:  # what it should say, errors and all
            return [rounded(each) for each in (truth @ address.errors.table).tolist()]
        return truth

    def _without(self, address: Address) -> Sequence[float] | None:
        if self._pending:
            self._settle()
        name, inference = address.variable.name, self._inference
        if self._sole.get(name, name) == address.source or name in self.moment.quiet:
            return inference.prediction(name, rounded=True)
        if self._sole.get(name, name) is not None:  # the one report on it is another source's
            marginal = inference.marginal(name)
        else:
            self._observe(name, without=address.source)
            marginal = inference.marginal(name)
            self._observe(name, None)
        return marginal and [rounded(probability) for probability in marginal]

    def expected(
        self, readings: Mapping[str, float | None], by_level: bool = False, alone: bool = False, if_normal: bool = False
    ) -> dict[str, Expectation]:
        """What each of these numbers should read, given every other report, and how far from that the reading is.

        `by_level` leaves the averages of earlier readings out, so that a sensor's own past does not vouch for it.
        `alone` leaves the step's other readings out. `if_normal` supposes the model's normal state.
        """
        self._settle()
        found: dict[str, Expectation] = {}
        for each in dict.fromkeys(map(self._compiled.evaluator_of.__getitem__, readings)):
            if prior := self._inference.log_prediction(each.node):
                inputs, prior = (
                    each.narrowed(self._inputs[each], by_level, alone),
                    each.if_normal(prior) if if_normal else prior,
                )
                found |= each.expected(inputs, prior, readings, self.moment.memory, self.moment.index)
        return found

    def counted_numbers(self, cluster: Evaluator) -> dict[str, float]:
        """The readings that count, and the summaries that are known."""
        self._settle()
        read = {name: each.value for name, each in cluster.chosen(self._heard[cluster].values()).items() if each.trust}
        return read | cluster.summaries_in(self._inputs[cluster])

    def probabilities(self, name: str) -> Sequence[float] | None:
        """A network variable's probabilities, and any other's beliefs."""
        self._settle()
        return self._inference.marginal(name) if name in self._compiled.model.network else self.support(name)[0]

    def belief(self, name: str, state: str) -> float:
        """What an alert or a constraint reads."""
        numbers = self.probabilities(name)
        return rounded(numbers[self._compiled.model.names[name].spelling.exact[state]]) if numbers else 0.0

    def support(self, name: str) -> tuple[Sequence[float], Sequence[float]]:
        """Each state's belief, and each state's plausibility."""
        return self._settled_atms().support(name)

    def conflict(self, group: str | None = None) -> float:
        """A group's conflict, or else the worst group's."""
        if self._pending:
            self._settle()
        if self._worlds is None:
            return 0.0
        conflict = self._worlds.worst_conflict() if group is None else self._worlds.conflict(group)
        return conflict and rounded(conflict)

    def possible(self) -> bool:
        return (self.log_network_weight() if self.conflict() < 1 else self.log_weight()) > -inf

    def log_weight(self) -> float:
        """The log of the weight that the reports and the defaults have together."""
        logic, network = self._compiled.logic, self._compiled.model.network
        apart = (group for group in self._compiled.groups if network.keys().isdisjoint(logic.members(group)))
        return self.log_network_weight() + sum(map(self.log_consistency, apart))

    def log_network_weight(self) -> float:
        """The same, leaving out the groups of names that no rule links to the network."""
        self._settle()
        return self._inference.log_evidence()

    def log_consistency(self, group: str) -> float:
        return self._settled_atms().log_consistency(group)

    def sensitivities(self, checked: str, defaults: Sequence[str], state: int | None, own_report: bool) -> list[float]:
        self._settle()
        return self._inference.sensitivities(checked, defaults, state, own_report)

    def most_probable(self) -> tuple[dict[str, int], float] | None:
        self._settle()
        return self._inference.most_probable()

    def firm(self, group: str) -> Collection[Key]:
        """The group's channels whose report, as it counts, rules a state out."""
        return self._settled_atms().firm(group)

    def implicated(self, group: str) -> set[Key]:
        """The group's channels and defaults that are in any minimal nogood."""
        channels, defaults = self._settled_atms().implicated(group)
        return {*channels, *((None, name) for name in defaults)}

    def in_nogood(self, source: str, variable: str) -> bool:
        return self._settled_atms().in_nogood(variable, source)

    def reasons(self, group: str) -> Reasons:
        """The group's labels and nogoods."""
        return Reasons(self._settled_atms(), group)

    def token_row(self, name: str) -> Sequence[float]:
        return self._settled_atms().row(name)

    def effort(self, name: str) -> float:
        """Roughly how many microseconds the ATMS takes to change a report on this name, or to read its support."""
        return self._settled_atms().effort(name)

    # The engines

    def _atms(self) -> Worlds:
        if self._worlds is None:
            self._worlds = Worlds(self._compiled.logic)
        return self._worlds

    def _settled_atms(self) -> Worlds:
        self._settle()
        return self._atms()

    def _settle(self) -> None:
        """Reports are taken out before others are put in, since both together may be too much for the ATMS."""
        if not (pending := self._pending):
            return
        supposed = self.supposed
        changed = [key for key, heard in pending.items() if supposed.get(key) != heard]
        for key in sorted(changed, key=lambda key: supposed.get(key) != IGNORED) if len(changed) > 1 else changed:
            del pending[key]
            self._apply(key)
        pending.clear()
        self._weigh_numbers()

    def _apply(self, key: Key) -> None:
        report = self.report(key)
        if self._copies is None and report and report.original is not None:
            self._copies = Copies()
        if self._copies and key[0] is not None:
            level = self.supposed.get(key, self._state.levels.level(key, report.address.start if report else 0))
            for other in self._copies.note(key, report, level if isinstance(level, int) else IGNORED):
                self._enter(other)
        self._enter(key)

    def _enter(self, key: Key) -> None:
        source, name = key
        if evaluator := self._compiled.evaluator_of.get(name):
            self._hear(evaluator, key)
            return
        if source is not None:
            self._put(source, name, self._counted(key))
            if name in self.moment.quiet:
                self._inference.observe(name, self.moment.quiet[name])
            return
        level = self.supposed.get(key, self._state.levels.level(key, 0))
        self._assume(name, level if isinstance(level, Level) else self._compiled.model.defaults[name][level])

    def _hear(self, evaluator: Evaluator, key: Key) -> None:
        self._stale.add(evaluator)
        if (report := self.report(key)) is None or self.counted_instead(key):
            self._heard[evaluator].pop(key, None)
        elif isinstance(level := self.supposed.get(key), int):
            self._heard[evaluator][key] = report.heard_at(level)
        else:
            self._heard[evaluator][key] = report.heard_at(self._state.levels.level(key, report.address.start))

    def _weigh_numbers(self) -> None:
        while self._stale:
            evaluator, moment = self._stale.pop(), self.moment
            chosen = evaluator.chosen(self._heard[evaluator].values())
            inputs = self._inputs[evaluator] = evaluator.inputs(chosen, moment.memory, moment.index)
            self._inference.observe_log(evaluator.node, evaluator.log_likelihood(inputs))
            self._watched = None

    def _counted(self, key: Key) -> Sequence[float] | None:
        """What a channel's report counts as, at its level or at the supposed one."""
        if isinstance(level := self.supposed.get(key), Level):
            return level.row
        if (report := self.report(key)) is None or self.counted_instead(key):
            return None
        address = report.address
        return address.counted(
            report.likelihood, self._state.levels.level(key, address.start) if level is None else level
        )

    def _assume(self, name: str, level: Level) -> None:
        self._watched = None
        if name in self._compiled.model.network:
            self._inference.assume(name, level)
        else:
            self._atms().assume(name, level)
            self._carry(name)

    def _put(self, source: str, name: str, vector: Sequence[float] | None) -> None:
        self._watched = None
        sole = self._sole.get(name, name)
        if sole is not None and sole != source:
            if vector is None:
                return
            first = sole, name
            is_taken = self._state.channels.get(first) or first in self.supposed or first in self.moment.reports
            sole = self._sole[name] = None if is_taken else source
            if sole is None:
                self._apply(first)
        if sole is not None:
            is_held = vector and (source, name) in self.moment.held
            self._inference.observe(
                name, [weight or IMPLIED_FLOOR for weight in vector] if vector and is_held else vector
            )
            return
        self._atms().put(name, source, vector)
        if name in self._compiled.model.network:
            self._observe(name, None)
        else:
            self._carry(name)

    def _observe(self, name: str, without: str | None) -> None:
        """Give the network the product of a variable's pooled reports."""
        held = self.moment.held
        if not (held and any(key[1] == name for key in held)):
            self._inference.observe_log(name, self._atms().log_likelihood(name, without))
            return
        logs = [0.0] * len(self._compiled.model.names[name].states)
        for key in {**self.moment.reports, **self.supposed}:
            if key[1] == name and key[0] not in (None, without) and (vector := self._counted(key)):
                floor = _LOG_FLOOR if key in held else -inf
                logs = [total + (log(each) if each else floor) for total, each in zip(logs, vector, strict=True)]
        self._inference.observe_log(name, logs)

    def _link(self, old: Moment, new: Moment) -> None:
        assert self._compiled.dynamics
        flat, place = self._compiled.dynamics.transition.flat, len(self._compiled.logic.blocks)
        if (old.before is None) != (new.before is None):
            self._inference.observe(FIRST, IN_FIRST if new.before is None else IN_LATER)
        if new.before is not old.before:
            self._inference.weigh(place, new.before or flat)
        if new.after is not old.after:
            self._inference.weigh(place + 1, new.after or flat)

    def _carry(self, name: str) -> None:
        """Let the rules take a change outside the network into it."""
        for block in self._compiled.logic.blocks_of(name):
            self._inference.weigh(block, self._atms().factor(block))
