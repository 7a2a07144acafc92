"""A PIR's own time, which its reports move."""

from msgspec import Struct

from stream.assess.report import Report

NEVER = 2**80


class Clock(Struct, gc=False):
    now: int = 0
    reported: int = 0
    """The time of the latest report. Silence may have moved `now` past it."""
    floor: int = 0
    """The time of the latest report when the PIR was last closed. Older ones are stale."""
    heard: int | None = None
    """When, by the wall clock, a live service last accepted a report."""

    def time_of(self, report: Report, is_first: bool) -> int:
        """Where a report takes the clock. An analyst's undated override is no sign that time has passed on the feed."""
        return report.time if report.dated or report.cause != "override" or is_first else self.reported

    def accept(self, report: Report, time: int) -> None:
        if time > self.reported:
            self.reported = time
        if time > self.now:
            self.now = time
        if time == report.time:
            arrival = report.envelope.arrival
            self.heard = arrival.now if arrival else None

    def move_to(self, time: int) -> None:
        self.now = max(self.now, time)

    def after_silence(self, wall_clock: int) -> int | None:
        """What time it is on a live feed that has been silent since its last report; None if it is not live."""
        return None if self.heard is None else self.reported + wall_clock - self.heard

    def close(self) -> None:
        self.floor, self.heard = self.reported, None
