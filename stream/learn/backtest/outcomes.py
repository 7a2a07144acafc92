"""A table of outcomes: the state that each PIR was truly in, for an episode, from some time on, or in the end."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stream.learn.backtest.case import FOREVER, states_of
from stream.learn.backtest.table_case import reading_of
from stream.logs import LogError, LogOptions
from stream.logs.cells import spelled
from stream.logs.files import log_files
from stream.logs.grid import Cells
from stream.logs.table import Table, read_grid
from stream.messages.spelling import fold, hint, listed
from stream.model import Model, Variable


class Outcome(NamedTuple):
    origin: str
    """Its file and line."""
    pir: str | None
    """As written: a PIR or its subject. None if the table has no such column."""
    state: int | None
    """None for an episode in a table that names no states."""
    time: int | None
    """From which it holds. None for the PIR's final truth."""
    end: int | None = None
    """In a table of episodes, between which all is normal."""


Outcomes = Sequence[Outcome]

_STARTS, _ENDS = ("start", "from", "began", "start time"), ("end", "to", "until", "ended", "end time")


def read_outcomes(path: str, options: LogOptions, model: Model, target: Variable) -> Outcomes:
    """A comment or a row with no state is passed over, and any other that cannot be read raises LogError."""
    (file,) = log_files([path])
    # How the log is laid out says nothing of this table. Its times may be written alike, or be its counts.
    options = options.completed_by([model])
    options = replace(options, columns=(), source_column=None, remembered=options.remembered | {"time_format", "sheet"})
    with file.open() as stream:
        grid = read_grid(file, stream, options)
        runs = [*grid.runs]
    label = _column(grid.names, target.name, "outcome", "state")
    start, end = _column(grid.names, *_STARTS), _column(grid.names, *_ENDS)
    pir = _column(grid.names, "pir", "subject", options.subject_column, model.subject_column)

    def read(time_column: Sequence[str]) -> list[Outcome]:
        # The options that name columns are the log's, and this table need not have them.
        own = replace(
            options,
            subject_column=None if pir is None else grid.names[pir],
            time_column=tuple(time_column) if all(_has(grid.names, name) for name in time_column) else (),
            skip_column=tuple(name for name in options.skip_column if _has(grid.names, name)),
            long=(),
        )
        table = Table(file, grid._replace(runs=iter(runs)), own, [model], target.name)
        return [*_outcomes(table, runs, pir, label, target)]

    if start is not None and end is not None:
        outcomes = [*map(_lasting, read([grid.names[start]]), read([grid.names[end]]))]
    elif label is not None:
        outcomes = read(options.time_column)
    else:
        raise LogError(
            f"{file.name} must be a table with a column named {target.name} or outcome, or with a start and an end; "
            f"its columns are {listed(grid.names)}.{hint(target.name, grid.names)}"
        )
    if not outcomes:
        raise LogError(f"{file.name} has no outcomes.")
    return outcomes


def _lasting(start: Outcome, end: Outcome) -> Outcome:
    """An episode with an empty end is still going on."""
    if start.time is None or (end.time is not None and end.time < start.time):
        raise LogError(f"{start.origin}: an episode needs a start, and cannot end before it.")
    return start._replace(end=FOREVER if end.time is None else end.time + 1)


def _outcomes(
    table: Table, runs: list[Cells], pir: int | None, label: int | None, target: Variable
) -> Iterator[Outcome]:
    """The table leaves out a row with no time, so the rows are taken from its `runs`, and only their times from it."""
    read = [*table] if table.layout.time else []
    times = {line: time for rows in read for line, time in zip(rows.lines, rows.times, strict=False)}
    faults = {fault.line: fault.why for rows in read for fault in rows.faults}
    for cells in runs:
        for fault in cells.faults:
            raise LogError(f"{table.file.name}:{fault.line}: {fault.why}")
        values = None if label is None else table.values(target.name, cells.columns[label])
        for place, line in enumerate(cells.lines):
            origin, row = f"{table.file.name}:{line}", [column[place].strip() for column in cells.columns]
            value = values[place] if values else None
            if not any(row) or row[0].startswith("#") or (values and value is None):
                continue
            if line in faults and any(row[column] for column in table.layout.time):
                raise LogError(f"{origin}: {faults[line]}")
            state = None if value is None else _state(spelled(value), target, origin)
            yield Outcome(origin, None if pir is None else row[pir], state, times.get(line))


def _state(cell: str, target: Variable, origin: str) -> int:
    if (state := int(states_of(np.array(reading_of(cell, target)), target))) < 0:
        raise LogError(f"{origin}: {target.no_such_state(cell[:100])}")
    return state


def _column(names: list[str], *choices: str | None) -> int | None:
    folded = [*map(fold, names)]
    return next((folded.index(fold(choice)) for choice in choices if choice and fold(choice) in folded), None)


def _has(names: list[str], name: str) -> bool:
    return _column(names, name) is not None
