"""A log's bytes: from a file or a pipe, unpacked, as UTF-8, in blocks and in lines."""

import codecs
import gzip
import json
import os
import sys
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple

from stream.logs.options import LogError, LogOptions
from stream.messages.reports import MAX_BYTES

REPORT_LIMIT = MAX_BYTES
BLOCK = 1 << 17

Paths = Sequence[str | os.PathLike[str]]


class Lines(NamedTuple):
    first: int
    """The line number of `lines[0]`."""
    lines: list[bytes]


@dataclass(frozen=True)
class LogFile:
    path: Path | None
    """None for standard input."""
    name: str
    size: int | None
    """None for a pipe, which can be read only once."""

    @contextmanager
    def open(self) -> Iterator[BufferedReader]:
        try:
            with self.path.open("rb") if self.path else open(sys.stdin.fileno(), "rb", closefd=False) as stream:
                yield stream
        except (OSError, EOFError, zlib.error, UnicodeError) as error:
            raise LogError(f"{self.name} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def log_files(paths: Paths) -> list[LogFile]:
    """Checks that every log exists. Each is named by its file name, or by its path if two share a file name."""
    given = [Path(path) for path in paths]
    names = Counter(path.name for path in set(given))
    files = []
    for path in given:
        name = os.fsencode(path.name if names[path.name] == 1 else path).decode(errors="replace")
        if str(path) == "-":
            if not sys.stdin:
                raise LogError("Standard input is closed.")
            files.append(LogFile(None, "stdin", None))
        elif path.is_dir():
            raise LogError(f"{path} is a folder; name the logs in it.")
        elif not path.exists():
            raise LogError(f"{path} does not exist.")
        else:
            files.append(LogFile(path, name, path.stat().st_size if path.is_file() else None))
    return files


def is_parquet(stream: BufferedReader) -> bool:
    return stream.peek(5).startswith(b"PAR1\x15")


def is_workbook(stream: BufferedReader) -> bool:
    """Whether it is a zip archive, as .xlsx and .ods are, or has the container of .xls."""
    return stream.peek(4).startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def read_blocks(stream: BufferedReader, options: LogOptions) -> Iterator[bytes]:
    """Blocks of UTF-8, each as soon as it arrives. A byte-order mark is dropped, and plain UTF-8 is not validated."""
    unpacked = gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream
    encoding, head = options.encoding, unpacked.peek(4)
    if not encoding or ("encoding" in options.remembered and _is_unicode(head)):
        encoding = json.detect_encoding(head)
    blocks = iter(lambda: unpacked.read1(BLOCK), b"")
    if encoding == "utf-8":
        return blocks
    return (text.encode() for text in codecs.iterdecode(blocks, encoding, "replace"))


def _is_unicode(head: bytes) -> bool:
    """Whether the text shows it: by a byte-order mark, or by letters beyond ASCII that are valid UTF-8."""
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(head)
    return json.detect_encoding(head) != "utf-8" or not (text.isascii() or "\ufffd" in text)


def read_lines(blocks: Iterable[bytes]) -> Iterator[Lines]:
    """The lines that each block completes. A huge line is cut to REPORT_LIMIT + 1 bytes, enough to be rejected."""
    number, unfinished, after_return = 1, b"", False
    for block in blocks:
        lines = block.splitlines()
        if after_return and block.startswith(b"\n"):
            del lines[0]
        after_return = block.endswith(b"\r")
        if not lines:
            continue
        lines[0] = unfinished + lines[0][: REPORT_LIMIT + 1 - len(unfinished)]
        unfinished = b"" if block.endswith((b"\n", b"\r")) else lines.pop()
        if lines:
            yield Lines(number, lines)
            number += len(lines)
    if unfinished:
        yield Lines(number, [unfinished])
