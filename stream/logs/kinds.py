"""What a cell or a column's name looks like, before anything is read from it."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Literal

Kind = Literal["empty", "epoch", "number", "clock", "moment", "date", "word"]

DATED: frozenset[Kind] = frozenset({"moment", "date", "epoch"})
TEXT: frozenset[Kind] = frozenset({"word", "empty"})

_DATE = r"(?:\d{1,4}[-/. ]+(?:\d\d?|[a-z]{3,9})[-/., ]+\d{2,4}|\b[a-z]{3,9}\.? +\d\d?\w{0,2},? +\d{2,4}|\d{4}/\d\d?/\d)"
_HALF = r"\s*(?:[ap](?:\.?m)?\.?)"
_ZONE = r"\s*(?:z|utc|gmt|[-+][\d:]+)"
_KINDS: dict[Kind, re.Pattern[str]] = {
    "empty": re.compile(""),
    "epoch": re.compile(r"[12]\d{9}(?:\d{3}){0,3}(?:[.,]\d+)?|20\d{12}|20\d\d[01]\d[0-3]\d[0-2]\d[0-5]\d"),
    "number": re.compile(r"[-+]?[\d.,]*\d(?<!\.\d\d\.\d{4})(?<!\.\d\.\d{4})(?<!\.\d\d\.\d\d)(?:e[-+]?\d+)?"),
    "clock": re.compile(rf"\d\d?:\d\d[\d:.,]*{_HALF}?{_ZONE}?|\d\d?\s*[ap]\.?m\.?|\d\d?h\d\d"),
    "date": re.compile(rf"(?:[a-z]+,? )?{_DATE}\.?"),
    "moment": re.compile(
        rf"(?:[a-z]+,? )?{_DATE}(?:.*\d:\d\d.*|\.?[ t_,-]+\d\d?(?:[.h-]\d\d[\d.,-]*|h)?{_HALF}?{_ZONE}?)"
        r"|\d{8}[t _-]\d\d(?::?\d\d.*)?"
    ),
}
_TIME_WORDS = (
    r"(?:date)?time(?:stamp)?(?![\W_]*zone)|date|ts|t|epoch|when|datum|(?:uhr)?zeit(?:stempel)?"
    r"|fecha|hora|heure|y+mmdd\w*"
)
_TIME_NAME = re.compile(rf"(?<![a-z])(?:{_TIME_WORDS})(?![a-z])")


def kind_of(cell: str) -> Kind:
    text = cell.strip().lower()[:100]
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(text)), "word")


def commonest_kind(cells: Iterable[str]) -> Kind:
    kinds = Counter(kind_of(cell) for cell in cells if cell.strip())
    return max(kinds, key=kinds.__getitem__, default="empty")


def names_time(name: str) -> bool:
    return bool(_TIME_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
