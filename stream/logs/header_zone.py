"""The time zone that a table's header gives for its times."""

import re
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from stream.messages.times import days_by_order, parse_time

_NAME = re.compile(r"[A-Z][A-Za-z]+(?:/[A-Z][\w+-]+){1,2}")
_UTC = re.compile(r"(?<![A-Z])(?:UTC|Utc|GMT)|(?<![a-z])(?:utc|gmt)(?![a-z])")
_OFFSET = re.compile(
    r"""(?:(?:utc|gmt)\s*|(?<=[(\[\ ])(?=.\d\d:?\d\d\b))
    (?P<sign>[-+−])\s*(?P<hours>[01]?\d)(?::?(?P<minutes>[0-5]\d)|[.,](?P<fraction>\d+))?(?!\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_ABBREVIATION = re.compile(
    r"(?<![A-Za-z])(?:(?:[ECMPAH]|AK|NZ|A[ECW])[SD]T|[CEW]ES?T|MES?Z|[BIJK]ST|SAST|SGT|HKT|MSK|BRT)(?![A-Za-z])"
)


def zone_in(heading: str) -> tzinfo | None:
    """As in `Date Time, GMT+01:00`, `time_utc` or `Time (Europe/Paris)`."""
    if (name := _NAME.search(heading)) and name[0] in available_timezones():
        return ZoneInfo(name[0])
    if found := _OFFSET.search(heading):
        offset = timedelta(
            hours=float(f"{found['hours']}.{found['fraction'] or 0}"), minutes=int(found["minutes"] or 0)
        )
        return timezone(offset if found["sign"] == "+" else -offset)
    return timezone(timedelta()) if _UTC.search(heading) else None


def abbreviation_in(heading: str) -> str | None:
    """One such as CST, which names several zones, and is written whether or not their clocks change."""
    return found[0] if (found := _ABBREVIATION.search(heading)) else None


def needs_zone(text: str) -> bool:
    """Whether it is a time with no zone of its own."""
    order = next(iter(days_by_order(text)), None)
    try:
        return len({parse_time(text, timezone(timedelta(hours=hours)), order) for hours in (0, 1)}) > 1
    except ValueError:
        return False
