"""A table as its file holds it: named columns of text, a run of rows at a time."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple


class BadRow(NamedTuple):
    """A row that cannot be used."""

    line: int
    why: str
    text: str
    cells: Sequence[str] = ()
    """Those that it has, if all that is wrong with it is that it has too few."""


class Cells(NamedTuple):
    """A run of consecutive rows, held by column."""

    lines: Sequence[int]
    columns: Sequence[Sequence[str]]
    faults: list[BadRow]
    """Rows that could not be split into cells. They are not in `lines` or `columns`."""

    def with_short_rows(self, least: int) -> "Cells":
        """With empty cells added to each of the faults that has the `least` number."""
        short = {fault.line: fault.cells for fault in self.faults if len(fault.cells) >= least}
        if not short:
            return self
        padded = {line: [*cells, *[""] * (len(self.columns) - len(cells))] for line, cells in short.items()}
        rows = sorted([*zip(self.lines, zip(*self.columns, strict=True), strict=True), *padded.items()])
        faults = [fault for fault in self.faults if fault.line not in short]
        return Cells([line for line, _ in rows], [*zip(*(row for _, row in rows), strict=True)], faults)


class Rows(NamedTuple):
    """A run of rows that have been given their times."""

    lines: Sequence[int]
    times: Sequence[int]
    """Empty if the table has none."""
    columns: Sequence[Sequence[str]]
    faults: list[BadRow]
    flagged: Mapping[int, str] = {}
    """In a long table, the quality of each row whose quality is not good, by the row's place."""

    def taken(self, places: Sequence[int]) -> "Rows":
        """Only those rows, with no faults and no flags."""
        columns = [[*map(column.__getitem__, places)] for column in self.columns]
        return Rows([self.lines[n] for n in places], self.times and [self.times[n] for n in places], columns, [])

    @staticmethod
    def joined(runs: Sequence["Rows"]) -> "Rows":
        """Their rows as one run, with no faults and no flags."""
        columns = [[*chain(*pieces)] for pieces in zip(*(run.columns for run in runs), strict=True)]
        return Rows([n for run in runs for n in run.lines], [time for run in runs for time in run.times], columns, [])


class Grid(NamedTuple):
    names: list[str]
    runs: Iterator[Cells]
    delimiter: str | None
    """None for Parquet."""
