"""How good an alert's pages were. A figure that has nothing to measure is None."""

from collections.abc import Iterator, Sequence
from typing import TypedDict

from stream.learn.backtest.case import FOREVER, Case, Episode
from stream.learn.backtest.paging import Page, Pages
from stream.learn.backtest.scores import median, ratio
from stream.messages.times import SECOND, WEEK
from stream.model.settings import Alert


class AgainstTruth(TypedDict):
    false_pages: int
    false_pages_a_week: float | None
    """For one subject, over the time for which the truth is known."""
    unjudged_pages: int
    """Those that met no episode, and came when the truth is not known."""
    episodes: int
    caught: int
    missed: int
    median_warning_seconds: float | None
    """From an episode's first page to its start. Negative if the page came later."""
    worst_warning_seconds: float | None
    median_seconds_left: float | None
    """From an episode's first page to its end."""
    firing_wrongly: float | None
    """The share of the time outside episodes. It shows up an alert that catches them all by never resolving."""


class AlertScores(TypedDict):
    name: str
    variable: str | None
    state: str | None
    health: str | None
    above: float | None
    for_seconds: float
    pages: int
    pages_a_week: float | None
    """For one subject."""
    against_truth: AgainstTruth | None
    """Only for an alert on the target."""


def score_alert(case: Case, alert: Alert, pages: Pages) -> AlertScores:
    count = sum(map(len, pages.values()))
    state = case.target.states.index(alert.state) if alert.variable == case.target.name else None
    return AlertScores(
        name=alert.name,
        variable=alert.variable,
        state=alert.state,
        health=alert.health,
        above=alert.above,
        for_seconds=alert.wait / SECOND,
        pages=count,
        pages_a_week=ratio(count, case.watched / WEEK) if case.timed else None,
        against_truth=None if state is None else _against_truth(case, state, pages),
    )


def _against_truth(case: Case, state: int, pages: Pages) -> AgainstTruth:
    """A page catches each episode of its state during which it is firing, and is false if there is none."""
    total, firing, outside = 0, 0.0, case.judged
    idle: list[bool] = []  # for each page that met no episode, whether the truth was known
    catches: list[tuple[int, int, int]] = []  # when an episode was paged, began and ended
    for subject, rows in case.subjects.items():
        own = pages.get(subject, ())
        episodes = [each for each in case.episodes.get(subject, ()) if each.state == state]
        total += len(episodes)
        outside -= sum(case.judged_between(subject, each.start, each.end) for each in episodes)
        firing += sum(case.judged_between(subject, page.start, page.end) for page in own)
        useful, paged = set(), dict[int, int]()
        for p, e in _overlaps(own, episodes):
            page, episode = own[p], episodes[e]
            useful.add(p)
            # A page that is left over from the last episode gives no warning from before that one ended.
            paged.setdefault(e, max(page.start, episodes[e - 1].end) if e else page.start)
            firing -= case.judged_between(subject, max(page.start, episode.start), min(page.end, episode.end))
        idle += [bool(case.known[case.row_at(subject, page.start)]) for p, page in enumerate(own) if p not in useful]
        for e, time in paged.items():
            _, start, end, _ = episodes[e]
            catches.append((time, start, end if end < FOREVER else max(int(case.times[rows[-1]]), start, time)))
    warnings = [(start - time) / SECOND for time, start, _ in catches if start > -FOREVER]
    return AgainstTruth(
        false_pages=sum(idle),
        false_pages_a_week=ratio(sum(idle), case.judged / WEEK) if case.timed else None,
        unjudged_pages=len(idle) - sum(idle),
        episodes=total,
        caught=len(catches),
        missed=total - len(catches),
        median_warning_seconds=median(warnings),
        worst_warning_seconds=min(warnings, default=None),
        median_seconds_left=median([(end - time) / SECOND for time, _, end in catches]),
        firing_wrongly=ratio(max(firing, 0), max(outside, 0)),
    )


def _overlaps(pages: Sequence[Page], episodes: Sequence[Episode]) -> Iterator[tuple[int, int]]:
    """The indices of each page and episode that share a moment. Both come in order, one after another."""
    p = e = 0
    while p < len(pages) and e < len(episodes):
        page, episode = pages[p], episodes[e]
        if episode.start <= page.start < episode.end or page.start <= episode.start < page.end:
            yield p, e
        p, e = (p + 1, e) if page.end <= episode.end else (p, e + 1)
