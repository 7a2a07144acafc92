"""Parquet as columns of text, so that every table is read by the same rules. Timestamps also keep their numbers."""

from collections.abc import Iterator, Sequence
from io import BufferedReader

import pyarrow as pa
import pyarrow.parquet as pq

from stream.logs.grid import Cells, Grid
from stream.logs.options import LogError
from stream.logs.timestamps import Timestamps

_CELLS_AT_ONCE = 50_000
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 1000, "ns": 1}


def read_parquet(name: str, stream: BufferedReader) -> Grid:
    if not stream.seekable():
        raise LogError(f"{name} is Parquet, which cannot be read from a pipe; give its path.")
    try:
        file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
    except pa.ArrowException as error:
        raise LogError(f"{name} cannot be read: {error}") from None
    columns = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]

    def runs() -> Iterator[Cells]:
        row = 1
        try:
            for batch in file.iter_batches(_CELLS_AT_ONCE // (len(columns) + 1) + 1, columns=columns):
                yield Cells(range(row, row + len(batch)), [_cells(column, name, row) for column in batch.columns], [])
                row += len(batch)
        except pa.ArrowException as error:
            raise _unreadable(name, row, error) from None

    # pandas gives this name to an index that had none.
    return Grid(["" if column.startswith("__index_level_") else column.strip() for column in columns], runs(), None)


def _cells(column: pa.Array, name: str, row: int) -> Sequence[str]:
    def spell() -> list[str]:
        try:
            return list(column.cast(pa.string()).fill_null("").to_pylist())
        except pa.ArrowException as error:
            raise _unreadable(name, row, error) from None

    if not pa.types.is_timestamp(column.type):
        return spell()
    return Timestamps(column.cast(pa.int64()).to_pylist(), _NANOSECONDS[column.type.unit], bool(column.type.tz), spell)


def _unreadable(name: str, row: int, error: Exception) -> LogError:
    return LogError(f"{name} cannot be read from row {row}: {error}")
