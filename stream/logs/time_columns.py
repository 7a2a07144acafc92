"""Which of a table's columns hold its time."""

import re
from collections.abc import Collection, Mapping, Sequence

from stream.logs.kinds import Kind, commonest_kind, kind_of, names_time
from stream.logs.time_cells import COMPACT_DATE, HALF, MIDNIGHT, fits_format, part_named
from stream.messages.spelling import fold
from stream.messages.times import days_by_order

Sample = Sequence[Sequence[str]]

_FORMAT_TRIED_ON = 1000  # columns
_PLAINLY = re.compile(r"(?:date|time|stamp|epoch|ts|utc|gmt|local|datum|uhr|zeit|fecha|y+mmdd|[\W_])+(?:[(\[].*)?")
_TIME_OF_DAY = re.compile(
    r"(?:time|(?:uhr)?zeit|hora|heure|ora|tijd|tid|aika|klo|hh:?mm\S*|utc|gmt|local|[\W_])+(?:[(\[].*)?"
)
_DOTTED_CLOCK = re.compile(r"(?:[01]?\d|2[0-4])([.-])[0-5]\d\1[0-5]\d(?:[.,]\d+)?")


def find_time(
    names: Mapping[int, str], sample: Sample, variables: Collection[str], pattern: str | None
) -> tuple[int, ...]:
    """One column, or one for each part of the time, from the date or the year down.

    If they do not fit the user's `pattern`, the first neighbouring columns that do are taken in their place.
    """
    found = _by_looks(names, sample, variables)
    if not pattern:
        return found
    places = [n for n, name in names.items() if fold(name) not in variables][:_FORMAT_TRIED_ON]
    runs = [tuple(places[n : n + size]) for size in range(1, len(pattern.split()) + 1) for n in range(len(places))]
    return next((run for run in (found, *runs) if run and fits_format(pattern, [sample[n][:5] for n in run])), found)


def _by_looks(names: Mapping[int, str], sample: Sample, variables: Collection[str]) -> tuple[int, ...]:
    spare = {n: name for n, name in names.items() if fold(name) not in variables}
    named = [n for n, name in spare.items() if names_time(name)]
    cells = {n: [cell.strip()[:100] for cell in sample[n] if cell.strip()] for n in dict.fromkeys([*named, *names])}
    by_kind: dict[Kind, list[int]] = {}
    for n, own in cells.items():
        by_kind.setdefault(_kind(names[n], own), []).append(n)
    moments, dates, clocks, epochs = (by_kind.get(kind, []) for kind in ("moment", "date", "clock", "epoch"))
    # A column of plain numbers is the time only if it is called just that: `run time` and `T` are sensors.
    plainly = [n for n in named if _PLAINLY.fullmatch(names[n].lower())]
    parts = _parts({n: name for n, name in spare.items() if cells[n]}, cells)
    day = dates[:1] or _leading(parts, "year", "month", "day", least=3) or _leading(parts, "year", "day", least=2)
    # Beside a date, a column that is named for the time of day is that, however it is written.
    beside = [n for n in spare if _TIME_OF_DAY.fullmatch(names[n].lower()) and cells[n] and n not in moments + epochs]
    beside += [n for n in named if any(re.fullmatch(r"0\d{3}(?:\d\d)?", cell) for cell in cells[n])]
    clock = clocks[:1] or _leading(parts, "hour", "minute", "second") or [n for n in beside if n not in day][:1]
    clock += [n + 1 for n in clock[-1:] if cells.get(n + 1) and all(map(HALF.fullmatch, cells[n + 1]))]
    day = day or [n for n in plainly if n not in clock][: len(clocks[:1])]
    choices = [
        [n for n in moments if n in named][:1],
        day + clock if day and clocks else [],
        [n for n in epochs if n in named][:1],
        day + clock if day and clock and not moments else [],
        [n for n in dates if n in named][:1],
        moments[:1],
        day,
        plainly[:1],
        epochs[:1] if epochs == [0] else [],
    ]
    return tuple(next(filter(None, choices), []))


def _kind(name: str, cells: Sequence[str]) -> Kind:
    """18.10.20 could be a date or a time of day, so the column's other cells or its name must tell."""
    if cells and all(map(_DOTTED_CLOCK.fullmatch, cells)):
        is_clock = _TIME_OF_DAY.fullmatch(name.lower()) or not all(map(days_by_order, cells))
        return "clock" if is_clock else "date"
    if cells and names_time(name) and all(map(COMPACT_DATE.fullmatch, cells)):
        return "date"
    days = [MIDNIGHT.sub("", cell) for cell in cells]
    return commonest_kind(cells if "moment" in map(kind_of, days) else days)


def _parts(names: Mapping[int, str], cells: Mapping[int, Sequence[str]]) -> dict[str, int]:
    """The first column that is named for each part.

    `min` and `mm` are as often a minimum and millimetres. They are the minute only if they are whole numbers beside the
    hour, and `mm` is otherwise the month. `sec` must likewise stand beside the minute.
    """
    named = {n: part_named(name) for n, name in names.items()}
    for n, name in names.items():
        if fold(name) in ("min", "mm", "mn", "mi"):
            is_whole = all(re.fullmatch(r"[0-5]?\d(?:\.0)?|\D*", cell) for cell in cells[n])
            is_month = named[n] == "month" and [*named.values()].count("month") == 1
            if is_whole and not is_month and "hour" in (named.get(n - 1), named.get(n + 1)):
                named[n] = "minute"
            elif named[n] == "minute":
                named[n] = None
    for n, name in names.items():
        if fold(name) in ("sec", "ss") and "minute" not in (named.get(n - 1), named.get(n + 1)):
            named[n] = None
    return {part: n for n, part in reversed(named.items()) if part}


def _leading(parts: Mapping[str, int], *wanted: str, least: int = 1) -> list[int]:
    """The columns of the `wanted` parts, as far as the first that is missing."""
    count = next((n for n, part in enumerate(wanted) if part not in parts), len(wanted))
    return [parts[part] for part in wanted[:count]] if count >= least else []
