"""A spreadsheet's table as tab-separated text, so that it is read by the same rules as the sheet saved as CSV."""

import csv
import io
import zipfile
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from itertools import islice

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from stream.logs.cells import reads_two_ways, spelled
from stream.logs.header import find_header
from stream.logs.options import LogError, LogOptions
from stream.messages.spelling import Spelling, hint, listed

MAX_UNPACKED = 2 << 30
_ROWS_AT_ONCE = 1000


def read_workbook(name: str, stream: io.BufferedReader, options: LogOptions) -> Iterator[bytes]:
    """Blocks of UTF-8, with a line for each row of the sheet, from its first."""
    file = stream if stream.seekable() else io.BytesIO(stream.read())
    try:
        if zipfile.is_zipfile(file) and sum(each.file_size for each in zipfile.ZipFile(file).filelist) > MAX_UNPACKED:
            raise LogError(f"{name} unpacks to over the limit of {MAX_UNPACKED >> 30} GiB. Save the sheet as CSV.")
        file.seek(0)
        sheet = _sheet(name, CalamineWorkbook.from_filelike(file), options)
    except (CalamineError, zipfile.BadZipFile, NotImplementedError) as error:
        raise LogError(f"{name} cannot be read as a workbook: {error}. If it is an archive, unpack it.") from None
    return _blocks(sheet) if sheet else iter([])


def _sheet(name: str, book: CalamineWorkbook, options: LogOptions) -> CalamineSheet | None:
    """The one that is named, or else the only visible one that holds a table with times, or the only one at all."""
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    if options.sheet and (found := Spelling(book.sheet_names).find(options.sheet)):
        return load(found)
    if options.sheet and "sheet" not in options.remembered:
        known = book.sheet_names
        raise LogError(f"{name} has no sheet {options.sheet!r}; it has {listed(known)}.{hint(options.sheet, known)}")
    visible = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    sheets = [load(each.name) for each in book.sheets_metadata if (each.typ, each.visible) == visible]
    sheets = [sheet for sheet in sheets if sheet.height]
    if len(sheets) > 1 and len(sheets := [*filter(_has_times, sheets)] or sheets) > 1:
        raise LogError(f"{name} has tables on {listed([sheet.name for sheet in sheets])}. Choose one with --sheet.")
    return next(iter(sheets), None)


def _has_times(sheet: CalamineSheet) -> bool:
    """Unlike a sheet of notes, in which one or two cells of a column may be dates."""
    header = find_header(next(_blocks(sheet)).decode().split("\n")[:200], (), "\t")
    return header is not None and header.is_over_times


def _blocks(sheet: CalamineSheet) -> Iterator[bytes]:
    rows = sheet.iter_rows() if sheet.height else iter([])
    while some := [*islice(rows, _ROWS_AT_ONCE)]:
        text = io.StringIO()
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_text, row) for row in some)
        yield text.getvalue().encode()


def _text(cell: object) -> str:
    if isinstance(cell, float):
        text = spelled(cell)
        return f"{text}0" if reads_two_ways(text) else text  # so that no --decimal makes 1.234 a thousand
    if isinstance(cell, timedelta):  # a time of day in the format [h]:mm
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return " ".join(str(cell).splitlines())
