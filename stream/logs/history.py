"""Tables of history, whole and in time order, for fitting and scoring a model."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stream.logs.cells import Value
from stream.logs.files import LogFile, Paths, log_files
from stream.logs.grid import Rows
from stream.logs.history_column import HistoryColumn
from stream.logs.layout import column_named
from stream.logs.options import LogError, LogOptions
from stream.logs.row_times import RowCounts
from stream.logs.table import Table, read_grid
from stream.messages.spelling import fold
from stream.messages.times import SECOND
from stream.model.model import Model

logger = logging.getLogger(__name__)

MAX_CELLS = 250_000_000
_WORDS = ("None", "none", "NONE")  # kept as text, since in a column of words they may name a state


@dataclass(frozen=True)
class History:
    frame: pd.DataFrame
    """A column per sensor, and the label: float64, or `category` for text. NaN is no reading."""
    times: NDArray[np.int64]
    """Each row's time, in nanoseconds."""
    subjects: "pd.Categorical[str] | None" = None
    target: str | None = None
    """The label's column."""
    timed: bool = True
    """False if the table has no time column, and row n is put at second n."""
    long: bool = False
    """Whether it was pivoted from a row per value. If so, an empty cell means that the last value stands."""
    withdrawn: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)
    """For each column that has any, the empty cells that end its last reading: `unavailable`, `unknown`, bad quality,
    and whatever a model's `limits` and `missing` rule out."""
    errors: Mapping[str, list[str]] = field(default_factory=dict)
    """For each numeric column that has any, the words that were left out of it, commonest first."""
    log: Mapping[str, Any] = field(default_factory=dict)
    """How it was read, as the `log` section of a model that is to read more tables like it."""

    def sent(self, name: str) -> NDArray[np.bool_]:
        """The rows in which a column has a reading, or says that it has none."""
        present = self.frame[name].notna().to_numpy()
        return present | self.withdrawn[name] if name in self.withdrawn else present

    def withdrawing(self, name: str, rows: NDArray[np.bool_]) -> "History":
        """The same history, in which a column has no reading in those rows."""
        if not rows.any():
            return self
        frame = self.frame.copy(deep=False)
        frame[name] = frame[name].mask(rows)
        return replace(self, frame=frame, withdrawn={**self.withdrawn, name: rows | self.withdrawn.get(name, False)})


def read_history(
    paths: Paths, options: LogOptions | None = None, model: Model | None = None, target: str | None = None
) -> History:
    """Read tables, wide or long. Rows that cannot be read are left out, with a warning. Raises LogError."""
    gathered = _Gathered((options or LogOptions()).completed_by([model] if model else []), model, target)
    files = log_files(paths)
    for file in files:
        gathered.read(file)
    return gathered.history(", ".join(file.name for file in files))


class _Gathered:
    def __init__(self, options: LogOptions, model: Model | None, target: str | None) -> None:
        self._options, self._target = options, target
        self._models = [model] if model else []
        self._columns: dict[str, HistoryColumn] = {}
        self._subjects = HistoryColumn()
        self._times: list[NDArray[np.int64]] = []
        self._rows = 0
        self._counts = RowCounts()
        self._date_order = options.date_order
        self._shape: tuple[bool, bool, bool] | None = None  # timed, long, with subjects

    def read(self, file: LogFile) -> None:
        with file.open() as stream:
            if stream.peek(1).startswith((b"{", b"[{", b"[\n")):
                raise LogError(f"{file.name} is JSON; history must be a table, in CSV, Parquet or a workbook.")
            grid = read_grid(file, stream, self._options)
            table = Table(file, grid, self._options, self._models, self._target, self._counts, warns_of_zone=False)
            roles = table.layout.roles
            subject = roles.get("subject", roles.get("pir"))
            shape = (table.is_timed, "tag" in roles, subject is not None)
            if self._rows and shape != self._shape and not table.is_empty:
                raise LogError(f"{file.name} has other time, subject or tag columns than the table before it.")
            if shape[1] and not shape[0]:
                raise LogError(
                    f"{file.name} has a row per value, but no time column; give --time-column or --interval."
                )
            faults, first = 0, None
            for rows in table:
                self._shape = shape
                self._add(table, rows, subject)
                faults, first = faults + len(rows.faults), first or min(rows.faults, default=None)
            self._date_order = table.date_order or self._date_order
            if first:
                more = f", and so are {faults - 1:,} more" if faults > 1 else ""
                logger.warning("%s:%d is left out%s. %s", file.name, first.line, more, first.why)

    def _add(self, table: Table, rows: Rows, subject: int | None) -> None:
        numbers = np.arange(self._rows, self._rows + len(rows.lines))
        self._rows += len(numbers)
        self._times.append(np.array(rows.times, np.int64) if table.is_timed else numbers * SECOND)
        if subject is not None:
            self._subjects.add(numbers, [cell.strip() for cell in rows.columns[subject]])
        for name, places, values in self._values(table, rows):
            self._columns.setdefault(name, HistoryColumn()).add(numbers[places], values)
        if self._rows * (1 if "tag" in table.layout.roles else len(self._columns)) > MAX_CELLS:
            raise _too_large(table.file.name)

    def _values(self, table: Table, rows: Rows) -> Iterator[tuple[str, list[int] | slice, Sequence[Value]]]:
        long = "tag" in table.layout.roles
        if long:
            skipped = {"", *map(fold, self._options.skip_column)}
            yield from (tagged for tagged in table.tagged(rows, _WORDS) if fold(tagged[0]) not in skipped)
        for name, place in table.layout.others.items():
            if not long or fold(name) == fold(self._target or ""):
                yield name, slice(None), table.values(name, rows.columns[place], _WORDS)

    def history(self, name: str) -> History:
        if not self._rows or not self._shape:
            raise LogError(f"{name} has no rows that can be read.")
        timed, long, has_subjects = self._shape
        target = self._target and column_named(self._target, self._columns, name)
        times = np.concatenate(self._times)
        subjects = self._subjects.exactly() if has_subjects else None
        order = np.lexsort((subjects.codes, times) if long and subjects is not None else (times,))
        begins = np.ones(len(order), bool)  # whether each row, in that order, begins a row of the result
        if long:
            begins[1:] = np.diff(times[order]) != 0
            begins[1:] |= subjects is not None and np.diff(subjects.codes[order]) != 0
        places, kept = np.empty_like(order), order[begins]
        places[order] = begins.cumsum() - 1
        if len(kept) * len(self._columns) > MAX_CELLS:
            raise _too_large(name)
        variables = {fold(key): variable for model in self._models for key, variable in model.variables.items()}
        columns = {
            key: column.placed(key, places, len(kept), key == target, variables.get(fold(key)))
            for key, column in self._columns.items()
        }
        frame = pd.DataFrame({key: each.cells for key, each in columns.items()}, pd.RangeIndex(len(kept)), copy=False)
        withdrawn = {key: each.withdrawn for key, each in columns.items() if each.withdrawn.any()}
        errors = {key: each.errors for key, each in columns.items() if each.errors}
        subjects = None if subjects is None else subjects[kept]
        # A variable that was left out of this history is still to be read from other tables.
        skipped = tuple(each for each in self._options.skip_column if fold(each) not in variables)
        log = replace(self._options, date_order=self._date_order, skip_column=skipped).as_section()
        return History(frame, times[kept], subjects, target, timed, long, withdrawn, errors, log)


def _too_large(name: str) -> LogError:
    return LogError(f"{name} makes a history of over {MAX_CELLS:,} cells. Use fewer rows, or --skip-column.")
