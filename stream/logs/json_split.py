"""Cuts bytes into JSON reports as they arrive, for logs and for HTTP. Each report is passed on as it was written."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator

from stream.logs.files import REPORT_LIMIT, read_lines

Piece = tuple[str, bytes]
"""A report's origin, such as log.jsonl:12, and its text. A huge one is cut to REPORT_LIMIT + 1 bytes."""

_MAX_DEPTH = 200
_GAP = re.compile(r"[\s,\[\]]*")
_BRACKET = re.compile(r'(?:[^][{}"]++|"(?:[^"\\]|\\.)*+")*+([][{}])')
_decode = json.JSONDecoder(parse_int=len, parse_float=len).raw_decode  # numbers are not needed, and int() has a limit


def split_lines(blocks: Iterable[bytes], name: str = "") -> Iterator[list[Piece]]:
    """JSON Lines: each line that is not blank."""
    for first, lines in read_lines(blocks):
        yield [(f"{name}:{n}", line) for n, line in enumerate(lines, first) if line and not line.isspace()]


def split_values(blocks: Iterable[bytes], name: str = "", separator: str = ",") -> Iterator[list[Piece]]:
    """Values in any layout: pretty-printed, run together, or in an array. `separator` is expected between two."""
    splitter = _Splitter(name, separator)
    for text in codecs.iterdecode(blocks, "utf-8", "surrogateescape"):
        yield splitter.feed(text)
    yield splitter.feed("", last=True)


class _Splitter:
    """Splits an array, or pretty-printed objects, into values as the text arrives.

    The JSON parser finds the end of a valid value. A broken one ends at the first likely start of another after the
    error: the brace in `},{`, or one that begins a line and is indented no further than the broken value.
    """

    def __init__(self, name: str, separator: str) -> None:
        self._separator = separator
        self._name = name
        self._text = ""
        self._line = 1
        self._on_line = 0  # values that began on this line
        self._indent = ""
        self._too_large = False  # the current value is over the limit: its start was emitted, and the rest is dropped

    def feed(self, text: str, last: bool = False) -> list[tuple[str, bytes]]:
        text, done = self._text + text, 0
        values: list[tuple[str, bytes]] = []
        while True:
            start = done if self._too_large else self._skip_gap(text, done)
            end = self._end(text, start, last) if start < len(text) else None
            if end is None and len(text) - start <= REPORT_LIMIT:
                self._text = text[start:]
                return values
            if not self._too_large:
                self._on_line += 1
                origin = f"{self._name}:{self._line}" + (f"#{self._on_line}" if self._on_line > 1 else "")
                values.append((origin, text[start:end].encode(errors="surrogateescape")[: REPORT_LIMIT + 1]))
            self._too_large = end is None
            done = end or len(text) - 100  # enough is kept to see a boundary that straddles two blocks
            self._count_lines(text, start, done)

    def _skip_gap(self, text: str, start: int) -> int:
        gap = match[0] if (match := _GAP.match(text, start)) else ""
        if "\n" in gap:
            self._indent = gap.rpartition("\n")[2]
            self._count_lines(gap, 0, len(gap))
        return start + len(gap)

    def _count_lines(self, text: str, start: int, end: int) -> None:
        if lines := text.count("\n", start, end):
            self._line, self._on_line = self._line + lines, 0

    def _end(self, text: str, start: int, last: bool) -> int | None:
        """Where the value at `start` ends; None if that has yet to arrive."""
        sound = start
        try:
            if not self._too_large:
                return _decode(text, start)[1]
        except json.JSONDecodeError as error:
            sound = len(text) if error.msg.startswith("Unterminated") else error.pos
        except RecursionError:
            sound = _too_deep_at(text, start)
        boundary = re.compile(rf"(?<=\}})\s?{self._separator}\s?(?=\{{)|\n[ \t]{{0,{len(self._indent)}}}\{{")
        found = boundary.search(text, max(start + 1, sound - len(self._indent) - 1))
        return found.start() if found else len(text) if last else None


def _too_deep_at(text: str, at: int) -> int:
    """The parser does not say where it overflowed, and starting again at every level would take quadratic time."""
    depth = 0
    while depth <= _MAX_DEPTH and (bracket := _BRACKET.match(text, at)):
        depth, at = depth + (1 if bracket[1] in "[{" else -1), bracket.end()
    return at
