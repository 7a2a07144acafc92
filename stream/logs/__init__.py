"""Recorded logs, as people save them: JSON reports, and tables in text, workbooks or Parquet."""

from stream.logs.batches import Batch, read_logs
from stream.logs.options import LogError, LogOptions
from stream.logs.replay import Replay

__all__ = ["Batch", "LogError", "LogOptions", "Replay", "read_logs"]
