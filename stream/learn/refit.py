"""New tables, means, slopes and sds for a model whose states, bins and parents are given."""

import json
import logging
import os
from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stream.learn.bins import binned
from stream.learn.cleaning import clean, holds, label_rows, weights_of
from stream.learn.columns import Column
from stream.learn.em.cases import cases_of_rows
from stream.learn.em.fit import MOST_CELLS, Fitting
from stream.learn.features import as_states
from stream.learn.regression import regress
from stream.learn.splice import Keys, spliced
from stream.learn.tables import count
from stream.learn.timeline import Timeline
from stream.learn.writing import as_yaml, nested
from stream.logs import LogError, LogOptions
from stream.logs.cells import spelled
from stream.logs.history import History
from stream.messages.spelling import fold, listed
from stream.model import Model, Variable
from stream.model.formats import write_bif
from stream.model.parsed import ParsedFile
from stream.model.variable import Table

logger = logging.getLogger(__name__)

_EM_CELLS = 20_000_000
"""For one round. Where the rows with gaps would take more, a sample stands for them."""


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
    entangled: list[str]
    """The numbers whose `noise` entry has correlations or tails, which go with the sds that they have."""
    correlations: dict[int, str]
    """The files that `noise` entries name, by the entry's place."""
    folder: Path


class Refitted(NamedTuple):
    text: str
    network: str | None
    """BIF, if the structure has a network file."""
    rows: dict[str, int]
    """By fitted variable."""
    kept: list[str]
    """The variables whose tables were not fitted."""


def read_structure(path: Path, target: str | None) -> Structure:
    """A variable without a table is to get one if it has parents, is a parent, or is the target."""
    parsed = ParsedFile.read(path)
    file, content, imported = parsed.file, parsed.content, parsed.import_network()
    if numbers := [each.name for each in imported if each.gaussian]:
        raise (parsed.at / "network").error(
            f"learn writes a fitted network as BIF, which cannot hold the numbers {listed(numbers, 5)}. "
            "Declare the variables in a model file instead."
        )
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
    noisy = {fold(name) for each in file.noise if each.correlations is not None or each.tails for name in each.of}
    entangled = [name for name in model.numbers if fold(name) in noisy]
    files = {place: each.correlations for place, each in enumerate(file.noise) if isinstance(each.correlations, str)}
    return Structure(model, text, parsed.network, imported, list(blank), gates, entangled, files, path.parent)


def refit(structure: Structure, history: History, network_name: str, folder: Path | None = None) -> Refitted:
    """A variable is fitted if history has it, or one that depends on it. Any other is kept.

    `folder` is where the result will be written. Without it, a file of correlations is named by its full path.
    """
    model, columns = structure.model, _columns(structure.model, history)
    tables, rows = _fit_tables(structure, {name: each for name, each in columns.items() if name in model.network})
    numbers, number_rows, reasons = _fit_numbers(structure, columns)
    if not tables and not numbers:
        if structure.entangled:
            raise LogError(
                f"Nothing in this model can be fitted again: {listed(structure.entangled, 5)} are tied to their "
                "`noise` entry. If learn wrote the model, learn it again without --model."
            )
        if reasons:
            raise LogError(f"Nothing in this model can be fitted. {' '.join(reasons)}")
        has = f"the model has {listed(model.network)}, and the history {listed(history.frame.columns)}"
        raise LogError(f"No table can be fitted: {has}.")
    for reason in reasons:
        logger.warning("%s", reason)

    changes = _amounts(numbers, model) | _log(history, model)
    if model.target is None and history.target:
        changes["target",] = next(name for name in model.variables if fold(name) == fold(history.target))
    return rewritten(structure, tables, rows | number_rows, changes, network_name, folder)


def fitting_of(structure: Structure, seen: Collection[str], fixed: Collection[str] = ()) -> Fitting:
    """Raises LogError if a variable needs a table, and nothing that was seen bears on it.

    An assumption that was never seen is the analyst's, and stays. A variable with `then` is fitted as if each case were
    a first step, only so that the others can be.
    """
    model = structure.model
    unseen = [name for name in model.defaults if name not in seen and name not in structure.blank]
    gates = [name for name in structure.gates if not model.variables[name].then]
    outside = model.variables.keys() - model.network.keys()
    fitting = Fitting(model, seen, structure.blank, {*fixed, *unseen, *gates, *outside})
    if lacking := [name for name in structure.blank if name not in fitting.families]:
        raise LogError(f"{lacking[0]} has no table, and the history gives neither it nor anything that depends on it.")
    return fitting


def rewritten(
    structure: Structure,
    tables: Mapping[str, Table],
    rows: dict[str, int],
    changes: Mapping[Keys, object],
    network_name: str,
    folder: Path | None,
) -> Refitted:
    model = structure.model
    fitted = {name: replace(model.network[name], table=table) for name, table in tables.items()}
    imported = [fitted.pop(each.name, each) for each in structure.imported]
    changes = {**_tables(fitted, model), **changes, **_correlations(structure, folder)}
    if imported:
        changes["network",] = network_name
    if structure.text is None:
        text = as_yaml({str(key): value for (key,), value in changes.items()}, "Fitted by belief-stream learn.")
    else:
        text = spliced(structure.text, model.place.file, changes)
    kept = [name for name in model.network if name not in rows]
    return Refitted(text, write_bif(imported, model.name) if imported else None, rows, kept)


def _fit_tables(structure: Structure, columns: Mapping[str, Column]) -> tuple[dict[str, Table], dict[str, int]]:
    """And for each, the rows that bear on it. Whole families are counted, and the rest is worked out by EM."""
    columns = {name: each for name, each in columns.items() if (each.codes >= 0).any()}
    fitting = fitting_of(structure, columns)
    if not columns:
        return {}, {}
    seen = np.array([each.codes >= 0 for each in columns.values()])
    families = {name: family for name, family in fitting.families.items() if columns.keys() >= {*family}}
    counted = {name: count([columns[each] for each in family]) for name, family in families.items()}
    partial = np.flatnonzero(seen.any(axis=0) & ~(seen.all(axis=0) & (len(columns) == len(fitting.families))))
    if len(partial) and fitting.cells > MOST_CELLS:
        if lacking := [name for name in structure.blank if name not in counted]:
            raise LogError(f"{lacking[0]} has no table, and the network is too dense to fit hidden variables.")
        logger.warning("The network is too dense to fit from gaps, so each table has only the rows that give it whole.")
    cases = cases_of_rows(columns, partial, max(_EM_CELLS // fitting.cells, 500))
    tables = {
        name: table
        for name, table in fitting.fit(cases, counted).tables.items()
        if name not in structure.gates and (name in counted or fitting.cells <= MOST_CELLS)
    }
    informed = [columns[name].codes >= 0 if name in columns else seen.any(axis=0) for name in tables]
    rows = {name: int(each.sum()) for name, each in zip(tables, informed, strict=True)}
    return tables, {name: rows[name] for name in structure.model.network if name in rows}


def _log(history: History, model: Model) -> dict[Keys, object]:
    """The options that history was read with, if the model does not have them already."""
    is_new = history.log and history.log != LogOptions().completed_by([model]).as_section()
    return {("log",): {**history.log}} if is_new else {}


def _fit_numbers(
    structure: Structure, columns: Mapping[str, Column]
) -> tuple[list[Variable], dict[str, int], list[str]]:
    """Those that were fitted, their rows, and a sentence for each reason that others were kept."""
    fitted, rows, kept = [], {}, dict[str, list[str]]()
    for name, variable in structure.model.numbers.items():
        assert variable.gaussian
        if not (why := _obstacle(variable, structure, columns)):
            gaussian, used = regress(variable.gaussian, columns[name], [columns[each] for each in variable.parents])
            if used.any():
                fitted.append(replace(variable, gaussian=gaussian))
                rows[name] = int(used.sum())
            if not used.all():
                why = f"history has too few rows{' for some states of the parents' if used.any() else ''}"
        if why:
            kept.setdefault(why, []).append(name)
    return fitted, rows, [f"Kept the mean and sd of {listed(names, 5)} where {why}." for why, names in kept.items()]


def _obstacle(variable: Variable, structure: Structure, columns: Mapping[str, Column]) -> str | None:
    names = (variable.name, *variable.parents)
    family = [gaussian for name in names if (gaussian := structure.model.variables[name].gaussian)]
    if variable.name in structure.entangled:
        return "a `noise` entry has correlations or tails"
    if any(each.summary for each in family):
        return "it or a parent is a summary of earlier readings"
    if any(each.is_counter or each.angle for each in family):
        return "it or a parent is a counter or an angle"
    return None if all(name in columns for name in names) else "history has no column for it or a parent"


def _amounts(numbers: Sequence[Variable], model: Model) -> dict[Keys, object]:
    changes: dict[Keys, object] = {}
    for number in numbers:
        assert number.gaussian
        at, slopes = ("variables", number.name), number.gaussian.slopes
        keys = [model.variables[parent] for parent in number.parents if parent not in slopes]
        changes[*at, "mean"] = _by_states(number.gaussian.mean, keys)
        changes[*at, "sd"] = _by_states(number.gaussian.sd, keys)
        if slopes:
            changes[*at, "slopes"] = {parent: _by_states(each, keys) for parent, each in slopes.items()}
    return changes


def _by_states(table: Table, parents: Sequence[Variable]) -> object:
    if not parents:
        return float(table)
    return {state: _by_states(rest, parents[1:]) for state, rest in zip(parents[0].states, table, strict=True)}


def _correlations(structure: Structure, folder: Path | None) -> dict[Keys, object]:
    """A new name for each file that would not be found from `folder`."""
    changes: dict[Keys, object] = {}
    for place, name in structure.correlations.items():
        file = (structure.folder / name).resolve()
        if folder is None or (folder / name).resolve() != file:
            path = file if folder is None else Path(os.path.relpath(file, folder.resolve()))
            changes["noise", place, "correlations"] = path.as_posix()
    return changes


def _tables(fitted: Mapping[str, Variable], model: Model) -> dict[Keys, object]:
    return {
        ("variables", name, "table"): nested(each.table, [model.network[parent] for parent in each.parents])
        for name, each in fitted.items()
        if each.table is not None
    }


def _columns(model: Model, history: History) -> dict[str, Column]:
    timeline, columns = Timeline(history), {}
    lasts, findings = holds(history, timeline), clean(history, timeline)[1]
    labelled = label_rows(history, timeline, lasts is not None) if history.target else np.arange(len(history.times))
    classes = as_states(history.frame[history.target]).codes[labelled] if history.target else 0 * labelled
    weights = None if lasts is None else weights_of(lasts, classes)
    headers = {fold(str(header)): header for header in history.frame.columns}
    for name, variable in {**model.network, **model.numbers}.items():
        if (header := name if name in history.frame else headers.get(fold(name))) is None:
            continue
        cells = history.frame[header]
        if variable.takes_numbers and header in findings and findings[header].sentinels:
            codes = ", ".join(map(spelled, findings[header].sentinels))
            logger.warning("%s seems to have missing-value codes. If so, add to its entry: missing: [%s]", name, codes)
        if variable.gaussian:
            values = pd.to_numeric(cells.astype(object), errors="coerce").to_numpy(float)
            column = Column(name, (), np.where(np.isfinite(values), 0, -1), values)
        elif variable.bins is not None and cells.dtype != "category":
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
