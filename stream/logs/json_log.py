"""JSON reports, one to a line, or pretty-printed, or in an array. Each is passed on as it was written."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from stream.logs.files import LogFile
from stream.logs.json_split import Piece, split_lines, split_values

_SUFFIXES = (".json", ".jsonl", ".ndjson")
_OBJECT_LINE = re.compile(rb'^[ \t]*\{\s*(?:"|\Z)', re.MULTILINE)
_DOCUMENT = re.compile(
    rb"""\s*+(?: \[\s*+(?:\{|\]?\s*\Z)              # an array of objects
              | \{[ \t]*+(?:[\r\n]\s*+(?!\{)|\Z)    # a brace alone on its line
              | \{[^\n]*,\r?\n\s*+"                 # an object whose next field is on the next line
              )""",
    re.VERBOSE,
)


def is_json(file: LogFile, head: bytes) -> bool:
    if _DOCUMENT.match(head) or _OBJECT_LINE.match(head.lstrip()):
        return True
    name = file.name.lower().removesuffix(".gz")
    return not name.endswith((".csv", ".tsv")) and (name.endswith(_SUFFIXES) or bool(_OBJECT_LINE.search(head)))


def read_json(name: str, head: bytes, rest: Iterable[bytes]) -> Iterator[list[Piece]]:
    return (split_values if _DOCUMENT.match(head) else split_lines)(chain([head], rest), name)
