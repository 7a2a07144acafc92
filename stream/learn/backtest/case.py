"""History in a model's terms: what each sensor read, and what was true."""

import logging
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stream.learn.cleaning import holds, label_rows
from stream.learn.timeline import Timeline
from stream.logs import LogError
from stream.logs.cells import spelled
from stream.logs.history import History
from stream.messages.spelling import Spelling, listed
from stream.model import Model, Variable

logger = logging.getLogger(__name__)

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

WITHDRAWN = np.inf
"""In place of a reading: the sensor said that it has none, so its last one no longer stands."""

_GAP = 20  # a wait of more than this many usual steps is a gap in the log
_CALM = ("0", "no", "false", "off", "absent", "none", "normal", "ok", "healthy", "good")


@dataclass(frozen=True)
class Case:
    """Rows go subject by subject, each in time order."""

    model: Model
    target: Variable
    normal: int
    """The target's state when there is nothing to detect."""
    readings: dict[str, Floats]
    """By variable: the value if it has bins, or else the index of the state. NaN is silence; see also `WITHDRAWN`."""
    truth: Integers
    """The index of the target's state; -1 where the row has no label."""
    times: Integers
    subjects: dict[str, range]
    """Each one's rows. A table with no subject column has one, with an empty name."""
    timed: bool
    holds: Integers | None = None
    """In a log of changes, how long each row holds."""

    @cached_property
    def begins(self) -> Flags:
        """Whether each row is its subject's first."""
        begins = np.zeros(len(self.times), bool)
        begins[[rows.start for rows in self.subjects.values()]] = True
        return begins

    @cached_property
    def durations(self) -> Integers:
        """How long each row lasts. One before a gap lasts the usual step."""
        if self.holds is not None:
            return self.holds
        steps = np.where(self.begins[1:], -1, np.diff(self.times))
        usual = int(np.median(steps[steps > 0])) if (steps > 0).any() else 1
        return np.append(np.where((steps < 0) | (steps > _GAP * usual), usual, steps), usual)

    @cached_property
    def weights(self) -> Floats:
        """How much each row counts in a score."""
        return np.ones(len(self.times)) if self.holds is None else np.maximum(self.holds, 1) / self.holds.mean()


def prepare(model: Model, history: History, target: Variable, positive: str | None) -> Case:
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
    labels = _encoded(history.frame[str(history.target)], target)[label_rows(history, timeline, lasts is not None)]
    truth = states_of(labels[order], target)
    if truth.max() < 0:
        raise LogError(f"No cell of {history.target} is one of its states, which are {listed(target.states)}.")
    lasts = None if lasts is None else lasts[order]
    normal = _normal(target, truth, lasts, positive)
    return Case(model, target, normal, readings, truth, history.times[order], subjects, history.timed, lasts)


def states_of(readings: Floats, variable: Variable) -> Integers:
    """-1 where there is no reading."""
    states = readings if variable.bins is None else np.searchsorted(variable.bins, readings, "right")
    return np.where(np.isfinite(readings), states, -1).astype(np.int64)


def carried(values: Floats, subjects: dict[str, range]) -> Floats:
    """Each missing value, or row of them, replaced by the subject's last one."""
    known = ~np.isnan(values.reshape(len(values), -1)[:, 0])
    known[[rows.start for rows in subjects.values()]] = True
    latest: Integers = np.maximum.accumulate(np.where(known, np.arange(len(values)), 0))
    return values.take(latest, axis=0)


def _by_subject(history: History) -> tuple[NDArray[np.intp], dict[str, range]]:
    if history.subjects is None:
        return np.arange(len(history.times)), {"": range(len(history.times))}
    codes, names = history.subjects.codes, history.subjects.categories
    bounds = pairwise([0, *np.bincount(codes, minlength=len(names)).cumsum().tolist()])
    subjects = {str(name): range(*bound) for name, bound in zip(names, bounds, strict=True)}
    return np.argsort(codes, kind="stable"), {name: rows for name, rows in subjects.items() if rows}


def _encoded(column: "pd.Series[float]", variable: Variable) -> Floats:
    if variable.bins is not None and column.dtype == np.float64:
        return np.asarray(column, np.float64)
    codes, cells = pd.factorize(column)
    states = Spelling(variable.states)
    meanings = np.array([*(_meaning(spelled(cell), variable, states) for cell in cells), np.nan])
    if len(unknown := np.flatnonzero(np.isnan(meanings[:-1]))):
        logger.warning(
            "%s: left out cells such as %r (%d in all), since its states are %s.",
            variable.name,
            spelled(cells[unknown[0]])[:40],
            np.isin(codes, unknown).sum(),
            listed(variable.states),
        )
    encoded: Floats = meanings[codes]
    return encoded


def _meaning(cell: str, variable: Variable, states: Spelling) -> float:
    if variable.bins is not None and np.isfinite(number := pd.to_numeric(cell, errors="coerce")):
        return float(number)
    if (state := states.index(cell)) is None:
        return np.nan
    return (
        state
        if variable.bins is None
        else (np.nextafter(min(variable.bins, default=0), -np.inf), *variable.bins)[state]
    )


def _normal(target: Variable, truth: Integers, lasts: Integers | None, positive: str | None) -> int:
    """The other state than the `positive` one, or one whose name says so, or the commonest."""
    if positive is not None:
        if len(target.states) != 2 or (state := Spelling(target.states).index(positive)) is None:
            raise LogError(f"--positive picks one of two states; {target.name} has {listed(target.states)}.")
        return 1 - state
    calm = [index for index, state in enumerate(target.states) if state.lower() in _CALM]
    return (
        calm[0] if calm else int(np.bincount(truth[truth >= 0], None if lasts is None else lasts[truth >= 0]).argmax())
    )
