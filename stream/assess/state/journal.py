"""The reports on changing variables that can still be put right, and the sum of all that came before them.

The journal reaches `rewind` slices back from the present. As slices pass out of it they are folded into its checkpoint,
so its size does not depend on the PIR's age.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from stream.assess.address import Key
from stream.assess.numeric import Memory
from stream.assess.state.channels import Channel

KEPT_IN_SLICE = 16
"""Of one channel's reports. Those that were replaced are kept, to come back if a later one is withdrawn."""

_INDEX = attrgetter("index")


class Slice(Struct, frozen=True, eq=False):
    """The reports of one step of time. One that neither stands nor is invalid was withdrawn, or is a retraction."""

    index: int
    reports: Mapping[Key, tuple[Channel, ...]] = {}
    """Each channel's, oldest first."""
    counted: Mapping[Key, Channel] = {}
    """The one of them that is evidence."""

    def with_reports(self, key: Key, reports: tuple[Channel, ...]) -> "Slice":
        counted = dict(self.counted)
        if (best := _evidence_among(reports)) is None:
            counted.pop(key, None)
        else:
            counted[key] = best
        if len(reports) > KEPT_IN_SLICE:
            oldest = next(report for report in reports if report is not best)
            reports = tuple(report for report in reports if report is not oldest)
        return Slice(self.index, {**self.reports, key: reports}, counted)

    def last_word(self, key: Key) -> Channel | None:
        """The channel's latest report here that was not withdrawn. It may say that there is no reading."""
        for report in reversed(self.reports.get(key, ())):
            if report.stands or report.invalid:
                return report
        return None


def _evidence_among(reports: Sequence[Channel]) -> Channel | None:
    """The latest, but that a report of the `otherwise` state replaces no other."""
    if len(reports) == 1:
        return reports[0] if reports[0].stands else None
    routine = None
    for report in reversed(reports):
        if report.stands:
            otherwise = report.address.variable.otherwise
            if otherwise is None or report.likelihood[otherwise] < 1 or report.likelihood.count(1) > 1:
                return report
            routine = routine or report
    return routine


class Checkpoint(Struct, frozen=True, eq=False):
    """All that the slices before this one mean for it."""

    index: int
    message: Sequence[float] | None
    """None before the PIR's first slice."""
    latest: Mapping[Key, Channel] = {}
    """The last word of each channel that `holds`, or whose variable has `otherwise`."""
    memory: Memory = {}
    """Of the numbers' readings."""


class Span(Struct, frozen=True, array_like=True):
    """Slices in which a channel was discounted, or ignored as faulty."""

    key: Key
    level: int
    start: int
    end: int | None = None
    """The first slice after them; None while it lasts."""


class Journal(Struct, eq=False):
    checkpoint: Checkpoint | None = None
    """None until the PIR has accepted a report."""
    began: int = 0
    """The time of the earliest report that it has accepted."""
    slices: tuple[Slice, ...] = ()
    """Those with any report, oldest first."""
    spans: tuple[Span, ...] = ()

    def slice_from(self, index: int) -> Slice | None:
        """The first that is not before this one."""
        slices = self.slices
        if not slices or slices[-1].index <= index:
            return slices[-1] if slices and slices[-1].index == index else None
        return slices[bisect_left(slices, index, key=_INDEX)]

    def reports_in(self, index: int, key: Key) -> tuple[Channel, ...]:
        found = self.slice_from(index)
        return found.reports.get(key, ()) if found and found.index == index else ()

    def newest_first(self) -> Iterator[Channel]:
        for each in reversed(self.slices):
            for reports in each.reports.values():
                yield from reversed(reports)

    def last_word(self, key: Key, until: int | None = None) -> Channel | None:
        """The channel's latest report that was not withdrawn, of those made by that time."""
        for each in reversed(self.slices):
            for report in reversed(each.reports.get(key, ())):
                if (report.stands or report.invalid) and (until is None or report.time <= until):
                    return report
        return None

    def level_in(self, index: int, key: Key, start: int) -> int:
        covering = (each for each in self.spans if each.start <= index and (each.end is None or index < each.end))
        return max([start, *(each.level for each in covering if each.key == key)])

    def begin_by(self, time: int, index: int) -> bool:
        """Note a report's time. Gives whether the first slice is now an earlier one."""
        if self.checkpoint and (time >= self.began or self.checkpoint.message is not None):
            return False
        self.checkpoint, self.began = Checkpoint(index, None), time
        return True

    def start_at(self, time: int, index: int) -> None:
        """Forget all that came before this slice."""
        self.began = time
        self.fold_into(Checkpoint(index, None))

    def add(self, index: int, report: Channel) -> None:
        key = report.address.key
        reports = (*self.reports_in(index, key), report)
        is_in_order = len(reports) == 1 or reports[-2].time <= report.time
        self._put(index, key, reports if is_in_order else tuple(sorted(reports, key=attrgetter("time"))))

    def withdraw(self, index: int, report: Channel) -> None:
        """It is kept, so that it is known if it is delivered again."""
        withdrawn = replace(report, stands=False, invalid=0)
        reports = self.reports_in(index, report.key)
        self._put(index, report.key, tuple(withdrawn if each is report else each for each in reports))

    def drop(self, index: int) -> None:
        self.slices = tuple(each for each in self.slices if each.index != index)

    def set_spans(self, spans: Sequence[Span]) -> None:
        self.spans = tuple(spans)

    def fold_into(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        slices, gone = self.slices, 0
        while gone < len(slices) and slices[gone].index < checkpoint.index:
            gone += 1
        self.slices = slices[gone:]
        if self.spans:
            self.spans = tuple(each for each in self.spans if each.end is None or each.end > checkpoint.index)

    def _put(self, index: int, key: Key, reports: tuple[Channel, ...]) -> None:
        slices = self.slices
        place = len(slices)
        while place and slices[place - 1].index >= index:
            place -= 1
        exists = place < len(slices) and slices[place].index == index
        new = (slices[place] if exists else Slice(index)).with_reports(key, reports)
        self.slices = slices[:place] + (new,) + slices[place + exists :]  # noqa: RUF005 (unpacking is slower)
