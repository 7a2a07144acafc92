"""A fitted model as text that a person can go on editing."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import isfinite
from typing import Any

import numpy as np

from stream.learn.fit import Fitted
from stream.model.variable import Table, Variable

_PLAIN = re.compile(r"[^\W\d](?:[\w ./-]*\w)?|\d+(?:ms|[smhd])")
_KEYWORDS = {"true", "false", "yes", "no", "on", "off", "y", "n", "null"}

_NOTES = {
    "target": "The label: its column in a table is held back, and not posted as a reading.",
    "variables": "A state begins at its number in `bins`. A table has a level of keys per parent, then a row.\n"
    "# A value outside `limits`, or among the `missing` codes, is no reading.",
    "sources": "A reading stands for `ttl`. `health` has limits a margin beyond the history's; delete any to skip it.",
}


def document(fitted: Fitted, subject_column: str | None = None) -> dict[str, Any]:
    named, label = {variable.name: variable for variable in fitted.variables}, fitted.variables[0].name
    variables = {}
    for name, variable in named.items():
        assert variable.table is not None
        entry = {
            "states": variable.states,
            "bins": variable.bins,
            "limits": [each if isfinite(each) else None for each in variable.limits]
            if variable.bins is not None
            else (),
            "missing": [_code(each) for each in variable.missing],
            "parents": variable.parents,
            "table": nested(variable.table, [named[parent] for parent in variable.parents]),
        }
        variables[name] = {key: value for key, value in entry.items() if value or (key == "bins" and value == ())}
    subjects = {"subject_column": subject_column} if subject_column else {}
    sources = {name: {"any_source": True, **source} for name, source in fitted.sources.items()}
    return {"target": label, "watch": [label], **subjects, "variables": variables, "sources": sources}


def _code(text: str) -> float | str:
    with suppress(ValueError):
        if isfinite(number := float(text)):
            return int(number) if number.is_integer() and abs(number) < 1e15 else number
    return text


def nested(table: Table, parents: Sequence[Variable]) -> Any:
    """One level of keys per parent, then a row. A table's size limits the depth."""
    if not parents:
        return [float(f"{probability:.4g}") for probability in table]
    return {state: nested(rows, parents[1:]) for state, rows in zip(parents[0].states, table, strict=True)}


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
        if isinstance(value, dict) and value:
            lines += [f"{_flow(key)}:", *(f"  {line}" for line in block(value))]
        else:
            lines.append(f"{_flow(key)}: {_flow(value)}")
    return lines


def _flow(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, float):
        return np.format_float_positional(value, trim="-") if 1e-9 < abs(value) < 1e15 or not value else repr(value)
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    return as_json(value)
