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
    """Add a column's times in the order written.

    An order is ruled out by dates that cannot be read in it. Of the rest, one is shown by a midnight: 21.04.08 23:45
    and 21.04.09 00:00 are 15 minutes apart with the year first, and a year apart otherwise.
    """

    def __init__(self) -> None:
        self._readable = Counter[DateOrder]()
        self._midnights = Counter[DateOrder]()
        self._leaps = Counter[DateOrder]()
        """How often neighbouring rows are a year or more apart."""
        self._text = ""
        self._days: dict[DateOrder, datetime] = {}

    def add(self, texts: Iterable[str]) -> None:
        for text in texts:
            if text != self._text and (days := days_by_order(text)):
                if days != self._days:
                    self._readable.update(days.keys())
                    for order in days.keys() & self._days.keys():
                        self._compare(text, order, abs(days[order] - self._days[order]))
                self._text, self._days = text, days

    @property
    def shown(self) -> list[DateOrder]:
        """The orders that the rows allow."""
        most = max(self._readable.values(), default=0)
        orders = [order for order, count in self._readable.items() if count == most]
        return [order for order in orders if self._midnights[order]] or orders

    @property
    def likely(self) -> list[DateOrder]:
        """Those of them that are customary. A short year may come first wherever that keeps the rows closer."""
        shown = self.shown
        orders = customary_orders(self._text, shown)
        others: list[DateOrder] = [order for order in orders if order != "ymd"]
        if "ymd" in shown and others:
            gain = min(self._leaps[order] for order in others) - self._leaps["ymd"]
            return [*others, "ymd"] if gain > 0 else others if gain < 0 else orders
        return orders

    def _compare(self, text: str, order: DateOrder, apart: timedelta) -> None:
        self._leaps[order] += apart >= _YEAR
        with suppress(ValueError):
            gap = abs(parse_time(text, UTC, order) - parse_time(self._text, UTC, order))
            self._midnights[order] += gap <= _OVERNIGHT
