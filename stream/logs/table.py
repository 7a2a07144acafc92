"""A table's rows, with their times and values. An ambiguous date or number is read as other rows suggest."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from io import BufferedReader
from itertools import chain, islice
from typing import TypeVar

from stream.logs.cells import Value, decimal_marks, is_missing, read_column, reads_two_ways
from stream.logs.csv_grid import read_csv
from stream.logs.files import LogFile, is_parquet, is_workbook, read_blocks
from stream.logs.grid import Cells, Grid, Rows
from stream.logs.kinds import DATED, TEXT, commonest_kind, kind_of
from stream.logs.layout import find_layout, fitted_to
from stream.logs.options import LogError, LogOptions
from stream.logs.qualities import Qualities
from stream.logs.repeated_hour import with_repeated_hours
from stream.logs.row_times import CountedTimes, RowCounts, RowTimes, WrittenTimes, dates_speller, interval_of, timed
from stream.messages.quality import has_zero, meanings_of_zero
from stream.messages.spelling import fold
from stream.messages.times import DateOrder
from stream.model.model import Model

logger = logging.getLogger(__name__)

Answer = TypeVar("Answer")
_SAMPLE = 50  # rows used to work out what each column holds
_MOST_UNIT_ROWS = 4


def read_grid(file: LogFile, stream: BufferedReader, options: LogOptions) -> Grid:
    if is_parquet(stream):
        from stream.logs.parquet_grid import read_parquet  # pyarrow is slow to import

        return read_parquet(file.name, stream)
    if is_workbook(stream):
        from stream.logs.workbook import read_workbook

        return read_csv(file, read_workbook(file.name, stream, options), options, "\t")
    return read_csv(file, read_blocks(stream, options), options)


class Table:
    def __init__(
        self,
        file: LogFile,
        grid: Grid,
        options: LogOptions,
        models: Sequence[Model],
        label: str | None = None,
        counts: RowCounts | None = None,
        warns_of_zone: bool = True,
    ) -> None:
        variables = {fold(name): variable for model in models for name, variable in model.variables.items()}
        self.file, self.names = file, grid.names
        self._options = options = fitted_to(grid.names, models, options)
        self._variables, self._delimiter = variables, grid.delimiter
        units, top = _top(grid.runs, _SAMPLE if file.size else 1)
        self._runs = chain(top, grid.runs)
        self.is_empty = not top
        sampled = top if any(run.lines for run in top) else [run.with_short_rows(2) for run in top]
        sample = [[*islice(chain(*(run.columns[n] for run in sampled)), _SAMPLE)] for n in range(len(grid.names))]
        self.layout = find_layout(file.name, grid.names, sample, models, label, options)
        self._times = self._find_times(sample, units, RowCounts() if counts is None else counts, warns_of_zone)
        self._qualities = Qualities(self.layout.flags, options.good_quality, "tag" in self.layout.roles)
        given = None if "decimal" in options.remembered else options.decimal
        self._mark = given or (None if grid.delimiter else ".")
        self._scanned: set[str] = set()

    @property
    def is_timed(self) -> bool:
        return self._times is not None

    @property
    def date_order(self) -> DateOrder | None:
        """That of the dates read so far, if it played a part."""
        return self._times.order if isinstance(self._times, WrittenTimes) else None

    def __iter__(self) -> Iterator[Rows]:
        runs: Iterator[Rows] = map(self._timed, self._runs)
        if isinstance(self._times, WrittenTimes):
            runs = with_repeated_hours(runs, self._times.clock, self.layout.series, self.file.size is not None)
        yield from map(self._qualities.withdrawn, runs)
        self._qualities.warn(self.file.name)

    def all_runs(self) -> Iterator[Cells]:
        """A file's cells, read again from the top."""
        with self.file.open() as stream:
            yield from read_grid(self.file, stream, self._options).runs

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

    def _find_times(
        self, sample: Sequence[Sequence[str]], units: list[list[str]], counts: RowCounts, warns_of_zone: bool
    ) -> RowTimes | None:
        log, places, options = self.file.name, self.layout.time, self._options
        names = [self.names[place] for place in places]
        if spell := dates_speller(log, names, [sample[place] for place in places], options):
            heading = " ".join(row[place] for row in (self.names, *units) for place in places)
            return WrittenTimes(
                log, places, spell, heading, options, self.all_runs if self.file.size else None, warns_of_zone
            )
        if not (interval := interval_of(names, options)):
            return None
        counter = places[0] if places and commonest_kind(sample[places[0]]) == "number" else None
        return CountedTimes(interval, counter, self.layout.series, counts)

    def _timed(self, cells: Cells) -> Rows:
        """The meaning of quality 0 and the decimal mark are also worked out, when they first matter."""
        qualities, layout = self._qualities, self.layout
        if cells.faults and "tag" in layout.roles and (last := max(layout.used)) in layout.time:
            cells = cells.with_short_rows(last + 1)  # as Home Assistant writes an entity that has no attributes
        if not qualities.zero and (written := qualities.written(cells)):
            qualities.zero = self._vote(
                "zero", cells, lambda run: meanings_of_zero(qualities.written(run)), has_zero(written)
            )
        if not self._mark:
            self._settle_mark(cells)
        if not self._times:
            return Rows(cells.lines, [], cells.columns, cells.faults)
        return timed(cells, self._times, self.file.name, self._delimiter or ",")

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
                    self._mark = (
                        self._vote("mark", cells, marks) or self._options.decimal or self._usual_mark(line, cell)
                    )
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
        return next(filter(None, (_commonest(evidence(run)) for run in self.all_runs())), None)


def _top(runs: Iterator[Cells], wanted: int) -> tuple[list[list[str]], list[Cells]]:
    """The rows of units below the header, and the first runs without them. Those have the `wanted` rows if they can."""
    top: list[Cells] = []
    rows: list[list[str]] = []
    units = 0
    for cells in islice(runs, 2 * _SAMPLE):
        top.append(cells)
        rows += [[column[n] for column in cells.columns] for n in range(min(len(cells.lines), _SAMPLE))]
        units = next((n for n, row in enumerate(rows) if not TEXT.issuperset(map(kind_of, row))), len(rows))
        if len(rows) >= wanted + min(units, _MOST_UNIT_ROWS):
            break
    if not 0 < units < min(len(rows), _MOST_UNIT_ROWS + 1) or not _are_units(rows[:units], rows[units]):
        return [], top
    left = units
    for n, cells in enumerate(top):
        if left > 0:
            top[n] = Cells(cells.lines[left:], [column[left:] for column in cells.columns], cells.faults)
        left -= len(cells.lines)
    return rows[:units], top


def _are_units(rows: list[list[str]], below: list[str]) -> bool:
    """Rows of words above the first that has a number or a time. With no time, they may be rows of missing values."""
    kinds = [*map(kind_of, below)]
    above_numbers = [cell.strip() for row in rows for cell, kind in zip(row, kinds, strict=True) if kind not in TEXT]
    if DATED.isdisjoint(kinds):
        return len(above_numbers) > len(rows) and not all(map(is_missing, above_numbers))
    return "number" in kinds or not all(map(is_missing, above_numbers))


def _commonest(votes: Iterable[Answer]) -> Answer | None:
    counts = Counter(votes)
    return max(counts, key=counts.__getitem__, default=None)
