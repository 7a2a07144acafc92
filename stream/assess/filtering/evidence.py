"""What counts in a slice: its own reports, those that sources hold, and `otherwise` where a sensor was merely quiet."""

from collections.abc import Mapping, Sequence

from stream.assess.address import IGNORED, Address, Key
from stream.assess.compiled import Compiled
from stream.assess.copies import Copies
from stream.assess.dynamics import IMPLIED_FLOOR
from stream.assess.numeric import Evaluator, Heard, Memory
from stream.assess.state import NEVER, Channel, State
from stream.assess.state.journal import Checkpoint, Slice
from stream.model import Variable
from stream.network.transition import Evidence

Latest = Mapping[Key, Channel]
"""The last word of each channel that matters after its own slice."""

_UNPRUNED = 16


class SliceReader:
    def __init__(self, compiled: Compiled, state: State) -> None:
        assert compiled.dynamics
        self._compiled = compiled
        self._state = state
        self._timing = compiled.dynamics.timing
        self._defaulting = compiled.dynamics.defaulting
        self._quiet = compiled.dynamics.quiet
        self._any_holds = compiled.dynamics.any_holds

    def level(self, index: int, address: Address) -> int:
        """A pin reaches every slice that can still be changed."""
        state = self._state
        if state.levels.stances and (pin := state.levels.stance(address.key).pin) is not None:
            return pin
        return state.journal.level_in(index, address.key, address.start) if state.journal.spans else address.start

    def held(self, latest: Latest, own: Slice | None, until: int) -> dict[Key, Channel]:
        """The reports of earlier slices that still stand at that time."""
        if not self._any_holds:
            return {}
        return {
            key: report
            for key, report in latest.items()
            if report.stands
            and report.address.settings.holds
            and report.expires >= until
            and not (own and own.last_word(key))
        }

    def finished(self, point: Checkpoint, own: Slice | None) -> tuple[Evidence, Latest, Memory]:
        """The evidence in a slice that is over, each channel's last word by its end, and the numbers' memory then."""
        index, latest = point.index, point.latest
        end = self._timing.start_of(index + 1)
        held = self.held(latest, own, end)
        evidence, memory = self.evidence(index, {**held, **own.counted} if own else held, held, point.memory)
        if own:
            latest = self._after(latest, own, end)
        for variable in self._defaulting:
            if variable.name not in evidence and self._is_listening(variable, index, latest, end):
                evidence[variable.name] = self._quiet[variable.name]
        return evidence, latest, memory

    def evidence(
        self, index: int, reports: Mapping[Key, Channel], held: Mapping[Key, Channel], memory: Memory
    ) -> tuple[dict[str, tuple[tuple[float, ...], ...]], Memory]:
        """That of a slice's reports, and the memory with them taken in."""
        evidence: dict[str, tuple[tuple[float, ...], ...]] = {}
        heard: dict[Evaluator, list[Heard]] = {}
        copies = Copies()
        for key, report in reports.items():
            if report.original is not None:
                copies.note(key, report, self.level(index, report.address))
        for key, report in reports.items():
            if copies.counted_instead(key):
                continue
            address, level = report.address, self.level(index, report.address)
            if address.variable.gaussian:
                heard.setdefault(self._compiled.evaluator_of[key[1]], []).append(report.heard_at(level))
            elif (counted := address.counted(report.likelihood, level)) is not None:
                evidence[key[1]] = (*evidence.get(key[1], ()), _implied(counted) if key in held else tuple(counted))
        for evaluator, own in heard.items():
            inputs = evaluator.inputs(chosen := evaluator.chosen(own), memory, index)
            evidence[evaluator.node] = (evaluator.log_likelihood(inputs),)
            memory = evaluator.remembering(memory, chosen, inputs, index)
        if (normal := self._compiled.model.normal) and any(
            self._compiled.declares_normal(normal.variable, each) for each in evidence.get(normal.variable, ())
        ):
            for evaluator in self._compiled.evaluators:
                memory = evaluator.starting_afresh(memory)
        return evidence, memory

    def same_until(self, point: Checkpoint) -> int:
        """The first slice after this one whose evidence may differ, if neither has reports."""
        expiries = [report.expires for report in point.latest.values()]
        expiries += [self._first_expiry(variable) for variable in self._defaulting]
        changes = [self._timing.slice_of(time) for time in expiries]
        if self._any_holds:  # a held number says something else once the summaries beside it have expired
            changes += [self._timing.slice_of(trace.expires) + 1 for trace in point.memory.values()]
            changes += [self._timing.slice_of(trace.time) + 2 for trace in point.memory.values()]  # or are not `steady`
        changes += [edge for span in self._state.journal.spans for edge in (span.start, span.end or 0)]
        return min([NEVER, *(change for change in changes if change > point.index)])

    def _after(self, latest: Latest, own: Slice, end: int) -> Latest:
        words = {}
        for key, reports in own.reports.items():
            address = reports[0].address
            if (address.settings.holds or address.variable.otherwise is not None) and (word := own.last_word(key)):
                words[key] = word
        if not words:
            return latest
        if len(latest) > _UNPRUNED:  # one dead channel is enough to show that a variable has had channels
            dead = {key[1]: key for key, report in latest.items() if report.expires < end}
            latest = {key: each for key, each in latest.items() if each.expires >= end or dead[key[1]] == key}
        return {**latest, **words}

    def _is_listening(self, variable: Variable, index: int, latest: Latest, end: int) -> bool:
        """Whether some channel would have reported anything that happened. A dead detector is not a quiet one."""
        known = False
        for key, report in latest.items():
            if key[1] == variable.name:
                if report.stands and report.expires >= end and self.level(index, report.address) != IGNORED:
                    return True
                known = True
        if known or self._first_expiry(variable) < end:
            return False
        return self.level(index, self._compiled.address(None, variable.name)) != IGNORED

    def _first_expiry(self, variable: Variable) -> int:
        """A variable that has never been reported has been silent since the PIR began."""
        ttl = self._compiled.address(None, variable.name).ttl
        return NEVER if ttl is None else self._state.journal.began + ttl


def _implied(likelihood: Sequence[float]) -> tuple[float, ...]:
    return tuple([weight or IMPLIED_FLOOR for weight in likelihood])
