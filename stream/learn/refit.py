"""New tables for a model whose states, bins and parents are given."""

import json
import logging
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stream.learn.bins import binned
from stream.learn.cleaning import clean, holds, label_rows, weights_of
from stream.learn.columns import Column
from stream.learn.features import as_states
from stream.learn.splice import spliced
from stream.learn.tables import count, estimate
from stream.learn.timeline import Timeline
from stream.learn.writing import as_yaml, nested
from stream.logs import LogError
from stream.logs.cells import spelled
from stream.logs.history import History
from stream.messages.spelling import fold, listed
from stream.model import Model, Variable
from stream.model.formats import write_bif
from stream.model.parsed import ParsedFile

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Structure:
    """A model file in which tables may still be missing."""

    model: Model
    text: str | None
    """None for a bare network."""
    network: Path | None
    imported: list[Variable]
    blank: list[str]
    """The variables that need a table and have none."""
    gates: list[str]
    """Those whose tables cannot be counted from single rows: `noisy_or`, `happens`, `then` and `lasts`."""


class Refitted(NamedTuple):
    text: str
    network: str | None
    """BIF, if the structure has a network file."""
    rows: dict[str, int]
    """By fitted variable."""
    kept: list[str]


def read_structure(path: Path, target: str | None) -> Structure:
    """A variable without a table is to get one if it has parents, is a parent, or is the target."""
    parsed = ParsedFile.read(path)
    file, content, imported = parsed.file, parsed.content, parsed.import_network()
    wanted = {fold(parent) for entry in file.variables.values() for parent in entry.parents}
    wanted.add(fold(target or file.target or ""))
    blank = {}
    for name, entry in file.variables.items():
        if entry.states and not entry.has_table and (entry.parents or fold(name) in wanted):
            table: Any = [1 / len(entry.states)] * len(entry.states)
            for _ in entry.parents:
                table = {"*": table}
            blank[name] = entry.model_copy(update={"table": table})
    model = replace(parsed, file=file.model_copy(update={"variables": file.variables | blank})).build(imported)
    text = content.decode(json.detect_encoding(content)) if content else None
    gates = [name for name, entry in file.variables.items() if entry.noisy_or or entry.happens]
    gates += [name for name, variable in model.variables.items() if variable.then]
    return Structure(model, text, parsed.network, imported, list(blank), gates)


def refit(structure: Structure, history: History, network_name: str) -> Refitted:
    """A table is fitted where history has the variable and all its parents. Any other is kept."""
    model, columns = structure.model, _columns(structure.model, history)
    fitted, rows = {}, {}
    for name, variable in model.network.items():
        family = [columns[each] for each in (*variable.parents, name) if each in columns]
        if len(family) > len(variable.parents) and name not in structure.gates and (counts := count(family)).any():
            table = estimate(counts)
            if name not in structure.blank:
                assert variable.table is not None
                table = np.where(counts.any(axis=-1, keepdims=True), table, variable.table)
            fitted[name], rows[name] = replace(variable, table=table), _complete_rows(family)
        elif name in structure.blank:
            needed = listed([name, *variable.parents])
            raise LogError(f"{name} has no table, and no row of the history gives all of {needed}.")
    if not fitted:
        has = f"the model has {listed(model.network)}, and the history {listed(history.frame.columns)}"
        raise LogError(f"No table can be fitted: {has}.")

    imported = [fitted.pop(each.name, each) for each in structure.imported]
    changes = _tables(fitted, model)
    if imported:
        changes["network",] = network_name
    if model.target is None:
        changes["target",] = next(name for name in model.variables if fold(name) == fold(history.target or ""))
    if structure.text is None:
        text = as_yaml({key: value for (key,), value in changes.items()}, "Fitted by belief-stream learn.")
    else:
        text = spliced(structure.text, model.place.file, changes)
    kept = [name for name in model.network if name not in rows]
    return Refitted(text, write_bif(imported, model.name) if imported else None, rows, kept)


def _tables(fitted: Mapping[str, Variable], model: Model) -> dict[tuple[str, ...], object]:
    return {
        ("variables", name, "table"): nested(each.table, [model.network[parent] for parent in each.parents])
        for name, each in fitted.items()
        if each.table is not None
    }


def _complete_rows(family: list[Column]) -> int:
    return int(np.logical_and.reduce([column.codes >= 0 for column in family]).sum())


def _columns(model: Model, history: History) -> dict[str, Column]:
    timeline, columns = Timeline(history), {}
    lasts, findings = holds(history, timeline), clean(history, timeline)[1]
    labelled = label_rows(history, timeline, lasts is not None)
    weights = (
        None if lasts is None else weights_of(lasts, as_states(history.frame[str(history.target)]).codes[labelled])
    )
    headers = {fold(str(header)): header for header in history.frame.columns}
    for name, variable in model.network.items():
        if (header := name if name in history.frame else headers.get(fold(name))) is None:
            continue
        cells = history.frame[header]
        if variable.bins is not None and header in findings and findings[header].sentinels:
            codes = ", ".join(map(spelled, findings[header].sentinels))
            logger.warning("%s seems to have missing-value codes. If so, add to its entry: missing: [%s]", name, codes)
        if variable.bins is not None and cells.dtype != "category":
            column = Column(name, variable.states, binned(cells.to_numpy(), variable.bins))
        else:
            column = _matched(as_states(cells), variable)
        ttl = model.source(name).ttl
        if header == history.target:
            column = column.take(labelled)
        elif history.long or lasts is not None or (history.timed and ttl is not None):
            column = column.take(timeline.standing(history.sent(header), ttl))
        columns[name] = replace(column, weights=weights)
    return columns


def _matched(column: Column, variable: Variable) -> Column:
    codes = []
    for cell in column.states:
        code = variable.spelling.index(cell)
        if variable.bins is not None and np.isfinite(number := pd.to_numeric(cell, errors="coerce")):
            code = bisect_right(variable.bins, number)
        if code is None:
            raise LogError(
                f"In the history, {variable.no_such_state(cell)} Add the state, or give it bins for numbers."
            )
        codes.append(code)
    return Column(variable.name, variable.states, np.array([*codes, -1])[column.codes])
