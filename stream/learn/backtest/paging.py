"""Who would have been paged, and when. It rests on alert events alone, and knows nothing of what was true."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from stream.learn.backtest.case import FOREVER
from stream.messages.events import AlertEvent
from stream.messages.times import parse_time


@dataclass(slots=True)
class Page:
    """One firing of an alert, until it resolved."""

    start: int
    end: int = FOREVER
    message: str = ""


Pages = Mapping[str, Sequence[Page]]
"""Those of one alert, by subject, in the order in which they fired."""


class Pager:
    def __init__(self) -> None:
        self._pages = defaultdict[str, dict[str, list[Page]]](dict)
        self._firing: dict[tuple[str, str, str | None, str], Page] = {}

    def note(self, subject: str, event: AlertEvent) -> None:
        key, time = (event["name"], subject, event["source"], event["variable"]), parse_time(event["time"])
        if event["status"] == "firing":
            page = self._firing[key] = Page(time, message=event["message"])
            self._pages[event["name"]].setdefault(subject, []).append(page)
        else:
            self._firing.pop(key).end = time

    def pages(self, alert: str) -> Pages:
        return self._pages.get(alert, {})


def merged(alerts: Iterable[Pages]) -> Pages:
    """As one alert that fires while any of them does. A health alert's own pages overlap too, one for each sensor."""
    every, joined = defaultdict[str, list[Page]](list), dict[str, list[Page]]()
    for pages in alerts:
        for subject, own in pages.items():
            every[subject] += own
    for subject, some in every.items():
        kept = joined[subject] = []
        for page in sorted(some, key=lambda page: page.start):
            if kept and page.start <= kept[-1].end:
                kept[-1].end = max(kept[-1].end, page.end)
            else:
                kept.append(Page(page.start, page.end))
    return joined
