"""A table in text: its header below any titles, and its rows."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from stream.logs.files import REPORT_LIMIT, Lines, LogFile, read_lines
from stream.logs.grid import BadRow, Cells, Grid
from stream.logs.header import DELIMITERS, Header, Split, find_header
from stream.logs.kinds import TEXT, kind_of, names_time
from stream.logs.options import LogError, LogOptions
from stream.messages.spelling import listed

logger = logging.getLogger(__name__)

_SAMPLE = 200  # lines in which to look for the header
_TALLEST_ROW = 50  # lines that quoted cells may spread over
_BINARY = re.compile(r"[\0-\x08]")


def read_csv(file: LogFile, blocks: Iterable[bytes], options: LogOptions, delimiters: str = DELIMITERS) -> Grid:
    name, runs = file.name, read_lines(blocks)
    lines: list[str] = []
    header = None
    for run in runs:
        lines += _decoded(run)
        if file.size is None or len(lines) >= _SAMPLE:  # a live pipe is read no further than its first row
            header = _header(lines, options, delimiters)
            is_counted = options.interval and header and header.heads_a_table
            if len(lines) >= _SAMPLE or is_counted or (header and (header.above_times or header.is_over_times)):
                break
    else:
        header = _header(lines, options, delimiters)
    if not any(map(str.strip, lines)):
        return Grid([], iter([]), ",")
    if _BINARY.search(lines[0]):
        raise LogError(f"{name} is not JSON, CSV, Parquet or a workbook. If it is an archive, unpack it.")
    header = _checked(name, header, options)
    body = chain([lines[header.body :]], map(_decoded, runs))
    return Grid(header.names, _rows(name, body, header), header.delimiter)


def _header(lines: list[str], options: LogOptions, delimiters: str) -> Header | None:
    top = [line[:100_000] for line in lines[:_SAMPLE]]
    header = find_header(top, options.columns, delimiters)
    if header and options.label and not header.is_own and header.width == len(options.columns) - 1:
        return find_header(top, [name for name in options.columns if name != options.label], delimiters)
    return header


def _checked(name: str, header: Header | None, options: LogOptions) -> Header:
    if header is None or not header.has_names:
        raise LogError(
            f"{name} is neither JSON reports nor a table with a row that names its columns. "
            "If it is a table with no header, name them with --columns."
        )
    if not header.is_own and not header.fits:
        raise LogError(
            f"{name}:{header.body + 1}: the row has {header.width} cells, and --columns names {len(header.names)}."
        )
    if header.is_own and options.columns and "columns" not in options.remembered and header.names != [*options.columns]:
        logger.warning("%s has a header of its own, which is used in place of --columns.", name)
    if "\ufffd" in "".join(header.names):
        raise LogError(f"{name}:{header.body}: this is not UTF-8. Give --encoding, such as cp1252 for Excel's.")
    return header


def _decoded(run: Lines) -> list[str]:
    return b"\n".join(run.lines).decode(errors="replace").split("\n")


def _rows(name: str, runs: Iterable[list[str]], header: Header) -> Iterator[Cells]:
    """Where tables were joined, the rows below each later header are put under the first by their columns' names."""
    names, split = header.names, header.split
    anchor = max([*filter(names_time, names)] or names, key=len)  # which any later header has too
    width, places = len(names), None
    number, held = header.body + 1, list[str]()
    for run in chain(runs, [None]):
        lines, at = held + (run or []), 0
        numbers, rows, faults = [], [], []
        while at < len(lines):
            line, height = lines[at], 1
            row = split(line, True)
            if not row:
                row, height = _quoted_row(lines[at : at + _TALLEST_ROW], split, width)
                if not row and run is not None and len(lines) - at < _TALLEST_ROW:
                    break  # its closing quote may be yet to come
            if anchor in line and (later := _as_header(row, names, anchor)):
                width, places = len(later), _places(later, names, f"{name}:{number + at}")
            elif line.strip(' \t,;|"\x1a') and not (line[0] == "#" and header.delimiter == " "):
                if why := _misfit(line, row, width):
                    is_short = len(row) < width and not places and header.delimiter != " "
                    faults += [] if line.startswith("#") else [BadRow(number + at, why, line, row * is_short)]
                else:
                    numbers.append(number + at)
                    rows.append(["" if n is None else row[n] for n in places] if places else row)
            at += height
        number, held = number + at, lines[at:]
        if rows or faults:
            yield Cells(numbers, list(zip(*rows, strict=False))[: len(names)] or [()] * len(names), faults)


def _as_header(row: list[str], names: list[str], anchor: str) -> list[str] | None:
    """The names in a row that heads a later table."""
    later = [cell.strip().removeprefix("#").strip() for cell in row]
    while later and not later[-1]:
        later.pop()
    if [*filter(None, later)] == [*filter(None, names)]:
        return names
    is_alike = anchor in later and 1 < len(later) <= 2 * len({*later} & {*names})
    return later if is_alike and TEXT.issuperset(map(kind_of, later)) else None


def _places(later: list[str], names: list[str], origin: str) -> list[int | None] | None:
    """Where each of the first header's columns is in a later one. None if that is where it was."""
    if new := [name for name in later if name and name not in names]:
        logger.warning(
            "%s: the first header has no %s, so it is left out. Give each table its own file.", origin, listed(new)
        )
    return None if later == names else [later.index(name) if name in later else None for name in names]


def _quoted_row(lines: list[str], split: Split, width: int) -> tuple[list[str], int]:
    """The cells of a row that has misplaced quotes or line breaks in a cell, and how many lines it takes.

    If a quote never closes there are no cells and the row takes one line, so that the next lines are still read.
    """
    if lines[0].count('"') % 2 == 0:
        return split(lines[0]) or [lines[0]], 1
    for height in range(2, len(lines) + 1):
        if '"' in lines[height - 1] and len(row := split("\n".join(lines[:height]), True)) == width:
            return row, height
    return [], 1


def _misfit(line: str, row: list[str], width: int) -> str | None:
    if len(line) > REPORT_LIMIT // 4 and len(line.encode()) > REPORT_LIMIT:
        return f"The row is over the limit of {REPORT_LIMIT:,} bytes."
    if len(row) == width or (len(row) > width and not "".join(row[width:]).strip()):
        return None
    return f"The header has {width} cells, and the row {len(row)}." if row else "The row has a quote that never closes."
