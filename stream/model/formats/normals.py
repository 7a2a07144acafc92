"""The data of a continuous node in Hugin's NET language: `normal (2 + 0.5 * Parent, variance)` for each row."""

import re
from collections.abc import Iterator, Sequence
from math import sqrt

from stream.messages.spelling import listed
from stream.model.errors import ModelError, Place
from stream.model.formats.numbers import Run

_NUMBER = r"(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?"
_NAME = r"[^\W\d]\w*+"
_BETWEEN = re.compile(r"[\s()]*+")
_NORMAL = re.compile(rf"normal\s*+\(([^(),]++),\s*+([-+]?{_NUMBER})\s*+\)", re.IGNORECASE)
_TERM = re.compile(
    rf"\s*+(?:^|(?=[-+]))(?P<signs>[-+\s]*+)(?:(?P<factor>{_NUMBER})(?:\s*+\*\s*+(?P<name>{_NAME}))?|(?P<bare>{_NAME}))",
    re.IGNORECASE,
)


def read_normals(name: str, runs: Sequence[Run], parents: Sequence[str], file: str) -> Iterator[list[float]]:
    """Of each: the intercept, the standard deviation, and then the slope on each of `parents`, the continuous ones."""
    text, line, position = _joined(runs), runs[0].line, 0
    while (between := _BETWEEN.match(text, position)) and (start := between.end()) < len(text):
        line += text.count("\n", position, start)
        if not (normal := _NORMAL.match(text, start)):
            found = text[start : start + 40].partition("\n")[0]
            raise ModelError(f"{name} has {found!r} where `normal (mean, variance)` should be.", Place(file, line))
        if (variance := float(normal[2])) <= 0:
            raise ModelError(
                f"{name} has a variance of {variance:g}, and a reading needs some noise. Give it a small one above 0.",
                Place(file, line),
            )
        intercept, *slopes = _coefficients(name, normal[1].strip(), parents, Place(file, line))
        yield [intercept, sqrt(variance), *slopes]
        line, position = line + normal[0].count("\n"), normal.end()


def _joined(runs: Sequence[Run]) -> str:
    """With the line breaks of the comments between them."""
    parts, line = [], runs[0].line
    for run in runs:
        parts += ["\n" * (run.line - line), run.text]
        line = run.line + run.text.count("\n")
    return "".join(parts)


def _coefficients(name: str, mean: str, parents: Sequence[str], place: Place) -> list[float]:
    totals, position = dict.fromkeys(["", *parents], 0.0), 0
    while position == 0 or position < len(mean):
        if not (term := _TERM.match(mean, position)):
            raise ModelError(f"{name}'s mean {mean[:60]!r} should be a sum such as `2 + 0.5 * Parent`.", place)
        if (parent := term["name"] or term["bare"] or "") not in totals:
            known = f"those are {listed(parents)}" if parents else "it has none"
            raise ModelError(f"{name}'s mean names {parent[:60]!r}, which is no continuous parent; {known}.", place)
        totals[parent] += (-1) ** term["signs"].count("-") * float(term["factor"] or 1)
        position = term.end()
    return [*totals.values()]
