"""How a text table's lines are cut into cells, and which of them names its columns."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from stream.logs.kinds import DATED, TEXT, Kind, kind_of, names_time
from stream.logs.time_cells import part_named
from stream.messages.spelling import fold

Split = Callable[..., list[str]]

DELIMITERS = "\t;|, "  # ties go to the earliest; the comma is late because it may be a decimal mark
_QUOTED = r'"(?:[^"]|"")*+"'
_SPACED = [
    re.compile(rf"{_QUOTED}|\S++(?: \S++)*+"),  # aligned, so that a cell may have single spaces in it
    re.compile(rf"{_QUOTED}|(?:\d+[-/.]\w+[-/.]\d+ +(?=\d\d?:\d\d))?\S++(?: [AP]M\b)?"),  # a date and its time together
    re.compile(rf"{_QUOTED}|\S++"),
]
_JUDGED = 20  # rows below a header that are looked at


class Header(NamedTuple):
    body: int
    """The place of the first line below it."""
    names: list[str]
    delimiter: str
    split: Split
    below: list[list[Kind]]
    """The kinds of cell in the first rows below it that have its width."""
    fits: bool
    """Whether most of the first rows below it have its width."""
    width: int
    """That of most rows."""
    is_own: bool
    """False if the names are the user's."""

    @property
    def has_names(self) -> bool:
        """Unlike a first row of data, which has a time in it, or has numbers and is just like the rows below."""
        kinds = [*map(kind_of, self.names)]
        is_data = "moment" in kinds or "word" not in kinds or (kinds in self.below and not TEXT.issuperset(kinds))
        return not (self.is_own and is_data)

    @property
    def above_times(self) -> bool:
        return any(not DATED.isdisjoint(row) for row in self.below)

    @property
    def is_over_times(self) -> bool:
        """Whether it is the header of rows that have times, in one column or in parts."""
        dated = sum(not DATED.isdisjoint(row) for row in self.below)
        return self.heads_a_table and (2 * dated > len(self.below) or "year" in map(part_named, self.names))

    @property
    def heads_a_table(self) -> bool:
        return self.has_names and self.fits and any(not TEXT.issuperset(row) for row in self.below)


def find_header(lines: Sequence[str], columns: Sequence[str], delimiters: str = DELIMITERS) -> Header | None:
    """The delimiter is the one that gives most rows one width. Spaces serve only if that makes no table.

    `columns` are the names to use if the table has no header that shares one with them.
    """

    def commonest_width(delimiter: str) -> int:
        return max(Counter(n for line in lines if (n := len(_delimited(delimiter, line))) > 1).values(), default=0)

    delimiter = max(delimiters.strip(" "), key=commonest_width)
    header = _header(lines, delimiter, partial(_delimited, delimiter), columns)
    if " " not in delimiters or (header and header.heads_a_table):
        return header
    spaced = [_header(lines, " ", partial(_spaced, pattern), columns) for pattern in _SPACED]
    if header is None and columns:  # so that a wrong number of names is told as that
        header = spaced[1]
    tables = [
        each for each in spaced if each and each.heads_a_table and not _mostly_have(delimiter, lines[each.body :])
    ]
    return min(tables, key=_doubts, default=header)


def _mostly_have(delimiter: str, lines: Sequence[str]) -> bool:
    """Other than as white space, or as a decimal comma."""
    rows = [line for line in lines if line.strip() and not line.startswith("#")]
    bare = (re.sub(r"\s|(?<=\d),(?=\d+(?:\s|$))", "", line) for line in rows)
    return 2 * sum(delimiter in line for line in bare) > len(rows)


def _delimited(delimiter: str, text: str, strict: bool = False) -> list[str]:
    """The cells of a row, or an empty list if its quoting is invalid."""
    if '"' not in text:
        return text.split(delimiter)
    try:
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True, strict=strict))
    except csv.Error:
        return []


def _spaced(pattern: re.Pattern[str], text: str, strict: bool = False) -> list[str]:
    cells: list[str] = pattern.findall(text)
    if '"' in text:
        cells = [cell[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, cell) else cell for cell in cells]
    return cells or [""]


def _doubts(header: Header) -> tuple[bool, int, int]:
    """Cut wrongly, rows differ in width, the header seems to lack a name, or numbers run together into words."""
    return not header.names[0], -len(header.below), sum(row.count("word") for row in header.below)


def _header(lines: Sequence[str], delimiter: str, split: Split, columns: Sequence[str]) -> Header | None:
    rows: dict[int, list[str]] = {}
    comments = set()
    for n, line in enumerate(lines):
        if re.match(rf'"?#(?!"?[{delimiter.strip() or "#"}])', line):  # a lone # is the name of a column of numbers
            comments.add(n)
        row = [cell.strip() for cell in split(line.lstrip("#") if delimiter == " " else line)]
        if any(row) and (len(row) > 1 or len(columns) == 1):
            rows[n] = [row[0].removeprefix("#").strip(), *row[1:]]
    if not rows:
        return None
    data = {n: row for n, row in rows.items() if n not in comments} or rows
    width = Counter(len(row) for row in [*data.values()][::-1]).most_common(1)[0][0]
    place = max(rows, key=lambda n: _likeness(rows[n], width, n in comments))
    names = _trimmed(rows[place])
    if is_own := not columns or not {*map(fold, filter(None, columns))}.isdisjoint(map(fold, names)):
        body = place + 1
    else:
        full = [n for n, row in data.items() if len(row) == width]
        names, body = [*columns], next((n for n in full if not TEXT.issuperset(map(kind_of, rows[n]))), full[0])
    below = [row for n, row in data.items() if n >= body]
    named_rows = [row for row in below if len(row) == len(names) + 1 and kind_of(row[0]) in ("number", "word")]
    if is_own and 2 * len(named_rows) > len(below) and any(row[-1] for row in named_rows):
        names.insert(0, "")  # R writes each row's name, and no heading above them
    fitting = [[*map(kind_of, row)] for row in below[:_JUDGED] if len(_trimmed(row)) <= len(names) <= len(row)]
    return Header(body, names, delimiter, split, fitting, 2 * len(fitting) > len(below[:_JUDGED]), width, is_own)


def _trimmed(row: list[str]) -> list[str]:
    return row[: max((n + 1 for n, cell in enumerate(row) if cell), default=0)]


def _likeness(row: list[str], width: int, is_comment: bool) -> tuple[bool | int, ...]:
    """To a header, in a table whose rows are mostly of this `width`."""
    kinds = Counter(map(kind_of, row))
    timeless = not (kinds["moment"] or kinds["date"] or kinds["clock"] or kinds["epoch"])
    wordy = timeless and kinds["word"] > kinds["number"]
    has_time = timeless and kinds["word"] > 1 and any(names_time(cell) or part_named(cell) == "year" for cell in row)
    fits = len(_trimmed(row)) <= width and len(row) >= width - 1
    return (
        has_time and fits,
        has_time and not is_comment,
        timeless,
        wordy and fits,
        wordy and not is_comment,
        kinds["word"],
    )
