"""A table of labelled history in a model's terms: what each sensor read, and what was true."""

import logging
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stream.learn.backtest.case import WITHDRAWN, Case, Floats, episodes_of, is_calm, normal_state, states_of
from stream.learn.cleaning import holds, label_rows
from stream.learn.timeline import Timeline
from stream.logs import LogError
from stream.logs.cells import spelled
from stream.logs.history import History
from stream.messages.spelling import Spelling, listed
from stream.model import Model, Variable

logger = logging.getLogger(__name__)


def case_of_table(model: Model, history: History, target: Variable, positive: str | None) -> Case:
    names = Spelling(model.variables)
    columns = {name: column for column in history.frame.columns if (name := names.find(str(column)))}
    sensors = {name: columns[name] for name in model.variables if name in columns and name != target.name}
    if not sensors:
        raise LogError(
            f"No column is named for a sensor. The columns are {listed(history.frame.columns)}, "
            f"and the model's variables are {listed(model.variables)}."
        )
    order, subjects = _by_subject(history)
    readings = {}
    for name, column in sensors.items():
        values = _encoded(history.frame[column], model.variables[name])
        readings[name] = np.where(history.withdrawn.get(column, False), WITHDRAWN, values)[order]
    timeline = Timeline(history)
    lasts = holds(history, timeline)
    labels = _labels(history, model, target)[label_rows(history, timeline, lasts is not None)]
    truth = states_of(labels[order], target)
    if truth.max() < 0:
        raise LogError(f"No cell of {history.target} is one of its states, which are {listed(target.states)}.")
    lasts = None if lasts is None else lasts[order]
    times, known = history.times[order], truth >= 0
    episodes = {}
    for subject, rows in subjects.items():
        labelled = rows.start + np.flatnonzero(known[rows.start : rows.stop])
        episodes[subject] = [*episodes_of(truth[labelled], times[labelled], labelled, rows.stop)]
    normal = normal_state(target, truth, lasts, positive)
    return Case(model, target, normal, times, subjects, readings, truth, known, episodes, history.timed, lasts)


def reading_of(cell: str, variable: Variable) -> float:
    """As in `Case.readings`. The name of a bin stands for an amount in it."""
    if variable.takes_numbers and np.isfinite(number := pd.to_numeric(cell, errors="coerce")):
        return float(number)
    if (state := variable.spelling.index(cell)) is None:
        return np.nan
    if variable.bins is None:
        return state
    return float((np.nextafter(min(variable.bins, default=0), -np.inf), *variable.bins)[state])


def _labels(history: History, model: Model, target: Variable) -> Floats:
    """A model of what is normal has never seen the label, so any of its words that is not calm means trouble."""
    column = history.frame[str(history.target)]
    if not model.normal or model.normal.variable != target.name or len(target.states) != 2:
        return _encoded(column, target)
    (codes, cells), normal = pd.factorize(column), target.states.index(model.normal.state)
    calm = [is_calm(spelled(cell)) or spelled(cell) == model.normal.state for cell in cells]
    if len(cells) > 1 and not any(calm):
        raise LogError(f"{history.target} has {listed([*map(spelled, cells)])}. Write its normal rows as 0 or normal.")
    labels: Floats = np.append(np.where(calm, normal, 1 - normal), np.nan)[codes]
    return labels


def _by_subject(history: History) -> tuple[NDArray[np.intp], dict[str, range]]:
    if history.subjects is None:
        return np.arange(len(history.times)), {"": range(len(history.times))}
    codes, names = history.subjects.codes, history.subjects.categories
    bounds = pairwise([0, *np.bincount(codes, minlength=len(names)).cumsum().tolist()])
    subjects = {str(name): range(*bound) for name, bound in zip(names, bounds, strict=True)}
    return np.argsort(codes, kind="stable"), {name: rows for name, rows in subjects.items() if rows}


def _encoded(column: "pd.Series[float]", variable: Variable) -> Floats:
    if variable.takes_numbers and column.dtype == np.float64:
        return np.asarray(column, np.float64)
    codes, cells = pd.factorize(column)
    meanings = np.array([*(reading_of(spelled(cell), variable) for cell in cells), np.nan])
    if len(unknown := np.flatnonzero(np.isnan(meanings[:-1]))):
        logger.warning(
            "%s: left out cells such as %r (%d in all), since %s.",
            variable.name,
            spelled(cells[unknown[0]])[:40],
            np.isin(codes, unknown).sum(),
            f"its states are {listed(variable.states)}" if variable.states else "it takes numbers",
        )
    encoded: Floats = meanings[codes]
    return encoded
