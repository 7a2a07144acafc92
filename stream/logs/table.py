"""A table's rows, with their times and values. An ambiguous date or number is read as other rows suggest."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from io import BufferedReader
from itertools import chain, compress, islice
from typing import NamedTuple, TypeVar

from stream.logs.cells import Value, decimal_marks, read_column, reads_two_ways
from stream.logs.csv_grid import read_csv
from stream.logs.files import LogFile, is_parquet, read_blocks
from stream.logs.grid import BadRow, Cells, Grid
from stream.logs.layout import find_layout, kind_of
from stream.logs.options import LogError, LogOptions
from stream.logs.time_cells import is_day_count, time_texts
from stream.logs.timestamps import Timestamps
from stream.messages.quality import has_zero, is_good, meanings_of_zero
from stream.messages.spelling import fold, listed
from stream.messages.times import AmbiguousDate, date_orders, parse_time
from stream.model.model import Model

logger = logging.getLogger(__name__)

Answer = TypeVar("Answer")
_SAMPLE = 50  # rows used to work out what each column holds
_NO_READING = "unavailable"


class Rows(NamedTuple):
    lines: Sequence[int]
    times: Sequence[int]
    """Empty if the table has no time column."""
    columns: Sequence[Sequence[str]]
    faults: list[BadRow]
    flagged: Mapping[int, str] = {}
    """In a long table, the quality of each row whose quality is not good, by the row's place."""


def read_grid(file: LogFile, stream: BufferedReader, options: LogOptions) -> Grid:
    if is_parquet(stream):
        from stream.logs.parquet_grid import read_parquet  # pyarrow is slow to import

        return read_parquet(file.name, stream)
    return read_csv(file, read_blocks(stream, options.encoding))


class Table:
    def __init__(
        self, file: LogFile, grid: Grid, options: LogOptions, models: Sequence[Model], label: str | None = None
    ) -> None:
        variables = {fold(name): variable for model in models for name, variable in model.variables.items()}
        self.file, self.names = file, grid.names
        self._options, self._variables, self._delimiter = options, variables, grid.delimiter
        top = _top(grid.runs)
        self._runs = chain(top, grid.runs)
        self.is_empty = not top
        sample = [column[:_SAMPLE] for column in top[-1].columns] if top else [[] for _ in grid.names]
        stated = {fold(model.subject_column) for model in models if model.subject_column}
        if subject := options.subject_column or next((name for name in grid.names if fold(name) in stated), None):
            options = replace(options, subject_column=subject)
        self.layout = find_layout(file.name, grid.names, sample, models, label, options)
        self._zone, self._order = options.clock(), options.date_order
        self._day_count = is_day_count([sample[place] for place in self.layout.time])
        if self._day_count:
            logger.warning("%s: its times are read as a spreadsheet's count of days.", file.name)
        self._mark = options.decimal or (None if grid.delimiter else ".")
        self._zero: str | None = None
        self._scanned: set[str] = set()
        self._bad_qualities = Counter[str]()

    def __iter__(self) -> Iterator[Rows]:
        for cells in self._runs:
            self._settle(cells)
            rows = self._timed(cells) if self.layout.time else Rows(cells.lines, [], cells.columns, cells.faults)
            yield self._withdrawn(rows)
        if bad := self._bad_qualities:
            logger.warning(
                "%s: %s values of bad quality (%s) mean no reading. If any are good, give --good-quality.",
                *(self.file.name, f"{bad.total():,}", listed([repr(quality) for quality, _ in bad.most_common()], 5)),
            )

    def values(self, name: str, cells: Sequence[str], words: Collection[str] = ()) -> Sequence[Value]:
        """Read one variable's cells. Its states (or else the `words`) stay text, even if they look like 007 or NA."""
        variable = self._variables.get(fold(name))
        return read_column(
            cells,
            self._mark or ".",
            variable.states if variable and not (variable.bins or variable.gaussian) else words,
        )

    def tagged(self, rows: Rows, words: Collection[str] = ()) -> Iterator[tuple[str, list[int], Sequence[Value]]]:
        """Each tag of a long table, with the places of its rows and their values."""
        roles = self.layout.roles
        cells = rows.columns[roles["value"]]
        places: dict[str, list[int]] = {}
        for place, tag in enumerate(rows.columns[roles["tag"]]):
            places.setdefault(tag.strip(), []).append(place)
        for tag, own in places.items():
            yield tag, own, self.values(tag, [cells[place] for place in own], words)

    def _qualities(self, cells: Cells | Rows) -> set[str]:
        return {quality for place in set(self.layout.qualities.values()) for quality in cells.columns[place]}

    def _withdrawn(self, rows: Rows) -> Rows:
        """The same rows, with `unavailable` for each value of bad quality."""
        stated = [*map(fold, self._options.good_quality)]
        if not (bad := {quality for quality in self._qualities(rows) if not is_good(quality, self._zero, stated)}):
            return rows
        columns, flagged = [*rows.columns], {}
        for values, qualities in self.layout.qualities.items():
            flagged = {n: quality.strip() for n, quality in enumerate(rows.columns[qualities]) if quality in bad}
            columns[values] = [_NO_READING if n in flagged else cell for n, cell in enumerate(columns[values])]
            self._bad_qualities.update(quality[:40] for quality in flagged.values())
        return rows._replace(columns=columns, flagged=flagged if "tag" in self.layout.roles else {})

    def _timed(self, cells: Cells) -> Rows:
        times, faults, timed = [], list(cells.faults), [True] * len(cells.lines)
        previous, time = None, 0
        written = self._time_texts(cells)
        for place, cell in enumerate(written.times(self._zone) if isinstance(written, Timestamps) else written):
            try:
                if cell != previous:
                    time = cell if isinstance(cell, int) else parse_time(cell, self._zone, self._order)
                    previous = cell
                times.append(time)
            except AmbiguousDate as error:
                raise LogError(f"{self.file.name}:{cells.lines[place]}: {error}. No other row settles it.") from None
            except ValueError as error:
                timed[place] = False
                row = (self._delimiter or ",").join(column[place] for column in cells.columns)
                why = f"{str(error)[:1].upper()}{str(error)[1:]}." if str(cell).strip() else "The row has no time."
                faults += [] if row.startswith("#") else [BadRow(cells.lines[place], why, row)]
        if all(timed):
            return Rows(cells.lines, times, cells.columns, faults)
        columns = [list(compress(column, timed)) for column in cells.columns]
        return Rows(list(compress(cells.lines, timed)), times, columns, faults)

    def _time_texts(self, cells: Cells) -> Sequence[str]:
        return time_texts([cells.columns[place] for place in self.layout.time], self._day_count)

    def _settle(self, cells: Cells) -> None:
        """Work out the order of dates, the meaning of quality 0 and the decimal mark, when they first matter."""
        written = () if self._order else self._time_texts(cells)
        if not isinstance(written, Timestamps) and any(map(date_orders, written[:3])):
            self._order = self._vote("order", cells, lambda run: _sole(map(date_orders, self._time_texts(run))))
        if not self._zero and self.layout.qualities:
            needed = has_zero(self._qualities(cells))
            self._zero = self._vote("zero", cells, lambda run: meanings_of_zero(self._qualities(run)), needed)
        if not self._mark:
            self._settle_mark(cells)

    def _settle_mark(self, cells: Cells) -> None:
        numeric = [self.layout.roles["value"]] if "value" in self.layout.roles else self.layout.others.values()

        def marks(run: Cells) -> list[str]:
            return [mark for place in numeric for mark in decimal_marks(run.columns[place])]

        self._mark = _commonest(marks(cells))
        for place in () if self._mark else numeric:
            used = "value" in self.layout.roles or not self._variables or fold(self.names[place]) in self._variables
            marked = not {".", ","}.isdisjoint("".join(set(cells.columns[place])))
            for line, cell in zip(cells.lines, cells.columns[place], strict=True) if used and marked else ():
                if reads_two_ways(cell):
                    self._mark = self._vote("mark", cells, marks) or self._usual_mark(line, cell)
                    return

    def _usual_mark(self, line: int, cell: str) -> str:
        if self._delimiter == ";":  # where a point often marks thousands
            logger.warning(
                "%s:%d: the mark in %r is read as decimal. If not, give --decimal.", self.file.name, line, cell
            )
        if "." in cell or self._delimiter == ";":
            return "." if "." in cell else ","
        raise LogError(
            f"{self.file.name}:{line}: {cell!r} could be {cell.replace(',', '.')} (--decimal comma) "
            f"or {cell.replace(',', '')} (--decimal point). No other row settles it."
        )

    def _vote(
        self, question: str, cells: Cells, evidence: Callable[[Cells], Iterable[Answer]], needed: bool = True
    ) -> Answer | None:
        """The commonest answer that `evidence` finds in these rows.

        If there is none and one is `needed`, the file is read again from the top, as far as the first run of rows that
        has an answer. That is done at most once for each `question`, and never on a pipe.
        """
        answer = _commonest(evidence(cells))
        if answer or not needed or self.file.size is None or question in self._scanned:
            return answer
        self._scanned.add(question)
        with self.file.open() as stream:
            runs = read_grid(self.file, stream, self._options).runs
            return next(filter(None, (_commonest(evidence(run)) for run in runs)), None)


def _top(runs: Iterator[Cells]) -> list[Cells]:
    """Read runs until one has a row. A row of units below the header is dropped."""
    top = []
    for cells in islice(runs, 20):
        first, second = ({kind_of(cell) for column in cells.columns for cell in column[n : n + 1]} for n in (0, 1))
        if first <= {"word", "empty"} and "number" in second and second & {"moment", "date", "epoch"}:
            cells = Cells(cells.lines[1:], [column[1:] for column in cells.columns], cells.faults)
        top.append(cells)
        if cells.lines:
            break
    return top


def _sole(choices: Iterable[Sequence[Answer]]) -> list[Answer]:
    return [choice[0] for choice in choices if len(choice) == 1]


def _commonest(votes: Iterable[Answer]) -> Answer | None:
    counts = Counter(votes)
    return max(counts, key=counts.__getitem__, default=None)
