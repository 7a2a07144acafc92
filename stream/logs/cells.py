"""Reads a cell as a number (with a decimal point or comma), the name of a state, or a missing value."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from math import isfinite

Value = float | str | None

_MISSING = {"", "na", "n/a", "n.a.", "nan", "-nan", "null", "none", "nil", "<na>", "nat", "\\n", "missing", "-", "--",
            "---", "–", "—", "?", ".", "#n/a", "#nv", "#value!", "#div/0!", "#num!", "#ref!"}  # fmt: skip
_PLAIN = {mark: re.compile(rf"[-+\deE {mark}]*") for mark in ".,"}
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{other}'’ \xa0\u202f]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_LOOK_ALIKES = str.maketrans("−－．，", "--.,")
_TWO_WAYS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def read_column(cells: Sequence[str], mark: str, words: Collection[str] = ()) -> Sequence[Value]:
    """`mark` is the table's decimal mark. A cell that spells one of the `words` is left as it is."""
    if all(map(str.isalpha, words)) and _PLAIN[mark].fullmatch("".join(cells)):
        with suppress(ValueError):
            numbers = list(map(float, cells if mark == "." else (cell.replace(",", ".") for cell in cells)))
            if isfinite(sum(numbers)):
                return numbers
    return [cell if cell in words else _read_cell(cell[:1000], mark) for cell in map(str.strip, cells)]


@lru_cache(maxsize=4096)
def _read_cell(text: str, mark: str) -> Value:
    if is_missing(text):
        return None
    signed = text.translate(_LOOK_ALIKES)
    for decimal in (mark, ",."[mark == ","]):
        if _NUMBER[decimal].fullmatch(signed):
            number = float(re.sub(rf"[^-+\deE{decimal}]", "", signed).replace(",", "."))
            return number if isfinite(number) else text
    return text


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING or text == "MM"


def are_measurements(cells: Sequence[Value]) -> bool:
    """Whole numbers may be the names of subjects or tags, or codes. Negative numbers and fractions are not names."""
    return all(isinstance(cell, float) for cell in cells) and any(
        isinstance(cell, float) and (cell < 0 or not cell.is_integer()) for cell in cells
    )


def decimal_marks(cells: Iterable[str]) -> list[str]:
    """The decimal mark of each number that shows it: the comma of 1,5 or 1.031,5, but nothing for 1,234."""
    marked = (cell.strip() for cell in cells if "." in cell or "," in cell)
    fitting = ([mark for mark in ".," if _NUMBER[mark].fullmatch(cell)] for cell in marked)
    return [marks[0] for marks in fitting if len(marks) == 1]


def reads_two_ways(cell: str) -> bool:
    """Whether the number's one mark could be either decimal or a thousands separator, as in 1,234."""
    return bool(_TWO_WAYS.fullmatch(cell.strip()))


def spelled(value: float | str) -> str:
    """A value as the name of a state: 1.0 is 1."""
    return value if isinstance(value, str) else repr(float(value)).removesuffix(".0")
