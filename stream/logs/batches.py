"""Logs of any kind as one stream of reports, in constant memory."""

from collections.abc import Iterator, Sequence
from io import BufferedReader
from itertools import chain
from typing import NamedTuple

from stream.logs.csv_grid import read_csv
from stream.logs.files import LogFile, Paths, is_parquet, is_workbook, log_files, read_blocks
from stream.logs.grid import BadRow
from stream.logs.json_log import is_json, read_json
from stream.logs.options import LogOptions
from stream.logs.row_times import RowCounts
from stream.logs.table import Table, read_grid
from stream.logs.table_reports import TableReports
from stream.messages.reports import Row
from stream.model.model import Model

Payload = bytes | Row
Reports = Sequence[tuple[str, Payload]]


class Batch(NamedTuple):
    reports: Reports
    """Each report's origin, such as log.jsonl:12, and its payload: JSON as it was written, or a table's `Row`."""
    faults: dict[str, str]
    """By origin, why a table's row could not be read. Its payload is its own text, which is rejected as malformed."""
    done: int
    """Bytes read so far."""
    total: int | None
    """Bytes in all; None if a log is a pipe."""


def read_logs(
    paths: Paths, model: Model | Sequence[Model] | None = None, options: LogOptions | None = None
) -> Iterator[Batch]:
    """The logs' reports, in the order written, as soon as they arrive. `-` is standard input. Raises LogError.

    A table needs its `model`, to have its label held back and its subjects named. One that is laid out newest first,
    or tag by tag, is held in memory and sorted.
    """
    models = [model] if isinstance(model, Model) else model or []
    options = (options or LogOptions()).completed_by(models)
    batches = _batches(log_files(paths), models, options)
    return _joined(batches) if options.sort else batches


def _joined(batches: Iterator[Batch]) -> Iterator[Batch]:
    reports: list[tuple[str, Payload]] = []
    faults: dict[str, str] = {}
    for batch in batches:
        reports += batch.reports
        faults |= batch.faults
    yield Batch(reports, faults, 1, 1)


def _batches(files: list[LogFile], models: Sequence[Model], options: LogOptions) -> Iterator[Batch]:
    sizes = [file.size for file in files if file.size is not None]
    total, before = sum(sizes) if len(sizes) == len(files) else None, 0
    counts = RowCounts()
    for file in files:
        with file.open() as stream:
            for reports, faults in _read(file, stream, models, options, counts):
                if reports:
                    yield Batch(reports, faults, before + (stream.tell() if file.size else 0), total)
        before += file.size or 0


def _read(
    file: LogFile, stream: BufferedReader, models: Sequence[Model], options: LogOptions, counts: RowCounts
) -> Iterator[tuple[Reports, dict[str, str]]]:
    if is_parquet(stream) or is_workbook(stream):
        grid = read_grid(file, stream, options)
    else:
        blocks, head = read_blocks(stream, options), b""
        for block in blocks:
            head += block
            if head.strip() not in (b"", b"{", b"[") or len(head) > len(block) + 4096:
                break
        if is_json(file, head):
            yield from ((reports, {}) for reports in read_json(file.name, head, blocks))
            return
        grid = read_csv(file, chain([head], blocks), options)
    if not grid.names:
        return
    table = Table(file, grid, options, models, counts=counts)
    for run in () if table.is_empty else TableReports(table, models, options):
        yield (
            [(f"{file.name}:{line}", row.text.encode() if isinstance(row, BadRow) else row) for line, row in run],
            {f"{file.name}:{line}": row.why for line, row in run if isinstance(row, BadRow)},
        )
