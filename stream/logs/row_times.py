"""Gives each of a table's rows its time: from its dates, from a counter, or from its place."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from decimal import Decimal
from itertools import repeat

from stream.logs.date_order import DateEvidence, order_named
from stream.logs.grid import BadRow, Cells, Rows
from stream.logs.header_zone import abbreviation_in, needs_zone, zone_in
from stream.logs.kinds import DATED, commonest_kind
from stream.logs.options import LogError, LogOptions
from stream.logs.time_cells import COMPACT_DATE, Columns, Speller, fits_format, formatted, speller
from stream.logs.timestamps import Timestamps
from stream.logs.wall_clock import WallClock
from stream.messages.times import AmbiguousDate, DateOrder, days_by_order, parse_duration, parse_time

RowCounts = Counter[Hashable]
"""By series, the rows that have been counted. The tables of one log share it, so that each follows the last."""

_UNIT = re.compile(
    r"(?:[(\[/_]|\bin )\s*(?:(ms|msec|milliseconds?)|(min|minutes?)|(h|hrs?|hours?)|(d|days?))\W*$", re.I
)
_COUNT = re.compile(r"\+?\d{1,18}(?:[.,]\d{0,18})?(?:[eE][-+]?\d\d?)?")


class CountedTimes:
    """For rows that have no date. Count 0 is at the start of 1970."""

    def __init__(self, interval: int, column: int | None, series: Sequence[int], counts: RowCounts) -> None:
        """With no `column` of counts, each of the `series` has its own rows counted."""
        self._interval, self._column, self._series, self._counts = interval, column, series, counts

    def texts(self, cells: Cells) -> Sequence[str]:
        if self._column is not None:
            return cells.columns[self._column]
        keys = zip(*(map(str.strip, cells.columns[n]) for n in self._series), repeat((), len(cells.lines)), strict=True)
        texts = []
        for key in keys:
            texts.append(str(self._counts[key]))
            self._counts[key] += 1
        return texts

    def time(self, text: str) -> int:
        if not _COUNT.fullmatch(text.strip()):
            raise ValueError(f"{text[:100]!r} is not a count of intervals, from 0 up")
        if (time := round(Decimal(text.replace(",", ".")) * self._interval)) >= 2**63:
            raise ValueError(f"{text.strip()} intervals are more than 292 years")
        return time


class WrittenTimes:
    """For rows that have dates."""

    def __init__(
        self,
        log: str,
        places: Sequence[int],
        spell: Speller,
        heading: str,
        options: LogOptions,
        all_runs: Callable[[], Iterable[Cells]] | None,
        warns: bool,
    ) -> None:
        """`heading` is all that stands above the columns at `places`. `all_runs` reads a file again from its top."""
        self._log, self._places, self._spell, self._all_runs = log, places, spell, all_runs
        is_remembered = "date_order" in options.remembered
        self.order = None if is_remembered else options.date_order
        self._hints = [order_named(heading), options.date_order]
        self._evidence = DateEvidence()
        self._orders: list[DateOrder] = []
        """Those that remain, while the order is not settled."""
        zone = zone_in(heading) or options.timezone
        self._abbreviation = None if zone else abbreviation_in(heading)
        self.clock = WallClock(zone, warns)

    def texts(self, cells: Cells) -> Iterable[str | int]:
        written = self._written(cells)
        if self._abbreviation and any(map(needs_zone, written[:3])):
            raise LogError(
                f"{self._log}: its header gives the zone as {self._abbreviation}, which does not say where that is "
                "or whether the clocks change. Give --timezone, such as Europe/Paris or -05:00."
            )
        if isinstance(written, Timestamps):
            return written.times(self.clock)
        if not self.order and any(map(days_by_order, [*written[:3], *written[-3:]])):
            self._settle(written)
        return written

    def time(self, text: str) -> int:
        if self._orders and len({day for order, day in days_by_order(text).items() if order in self._orders}) > 1:
            raise AmbiguousDate(text, self._orders)
        return parse_time(text, self.clock, self.order)

    def _written(self, cells: Cells) -> Sequence[str]:
        return self._spell([cells.columns[place] for place in self._places])

    def _settle(self, written: Sequence[str]) -> None:
        """A file is read on as far as it takes, once. On a pipe, only the rows that have arrived can tell."""
        self._evidence.add(written)
        if len(self._evidence.shown) > 1 and self._all_runs:
            runs, self._all_runs, self._evidence = self._all_runs(), None, DateEvidence()
            for run in runs:
                self._evidence.add(self._written(run))
                if len(self._evidence.shown) == 1:
                    break
        orders = [hint for hint in self._hints if hint in self._evidence.shown][:1] or self._evidence.likely
        self.order, self._orders = (orders[0], []) if len(orders) == 1 else (None, [each for each in orders if each])


RowTimes = CountedTimes | WrittenTimes


def dates_speller(log: str, names: Sequence[str], sample: Columns, options: LogOptions) -> Speller | None:
    """For the time columns with these names. None if there are none, or if they hold no dates and are to be counted."""
    if (pattern := options.time_format) and "time_format" not in options.remembered and not names:
        raise LogError(f"{log} has no column of times like {pattern!r}. Name it with --time-column.")
    if names and pattern and ("time_format" not in options.remembered or fits_format(pattern, sample)):
        return formatted(pattern)
    if not names or (len(names) == 1 and interval_of(names, options) and not _has_dates(sample[0])):
        return None
    return speller(log, names, sample)


def interval_of(names: Sequence[str], options: LogOptions) -> int | None:
    """A counter's name may give its unit, as `Time (min)` does."""
    unit = _UNIT.search(names[0]) if len(names) == 1 else None
    named = parse_duration(("1ms", "1m", "1h", "1d")[unit.lastindex - 1]) if unit and unit.lastindex else None
    return (named or options.interval) if "interval" in options.remembered else (options.interval or named)


def timed(cells: Cells, reader: RowTimes, log: str, delimiter: str) -> Rows:
    """A row whose time cannot be read becomes a fault."""
    times, faults, untimed = [], list(cells.faults), set()
    previous, time, read = None, 0, reader.time
    for place, cell in enumerate(reader.texts(cells)):
        try:
            if cell != previous:
                time = cell if isinstance(cell, int) else read(cell)
                previous = cell
            times.append(time)
        except AmbiguousDate as error:
            raise LogError(f"{log}:{cells.lines[place]}: {error}. No other row settles it.") from None
        except ValueError as error:
            untimed.add(place)
            row = delimiter.join(column[place] for column in cells.columns)
            why = f"{str(error)[:1].upper()}{str(error)[1:]}." if str(cell).strip() else "The row has no time."
            faults += [] if row.startswith("#") else [BadRow(cells.lines[place], why, row)]
    rows = Rows(cells.lines, [], cells.columns, faults)
    if untimed:
        rows = rows.taken([place for place in range(len(cells.lines)) if place not in untimed])
    return rows._replace(times=times, faults=faults)


def _has_dates(cells: Sequence[str]) -> bool:
    return commonest_kind(cells) in DATED or all(COMPACT_DATE.fullmatch(cell.strip()) for cell in cells)
