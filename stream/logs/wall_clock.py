"""The time zone for a log's times that have none."""

import logging
from datetime import UTC, datetime, timedelta, tzinfo

logger = logging.getLogger(__name__)


class WallClock(tzinfo):
    """A zone that uses the order of a log's times to resolve the hour that repeats when the clocks go back.

    In 02:20, 02:40, 02:00, 02:20 the step back to 02:00 shows that the last two are after the change.
    With no zone given, it is UTC, and if it `warns` it says so on first use.
    """

    def __init__(self, zone: tzinfo | None, warns: bool = True) -> None:
        self._zone = zone or (None if warns else UTC)
        self.repeats = 0
        """How many of its times have been in a repeated hour."""
        self._latest: datetime | None = None  # within the repeated hour
        self._turned_back = False

    @property
    def zone(self) -> tzinfo:
        return self._zone or UTC

    def utcoffset(self, moment: datetime | None, /) -> timedelta | None:
        if self._zone is None:
            logger.warning("Times with no zone are read as UTC. Give --timezone if they are local.")
            self._zone = UTC
        first = self._zone.utcoffset(moment)
        if moment is None or first is None or self._zone is UTC:
            return first
        shown = moment.replace(tzinfo=None, fold=1)
        second = self._zone.utcoffset(shown)
        if second is None or second >= first:
            self._latest, self._turned_back = None, False
            return first
        self.repeats += 1
        self._latest = max(shown, self._latest or shown)
        # A step back of less than half the clock change is taken for a late row.
        self._turned_back |= self._latest - shown >= (first - second) / 2
        return second if self._turned_back else first

    def dst(self, moment: datetime | None, /) -> None:
        return None

    def tzname(self, moment: datetime | None, /) -> str:
        return str(self.zone)
