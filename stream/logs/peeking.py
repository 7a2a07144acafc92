"""What kind of log a file is, from its top. A pipe can be read only once, so it is not looked at."""

from stream.logs.files import Paths, is_parquet, is_workbook, log_files, read_blocks
from stream.logs.json_log import is_json
from stream.logs.options import LogOptions
from stream.logs.table import read_grid
from stream.messages.spelling import fold


def first_json(paths: Paths, options: LogOptions) -> str | None:
    """The name of the first log that holds JSON reports."""
    for file in (file for file in log_files(paths) if file.size):
        with file.open() as stream:
            is_text = not (is_parquet(stream) or is_workbook(stream))
            if is_text and is_json(file, next(read_blocks(stream, options), b"")):
                return file.name
    return None


def names_sources(paths: Paths, options: LogOptions) -> bool:
    """Whether the logs are reports that can say who made them, and not rows of readings."""
    if options.source_column or first_json(paths, options):
        return True
    for file in (file for file in log_files(paths) if file.size):
        with file.open() as stream:
            names = {*map(fold, read_grid(file, stream, options).names)}
        return "source" in names and not names.isdisjoint(("variable", "tag", "value", "state"))
    return False
