"""The values of the options for reading tables, which a command line and a model file share. Each raises ValueError."""

import re
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from stream.messages.spelling import hint

MARKS = {"point": ".", "comma": ","}
_EXAMPLE = datetime(2027, 11, 22, 10, 20, 30, tzinfo=UTC)


def parse_zone(written: object) -> tzinfo:
    name = str(written)
    try:
        return datetime.strptime(name, "%z").tzinfo or UTC if name[:1] in "+-Z" else ZoneInfo(name)
    except (ValueError, KeyError, OSError):
        zones = {zone.lower(): zone for zone in available_timezones()}
        if name.lower() in zones:
            return ZoneInfo(zones[name.lower()])
        advice = hint(name, zones.values()) or " Write it like Europe/Paris, UTC or +05:30."
        raise ValueError(f"{name!r} is not a time zone.{advice}".rstrip(".")) from None


def zone_name(zone: tzinfo) -> str:
    """As `parse_zone` reads it."""
    return zone.key if isinstance(zone, ZoneInfo) else _EXAMPLE.replace(tzinfo=zone).isoformat()[-6:]


def check_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, UnicodeError):
        raise ValueError(f"{name!r} is not an encoding; write it like cp1252 or shift-jis") from None
    return name


def check_time_format(pattern: str) -> str:
    """It must read back a date that it has written. With %I and no %p, each afternoon would be read as a morning."""
    try:
        is_sound = datetime.strptime(_EXAMPLE.strftime(pattern), pattern).year == _EXAMPLE.year
    except (ValueError, re.error):
        is_sound = False
    if not is_sound or ("%I" in pattern and "%p" not in pattern):
        raise ValueError(
            f"{pattern!r} is not the format of a date and time. Write it like '%d/%m/%Y %H:%M', with a year, "
            "each of strptime's codes at most once, and %p beside %I"
        )
    return pattern
