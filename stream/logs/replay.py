"""Assesses a log's reports in order, and does for them what a live service does with its wall clock."""

import logging
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from stream.assess import Assessor, Report, Unusable
from stream.logs.batches import Batch
from stream.logs.log_clock import LogClock, Verdict, rewind_of, was_accepted
from stream.messages.events import Event
from stream.messages.rejection import Rejection
from stream.messages.times import SECOND, WEEK

logger = logging.getLogger(__name__)

Assessed = tuple[Report | Unusable, list[Event]]

LATE = 60 * SECOND
"""A report this far behind its PIR's latest is worth a warning."""
_NO_PREVIOUS = -2 * WEEK  # so that a PIR's first report is a leap
_LOOK_AHEAD = 20_000  # readings of a file that may queue behind an undecided report, to keep their order


class Replay:
    """Call `events`; or `assess` for each batch, then `finish`, then `pass_time`.

    With `sort`, each batch is put in time order, and every date is believed. A report that is not `wanted` is not
    assessed, but still shows how far time has come.
    """

    def __init__(
        self, assessor: Assessor, sort: bool = False, wanted: Callable[[Report | Unusable], bool] | None = None
    ) -> None:
        self._assessor, self._sort, self._wanted = assessor, sort, wanted
        self._clock = LogClock(assessor)
        self._queued: list[Report | Unusable] = []
        """An undecided report in a file, and all that were read after it."""
        self._waiting: dict[str, list[Report]] = {}
        """By PIR, undecided reports that the others have gone past."""
        self._in_order = True

    def events(self, batches: Iterable[Batch]) -> Iterator[Event]:
        """All that `belief-stream replay` writes."""
        for batch in batches:
            yield from (event for _, events in self.assess(batch) for event in events)
        yield from (event for _, events in self.finish() for event in events)
        yield from self.pass_time()

    def assess(self, batch: Batch) -> Iterator[Assessed]:
        """Each report with its events. One whose date is in doubt may come with a later batch."""
        # All are read first, so that the network is compiled once for the variables that they name.
        read = self._assessor.read
        reports = [report for origin, payload in batch.reports for report in read(payload, origin)]
        if batch.faults:
            reports = [_explained(report, batch.faults) for report in reports]
        if self._sort:
            reports.sort(key=lambda report: report.time)
        reports, self._queued = self._queued + reports, []
        if self._waiting:
            named = {report.pir for report in reports}
            reports[:0] = self._resume([pir for pir in self._waiting if pir in named or pir not in self._clock.latest])
        return self._assess(reports, is_file=batch.total is not None, is_last=False)

    def finish(self) -> Iterator[Assessed]:
        """At the end of the logs, where a report that has no next is believed."""
        reports, self._queued = [*self._resume([*self._waiting]), *self._queued], []
        return self._assess(reports, is_file=False, is_last=True)

    def pass_time(self) -> list[Event]:
        """What falls due on silent PIRs by the time that the logs end, in time order.

        It cannot be done sooner: in a log that is ordered by subject, a PIR's next report may be anywhere.
        """
        end = self._clock.end()
        events = [event for pir in [*self._assessor.pirs] for event in self._assessor.advance(pir, end)]
        return sorted(events, key=lambda event: (event["time"] or "").removesuffix("Z"))

    def _resume(self, pirs: list[str]) -> list[Report]:
        return [report for pir in pirs for report in self._waiting.pop(pir)]

    def _assess(self, reports: list[Report | Unusable], is_file: bool, is_last: bool) -> Iterator[Assessed]:
        assess, latest, wants_all = self._assessor.assess, self._clock.latest, self._wanted is None
        ahead = _ReadAhead(reports)
        for place, report in enumerate(reports):
            time, previous = report.time, latest.get(report.pir or "", _NO_PREVIOUS)
            if 0 <= time - previous <= WEEK and wants_all:  # nearly every report, so it is spared any further calls
                events = assess(report)
                if (events and events[0]["type"] != "rejected-report") or was_accepted(report, events):
                    latest[report.pir or ""] = time
                yield report, events
                continue
            if isinstance(report, Report) and time - previous > WEEK and not self._sort:
                verdict = self._judge(report, ahead, place)
                if verdict is Verdict.UNDECIDED and not is_last:
                    if is_file and (len(reports) - place) * (len(report.claims) or 1) < _LOOK_AHEAD:
                        self._queued = reports[place:]
                        return
                    self._waiting.setdefault(report.pir, []).append(report)
                    continue
                report = Unusable.instead_of(report, verdict) if isinstance(verdict, Rejection) else report
            yield from self._post(report, previous)

    def _post(self, report: Report | Unusable, previous: int) -> Iterator[Assessed]:
        is_wanted = self._wanted is None or self._wanted(report)
        events = self._assessor.assess(report) if is_wanted else []
        if isinstance(report, Report):
            if report.time > previous and was_accepted(report, events):
                self._clock.accept(report.pir, report.time)
            elif self._in_order and report.time < previous - LATE - rewind_of(report):
                self._in_order = False
                warn_of_disorder(report.envelope.origin)
        if is_wanted:
            yield report, events

    def _judge(self, report: Report, ahead: "_ReadAhead", place: int) -> Verdict | Rejection:
        if report.pir in self._waiting:  # a PIR's leaps are settled in their order
            return Verdict.UNDECIDED
        return self._clock.judge(report, ahead.followers(report.pir, place), ahead.neighbours(place))


class _ReadAhead:
    """The reports at hand, by PIR. Most batches have no date in doubt, and are never indexed."""

    def __init__(self, reports: list[Report | Unusable]) -> None:
        self._reports = reports

    @cached_property
    def _places(self) -> dict[str | None, list[int]]:
        places = defaultdict(list)
        for place, report in enumerate(self._reports):
            places[report.pir].append(place)
        return places

    def followers(self, pir: str, place: int) -> Iterator[Report]:
        places = self._places[pir]
        return self._usable(map(places.__getitem__, range(bisect_right(places, place), len(places))))

    def neighbours(self, place: int) -> Iterator[Report]:
        """The later reports on other PIRs."""
        pir = self._reports[place].pir
        return (each for each in self._usable(range(place + 1, len(self._reports))) if each.pir != pir)

    def _usable(self, places: Iterable[int]) -> Iterator[Report]:
        return (report for place in places if isinstance(report := self._reports[place], Report))


def warn_of_disorder(origin: str) -> None:
    logger.warning("%s goes back in time. Reports are posted as they stand, unless replay is given --sort.", origin)


def _explained(report: Report | Unusable, faults: dict[str, str]) -> Report | Unusable:
    """A table's bad row is rejected for its own fault, and not for failing to be JSON."""
    if (why := faults.get(report.envelope.origin)) is None:
        return report
    return Unusable.instead_of(
        report, Rejection(report.rejections[0].reason if report.rejections else "malformed", why)
    )
