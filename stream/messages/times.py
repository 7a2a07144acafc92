"""Times and durations, which are whole nanoseconds everywhere inside."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Literal

DateOrder = Literal["dmy", "mdy", "ymd"]

SECOND = 10**9
WEEK = 7 * 86_400 * SECOND
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_END = 2**63  # the year 2262, where nanoseconds outgrow 64 bits
_LONGEST = 100  # characters in any spelling of a time
_SECONDS = [f"{second:02}" for second in range(60)]
_MINUTES = [f"{minute // 60:02}:{minute % 60:02}:" for minute in range(1440)]
_UNITS = {"ms": 10**6, "s": SECOND, "m": 60 * SECOND, "h": 3600 * SECOND, "d": 86400 * SECOND, "w": 604800 * SECOND}
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(ms|[smhdw]) ?")

_NUMBER = re.compile(r"\d+(?:[.,]\d*)?(?:[eE]\+?\d\d?)?")
_COMPACT = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)(?:[T _-]?(\d\d)(\d\d)(\d\d)?([.,]\d+)?(Z|[+-][\d:]+)?)?")
_BELOW_MICROSECONDS = re.compile(r"[.,]\d{6}(\d{1,3})")
_CLOCK = re.compile(
    r"""(?:^|[\sT_]|(?<=\d{4}):)
    (?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d|60)(?:[.,](?P<fraction>\d+))?)?(?![\d:])
    \s*(?:(?P<half>[ap])(?:\.?\s?m)?\b\.?)?
    \s*(?P<utc>z\b|utc|gmt)?\s*(?:(?P<sign>[+-])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?\b(?:\s*(?:\(.*\)|[a-z]+$))?)?""",
    re.IGNORECASE | re.VERBOSE,
)
# A time of day with no colons looks like a date, so it is known only by following a whole one.
_DATE_THEN_CLOCK = re.compile(
    r"""(?P<date>(?:[a-z]+,?\ )?
        (?:\d{1,4}[-/.\ ]+(?:\d\d?|[a-z]{3,9})[-/.,\ ]+\d{1,4}|[a-z]{3,9}\.?\ +\d\d?\w{0,2},?\ +\d{2,4}|\d{8}))
    \.?[\sT_,-]+(?P<hour>\d\d?)(?:[.h-](?P<minute>\d\d)(?:[.-](?P<second>\d\d))?|h\b)?(?![\d:])""",
    re.IGNORECASE | re.VERBOSE,
)
_DIGITS_ONLY = re.compile(r"(\d{4}|\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?")
_PADDED_WITH_DOTS = re.compile(r"(?:^|\s)\d\d\.\d\d\.\d\d\b")
_DECORATION = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|\b(?:at|of)\b|,")
_WITH_MONTH_NAME = [
    pattern.replace("%b", month)
    for pattern in ("%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
    for month in ("%b", "%B")
]


class AmbiguousDate(ValueError):
    """A date such as 01/02/2024, with nothing to say which number is the day."""

    def __init__(self, text: str, orders: Collection[DateOrder]) -> None:
        days = {order: day for order, day in days_by_order(text).items() if order in orders}
        readings = " or ".join(f"{day.day} {day:%B %Y} (--date-order {order})" for order, day in days.items())
        super().__init__(f"the time {text!r} could be on {readings}")


def parse_time(value: str | float, zone: tzinfo | None = None, order: DateOrder | None = None) -> int:
    """Read RFC 3339, another common spelling, or an epoch whose size tells its unit. Raises ValueError.

    `zone` is for text that has none, and `order` for a date whose numbers could be read two ways.
    """
    if isinstance(value, str):
        time = _from_text(value.strip(), zone, order)
    else:
        # A float's shortest spelling is what the sender meant; its binary value would add stray nanoseconds.
        time = _from_epoch(value if isinstance(value, int) else Decimal(str(value))) if 0 <= value < _END else -1
    if not 0 <= time < _END:
        raise ValueError(f"the time {value!r} is not between the years 1970 and 2262")
    return time


def days_by_order(text: str) -> dict[DateOrder, datetime]:
    """The day that a time falls on in each order that its date can be read in. Empty if order plays no part."""
    return {order: day for order, day in _dates(_split(text.strip()[:_LONGEST])[0]).items() if order}


def customary_orders(text: str, orders: Collection[DateOrder]) -> list[DateOrder]:
    """Those of the `orders` in which a date like this is usually written, or all of them if none is.

    The month is not put first with dots. A short year is put first only with hyphens, or as in 21.04.08.
    """
    numbers = _DIGITS_ONLY.search(text)
    mark = numbers[2] if numbers else ""
    is_usual = {"dmy": True, "mdy": mark != ".", "ymd": mark == "-" or bool(_PADDED_WITH_DOTS.search(text))}
    return [order for order in orders if is_usual[order]] or [*orders]


def _from_epoch(number: int | Decimal) -> int:
    return round(number * (SECOND if number < 10**11 else 10**6 if number < 10**14 else 1000 if number < 10**17 else 1))


def _from_text(text: str, zone: tzinfo | None, order: DateOrder | None) -> int:
    if len(text) > _LONGEST:
        raise _not_a_time(f"{text[:_LONGEST]}...")
    if text[4:5] != "-":
        if compact := _COMPACT.fullmatch(text):
            text = "{}T{}:{}:{}".format(*compact.groups("00")) + (compact[5] or "") + (compact[6] or "")
        elif _NUMBER.fullmatch(text):
            return _from_epoch(Decimal(text.replace(",", ".")))
    try:
        if text[13:14] in (".", ",", "-"):  # fromisoformat would read 18.30 as 18:00:00.30, and 18-15 as a zone
            raise ValueError
        moment = datetime.fromisoformat(text)
        finer = _BELOW_MICROSECONDS.search(text) if len(text) > 26 else None
        nanoseconds = int(finer[1].ljust(3, "0")) if finer else 0
    except ValueError:
        moment, nanoseconds = _from_parts(text, order)
    if moment.tzinfo is None:
        if zone is None:
            raise ValueError(f"the time {text!r} has no time zone; add one, such as Z, or give --timezone")
        moment = datetime.combine(moment, moment.time(), zone)  # several times faster than replace()
    since = moment - _EPOCH
    return (since.days * 86400 + since.seconds) * SECOND + since.microseconds * 1000 + nanoseconds


def _from_parts(text: str, order: DateOrder | None) -> tuple[datetime, int]:
    """A time of day, wherever it stands, and a date in what is left. Gives whole seconds, and the nanoseconds past."""
    date, clock = _split(text)
    day = _date(date, text, order)
    if not clock:
        return day, 0
    hour, minute, second, fraction, half, utc, sign, hours, minutes = clock.groups("")
    seconds = int(hour) * 3600 + int(minute) * 60 + int(second or 0)
    if seconds > 86400 or (half and int(hour) > 12):
        raise _not_a_time(text)
    if half:
        seconds = seconds % 43200 + (43200 if half in "pP" else 0)
    moment = day + timedelta(0, seconds)
    if utc or sign:
        offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
        moment = moment.replace(tzinfo=timezone(-offset if sign == "-" else offset))
    return moment, int(fraction[:9].ljust(9, "0"))


def _split(text: str) -> tuple[str, re.Match[str] | None]:
    """The text without its time of day, and that time."""
    clock = _CLOCK.search(text)
    if not clock and (loose := _DATE_THEN_CLOCK.match(text)):
        numbers = filter(None, (loose["hour"], loose["minute"] or "00", loose["second"]))
        text = f"{loose['date']} {':'.join(numbers)}{text[loose.end() :]}"
        clock = _CLOCK.search(text)
    return (f"{text[: clock.start()]} {text[clock.end() :]}" if clock else text), clock


def _date(date: str, text: str, order: DateOrder | None) -> datetime:
    dates = _dates(date)
    if day := dates.get(order) or dates.get(None):
        return day
    if not dates or order:
        raise _not_a_time(text, f" with its date in the order {order}" if dates else "")
    orders = customary_orders(date, [each for each in dates if each])
    if len({dates[each] for each in orders}) > 1:
        raise AmbiguousDate(text, orders)
    return dates[orders[0]]


@lru_cache(maxsize=1024)
def _dates(text: str) -> dict[DateOrder | None, datetime]:
    """Each day that the text could mean, by the order of its numbers; under None if it has only one spelling."""
    text = _DECORATION.sub(" ", text.lower()).strip()
    patterns: list[tuple[DateOrder | None, str]] = [(None, pattern) for pattern in ("%Y %m %d", *_WITH_MONTH_NAME)]
    if (numbers := _DIGITS_ONLY.fullmatch(text)) and len(numbers[1]) < 4:
        year = "%Y" if len(numbers[4]) == 4 else "%y"
        patterns = [("dmy", f"%d %m {year}"), ("mdy", f"%m %d {year}")]
        patterns += [("ymd", "%y %m %d")] if len(numbers[1]) == 2 else []
    elif len(text) == 8 and text.isdigit():
        patterns = [(None, "%Y%m%d")]
    words = " ".join(re.findall(r"\d+|[^\d\s./-]+", text.replace("sept ", "sep ")))
    dates: dict[DateOrder | None, datetime] = {}
    for order, pattern in patterns:
        with suppress(ValueError):
            dates.setdefault(order, datetime.strptime(words, pattern))
    return {order: day for order, day in dates.items() if day.year < 9999}  # a time of day must not overflow it


def _not_a_time(text: str, how: str = "") -> ValueError:
    return ValueError(f"{text!r} is not a time{how}; write it like 2027-01-02T08:00:00Z, or as an epoch")


def format_time(time: int) -> str:
    """UTC with a Z, and a fraction only when there is one."""
    seconds, fraction = divmod(time, SECOND)
    minute, second = _minute(seconds // 60), _SECONDS[seconds % 60]
    return f"{minute}{second}.{fraction:09}".rstrip("0") + "Z" if fraction else f"{minute}{second}Z"


@lru_cache(maxsize=1024)
def _minute(minute: int) -> str:
    return _day(minute // 1440) + _MINUTES[minute % 1440]


@lru_cache(maxsize=1024)
def _day(day: int) -> str:
    return f"{_EPOCH + timedelta(days=day):%Y-%m-%dT}"


def parse_duration(value: object) -> int:
    """Read 90s, 5m, 1h30m and the like. A bare number is seconds."""
    text = str(value).strip().lower()
    text += "s" if text.replace(".", "", 1).isdigit() else ""
    if not text or _DURATION.sub("", text):
        raise ValueError(f"{value!r} is not a duration; write it like 90s, 5m or 1h30m, with {', '.join(_UNITS)}")
    return round(sum(Fraction(number) * _UNITS[unit] for number, unit in _DURATION.findall(text)))


def format_duration(nanoseconds: int) -> str:
    """As a model file would have it, such as 5h20m."""
    text = ""
    for unit, seconds in (("d", 86400), ("h", 3600), ("m", 60)):
        count, nanoseconds = divmod(nanoseconds, seconds * SECOND)
        text += f"{count}{unit}" if count else ""
    if nanoseconds or not text:
        text += f"{nanoseconds / SECOND:.9f}".rstrip("0").rstrip(".") + "s"
    return text
