"""How figures are written."""

from collections.abc import Callable
from typing import NamedTuple

Span = Callable[[float | None], str]
"""Writes a length of time, given in seconds."""

_UNITS = (("d", 86400), ("h", 3600), ("min", 60))


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[str]]
    note: str = ""
    ends_in_prose: bool = False
    """Whether the last column has sentences, which are not lined up as figures are."""


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def rate(count: float | None) -> str:
    return "-" if count is None else f"{count:.2g}" if count < 1 else f"{count:,.1f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    unit, length = next(((unit, length) for unit, length in _UNITS if seconds >= 2 * length), ("s", 1))
    return f"{seconds / length:,.1f}".removesuffix(".0") + f" {unit}"


def minute(time: str | None) -> str:
    return (time or "")[:16].replace("T", " ")


def second(time: str) -> str:
    return time[:19].replace("T", " ")


def in_rows(seconds: float | None) -> str:
    """In a table with no times, row n is put at second n."""
    return "-" if seconds is None else f"{seconds:,.0f} rows"


def as_in_a_model(seconds: float) -> str:
    """A duration that can be pasted into a model."""
    whole = ((unit[0], length) for unit, length in _UNITS if seconds and not seconds % length)
    unit, length = next(whole, ("s", 1))
    return f"{seconds / length:.12g}{unit}"
