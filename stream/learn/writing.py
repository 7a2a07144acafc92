"""A fitted model as text that a person can go on editing."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from math import floor, isfinite, log10
from typing import Any

import numpy as np

from stream.learn.learned import Learned
from stream.messages.times import format_duration
from stream.model.variable import Table, Variable

_PLAIN = re.compile(r"[^\W\d](?:[\w ./-]*\w)?|\d+(?:ms|[smhd])")
_KEYWORDS = {"true", "false", "yes", "no", "on", "off", "y", "n", "null"}

_NOTES = {
    "target": "The label: its column in a table is held back, and not posted as a reading.",
    "step": "Beliefs build up from step to step. The offset puts history's rows in the middle of their steps.",
    "variables": "A table, a mean or an sd has a level of keys per parent. A state begins at its number in `bins`.\n"
    "# A value outside `limits`, or among the `missing` codes, is no reading.",
    "noise": "How the numbers go together, and how much each row counts.",
    "normal": "Report this state, and the readings from then on set the PIR's new normal levels.",
    "limits": "A reading further than this from its prediction is surprising, as few in history were.",
    "sources": "A reading stands for `ttl`. `health` has limits a margin beyond the history's; delete any to skip it.",
}
_INLINE_CORRELATIONS = 600


class OneLine(dict[str, Any]):
    """A map that is written on one line."""


def document(
    fitted: Learned, subject_column: str | None, beside: str, log: Mapping[str, Any]
) -> tuple[dict[str, Any], str | None]:
    """The model file's content, and the text of the file `beside` it, if its correlations need one."""
    named, label = {variable.name: variable for variable in fitted.variables}, fitted.variables[0].name
    content: dict[str, Any] = {"target": label, "watch": [label], "subject_column": subject_column, "log": {**log}}
    if fitted.pace:
        content |= {
            "step": format_duration(fitted.pace.step),
            "offset": fitted.pace.offset and format_duration(fitted.pace.offset),
        }
    content["variables"] = {name: _entry(variable, named) for name, variable in named.items()}
    matrices = None
    if noise := fitted.noise:
        correlations: Any = _by_states(noise.correlations, noise.parents, _triangle)
        if noise.correlations.size > 2 * _INLINE_CORRELATIONS:
            matrices, correlations = as_json(correlations).replace("], ", "],\n") + "\n", beside
        entry = {"of": noise.names, "parents": [each.name for each in noise.parents], "correlations": correlations}
        content["noise"] = [_without_blanks(entry if len(noise.names) > 1 else {"of": noise.names}) | noise.settings]
    content["limits"] = OneLine(fitted.limits)
    content["sources"] = {name: {"any_source": True, **source} for name, source in fitted.sources.items()}
    return _without_blanks(content), matrices


def _entry(variable: Variable, named: Mapping[str, Variable]) -> dict[str, Any]:
    parents = [named[parent] for parent in variable.parents]
    is_bounded = variable.takes_numbers and any(map(isfinite, variable.limits))
    entry: dict[str, Any] = {"states": variable.states, "bins": variable.bins}
    if summary := variable.summary:
        kind = "baseline" if summary.is_baseline else "average" if summary.over > 1 else "previous"
        entry |= {kind: summary.subject, "over": kind != "previous" and summary.over, "steady": summary.steady}
    entry |= {
        "limits": is_bounded and [each if isfinite(each) else None for each in variable.limits],
        "missing": [_code(each) for each in variable.missing],
        "unlisted": variable.unlisted is not None and variable.states[variable.unlisted],
        "counter": variable.gaussian and variable.gaussian.is_counter,
        "parents": variable.parents,
        "table": variable.table is not None and nested(variable.table, parents),
        "then": variable.then
        and {"previous": variable.then.previous, "table": nested(variable.then.table, [variable])},
    }
    entry = _without_blanks(entry) | ({"bins": ()} if variable.bins == () else {})
    if gaussian := variable.gaussian:
        digits = 4 - floor(log10(gaussian.sd.min()))
        entry |= {"mean": _amounts(gaussian.mean, parents, digits), "sd": _amounts(gaussian.sd, parents, digits)}
    return entry


def _without_blanks(entries: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value}


def _amounts(table: Table, parents: Sequence[Variable], digits: int) -> Any:
    if not parents or not np.ptp(table):
        return round(float(table.flat[0]), digits) + 0.0
    amounts = {state: _amounts(each, parents[1:], digits) for state, each in zip(parents[0].states, table, strict=True)}
    return amounts if parents[1:] else OneLine(amounts)


def _triangle(matrix: Table) -> list[list[float]]:
    """Sensors that follow one another closely need this many digits."""
    return [row[:place] for place, row in enumerate((matrix.round(7) + 0.0).tolist()) if place]


def _code(text: str) -> float | str:
    with suppress(ValueError):
        if isfinite(number := float(text)):
            return int(number) if number.is_integer() and abs(number) < 1e15 else number
    return text


def nested(table: Table, parents: Sequence[Variable]) -> Any:
    """One level of keys per parent, then a row. A table's size limits the depth."""
    return _by_states(
        table,
        parents,
        lambda row: [
            float(f"{probability:.4g}" if probability < 0.9999 else f"{probability:.10g}") for probability in row
        ],
    )


def _by_states(table: Table, parents: Sequence[Variable], written: Callable[[Table], Any]) -> Any:
    if not parents:
        return written(table)
    return {state: _by_states(rest, parents[1:], written) for state, rest in zip(parents[0].states, table, strict=True)}


def as_yaml(model: Mapping[str, Any], heading: str) -> str:
    parts = [f"# {heading}"]
    for key, value in model.items():
        if key in _NOTES:
            parts += ["", f"# {_NOTES[key]}"]
        parts += block({key: value})
    return "\n".join(parts) + "\n"


def as_json(value: object, indent: int | None = None) -> str:
    """Which is also YAML, on one line, if it has no indent."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return "".join(each if each.isprintable() or each == "\n" else json.dumps(each)[1:-1] for each in text)


def block(mapping: Mapping[str, Any]) -> list[str]:
    """YAML lines, with a line per key and each list on one line."""
    lines = []
    for key, value in mapping.items():
        if isinstance(value, dict) and value and not isinstance(value, OneLine):
            lines += [f"{_flow(key)}:", *(f"  {line}" for line in block(value))]
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            items = ((place, line) for item in value for place, line in enumerate(block(item)))
            lines += [f"{_flow(key)}:", *(f"  {' ' if place else '-'} {line}" for place, line in items)]
        elif isinstance(value, list) and len(value) > 3 and isinstance(value[0], list):
            lines += [f"{_flow(key)}:", *(f"  - {_flow(row)}" for row in value)]
        else:
            lines.append(f"{_flow(key)}: {_flow(value)}")
    return lines


def _flow(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_flow(key)}: {_flow(each)}' for key, each in value.items())}}}"
    if isinstance(value, float):
        return np.format_float_positional(value, trim="-") if 1e-9 < abs(value) < 1e15 or not value else repr(value)
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    return as_json(value)
