"""A table's rows as reports: each row is one report of `readings`."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from stream.logs.cells import Value, is_missing
from stream.logs.grid import BadRow, Rows
from stream.logs.labels import causes, labels
from stream.logs.options import LogError, LogOptions
from stream.logs.row_order import is_newest_first, needs_sorting
from stream.logs.table import Table
from stream.messages.quality import is_good
from stream.messages.reports import Row
from stream.messages.spelling import fold, listed
from stream.model.model import Model

logger = logging.getLogger(__name__)

Fields = dict[str, Any]

_TOP = 200  # rows by which the order of a table is judged


class TableReports:
    def __init__(self, table: Table, models: Sequence[Model], options: LogOptions) -> None:
        self._table, self._models, self._roles = table, models, table.layout.roles
        self._name = table.file.name
        self._skipped = {*map(fold, options.skip_column)}
        columns = {*map(fold, table.layout.others)} - self._skipped
        guarded = [] if options.post_label else models
        self._labels = {label for model in guarded for label in labels(model, columns)}
        self._doubtful = {cause for model in guarded if not labels(model, columns) for cause in causes(model)}
        self._mentioned: set[str] = set()
        self._codes = {
            fold(name): {fold(code) for code in variable.missing if is_missing(code)}
            for model in models
            for name, variable in model.variables.items()
        }
        self._check()

    def __iter__(self) -> Iterator[list[tuple[int, Row | BadRow]]]:
        """Runs of reports and bad rows, each with its line number. In the file's order, unless it needs sorting."""
        table, runs = self._table, iter(self._table)
        top: list[Rows] = []
        while table.file.size and sum(len(rows.lines) for rows in top) < _TOP and (rows := next(runs, None)):
            top.append(rows)
        reports = map(self._run, chain(top, runs))
        if not top or not needs_sorting(Rows.joined(top), table.layout, table.all_runs):
            yield from reports
            return
        logger.warning("%s is not laid out in time order, so it is sorted.", self._name)
        entries = [*chain.from_iterable(reports)]
        if is_newest_first(Rows.joined(top)):
            entries.reverse()
        entries.sort(key=lambda entry: entry[1].time if isinstance(entry[1], Row) else 0)
        yield from (entries[start : start + _TOP] for start in range(0, len(entries), _TOP))

    def _run(self, rows: Rows) -> list[tuple[int, Row | BadRow]]:
        contents = self._long(rows) if "tag" in self._roles else self._wide(rows)
        run: list[tuple[int, Row | BadRow]] = [(fault.line, fault) for fault in rows.faults]
        for place, content in contents:
            run.append((rows.lines[place], self._report(rows, place, content)))
        return sorted(run, key=lambda entry: entry[0])

    def _check(self) -> None:
        columns = listed([name for name in self._table.names if name])
        if not self._table.is_timed:
            raise LogError(
                f"{self._name} has no column of dates and times; name it with --time-column, of {columns}. "
                "If its rows have a counter or no time, give --interval."
            )
        if "pir" not in self._roles and len(self._models) != 1 and (self._models or "subject" in self._roles):
            raise LogError(f"{self._name} has no column named pir, so it needs exactly one model.")
        variables = {fold(name): name for model in self._models for name in model.variables}
        if variables and "tag" not in self._roles and variables.keys().isdisjoint(map(fold, self._table.layout.others)):
            raise LogError(
                f"{self._name} has no column named for a variable. Its columns are {columns}, and the variables are "
                f"{listed(variables.values())}. If a column holds the variables' names, give --long TAG,VALUE."
            )

    def _posts(self, name: str) -> bool:
        key = fold(name)
        if key not in self._mentioned and key not in self._skipped and (key in self._labels or key in self._doubtful):
            self._mentioned.add(key)
            if key in self._labels:
                logger.warning("%s: %s is held back as the label. Give --post-label to post it.", self._name, name)
            else:
                logger.warning(
                    "%s: %s is posted as a reading. If it is the label, name it as the model's target, "
                    "or give --skip-column.",
                    self._name,
                    name,
                )
        return key not in self._labels and key not in self._skipped

    def _wide(self, rows: Rows) -> Iterator[tuple[int, Fields]]:
        columns = {name: place for name, place in self._table.layout.others.items() if self._posts(name)}
        texts = {name: rows.columns[place] for name, place in columns.items()}
        values = [self._with_codes(name, cells, self._table.values(name, cells)) for name, cells in texts.items()]
        for place, row in enumerate(zip(*values, strict=True)):
            yield place, {"readings": dict(zip(columns, row, strict=True))}

    def _long(self, rows: Rows) -> Iterator[tuple[int, Fields]]:
        confidences: Sequence[Value] = [None] * len(rows.lines)
        if "confidence" in self._roles:
            confidences = self._table.values("", rows.columns[self._roles["confidence"]])
        cells = rows.columns[self._roles["value"]]
        for tag, places, read in self._table.tagged(rows):
            values = self._with_codes(tag, map(cells.__getitem__, places), read)
            for place, value in zip(places, values, strict=True) if self._posts(tag) else ():
                if (quality := rows.flagged.get(place)) is not None:
                    # The core has neither this table's meaning of code 0 nor --good-quality.
                    yield place, {"readings": {tag: None}, "quality": "bad" if is_good(quality, None, ()) else quality}
                elif confidences[place] is None or value is None:
                    yield place, {"readings": {tag: value}}
                else:
                    yield place, {"variable": tag, "value": value, "confidence": confidences[place]}

    def _with_codes(self, name: str, cells: Iterable[str], values: Sequence[Value]) -> Sequence[Value]:
        """`NaN` is usually an empty cell. Among a variable's `missing` codes, it withdraws the last reading."""
        if not (codes := self._codes.get(fold(name))):
            return values
        return [cell.strip() if fold(cell) in codes else value for cell, value in zip(cells, values, strict=True)]

    def _report(self, rows: Rows, place: int, fields: Fields) -> Row | BadRow:
        """Adds the row's PIR, id and source to its `fields`."""
        for role, column in self._roles.items():
            cell = rows.columns[column][place].strip()
            if role in ("subject", "pir", "tag") and (not cell or "\ufffd" in cell):
                why = f"The row's {role} is not UTF-8; give --encoding." if cell else f"The row has no {role}."
                return BadRow(rows.lines[place], why, ",".join(cells[place] for cells in rows.columns))
            if role in ("id", "source", "pir", "original") and cell:
                fields[role] = cell
            elif role == "subject":
                fields.setdefault("pir", f"{self._models[0].name}/{cell}" if self._models else None)
        return Row(rows.times[place], fields)
