"""What if: the steps that some reports would cause, taken on a copy of the PIR."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

from stream.assess import Assessor
from stream.explain.forecasts import forecast_of
from stream.explain.inquiry import Inquiry, Unexplainable, largest_move
from stream.explain.types import Comparison, WhatIf
from stream.messages.events import AlertChange, Event, Revision, Stamp
from stream.messages.times import format_time

MAX_REPORTS = 1000


def what_if(
    assessor: Assessor,
    pir: str,
    reports: Sequence[Mapping[str, Any]],
    variables: Sequence[str] | None = None,
    ahead: str | None = None,
    before_each: Callable[[], None] = lambda: None,
) -> WhatIf:
    """The answer with these reports or levels added, in order. Their `pir` and `time` default to the PIR's own.

    A correction of a report on a changing variable stays by default at that report's time. `before_each` is called
    before each report, and may raise to give up.
    """
    if len(reports) > MAX_REPORTS:
        raise Unexplainable(f"A what-if takes up to {MAX_REPORTS:,} reports, and this has {len(reports):,}.")
    inquiry = Inquiry(assessor, pir, variables)
    before = [inquiry.numbers(name) for name in inquiry.variables]
    estimates = inquiry.pir.estimates(inquiry.estimated)
    events: list[Event] = []
    for position, fields in enumerate(reports, 1):
        before_each()
        time = inquiry.pir.time_of(str(fields["corrects"])) if "corrects" in fields else None
        filled = {"pir": pir, "time": format_time(inquiry.pir.time if time is None else time), **fields}
        for report in assessor.read(filled, f"what-if:{position}"):
            events += inquiry.pir.post(report)

    inquiry.smoother = inquiry.pir.smoother()
    answers: list[Comparison] = []
    for name, was in zip(inquiry.variables, before, strict=True):
        now = inquiry.numbers(name)
        answers.append({"variable": name, "before": was, "after": now, "size": largest_move(was, now)})
    result: WhatIf = {
        "pir": pir,
        "time": format_time(inquiry.pir.time),
        "answers": answers,
        "conflict": inquiry.pir.beliefs.conflict(),
        "revised": inquiry.pir.revised(),
        "firing": inquiry.pir.firing(),
        "revisions": cast(list[Revision], _unstamped(events, "revised-default")),
        "alerts": cast(list[AlertChange], _unstamped(events, "alert")),
        "rejected": [event for event in events if event["type"] == "rejected-report"],
    }
    if inquiry.estimated:
        after = inquiry.pir.estimates(inquiry.estimated)
        result["estimates"] = {
            name: {"before": estimates.get(name), "after": after.get(name)} for name in inquiry.estimated
        }
    if ahead is not None:
        result["forecast"] = forecast_of(inquiry, ahead)
    return result


def _unstamped(events: Sequence[Event], kind: str) -> list[dict[str, object]]:
    """Without the ids and sequences, which real events will take."""
    stamp = {"type", *Stamp.__annotations__}
    return [
        {key: value for key, value in event.items() if key not in stamp} for event in events if event["type"] == kind
    ]
