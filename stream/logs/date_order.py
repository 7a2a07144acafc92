"""Whether a table's dates have the day, the month or the year first, as its rows show."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from stream.messages.times import SECOND, DateOrder, customary_orders, days_by_order, parse_time

_OVERNIGHT = 6 * 3600 * SECOND
_YEAR = timedelta(360)
_PATTERNS: dict[DateOrder, str] = {"dmy": r"(dd?|tt)\Wmm?\W[yj]{2}", "mdy": r"mm?\Wdd?\Wyy", "ymd": r"yy\Wmm\Wdd"}


def order_named(heading: str) -> DateOrder | None:
    """As in `Date (MM/DD/YYYY)`."""
    return next((order for order, pattern in _PATTERNS.items() if re.search(pattern, heading.lower())), None)


class DateEvidence:
    """Add a column's times in the order written. Each new date is a vote for every order that it can be read in.

    An order gets another vote where it makes two rows run through a midnight: 21.04.08 23:45 and 21.04.09 00:00 are 15
    minutes apart with the year first, and a year apart otherwise. Nearly any short date can be read with the year
    first, so that order loses a vote where only it puts two rows a year apart.
    """

    def __init__(self) -> None:
        self._votes = Counter[DateOrder]()
        self._leaps_unless_year_first = False
        self._text = ""
        self._days: dict[DateOrder, datetime] = {}

    def add(self, texts: Iterable[str]) -> None:
        for text in texts:
            if text != self._text and (days := days_by_order(text)):
                if days != self._days:
                    self._votes.update(days.keys())
                    self._compare(text, days)
                self._text, self._days = text, days

    @property
    def shown(self) -> list[DateOrder]:
        """The orders with the most votes."""
        most = max(self._votes.values(), default=0)
        return [order for order, votes in self._votes.items() if votes == most]

    @property
    def likely(self) -> list[DateOrder]:
        """Those of them that are customary, and the year first if the others put rows a year apart."""
        customary = customary_orders(self._text, self.shown)
        return [
            order for order in self.shown if order in customary or (order == "ymd" and self._leaps_unless_year_first)
        ]

    def _compare(self, text: str, days: dict[DateOrder, datetime]) -> None:
        """With the time before it."""
        leaps = {order: abs(day - self._days[order]) >= _YEAR for order, day in days.items() if order in self._days}
        for order in leaps:
            with suppress(ValueError):
                gap = abs(parse_time(text, UTC, order) - parse_time(self._text, UTC, order))
                self._votes[order] += gap <= _OVERNIGHT
        if "ymd" in leaps and len(leaps) > 1:
            year_first = leaps.pop("ymd")
            self._votes["ymd"] -= year_first and not all(leaps.values())
            self._leaps_unless_year_first |= not year_first and all(leaps.values())
