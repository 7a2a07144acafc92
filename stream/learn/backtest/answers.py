"""What a model believes after each row: with truth maintenance, and without."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stream.assess import Assessor
from stream.learn.backtest.case import WITHDRAWN, Case, Floats, carried, states_of
from stream.messages.events import BeliefUpdate, Event, RevisedDefault
from stream.messages.quality import NO_READING
from stream.messages.times import format_time
from stream.model import Model, Variable
from stream.model.settings import Limits

Advance = Callable[[int], None]
"""Told how many more rows are done."""

_ROWS_AT_ONCE = 1024
_MESSAGES = 200  # revisions whose words are kept


class Aside(NamedTuple):
    """Rows during which a channel, or a declared default, was off its starting level."""

    variable: str
    is_source: bool
    level: str
    start: int
    stop: int


@dataclass
class Answers:
    beliefs: Floats
    """A row per row, and a column per state of the target."""
    aside: list[Aside] = field(default_factory=list)
    revised_rows: list[int] = field(default_factory=list)
    revisions: list[tuple[int, RevisedDefault]] = field(default_factory=list)
    """The first of them, each with its row."""
    rejected: Counter[str] = field(default_factory=Counter)


def maintained(case: Case, advance: Advance) -> Answers:
    """The model as it would run, given each row as one report."""
    assessor = Assessor(_watching_target(case))
    answers = Answers(_unknown(case, len(case.times)))
    for rows in case.subjects.values():
        since: dict[tuple[str, bool, str], int] = {}
        for row, report in _reports(case, case.readings, rows, advance):
            for event in assessor.post(report, f"row:{row + 1}"):
                _record(event, row, case, answers, since)
        answers.aside += [Aside(*key, start, rows.stop) for key, start in since.items()]
        assessor.forget(case.model.name)
    answers.beliefs = _filled(answers.beliefs, case)
    return answers


def plain(case: Case, advance: Advance) -> Floats:
    """The beliefs of the same network when each reading stands until it is replaced or withdrawn, with no revision.

    It has no memory, so each combination of states is assessed only once.
    """
    standing = {name: carried(values, case.subjects) for name, values in case.readings.items()}
    combinations = np.zeros(len(case.times), np.int64)
    for name, values in standing.items():
        variable = case.model.variables[name]
        combinations = pd.factorize(combinations * (len(variable.states) + 1) + states_of(values, variable) + 1)[0]
    examples = np.unique(combinations, return_index=True)[1]
    distinct = {name: values[examples] for name, values in standing.items()}
    assessor, beliefs = Assessor(_unmaintained(_watching_target(case))), _unknown(case, len(examples))
    for row, report in _reports(case, distinct, range(len(examples)), advance):
        for event in assessor.post(report, "row"):
            if event["type"] == "belief-update":
                beliefs[row] = _belief(event, case.target.name)
        assessor.forget(case.model.name)
    advance(len(case.times) - len(examples))
    return _filled(beliefs[combinations], case)


def _watching_target(case: Case) -> Model:
    return replace(case.model, watch=(case.target.name,), publish=None, alerts=(), input=None)


def _unmaintained(model: Model) -> Model:
    credulous = {"health": False, "ttl": None}
    return replace(
        model,
        digest=f"{model.digest}-plain",
        sources={name: source.model_copy(update=credulous) for name, source in model.sources.items()},
        defaults={name: ladder[:1] for name, ladder in model.defaults.items()},
        constraints=(),
        limits=Limits(distance=2, conflict=1),  # neither can be exceeded
        close_after=None,
    )


def _reports(
    case: Case, readings: dict[str, Floats], rows: range, advance: Advance
) -> Iterator[tuple[int, dict[str, Any]]]:
    for start in rows[::_ROWS_AT_ONCE]:
        some = slice(start, min(start + _ROWS_AT_ONCE, rows.stop))
        columns = []
        for name, values in readings.items():
            variable, missing = case.model.variables[name], np.isnan(values[some])
            states = np.array(variable.states, object)
            cells = states[states_of(values[some], variable)] if variable.bins is None else values[some].astype(object)
            cells[missing], cells[values[some] == WITHDRAWN] = None, _no_reading(variable)
            columns.append(cells.tolist())
        for row, (time, *row_cells) in enumerate(zip(case.times[some].tolist(), *columns, strict=True), start):
            yield row, {"time": format_time(time), "readings": dict(zip(readings, row_cells, strict=True))}
        advance(some.stop - start)


def _no_reading(variable: Variable) -> str | float | None:
    """Something that withdraws its reading. The usual words may be states of it."""
    low, high = variable.limits
    words = [word for word in (*sorted(NO_READING), *variable.missing) if variable.spelling.index(word) is None]
    beyond = [number for number in (low - abs(low) - 1, high + abs(high) + 1) if np.isfinite(number)]
    choices: list[str | float] = [*words, *beyond]
    return choices[0] if choices else None


def _record(event: Event, row: int, case: Case, answers: Answers, since: dict[tuple[str, bool, str], int]) -> None:
    if event["type"] == "belief-update":
        answers.beliefs[row] = _belief(event, case.target.name)
        if event["revised"] or since:
            now = {(each["variable"], each["source"] is not None, each["level"]): row for each in event["revised"]}
            answers.aside += [Aside(*key, since.pop(key), row) for key in list(since) if key not in now]
            since |= now | since
    elif event["type"] == "revised-default":
        answers.revised_rows.append(row)
        if len(answers.revisions) < _MESSAGES:
            answers.revisions.append((row, event))
    elif event["type"] == "rejected-report":
        answers.rejected[event["reason"]] += 1


def _belief(update: BeliefUpdate, target: str) -> list[float]:
    """Outside the network, the middle of each state's interval."""
    if target in update["probabilities"]:
        return list(update["probabilities"][target].values())
    return [support["belief"] + support["plausibility"] for support in update["support"][target].values()]


def _unknown(case: Case, rows: int) -> Floats:
    return np.full((rows, len(case.target.states)), np.nan)


def _filled(beliefs: Floats, case: Case) -> Floats:
    """A row that gave no update leaves the last answer standing. Before the first, all states are alike."""
    filled = np.nan_to_num(carried(beliefs, case.subjects), nan=1)
    scaled: Floats = filled / filled.sum(axis=1, keepdims=True)
    return scaled
