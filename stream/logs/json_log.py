"""JSON reports, one to a line, or pretty-printed, or in an array. Each is passed on as it was written."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from stream.logs.files import REPORT_LIMIT, LogFile, read_lines

_SUFFIXES = (".json", ".jsonl", ".ndjson")
_OBJECT_LINE = re.compile(rb'^[ \t]*\{\s*(?:"|\Z)', re.MULTILINE)
_DOCUMENT = re.compile(
    rb"""\s*+(?: \[\s*+(?:\{|\]?\s*\Z)              # an array of objects
              | \{[ \t]*+(?:[\r\n]\s*+(?!\{)|\Z)    # a brace alone on its line
              | \{[^\n]*,\r?\n\s*+"                 # an object whose next field is on the next line
              )""",
    re.VERBOSE,
)
_BETWEEN = re.compile(r"[\s,\[\]]*")
_decode = json.JSONDecoder().raw_decode


def is_json(file: LogFile, head: bytes) -> bool:
    if _DOCUMENT.match(head) or _OBJECT_LINE.match(head.lstrip()):
        return True
    name = file.name.lower().removesuffix(".gz")
    return not name.endswith((".csv", ".tsv")) and (name.endswith(_SUFFIXES) or bool(_OBJECT_LINE.search(head)))


def read_json(name: str, head: bytes, rest: Iterable[bytes]) -> Iterator[list[tuple[str, bytes]]]:
    blocks = chain([head], rest)
    if _DOCUMENT.match(head):
        document = _Document(name)
        for text in codecs.iterdecode(blocks, "utf-8", "surrogateescape"):
            yield document.feed(text)
        yield document.feed("", last=True)
    else:
        for first, lines in read_lines(blocks):
            yield [(f"{name}:{n}", line) for n, line in enumerate(lines, first) if line and not line.isspace()]


class _Document:
    """Splits an array, or pretty-printed objects, into values as the text arrives.

    The JSON parser finds the end of a valid value. A broken one ends at the first likely start of another after the
    error: the brace in `},{`, or one that begins a line and is indented no further than the broken value.
    """

    def __init__(self, name: str) -> None:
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
        gap = match[0] if (match := _BETWEEN.match(text, start)) else ""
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
        except (ValueError, RecursionError):
            pass  # a number too long or nesting too deep to parse
        boundary = re.compile(rf"(?<=\}})\s?,\s?(?=\{{)|\n[ \t]{{0,{len(self._indent)}}}\{{")
        found = boundary.search(text, max(start + 1, sound - len(self._indent) - 1))
        return found.start() if found else len(text) if last else None
