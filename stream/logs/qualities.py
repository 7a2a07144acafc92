"""The columns in which a table says whether its values are good, and what becomes of those that are not."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from stream.logs.cells import Value, are_measurements
from stream.logs.grid import Cells, Rows
from stream.messages.quality import is_good
from stream.messages.spelling import fold, listed

logger = logging.getLogger(__name__)

_VALIDITY = r"validity|(?:is[\W_]*)?valid"
_QUALITY_OF = re.compile(rf"(.+?)[\W_]*(?:quality|qual|{_VALIDITY})(?:[\W_]*(?:code|flag))?\W*")
_IS_VALIDITY = re.compile(rf"(?:data[\W_]*)?(?:{_VALIDITY})(?:[\W_]*(?:code|flag))?")
_QUALITY_WORDS = ("good", "bad", "uncertain")
_NO_READING = "unavailable"


class Flag(NamedTuple):
    column: int
    values: Sequence[int]
    """The columns that it speaks for."""
    is_validity: bool
    """If so, 0 is bad. As a quality, it may be OPC UA's code for good."""


def flags_of_long(value: int, quality: int | None, columns: Mapping[int, str], names: Sequence[str]) -> list[Flag]:
    """A long table's `quality` column, and any of the other `columns` that is named for validity."""
    validities = [n for n, name in columns.items() if _IS_VALIDITY.fullmatch(fold(name))]
    places = dict.fromkeys([*([] if quality is None else [quality]), *validities])
    return [Flag(n, [value], "valid" in fold(names[n])) for n in places]


def flags_of_wide(
    columns: Mapping[int, str], spare: Mapping[int, str], cells: Mapping[int, Sequence[Value]]
) -> list[Flag]:
    """`flow_quality` flags `flow`. `validity`, or a `quality` that holds Good or Bad, flags the rest of its row."""
    places = {fold(name): n for n, name in columns.items()}
    own, of_rows = [], []
    for n, name in ((n, fold(name)) for n, name in spare.items()):
        is_code = not are_measurements(cells[n]) or (
            "valid" in name and all(float(each or 0) % 1 == 0 for each in cells[n])
        )
        is_worded = bool(cells[n]) and all(fold(str(cell)).startswith(_QUALITY_WORDS) for cell in cells[n])
        if is_code and (found := _QUALITY_OF.fullmatch(name)) and found[1] in places:
            own.append(Flag(n, [places[found[1]]], "valid" in name[found.end(1) :]))
        elif (is_code and _IS_VALIDITY.fullmatch(name)) or (name == "quality" and is_worded):
            of_rows.append(n)
    taken = {*of_rows, *(n for flag in own for n in (flag.column, *flag.values))}
    return own + [
        Flag(n, [other for other in columns if other not in taken], fold(spare[n]) != "quality") for n in of_rows
    ]


class Qualities:
    def __init__(self, flags: Sequence[Flag], good: Collection[str], is_long: bool) -> None:
        self._flags, self._good, self._is_long = flags, [*map(fold, good)], is_long
        self.zero: str | None = None
        """What the quality 0 means in this table, once that is known."""
        self._bad = Counter[str]()

    def written(self, cells: Cells) -> set[str]:
        """The qualities that have a say in what 0 means."""
        return {quality for flag in self._flags if not flag.is_validity for quality in cells.columns[flag.column]}

    def withdrawn(self, rows: Rows) -> Rows:
        """The same rows, with `unavailable` for each value of bad quality."""
        columns, flagged = [*rows.columns], dict[int, str]()
        for flag in self._flags:
            qualities, zero = rows.columns[flag.column], "bad" if flag.is_validity else self.zero
            if bad := {quality for quality in set(qualities) if not is_good(quality, zero, self._good)}:
                own = {n: quality.strip() for n, quality in enumerate(qualities) if quality in bad}
                for values in flag.values:
                    columns[values] = [_NO_READING if n in own else cell for n, cell in enumerate(columns[values])]
                    self._bad.update(quality[:40] for quality in own.values())
                flagged |= own
        return rows._replace(columns=columns, flagged=flagged if self._is_long else {})

    def warn(self, log: str) -> None:
        if bad := self._bad:
            logger.warning(
                "%s: %s values of bad quality (%s) mean no reading. If any are good, give --good-quality.",
                *(log, f"{bad.total():,}", listed([repr(quality) for quality, _ in bad.most_common()], 5)),
            )
