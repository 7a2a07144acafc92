"""Turns a table's time columns, however they are written, into one column of text that `parse_time` reads."""

import logging
import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from itertools import repeat

from stream.logs.kinds import commonest_kind
from stream.logs.options import LogError

logger = logging.getLogger(__name__)

Columns = Sequence[Sequence[str]]
Speller = Callable[[Columns], Sequence[str]]

MIDNIGHT = re.compile(r"[ T]0?0:00(?::00(?:\.0+)?)?\s*$")
HALF = re.compile(r"[ap]\.?m\.?", re.IGNORECASE)
COMPACT_DATE = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])")

_COMPACT_HOUR = re.compile(rf"{COMPACT_DATE.pattern}(?:[01]\d|2[0-4])")
_DAY_COUNT = re.compile(r"(?:3[7-9]|4\d|5[0-4])\d{3}(?:[.,]\d+)?")  # the years 2001 to 2050
_SPAN = r"\d\d?:\d\d ?[-–] ?\d\d?:\d\d"
_QUARTERS = r"[0-2]?\d(?:[.,](?:25|5|75)?0*)?"
_DAY_ZERO = datetime(1899, 12, 30)
_DAY_OF_YEAR = r"doy|dayofyear|j(?:ulian)?day|yday"
_PARTS = {
    "year": r"year|yr|yy|yyyy|jahr|año|ano|année|anno",
    "month": r"month|mon|mo|mm|monat|mes|mois|mese",
    "day": rf"day|dd|dy|da|dayofmonth|tag|día|dia|jour|giorno|{_DAY_OF_YEAR}",
    "hour": r"hour(?:ending|ofday)?|hr|hh|stunde",
    "minute": r"minute|min|mn|mi",
    "second": r"second|sec|ss|sekunde",
}
_WIDTHS = {"%Y": 4, "%j": 3} | {f"%{code}": 2 for code in "ymdHIMS"}


def part_named(name: str) -> str | None:
    """The part of a time, such as `hour`, that a column is named for."""
    return next((part for part, names in _PARTS.items() if re.fullmatch(names, _bare(name))), None)


def _bare(name: str) -> str:
    return re.sub(r"[(\[].*|\b(?:utc|gmt|local)\b|\W", "", name.lower().replace("_", " "))


def speller(log: str, names: Sequence[str], sample: Columns) -> Speller:
    """For time columns with these names, which begin with the `sample`. Raises LogError if that takes a guess."""
    cells = [[cell.strip() for cell in column if cell.strip()] for column in sample]
    if len(names) > 2 and cells[-1] and all(map(HALF.fullmatch, cells[-1])):
        rest = speller(log, names[:-1], sample[:-1])
        return lambda columns: [*map("{} {}".format, rest(columns[:-1]), columns[-1])]
    if len(names) == 1 or commonest_kind(cells[0]) in ("date", "moment") or part_named(names[0]) != "year":
        split = 1 if len(names) < 3 or commonest_kind(cells[0]) != "number" or len(cells[0][0]) > 4 else 3
    else:
        split = 2 if part_named(names[1]) == "day" else min(3, len(names))
    if split == 2 and not re.fullmatch(_DAY_OF_YEAR, _bare(names[1])) and all(map(_is_day_of_month, cells[1])):
        raise LogError(
            f"{log} has the columns {names[0]} and {names[1]}, but none for the month. Name it in --time-column, "
            "or if the days are those of the year, give a --time-format that begins '%Y %j'."
        )
    date = _date_in_one(log, cells[0]) if split == 1 else _date_of_parts
    if split == len(names):
        return (lambda columns: [*map(date, *columns)]) if date else (lambda columns: columns[0])
    day = date or (lambda cell: MIDNIGHT.sub("", cell[:100]))
    clock = _clock_in_one(log, names[split], cells[split]) if len(names) == split + 1 else _clock_of_parts
    return lambda columns: [
        f"{date} {time}" if time else ""
        for date, time in zip(map(day, *columns[:split]), map(clock, *columns[split:]), strict=True)
    ]


def formatted(pattern: str) -> Speller:
    """By a strptime format. A time that does not fit it is spelled so that it cannot be read another way."""

    def spell(*cells: str) -> str:
        # A spreadsheet drops the zero of 0130, and strptime would read what is left as 13:00.
        widths = map(_width, pieces) if len(pieces := pattern.split()) == len(cells) else repeat(0)
        text = " ".join(cell.zfill(width) for cell, width in zip(map(str.strip, cells), widths, strict=False) if cell)
        try:
            return datetime.strptime(text, pattern).isoformat()
        except ValueError:
            return text and f"{text} [as {pattern}]"

    return lambda columns: [*map(spell, *columns)]


def fits_format(pattern: str, sample: Columns) -> bool:
    """Whether most of the sample's times do."""
    texts = [*filter(None, formatted(pattern)(sample))]
    return 2 * sum(not text.endswith("]") for text in texts) > len(texts)


def _width(pattern: str) -> int:
    """Of a format that is all digits; otherwise 0."""
    codes = re.findall("%.|.", pattern)
    return sum(map(_WIDTHS.__getitem__, codes)) if _WIDTHS.keys() >= set(codes) else 0


def _most(pattern: str | re.Pattern[str], cells: Sequence[str]) -> bool:
    return 2 * sum(bool(re.fullmatch(pattern, cell)) for cell in cells) > len(cells)


def _all(pattern: str | re.Pattern[str], cells: Sequence[str]) -> bool:
    """Of the cells that have a digit: a row such as `Total` says nothing of how times are written."""
    numbers = [cell for cell in cells if re.search(r"\d", cell)]
    return bool(numbers) and all(re.fullmatch(pattern, cell) for cell in numbers)


def _is_day_of_month(cell: str) -> bool:
    return bool(re.fullmatch(r"[0-2]?\d|3[01]", _whole(cell)))


def _whole(cell: str) -> str:
    return cell.strip()[:100].removesuffix(".0")


def _date_in_one(log: str, cells: Sequence[str]) -> Callable[..., str] | None:
    """None if the column needs no change."""
    if _most(_DAY_COUNT, cells):
        logger.warning("%s: its times are read as a spreadsheet's count of days.", log)
        return _from_day_count
    if _all(_COMPACT_HOUR, cells):  # which would pass for epochs in the 2030s
        return lambda cell: f"{cell.strip()[:8]} {cell.strip()[8:]}:00"
    return None


def _from_day_count(cell: str) -> str:
    if not _DAY_COUNT.fullmatch(cell.strip()):
        return f"day {cell}"
    moment = _DAY_ZERO + timedelta(seconds=round(float(cell.replace(",", ".")) * 86400, 2))
    return MIDNIGHT.sub("", str(moment))


def _date_of_parts(*cells: str) -> str:
    """A year, a month and a day, or a year and a day of the year."""
    year, *rest = map(_whole, cells)
    year = f"{'19' if year > '68' else '20'}{year}" if len(year) == 2 else year
    if len(rest) == 2:
        return f"{year}-{rest[0].zfill(2)}-{rest[1].zfill(2)}"
    try:
        return f"{datetime.strptime(f'{year} {rest[0]}', '%Y %j'):%Y-%m-%d}"
    except ValueError:
        return f"day {rest[0]} of {year}"


def _clock_of_parts(*cells: str) -> str:
    parts = [_whole(cell).replace(",", ".") for cell in cells]
    return ":".join(
        part if part.find(".") > 1 else f"0{part}" if "." in part else part.zfill(2) for part in parts
    ) * all(parts)


def _from_hours(cell: str) -> str:
    if not re.fullmatch(_QUARTERS, cell):
        return cell and f"hour {cell}"
    return "{:02}:{:02}".format(*divmod(round(float(cell.replace(",", ".")) * 60), 60))


def _clock_in_one(log: str, name: str, cells: Sequence[str]) -> Callable[..., str]:
    """A time of day in plain digits is read only if all of the sample is written one way, and no other way fits."""
    whole = [*map(_whole, cells)]
    if _all(_SPAN, cells) and len({cell[-5:] for cell in cells}) > 1:  # whose end would pass for a zone
        return lambda cell: re.split("[-–]", cell)[0].strip()
    if not _most(r"[\d.,]+", cells) or _most(r"\d\d?\.\d\d\.\d\d.*", cells):
        return str.strip
    if _all(r"[01]?\d|2[0-4]", whole):
        return lambda cell: f"{_whole(cell).zfill(2)}:00" * bool(cell.strip())
    is_padded = any(re.match(r"0\d", cell) for cell in whole) or len({*map(len, whole)}) == 1
    for width, digits in ((4, r"\d?\d00|0" if not is_padded else r"[0-2]\d[0-5]\d"), (6, r"[0-2]\d(?:[0-5]\d){2}")):
        if _all(digits, whole):
            return lambda cell: ":".join(re.findall("..?", _whole(cell).zfill(width))) * bool(cell.strip())
    fractions = {cell[-2:] for cell in cells}
    if _all(r"[0-2]?\d\.[0-5]\d", cells) and (fractions == {"00"} or fractions - {"00", "25", "50"}):
        return lambda cell: re.sub(r"^(\d\d?)\.(\d\d)$", r"\1:\2", cell.strip())
    if part_named(name) == "hour" and _all(_QUARTERS, cells):
        return lambda cell: _from_hours(cell.strip())
    raise LogError(
        f"{log}: {name} seems to be the time of day, but {max(cells, key=len)[:40]!r} could be read several ways. "
        "Give --time-format, such as '%Y-%m-%d %H%M'; or --time-column, if it is not the time."
    )
