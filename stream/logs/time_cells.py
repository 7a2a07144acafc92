"""Turns separate date and time columns, or a spreadsheet's count of days, into text that `parse_time` reads."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

MIDNIGHT = re.compile(r"[ T]0?0:00(?::00(?:\.0+)?)?\s*$")
_DAY_COUNT = re.compile(r"\s*(?:3[7-9]|4\d|5[0-4])\d{3}(?:[.,]\d+)?\s*")  # the years 2001 to 2050
_DAY_ZERO = datetime(1899, 12, 30)


def is_day_count(columns: Sequence[Sequence[str]]) -> bool:
    """Whether these are a spreadsheet's dates, saved without their format."""
    return len(columns) == 1 and 2 * sum(bool(_DAY_COUNT.fullmatch(cell)) for cell in columns[0]) > len(columns[0])


def time_texts(columns: Sequence[Sequence[str]], day_count: bool) -> Sequence[str]:
    if len(columns) == 2:
        return [
            f"{MIDNIGHT.sub('', date[:100])} {clock}" if clock.strip() else ""
            for date, clock in zip(*columns, strict=True)
        ]
    return [*map(_from_day_count, columns[0])] if day_count else columns[0] if columns else []


def _from_day_count(cell: str) -> str:
    if not _DAY_COUNT.fullmatch(cell):
        return f"day {cell}"
    return str(_DAY_ZERO + timedelta(seconds=round(float(cell.replace(",", ".")) * 86400, 2)))
