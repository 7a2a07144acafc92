"""A backtest with no truth: what would have paged, when, and why."""

from collections import Counter
from collections.abc import Iterable
from typing import TypedDict

from stream.assess import Report, Unusable
from stream.learn.backtest.case import FOREVER
from stream.learn.backtest.feeds import replay_of, subject_of
from stream.learn.backtest.paging import Page, Pager, merged
from stream.learn.backtest.scores import ratio
from stream.learn.backtest.wording import Table, duration, percent, rate, second
from stream.logs import Batch, LogError, LogOptions
from stream.messages.times import SECOND, WEEK, format_time
from stream.model import Model

MOST_LISTED = 200


class Paged(TypedDict):
    alert: str
    subject: str
    start: str
    seconds: float | None
    """None if it was still firing when the log ended."""
    message: str


class AlertCounts(TypedDict):
    name: str
    pages: int
    pages_a_week: float | None
    """For one subject."""
    firing: float | None
    """The share of the time."""


class Rehearsal(TypedDict):
    model: str
    digest: str
    subjects: int
    start: str
    end: str
    watched_seconds: float
    """From each subject's first report to its last, summed."""
    alerts: list[AlertCounts]
    pages: list[Paged]
    rejected: dict[str, int]


def rehearse(model: Model, batches: Iterable[Batch], options: LogOptions) -> Rehearsal:
    spans: dict[str, tuple[int, int]] = {}
    pager, rejected, first_rejection = Pager(), Counter[str](), ""

    def note(report: Report | Unusable) -> bool:
        if isinstance(report, Report):
            start, end = spans.get(subject := subject_of(report.pir), (report.time, report.time))
            spans[subject] = min(start, report.time), max(end, report.time)
        return True

    for event in replay_of(options, model, note).events(batches):
        if event["type"] == "alert":
            pager.note(subject_of(event["pir"]), event)
        elif event["type"] == "rejected-report":
            rejected[event["reason"]] += 1
            first_rejection = first_rejection or f" {event['origin']}: {event['message']}"
    if not spans:
        raise LogError(f"The log has no report that the model can use.{first_rejection}")
    watched, names = sum(end - start for start, end in spans.values()), [alert.name for alert in model.alerts]

    def counts(name: str) -> AlertCounts:
        pages = pager.pages(name)
        count = sum(map(len, pages.values()))
        firing = sum(
            _within(page, spans.get(subject, (0, 0))) for subject, own in merged([pages]).items() for page in own
        )
        return AlertCounts(
            name=name, pages=count, pages_a_week=ratio(count, watched / WEEK), firing=ratio(firing, watched)
        )

    every = [(page, name, subject) for name in names for subject, own in pager.pages(name).items() for page in own]
    return Rehearsal(
        model=model.name,
        digest=model.digest,
        subjects=len(spans),
        start=format_time(min(start for start, _ in spans.values())),
        end=format_time(max(end for _, end in spans.values())),
        watched_seconds=watched / SECOND,
        alerts=[*map(counts, names)],
        pages=[_paged(*each) for each in sorted(every, key=lambda each: each[0].start)],
        rejected=dict(rejected),
    )


def rehearsal_scope(found: Rehearsal) -> str:
    subjects = f" of {found['subjects']:,} subjects" if found["subjects"] > 1 else ""
    return (
        f"What would have paged in the log{subjects} from {second(found['start'])} to {second(found['end'])}. "
        "With no label, no page can be called right or wrong."
    )


def rehearsal_tables(found: Rehearsal) -> dict[str, Table]:
    alerts = [
        [each["name"], f"{each['pages']:,}", rate(each["pages_a_week"]), percent(each["firing"])]
        for each in found["alerts"]
    ]
    pages = [
        [
            second(each["start"]),
            "to the end" if each["seconds"] is None else duration(each["seconds"]),
            f"{each['subject']}: {each['message']}" if each["subject"] else each["message"],
        ]
        for each in found["pages"][:MOST_LISTED]
    ]
    more = f"The first {MOST_LISTED}; --format json has them all." if len(found["pages"]) > MOST_LISTED else ""
    week = f"A week is one subject watched for a week; this log has {duration(found['watched_seconds'])}."
    tables = {
        "Alerts": Table(["Alert", "Pages", "Pages a week", "Firing"], alerts, week),
        "Pages": Table(["When (UTC)", "Lasted", "Why"], pages, more, ends_in_prose=True),
        "Rejected": Table(["Rejected as", "Reports"], [[why, f"{n:,}"] for why, n in found["rejected"].items()]),
    }
    return {title: table for title, table in tables.items() if table.rows}


def _within(page: Page, span: tuple[int, int]) -> int:
    return max(min(page.end, span[1]) - page.start, 0)


def _paged(page: Page, alert: str, subject: str) -> Paged:
    seconds = None if page.end == FOREVER else (page.end - page.start) / SECOND
    return Paged(alert=alert, subject=subject, start=format_time(page.start), seconds=seconds, message=page.message)
