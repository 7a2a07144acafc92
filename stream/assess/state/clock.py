"""A PIR's own time, which its reports move.

On a live feed time must also pass when nothing is reported. The clock then runs on from its anchor: the latest report
from a source that keeps up with the feed. A source whose clock is slow is never the anchor, so it holds nothing back.
"""

from msgspec import Struct

from stream.assess.report import Report
from stream.messages.times import SECOND

NEVER = 2**80
_JITTER = 5 * SECOND
"""Delays that differ by less than this are no sign of a slow clock."""


class Anchor(Struct, frozen=True, array_like=True, gc=False):
    time: int
    heard: int
    """When it was assessed, by the wall clock."""
    skew: int
    """Its time, less that of its arrival."""


class Clock(Struct, gc=False):
    now: int = 0
    reported: int = 0
    """The time of the latest report. Silence may have moved `now` past it."""
    active: int = 0
    """When the PIR last accepted a report. It is past `reported` if only slow clocks are still reporting."""
    passed: int = -1
    """Whatever was due by this time has happened."""
    floor: int = 0
    """Reports from before this are stale, since the PIR was closed after them."""
    anchor: Anchor | None = None
    closed: int | None = None
    """When a live service first saw that the PIR was closed, by the wall clock."""

    def time_of(self, report: Report, is_first: bool) -> int:
        """Where a report takes the clock. An analyst's undated word is no sign that time has passed on the feed."""
        if report.dated is not None or is_first:
            return report.time
        by_analyst = report.cause == "override" or (report.cause == "retraction" and report.withdraws is not None)
        return self.reported if by_analyst else report.time

    def accept(self, report: Report, time: int, earlier_skew: int | None) -> None:
        """`earlier_skew` is that of the report's source, when it last reported."""
        if (arrival := report.envelope.arrival) is None:
            self.anchor = self.anchor if report.envelope.content_type == "order" else None
        elif time == report.time:
            anchor, skew = self.anchor, time - arrival.time
            if anchor is None or (time > self.reported and not _is_slow(skew, earlier_skew, anchor)):
                self.anchor = Anchor(max(time, self.reported), arrival.now, skew)
            else:
                self.active = max(self.active, arrival.time + anchor.skew - _JITTER)
        if time > self.reported:
            self.reported = time
        if time > self.active:
            self.active = time
        if time > self.now:
            self.now = time

    def move_to(self, time: int) -> None:
        self.now = max(self.now, time)

    def fall_due(self, time: int) -> None:
        self.now, self.passed = max(self.now, time), max(self.passed, time)

    @property
    def standing_from(self) -> int:
        """A report that expires before this has expired."""
        return self.now + (self.passed == self.now)

    def running_time(self, wall_clock: int) -> int | None:
        """What time it is on a live feed; None if the PIR's is not live."""
        return None if self.anchor is None else self.anchor.time + wall_clock - self.anchor.heard

    def close(self, floor: int) -> None:
        self.floor, self.anchor, self.closed = floor, None, None

    def note_closed(self, wall_clock: int) -> None:
        self.closed = wall_clock


def _is_slow(skew: int, earlier_skew: int | None, anchor: Anchor) -> bool:
    """A source that has only now fallen behind may just be the first to show that the whole feed has."""
    return earlier_skew is not None and max(skew, earlier_skew) < anchor.skew - _JITTER
