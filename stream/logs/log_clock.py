"""How far time has come in a log, and which of its dates cannot be believed.

A log has no arrival times, and long gaps are normal in it. So a report that leaps more than a week past its PIR's
previous one is judged by the next: after an honest gap the log goes on from the new time, and after a wrong date it
goes on from the old one.
"""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from stream.assess import Assessor, Key, Report, Unusable
from stream.messages.events import Event
from stream.messages.rejection import Rejection
from stream.messages.times import SECOND, WEEK, format_time

_UNSET = 365 * 86_400 * SECOND  # a clock that was never set counts up from 1970
_SEVERAL = 3  # distinct times that it takes to outvote a first report
_CONSULTED = 100  # followers of one report


class Verdict(Enum):
    BELIEVED = auto()
    UNDECIDED = auto()
    """The report that would settle it has not been read."""


class _Leap(NamedTuple):
    time: int
    previous: int


class _Refusal(NamedTuple):
    report: Report
    previous: int | None
    why: Rejection


class LogClock:
    def __init__(self, assessor: Assessor) -> None:
        self._assessor = assessor
        self.latest: dict[str, int] = {}
        """The latest time that each PIR has accepted. A step of up to a week may be written here directly."""
        self._newest = 0
        """The latest of them all, when it last mattered. A new PIR takes it for its previous."""
        self._leaps: dict[str, _Leap] = {}
        """Each PIR's last step of over a week. Its first report counts as one."""
        self._refused: dict[str, _Refusal] = {}
        """Each PIR's last report with a wrong date."""

    def judge(self, report: Report, followers: Iterable[Report], neighbours: Iterator[Report]) -> Verdict | Rejection:
        """Of a PIR's first report, or one that is over a week past its latest.

        `followers` are the PIR's later reports, as far as they have been read, and `neighbours` are other PIRs'.
        """
        # Overrides for many PIRs may be months apart, so each is held against the log and not against the last.
        previous = self.latest.get(report.pir) if report.pattern is None else None
        if (last := self._refused.get(report.pir)) and (last.report.time, last.previous) == (report.time, previous):
            return last.why
        telling = (other for other in followers if _can_tell(other, report))
        if previous is not None:
            verdict = self._judge_leap(report, previous, self._not_late(report.pir, previous, telling))
        elif not self._is_past_the_log(report):
            verdict = _judge_first(report, telling)
        else:
            verdict = self._judge_leap(report, self._newest, telling)
            # A subject may report only once, and the others then show that the log has moved on.
            if verdict is Verdict.UNDECIDED and (neighbour := next(neighbours, None)):
                verdict = verdict if _is_far_past(report, neighbour) else Verdict.BELIEVED
        if isinstance(verdict, Rejection):
            self._refused[report.pir] = _Refusal(report, previous, verdict)
        return verdict

    def accept(self, pir: str, time: int) -> None:
        """Of a report that is later than any that its PIR had."""
        previous = self.latest.get(pir)
        if previous is None or time > previous + WEEK:
            self._leaps[pir] = _Leap(time, previous or 0)
        self.latest[pir] = time

    def end(self) -> int:
        """The latest time of all, unless only one leap says that it has come."""
        if not self.latest:
            return 0
        pir = max(self.latest, key=self.latest.__getitem__)
        time, leap = self.latest[pir], self._leaps[pir]
        others = max((other for name, other in self.latest.items() if name != pir), default=0)
        return max(others, leap.previous) if time == leap.time and time > others + WEEK else time

    def _is_past_the_log(self, report: Report) -> bool:
        if report.time > self._newest + WEEK:
            self._newest = max(self.latest.values(), default=0)
        return bool(self.latest) and report.time > self._newest + WEEK

    def _judge_leap(self, report: Report, previous: int, followers: Iterable[Report]) -> Verdict | Rejection:
        """The next report decides, unless it is by a clock that has already been found wrong."""
        refused = self._refused.get(report.pir)
        for count, follower in enumerate(followers, 1):
            if _is_far_past(report, follower):
                return _future(
                    report,
                    f"both the report before it, of {format_time(previous)}, "
                    f"and the next, of {format_time(follower.time)}",
                )
            if count == _CONSULTED or not (refused and _shares_clock(follower, refused.report)):
                return Verdict.BELIEVED
        return Verdict.UNDECIDED

    def _not_late(self, pir: str, previous: int, followers: Iterable[Report]) -> Iterator[Report]:
        """Those that could follow the PIR's latest report: not repeats, stale ones, or ones from long before."""
        copy = None
        for follower in followers:
            if follower.time > previous:
                yield follower
            elif follower.time >= previous - WEEK and pir in self._assessor.pirs:
                copy = copy or self._assessor.view(pir)
                if was_accepted(follower, copy.post(follower)):
                    yield follower


def was_accepted(report: Report | Unusable, events: list[Event]) -> bool:
    """Rejections come first among a report's events, and `publish` may hold back its update."""
    if isinstance(report, Unusable):
        return False
    return len(events) <= len(report.rejections) or events[-1]["type"] != "rejected-report"


def _judge_first(report: Report, followers: Iterator[Report]) -> Verdict | Rejection:
    """With nothing before it, a report is wrong only if several go on from an earlier time, on most channels.

    They must go forwards, or the log is only newest first. A slow clock on one channel outvotes nobody.
    """
    if (following := next(followers, None)) is None or not _is_far_past(report, following):
        return Verdict.BELIEVED
    voters = [following, *islice(followers, _CONSULTED)]
    earlier = [each for each in voters if _is_far_past(report, each)]
    votes = {key: _is_far_past(report, each) for each in voters for key in _channels(each)}
    agree = len({each.time for each in earlier}) >= _SEVERAL and earlier[-1].time > earlier[0].time
    if agree and 2 * sum(votes.values()) > len(votes):
        return _future(report, f"those that follow it, from {format_time(earlier[0].time)}")
    return Verdict.BELIEVED


def _future(report: Report, others: str) -> Rejection:
    return Rejection(
        "future",
        f"The report is dated {format_time(report.time)}, over a week after {others}. "
        "If that date is right, the log is out of order: give replay --sort.",
    )


def _can_tell(follower: Report, report: Report) -> bool:
    """Reports with one time may share one mistake. A clock that was never set says nothing of one that was."""
    return follower.time != report.time and not follower.time < _UNSET <= report.time


def _is_far_past(report: Report, other: Report) -> bool:
    return report.time > other.time + max(WEEK, rewind_of(report))


def rewind_of(report: Report) -> int:
    """How late its model expects that a report may come."""
    return (timing.rewind + 1) * timing.step if (timing := report.model.timing) else 0


def _shares_clock(report: Report, refused: Report) -> bool:
    return abs(report.time - refused.time) <= WEEK and _channels(report) <= _channels(refused)


def _channels(report: Report) -> set[Key]:
    return {claim.key for claim in report.claims}
