"""Which of a table's columns holds what."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from stream.logs.options import LogError, LogOptions
from stream.logs.time_cells import MIDNIGHT
from stream.messages.spelling import fold, hint, listed

logger = logging.getLogger(__name__)

Kind = Literal["empty", "epoch", "number", "clock", "moment", "date", "word"]

_DATE = r"(?:\d{1,4}[-/. ]+(?:\d\d?|[a-z]{3,9})[-/., ]+\d{2,4}|\b[a-z]{3,9}\.? +\d\d?\w{0,2},? +\d{2,4}|\d{4}/\d\d?/\d)"
_KINDS: dict[Kind, re.Pattern[str]] = {
    "empty": re.compile(""),
    "epoch": re.compile(r"[12]\d{9}(?:\d{3}){0,3}(?:[.,]\d+)?|20\d{12}"),
    "number": re.compile(r"[-+]?[\d.,]*\d(?<!\.\d\d\.\d{4})(?<!\.\d\.\d{4})(?<!\.\d\d\.\d\d)(?:e[-+]?\d+)?"),
    "clock": re.compile(r"\d\d?:\d\d[\d:.,]*\s*(?:[ap]\.?m\.?)?\s*(?:z|utc|gmt|[-+][\d:]+)?"),
    "moment": re.compile(rf"(?:[a-z]+,? )?{_DATE}.*\d:\d\d.*|\d{{8}}[t _-]\d\d:?\d\d.*"),
    "date": re.compile(rf"(?:[a-z]+,? )?{_DATE}\.?"),
}
_TIME_NAME = re.compile(
    r"(?<![a-z])(?:(?:date)?time(?:stamp)?|date|ts|t|epoch|when|datum|(?:uhr)?zeit(?:stempel)?|fecha|hora|heure)(?![a-z])"
)
_TAG_NAMES = ("tag", "tagname", "variable", "field", "sensor", "signal", "point", "metric", "parameter", "channel",
              "tagid", "sensorid", "sensorname", "pointname", "measurement", "item", "name")  # fmt: skip
_VALUE_NAMES = ("value", "val", "reading", "state")
_QUALITY_NAMES = ("quality", "opcquality", "qual", "qualitycode", "statuscode", "status")


@dataclass(frozen=True)
class Layout:
    """Each column's job, by its index. A long table has a `tag` and a `value`."""

    time: tuple[int, ...]
    roles: dict[str, int]
    """Whichever the table has of subject and pir, and in a long table tag, value, quality, id, source, confidence."""
    others: dict[str, int]
    """The rest, by name: a wide table's readings."""


def kind_of(cell: str) -> Kind:
    text = cell.strip().lower()[:100]
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(text)), "word")


def names_time(name: str) -> bool:
    return bool(_TIME_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def column_named(name: str, names: Collection[str], log: str) -> str:
    """The column's name as the table spells it."""
    alike = [other for other in names if fold(other) == fold(name)]
    if name in names or len(alike) == 1:
        return name if name in names else alike[0]
    choices = [other for other in names if other]
    raise LogError(f"{log} has no column {name!r}; its columns are {listed(choices)}.{hint(name, choices)}")


def find_layout(
    log: str, names: list[str], sample: Sequence[Sequence[str]], variables: Collection[str], options: LogOptions
) -> Layout:
    """`sample` is the top of each column. A column named for one of the `variables` (folded) is a reading."""
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise LogError(f"{log} has two columns named {repeated[0]!r}; rename one.")

    def place(name: str) -> int:
        return names.index(column_named(name, names, log))

    roles = dict(zip(("tag", "value", "quality"), map(place, options.long), strict=False))
    if options.subject_column:
        roles["subject"] = place(options.subject_column)
    skipped = {fold(name) for name in options.skip_column}
    free = {n: name for n, name in enumerate(names) if n not in roles.values() and fold(name) not in skipped}
    time = tuple(map(place, options.time_column)) or _find_time(free, sample, variables)
    free = {n: name for n, name in free.items() if name and n not in time}
    spare = {re.sub(r"[\W_]", "", name.lower()): n for n, name in free.items() if fold(name) not in variables}

    def find(**choices: Sequence[str]) -> dict[str, int]:
        return {role: spare[name] for role in choices for name in reversed(choices[role]) if name in spare}

    roles = find(subject=["subject"], pir=["pir"]) | roles
    if len(long := find(tag=_TAG_NAMES, value=_VALUE_NAMES)) == 2 or options.long:
        roles = long | find(quality=_QUALITY_NAMES, id=["id"], source=["source"], confidence=["confidence"]) | roles
    elif absent := [name for name in options.skip_column if fold(name) not in map(fold, names)]:
        logger.warning("%s has no column %r to skip.%s", log, absent[0], hint(absent[0], names))
    return Layout(time, roles, {name: n for n, name in free.items() if n not in roles.values()})


def _find_time(names: dict[int, str], sample: Sequence[Sequence[str]], variables: Collection[str]) -> tuple[int, ...]:
    by_kind: dict[Kind, list[int]] = {}
    named = [n for n, name in names.items() if names_time(name) and fold(name) not in variables]
    for n in dict.fromkeys([*named, *names]):
        kinds = Counter(kind_of(MIDNIGHT.sub("", cell[:100])) for cell in sample[n] if cell.strip())
        by_kind.setdefault(max(kinds, key=kinds.__getitem__, default="empty"), []).append(n)
    moments, dates, clocks, epochs = (by_kind.get(kind, []) for kind in ("moment", "date", "clock", "epoch"))
    # A column of plain numbers is the time only if it is called just that: `run time` and `T` are sensors.
    plainly = [n for n in named if re.fullmatch(r"(?:date|time|stamp|epoch|ts|[\W_])+(?:[(\[].*)?", names[n].lower())]
    days = dates or [n for n in plainly if n not in clocks]
    choices = [
        [n for n in moments if n in named][:1],
        [days[0], clocks[0]] if days and clocks else [],
        [n for n in epochs if n in named][:1],
        [n for n in dates if n in named][:1],
        moments[:1],
        dates[:1],
        plainly[:1],
        epochs[:1] if epochs == [0] else [],
    ]
    return tuple(next(filter(None, choices), []))
