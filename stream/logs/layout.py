"""Which of a table's columns holds what."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from stream.logs.cells import Value, read_column, spelled
from stream.logs.options import LogError, LogOptions
from stream.logs.time_cells import MIDNIGHT
from stream.messages.spelling import fold, hint, listed
from stream.model.model import Model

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
_QUALITY_OF = re.compile(r"(.+?)[\W_]*(?:quality|qual)(?:[\W_]*code)?\W*")
_QUALITY_WORDS = ("good", "bad", "uncertain")
_WITH_SUBJECT = re.compile(r"[^/]{2,}/.+")  # unlike "I/O Timeout"


@dataclass(frozen=True)
class Layout:
    """Each column's job, by its index. A long table has a `tag` and a `value`."""

    time: tuple[int, ...]
    roles: dict[str, int]
    """Whichever the table has of subject and pir, and in a long table tag, value, quality, id, source, confidence."""
    others: dict[str, int]
    """The rest, by name: a wide table's readings."""
    qualities: dict[int, int]
    """For each column of values that has one, the column that says whether they are good."""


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
    log: str,
    names: list[str],
    sample: Sequence[Sequence[str]],
    models: Sequence[Model],
    label: str | None,
    options: LogOptions,
) -> Layout:
    """`sample` is the top of each column. A name only suggests a job: a sensor may be called `PIR` or `signal`."""
    variables = {fold(name) for model in models for name in model.variables} | {fold(label or "")}
    labels = {fold(name or "") for model in models for name in (model.target, *model.asked)} | {fold(label or "")}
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
    cells = {n: [cell for cell in read_column(sample[n], ".") if cell is not None] for n in range(len(names))}
    spare = {n: name for n, name in free.items() if fold(name) not in variables}
    naming = {n: name for n, name in spare.items() if not _are_measurements(cells[n])}

    roles = _find(naming, subject=["subject"]) | roles
    listing = {
        n: name for n, name in free.items() if any(fold(cell) in variables for cell in sample[n] if cell.strip())
    }
    if tag := _find(listing, tag=_TAG_NAMES):  # it holds the names of variables
        long = tag | _find(free, value=_VALUE_NAMES) | _find(spare, value=_VALUE_NAMES)
    elif (variables - labels).isdisjoint(map(fold, free.values())):
        long = _find(naming, tag=_TAG_NAMES) | _find(spare, value=_VALUE_NAMES)
    else:
        long = {}
    if len(long) == 2 or options.long:
        # Its variables are in its rows, so a column may share a name with one. Only the label has a column of its own.
        unlabelled = {n: name for n, name in free.items() if fold(name) not in labels}
        details = _find(unlabelled, pir=["pir"], id=["id"], source=["source"], confidence=["confidence"])
        roles = long | _find(unlabelled, quality=_QUALITY_NAMES) | details | roles
        qualities = {roles["value"]: roles["quality"]} if "quality" in roles else {}
    else:
        if absent := [name for name in options.skip_column if fold(name) not in map(fold, names)]:
            logger.warning("%s has no column %r to skip.%s", log, absent[0], hint(absent[0], names))
        pirs = {n: name for n, name in free.items() if _are_pirs(cells[n], models if n in spare else ())}
        roles = _find(pirs, pir=["pir"]) | roles
        qualities = _find_qualities({n: name for n, name in free.items() if n not in roles.values()}, spare, cells)
    others = {name: n for n, name in free.items() if n not in roles.values() and n not in qualities.values()}
    left_out = [name for name, n in others.items() if fold(name) not in labels and _are_measurements(cells[n])]
    if left_out and "tag" in roles and not options.long:
        logger.warning(
            "%s is read as a row per value, named by %r, which leaves out %s. If each column is a sensor, "
            "give that name to --subject-column or --skip-column.",
            *(log, names[roles["tag"]], listed(left_out)),
        )
    return Layout(time, roles, others, qualities)


def _find(columns: Mapping[int, str], **choices: Sequence[str]) -> dict[str, int]:
    """For each role, the column with the earliest of its choices of name."""
    places = {re.sub(r"[\W_]", "", name.lower()): n for n, name in columns.items()}
    return {role: places[name] for role in choices for name in reversed(choices[role]) if name in places}


def _are_measurements(cells: Sequence[Value]) -> bool:
    """Whole numbers may be the names of subjects or tags. Negative numbers and fractions are not."""
    return all(isinstance(cell, float) for cell in cells) and any(
        isinstance(cell, float) and (cell < 0 or not cell.is_integer()) for cell in cells
    )


def _are_pirs(cells: Sequence[Value], models: Sequence[Model]) -> bool:
    """Whether most are `model/subject`, or begin with the name of one of the `models`."""
    known = {fold(model.name) for model in models}
    texts = [fold(spelled(cell)) for cell in cells if cell is not None]
    return 2 * sum(text.partition("/")[0] in known or bool(_WITH_SUBJECT.fullmatch(text)) for text in texts) > len(
        texts
    )


def _find_qualities(
    columns: Mapping[int, str], spare: Mapping[int, str], cells: Mapping[int, Sequence[Value]]
) -> dict[int, int]:
    """In a wide table `flow_quality` flags `flow`, and a `quality` that holds Good or Bad flags the rest of its row."""
    places = {fold(name): n for n, name in columns.items()}
    qualities = {}
    for n, name in spare.items():
        if (found := _QUALITY_OF.fullmatch(fold(name))) and found[1] in places and not _are_measurements(cells[n]):
            qualities[places[found[1]]] = n
    row = places.get("quality")
    if (
        row is not None
        and row in spare
        and cells[row]
        and all(fold(str(cell)).startswith(_QUALITY_WORDS) for cell in cells[row])
    ):
        return {n: row for n in columns if n != row and n not in qualities.values()} | qualities
    return qualities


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
