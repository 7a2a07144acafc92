"""A table as its file holds it: named columns of text, a run of rows at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple


class BadRow(NamedTuple):
    """A row that cannot be used."""

    line: int
    why: str
    text: str


class Cells(NamedTuple):
    """A run of consecutive rows, held by column."""

    lines: Sequence[int]
    columns: Sequence[Sequence[str]]
    faults: list[BadRow]
    """Rows that could not be split into cells. They are not in `lines` or `columns`."""


class Grid(NamedTuple):
    names: list[str]
    runs: Iterator[Cells]
    delimiter: str | None
    """None for Parquet."""
