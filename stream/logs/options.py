"""The options for reading a log, and the error for one that cannot be read."""

from dataclasses import dataclass
from datetime import tzinfo

from stream.logs.wall_clock import WallClock
from stream.messages.times import DateOrder


class LogError(Exception):
    """A log cannot be read at all, or not without a guess. The message gives the place, the cause and the cure."""


@dataclass(frozen=True)
class LogOptions:
    """An option that is not given is inferred from the log."""

    timezone: tzinfo | None = None
    date_order: DateOrder | None = None
    time_column: tuple[str, ...] = ()
    """One column, or one for the date and one for the time of day."""
    subject_column: str | None = None
    long: tuple[str, ...] = ()
    """The tag and value columns of a long table, then its quality column if it has one."""
    good_quality: tuple[str, ...] = ()
    skip_column: tuple[str, ...] = ()
    decimal: str | None = None
    encoding: str | None = None
    post_label: bool = False
    sort: bool = False
    """Whether the logs are given as one batch, for `Replay` to sort."""

    def clock(self) -> tzinfo:
        """The zone for times that have none. It keeps state, so give it a log's times in the order written."""
        return WallClock(self.timezone)
