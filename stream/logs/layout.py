"""Which of a table's columns holds what."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from stream.logs.cells import Value, are_measurements, read_column, spelled
from stream.logs.kinds import names_time
from stream.logs.options import LogError, LogOptions
from stream.logs.qualities import Flag, flags_of_long, flags_of_wide
from stream.logs.time_columns import find_time
from stream.messages.spelling import fold, hint, listed
from stream.model.model import Model

logger = logging.getLogger(__name__)

_TAG_NAMES = ("tag", "tagname", "variable", "field", "sensor", "signal", "point", "metric", "parameter", "channel",
              "tagid", "sensorid", "sensorname", "pointname", "entityid", "varname", "pollutant",
              "measurement", "item", "name")  # fmt: skip
_VALUE_NAMES = ("value", "val", "varvalue", "tagvalue", "reading", "state")
_QUALITY_NAMES = ("quality", "opcquality", "qual", "qualitycode", "statuscode", "status")
_WITH_SUBJECT = re.compile(r"[^/]{2,}/.+")  # unlike "I/O Timeout"


@dataclass(frozen=True)
class Layout:
    """Each column's job, by its index. A long table has a `tag` and a `value`."""

    time: tuple[int, ...]
    roles: dict[str, int]
    """Whichever the table has of subject, pir and source, and in a long table tag, value, quality, id, confidence
    and original."""
    others: dict[str, int]
    """The rest, by name: a wide table's readings."""
    flags: Sequence[Flag]
    """The columns that say whether others' values are good."""

    @property
    def used(self) -> set[int]:
        """The columns that have some other job than to be a wide table's readings."""
        return {*self.time, *self.roles.values(), *(flag.column for flag in self.flags)}

    @property
    def series(self) -> list[int]:
        """The columns that tell one series of readings from another."""
        return [self.roles[role] for role in ("pir", "subject", "source", "tag") if role in self.roles]


def fitted_to(names: Sequence[str], models: Sequence[Model], options: LogOptions) -> LogOptions:
    """With the models' subject column, and without what they remember of columns that this table lacks."""
    folded = {*map(fold, names)}
    if not options.subject_column:
        stated = {fold(model.subject_column) for model in models if model.subject_column}
        options = replace(options, subject_column=next((name for name in names if fold(name) in stated), None))
    if "time_column" in options.remembered and not folded.issuperset(map(fold, options.time_column)):
        options = replace(options, time_column=())
    if "long" in options.remembered and not folded.issuperset(map(fold, options.long)):
        options = replace(options, long=())
    if "source_column" in options.remembered and fold(options.source_column or "") not in folded:
        options = replace(options, source_column=None)
    return options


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
    stated = {"subject": options.subject_column, "source": options.source_column}
    roles |= {role: place(name) for role, name in stated.items() if name}
    skipped = {fold(name) for name in options.skip_column}
    free = {n: name for n, name in enumerate(names) if n not in roles.values() and fold(name) not in skipped}
    time = tuple(map(place, options.time_column)) or find_time(free, sample, variables, options.time_format)
    free = {n: name for n, name in free.items() if name and n not in time}
    cells = {n: [cell for cell in read_column(sample[n], ".") if cell is not None] for n in range(len(names))}
    spare = {n: name for n, name in free.items() if fold(name) not in variables}
    naming = {n: name for n, name in spare.items() if not are_measurements(cells[n])}

    roles = _find(naming, subject=["subject"]) | roles
    listing = {
        n: name for n, name in free.items() if any(fold(cell) in variables for cell in sample[n] if cell.strip())
    }
    if tag := _find(listing, tag=_TAG_NAMES):  # it holds the names of variables
        long = tag | _find(free, value=_VALUE_NAMES) | _find(spare, value=_VALUE_NAMES)
    elif (variables - labels).isdisjoint(map(fold, free.values())):
        long = dict(zip(["tag"], [n for n in listing if n in naming], strict=False)) | _find(naming, tag=_TAG_NAMES)
        long |= _find(spare, value=_VALUE_NAMES)
    else:
        long = {}
    if len(long) == 2 or options.long:
        # Its variables are in its rows, so a column may share a name with one. Only the label has a column of its own.
        unlabelled = {n: name for n, name in free.items() if fold(name) not in labels}
        details = _find(
            unlabelled, pir=["pir"], id=["id"], source=["source"], confidence=["confidence"], original=["original"]
        )
        roles = long | _find(unlabelled, quality=_QUALITY_NAMES) | details | roles
        flags = flags_of_long(roles["value"], roles.get("quality"), unlabelled, names)
    else:
        absent = [name for name in options.skip_column if fold(name) not in map(fold, names)]
        if absent and "skip_column" not in options.remembered:
            logger.warning("%s has no column %r to skip.%s", log, absent[0], hint(absent[0], names))
        pirs = {n: name for n, name in free.items() if _are_pirs(cells[n], models if n in spare else ())}
        roles = _find(pirs, pir=["pir"]) | roles
        flags = flags_of_wide({n: name for n, name in free.items() if n not in roles.values()}, spare, cells)
    taken = {*roles.values(), *(flag.column for flag in flags)}
    others = {name: n for n, name in free.items() if n not in taken}
    left_out = [name for name, n in others.items() if fold(name) not in labels and are_measurements(cells[n])]
    left_out = [name for name in left_out if not names_time(name)]
    if left_out and "tag" in roles and not options.long:
        logger.warning(
            "%s is read as a row per value, named by %r, which leaves out %s. If each column is a sensor, "
            "give that name to --subject-column or --skip-column.",
            *(log, names[roles["tag"]], listed(left_out)),
        )
    return Layout(time, roles, others, flags)


def _find(columns: Mapping[int, str], **choices: Sequence[str]) -> dict[str, int]:
    """For each role, the column with the earliest of its choices of name."""
    places = {re.sub(r"[\W_]", "", name.lower()): n for n, name in columns.items()}
    return {role: places[name] for role in choices for name in reversed(choices[role]) if name in places}


def _are_pirs(cells: Sequence[Value], models: Sequence[Model]) -> bool:
    """Whether most are `model/subject`, or begin with the name of one of the `models`."""
    known = {fold(model.name) for model in models}
    texts = [fold(spelled(cell)) for cell in cells if cell is not None]
    return 2 * sum(text.partition("/")[0] in known or bool(_WITH_SUBJECT.fullmatch(text)) for text in texts) > len(
        texts
    )
