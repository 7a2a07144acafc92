"""The events that a model gives on a case, as `replay` would give them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from stream.assess import Assessor, Report, Unusable
from stream.learn.backtest.case import WITHDRAWN, Case, Log, states_of
from stream.logs import LogOptions, Replay
from stream.messages.events import Event
from stream.messages.quality import NO_READING
from stream.messages.times import format_time
from stream.model import Model, Variable

Advance = Callable[[int], None]
"""Told how many more rows, or reports of a log, are done."""

_ROWS_AT_ONCE = 1024


class Posted(NamedTuple):
    subject: str
    row: int | None
    """None for a report that has no row, and for the time between a subject's last row and the end of the log."""
    events: list[Event]


def feed(case: Case, model: Model, advance: Advance) -> Iterator[Posted]:
    return _from_log(case, case.log, model, advance) if case.log else _from_table(case, model, advance)


def replay_of(options: LogOptions, model: Model, wanted: Callable[[Report | Unusable], bool] | None = None) -> Replay:
    return Replay(Assessor(model, zone=options.clock(), date_order=options.date_order), options.sort, wanted)


def subject_of(pir: str | None) -> str:
    return (pir or "").partition("/")[2]


def _from_log(case: Case, log: Log, model: Model, advance: Advance) -> Iterator[Posted]:
    replay = replay_of(log.options, model)
    latest: dict[str, int] = {}
    for batch in chain(log.batches, [None]):
        for report, events in replay.assess(batch) if batch else replay.finish():
            subject, row = subject_of(report.pir), None
            if isinstance(report, Report) and subject in case.subjects:
                # A late report changes the present answer, and not the one that was given at its own time.
                row = latest[subject] = max(case.row_at(subject, report.time), latest.get(subject, 0))
            yield Posted(subject, row, [each for each in events if each["pir"] == report.pir])
            yield from (Posted(subject_of(each["pir"]), None, [each]) for each in events if each["pir"] != report.pir)
        advance(len(batch.reports) if batch else 0)
    for event in replay.pass_time():
        yield Posted(subject_of(event["pir"]), None, [event])


def _from_table(case: Case, model: Model, advance: Advance) -> Iterator[Posted]:
    """Each row is one report. Subjects take turns as the one PIR."""
    assessor, end = Assessor(replace(model, input=None)), int(case.times.max())
    for subject, rows in case.subjects.items():
        for row, report in _reports(case, rows, advance):
            yield Posted(subject, row, assessor.post(report, f"row:{row + 1}"))
        if case.timed and model.alerts and assessor.pirs:
            yield Posted(subject, None, assessor.advance(model.name, end))
        assessor.forget(model.name)


def _reports(case: Case, rows: range, advance: Advance) -> Iterator[tuple[int, dict[str, Any]]]:
    for start in rows[::_ROWS_AT_ONCE]:
        some = slice(start, min(start + _ROWS_AT_ONCE, rows.stop))
        columns = []
        for name, values in case.readings.items():
            variable, missing = case.model.variables[name], np.isnan(values[some])
            states = np.array(variable.states, object)
            cells = values[some].astype(object) if variable.takes_numbers else states[states_of(values[some], variable)]
            cells[missing], cells[values[some] == WITHDRAWN] = None, _no_reading(variable)
            columns.append(cells.tolist())
        for row, (time, *row_cells) in enumerate(zip(case.times[some].tolist(), *columns, strict=True), start):
            yield row, {"time": format_time(time), "readings": dict(zip(case.readings, row_cells, strict=True))}
        advance(some.stop - start)


def _no_reading(variable: Variable) -> str | float | None:
    """Something that withdraws its reading. The usual words may be states of it."""
    low, high = variable.limits
    words = [word for word in (*sorted(NO_READING), *variable.missing) if variable.spelling.index(word) is None]
    beyond = [number for number in (low - abs(low) - 1, high + abs(high) + 1) if np.isfinite(number)]
    choices: list[str | float] = [*words, *beyond]
    return choices[0] if choices else None
