"""The options for reading a log, and the error for one that cannot be read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any, Self

from stream.logs.wall_clock import WallClock
from stream.messages.table_options import MARKS, zone_name
from stream.messages.times import DateOrder, format_duration
from stream.model.model import Model
from stream.model.settings import Log


class LogError(Exception):
    """A log cannot be read at all, or not without a guess. The message gives the place, the cause and the cure."""


@dataclass(frozen=True)
class LogOptions:
    """An option that is not given is inferred from the log."""

    timezone: tzinfo | None = None
    date_order: DateOrder | None = None
    time_column: tuple[str, ...] = ()
    """One column, or one for each part of the time, from the date or the year down."""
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
    time_format: str | None = None
    """In strptime's codes. The cells of several time columns are joined by spaces."""
    interval: int | None = None
    """Nanoseconds between rows that have no time, or in one count of a time column that is a counter."""
    columns: tuple[str, ...] = ()
    """The names for a table that has no header."""
    sheet: str | None = None
    source_column: str | None = None
    remembered: frozenset[str] = frozenset()
    """The options that came from a model. They describe its history, so each gives way to a table that differs."""
    label: str | None = None
    """Among remembered `columns`, the one that history had and a later log may lack."""

    def clock(self) -> tzinfo:
        """The zone for times that have none. It keeps state, so give it a log's times in the order written."""
        return WallClock(self.timezone)

    def completed_by(self, models: Sequence[Model]) -> Self:
        """With what the models' `log` sections say of each option that is not given, where they agree."""
        found: dict[str, Any] = {}
        for name in Log.model_fields:
            stated = {getattr(model.log, name) for model in models} - {None, ()}
            if len(stated) == 1 and not getattr(self, name):
                found[name] = MARKS[stated.pop()] if name == "decimal" else stated.pop()
        label = next((model.target for model in models if model.target in found.get("columns", ())), self.label)
        return replace(self, **found, remembered=self.remembered.union(found), label=label)

    def as_section(self) -> dict[str, Any]:
        """As a model file's `log` has them."""
        section = {name: getattr(self, name) for name in Log.model_fields} | {
            "timezone": self.timezone and zone_name(self.timezone),
            "interval": self.interval and format_duration(self.interval),
            "decimal": next((name for name, mark in MARKS.items() if mark == self.decimal), None),
        }
        return {name: value for name, value in section.items() if value}
