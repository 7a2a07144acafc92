"""Delimited text: its delimiter, its header below any titles, and its rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from stream.logs.files import REPORT_LIMIT, Lines, LogFile, read_lines
from stream.logs.grid import BadRow, Cells, Grid
from stream.logs.layout import kind_of, names_time
from stream.logs.options import LogError

_DELIMITERS = "\t;|,"  # ties go to the earliest; the comma is last because it may be a decimal mark
_SAMPLE = 200  # lines in which to look for the header
_TALLEST_ROW = 50  # lines that quoted cells may spread over
_BINARY = re.compile(r"[\0-\x08]")


class _Header(NamedTuple):
    place: int
    names: list[str]
    delimiter: str
    above_times: bool
    """Whether a row below it holds a time, which confirms that it is the header."""


def read_csv(file: LogFile, blocks: Iterable[bytes]) -> Grid:
    name, runs = file.name, read_lines(blocks)
    lines: list[str] = []
    header = None
    for run in runs:  # a live pipe is read no further than its first row
        lines += _decoded(run)
        header = _find_header([line[:100_000] for line in lines[:_SAMPLE]])
        if len(lines) >= _SAMPLE or (file.size is None and header and header.above_times):
            break
    if not any(map(str.strip, lines)):
        return Grid([], iter([]), ",")
    if _BINARY.search(lines[0]):
        raise LogError(f"{name} is not JSON, CSV or Parquet. Save a spreadsheet as CSV, and unpack an archive.")
    if header is None or "moment" in map(kind_of, header.names):
        raise LogError(f"{name} is neither JSON reports nor a table with a row that names its columns.")
    if "\ufffd" in "".join(header.names):
        raise LogError(f"{name}:{header.place + 1}: this is not UTF-8. Give --encoding, such as cp1252 for Excel's.")
    body = chain([lines[header.place + 1 :]], map(_decoded, runs))
    return Grid(header.names, _rows(body, header, lines[header.place]), header.delimiter)


def _decoded(run: Lines) -> list[str]:
    return b"\n".join(run.lines).decode(errors="replace").split("\n")


def _split(text: str, delimiter: str, strict: bool = False) -> list[str]:
    """The cells of a row, or an empty list if its quoting is invalid."""
    if '"' not in text:
        return text.split(delimiter)
    try:
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True, strict=strict))
    except csv.Error:
        return []


def _find_header(lines: list[str]) -> _Header | None:
    """The delimiter is the one that gives most rows one width, and the header the row with most words in it."""
    splits = {delimiter: [_split(line, delimiter) for line in lines] for delimiter in _DELIMITERS}
    widths = {delimiter: Counter(len(row) for row in rows if len(row) > 1) for delimiter, rows in splits.items()}
    delimiter = max(_DELIMITERS, key=lambda delimiter: max(widths[delimiter].values(), default=0))
    rows = {n: [cell.strip() for cell in row] for n, row in enumerate(splits[delimiter]) if len(row) > 1 and any(row)}
    if not rows:
        return None
    place = max(rows, key=lambda n: _likeness_to_header(rows[n]))
    names = [rows[place][0].removeprefix("#").strip(), *rows[place][1:]]
    while names and not names[-1]:
        names.pop()
    below = [row for n, row in rows.items() if n > place]
    named_rows = [row for row in below if len(row) == len(names) + 1 and kind_of(row[0]) in ("number", "word")]
    if 2 * len(named_rows) > len(below) and any(row[-1] for row in named_rows):
        names.insert(0, "")  # R writes each row's name, and no heading above them
    return _Header(place, names, delimiter, any(kind_of(cell) in ("moment", "date", "epoch") for cell in chain(*below)))


def _likeness_to_header(row: list[str]) -> tuple[bool, bool, int]:
    kinds = Counter(map(kind_of, row))
    timeless = not (kinds["moment"] or kinds["date"] or kinds["clock"] or kinds["epoch"])
    return timeless and kinds["word"] > 1 and any(map(names_time, row)), timeless, kinds["word"]


def _rows(runs: Iterable[list[str]], header: _Header, heading: str) -> Iterator[Cells]:
    width, delimiter = len(header.names), header.delimiter
    number, held = header.place + 2, list[str]()
    for run in chain(runs, [None]):
        lines, at = held + (run or []), 0
        numbers, rows, faults = [], [], []
        while at < len(lines):
            line, height = lines[at], 1
            row = _split(line, delimiter, strict=True)
            if not row:
                row, height = _quoted_row(lines[at : at + _TALLEST_ROW], delimiter, width)
                if not row and run is not None and len(lines) - at < _TALLEST_ROW:
                    break  # its closing quote may be yet to come
            if line.strip(' \t,;|"\x1a') and line != heading:
                if why := _misfit(line, row, width):
                    faults += [] if line.startswith("#") else [BadRow(number + at, why, line)]
                else:
                    numbers.append(number + at)
                    rows.append(row)
            at += height
        number, held = number + at, lines[at:]
        if rows or faults:
            yield Cells(numbers, list(zip(*rows, strict=False))[:width] or [()] * width, faults)


def _quoted_row(lines: list[str], delimiter: str, width: int) -> tuple[list[str], int]:
    """The cells of a row that has misplaced quotes or line breaks in a cell, and how many lines it takes.

    If a quote never closes there are no cells and the row takes one line, so that the next lines are still read.
    """
    if lines[0].count('"') % 2 == 0:
        return _split(lines[0], delimiter) or [lines[0]], 1
    for height in range(2, len(lines) + 1):
        if '"' in lines[height - 1] and len(row := _split("\n".join(lines[:height]), delimiter, True)) == width:
            return row, height
    return [], 1


def _misfit(line: str, row: list[str], width: int) -> str | None:
    if len(line) > REPORT_LIMIT // 4 and len(line.encode()) > REPORT_LIMIT:
        return f"The row is over the limit of {REPORT_LIMIT:,} bytes."
    if len(row) == width or (len(row) > width and not "".join(row[width:]).strip()):
        return None
    return f"The header has {width} cells, and the row {len(row)}." if row else "The row has a quote that never closes."
