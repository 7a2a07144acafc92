"""Keeps a PIR's beliefs at one slice: the present one, or for a while an earlier or a later one."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from math import inf

from msgspec.structs import replace

from stream.assess.address import DISCOUNTED, IGNORED, Key
from stream.assess.beliefs import Beliefs, Moment
from stream.assess.compiled import Compiled
from stream.assess.filtering.filter import Filter
from stream.assess.state import Channel, Stance, State
from stream.assess.state.journal import Span
from stream.messages.times import SECOND
from stream.network.transition import Evidence


class Timeline:
    def __init__(self, compiled: Compiled, state: State, beliefs: Beliefs) -> None:
        assert compiled.dynamics
        self._compiled = compiled
        self._state = state
        self._beliefs = beliefs
        self._transition = compiled.dynamics.transition
        self.timing = compiled.dynamics.timing
        self.filter = Filter(compiled, state)
        self.shown: int | None = None
        """The slice that the beliefs are at; None if that has to be worked out again."""
        self._visit: ExitStack | None = None
        """While they are at an earlier slice, this supposes the levels that the channels had then."""
        self._noted = state.levels.stances

    @property
    def present(self) -> int:
        return self.timing.slice_of(self._state.clock.now)

    @property
    def is_in_the_past(self) -> bool:
        return self._visit is not None

    def changed(self, index: int | None = None) -> None:
        """The evidence in this slice has changed, or with None in any."""
        self.shown = None
        if index is None:
            self.filter.forget_all()
        else:
            self.filter.forget_after(index)

    def begin_by(self, time: int) -> None:
        """A PIR's first slice is that of its earliest report."""
        journal = self._state.journal
        if (time < journal.began or not journal.checkpoint) and journal.begin_by(time, self.timing.slice_of(time)):
            self.changed()
            self.show_present()

    def show_present(self) -> None:
        present = self.present
        if self._fold(present) and self.shown != present:
            self._end_visit()
            self._beliefs.show(self._moment(present, self._state.clock.standing_from))
            self.shown = present

    def show_reports(self, keys: list[Key]) -> None:
        """These channels have just reported in the present slice."""
        own, old = self._state.journal.slices[-1], self._beliefs.moment
        self.filter.forget_after(own.index)
        if self.shown != own.index:
            self.show_present()
            return
        self._fold(own.index)
        held = {key: report for key, report in old.held.items() if key not in keys} if old.held else old.held
        self._beliefs.show(replace(old, reports={**held, **own.counted} if held else own.counted, held=held), keys)

    def show_future(self, index: int) -> None:
        """As it will be at the start of this slice, if nothing is reported until then."""
        self._beliefs.show(self._moment(index, self.timing.start_of(index)))
        self.shown = index

    def show_past(self, index: int) -> None:
        """With all that has been reported since, which is what a late report is checked against."""
        self._end_visit()
        after = self.filter.backward_to(index, self.present, self.present_evidence())
        point, own = self.filter.forward_to(index), self._state.journal.slice_from(index)
        own = own if own and own.index == index else None
        moment = self._moment(index, self.timing.start_of(index + 1))
        finished, *_ = self.filter.reader.finished(point, own)
        reported = {self._compiled.node_of(key[1]) for key in moment.reports}
        quiet = {name: each[0] for name, each in finished.items() if name not in reported}
        self._beliefs.show(replace(moment, after=after, quiet=quiet))
        then = {key: self.filter.reader.level(index, report.address) for key, report in moment.reports.items()}
        self.shown, self._visit = index, ExitStack()
        now = self._state.levels.level
        differing = {key: level for key, level in then.items() if level != now(key, self._compiled.starting_level(key))}
        self._visit.enter_context(self._beliefs.supposing(differing))

    def without_evidence(self) -> Moment:
        """The slice that is shown, had nothing been observed in it or in the one before."""
        checkpoint = self._state.journal.checkpoint
        assert checkpoint and self.shown is not None
        if self.shown <= checkpoint.index:
            return Moment(checkpoint.message)
        return Moment(self._transition.forward(self.filter.forward_to(self.shown - 1).message, {}))

    def present_evidence(self) -> Evidence:
        moment = self._moment(self.present, self._state.clock.standing_from)
        return self.filter.reader.evidence(moment.index, moment.reports, moment.held, moment.memory)[0]

    def first_impossible(self) -> int | None:
        """The earliest finished slice in the journal whose evidence cannot follow what came before."""
        journal, present = self._state.journal, self.present
        for each in journal.slices:
            if each.index < present and max(self.filter.forward_to(each.index + 1).message or (0,)) == -inf:
                return each.index
        return None

    def note_levels(self, undoing: bool = False, afresh: bool = False) -> bool:
        """Bring the journal's spans into line with the levels. Gives whether that changed a finished slice.

        A channel that is discounted or returns does so from the slice that is shown, and one that is found faulty from
        when its fault began. While `undoing` a mistaken report, one that returns was never discounted.
        """
        journal, stances = self._state.journal, self._state.levels.stances
        if (stances is self._noted and not afresh) or journal.checkpoint is None:
            return False
        self._noted, here = stances, min(self.present, self.present if self.shown is None else self.shown)
        wanted = self._wanted_spans(stances)
        spans, starts = [], []
        for span in journal.spans:
            if span.end is None and not wanted.pop((span.key, span.level), False):
                starts.append(end := span.start if undoing and span.level == DISCOUNTED else max(here, span.start))
                span = Span(span.key, span.level, span.start, end)
            if span.start != span.end:
                spans.append(span)
        for key, level in wanted:
            starts.append(start := min(here, self._onset(key)) if level == IGNORED else here)
            spans.append(Span(key, level, start))
        if not starts:
            return False
        journal.set_spans(spans)
        self.filter.forget_after(max(min(starts), journal.checkpoint.index))
        if is_past := min(starts) < self.present:
            self.shown = None
        return is_past

    def go_back_to(self, spans: Sequence[Span]) -> None:
        self._state.journal.set_spans(spans)
        self.note_levels(afresh=True)
        self.changed()
        self.show_present()

    def _wanted_spans(self, stances: Mapping[Key, Stance]) -> dict[tuple[Key, int], bool]:
        names = self._compiled.model.variables
        return {
            (key, level): True
            for key, stance in stances.items()
            if key[0] is not None and key[1] in names and names[key[1]].changes
            for level, reason in ((DISCOUNTED, stance.grounds), (IGNORED, stance.fault))
            if reason
        }

    def _onset(self, key: Key) -> int:
        channel: Channel | None = self._state.channels.get(key)
        if channel is None or channel.invalid or channel.monitor is None or channel.monitor.began is None:
            return self.present
        # Monitors keep times as floats, in seconds, which are only good to a microsecond.
        return self.timing.slice_of(round(channel.monitor.began * SECOND) + 1000)

    def _fold(self, present: int) -> bool:
        """Sum up the slices that have passed out of `rewind` in the checkpoint. False if there is none yet."""
        journal = self._state.journal
        if journal.checkpoint and journal.checkpoint.index < (oldest := present - self.timing.rewind):
            self._state.fold_into(self.filter.fold_before(oldest))
        return journal.checkpoint is not None

    def _moment(self, index: int, until: int) -> Moment:
        point, own = self.filter.forward_to(index), self._state.journal.slice_from(index)
        own = own if own and own.index == index else None
        counted = own.counted if own else {}
        held = self.filter.reader.held(point.latest, own, until)
        return Moment(point.message, {**held, **counted} if held else counted, held, index=index, memory=point.memory)

    def _end_visit(self) -> None:
        if self._visit:
            self._visit.close()
            self._visit = None
