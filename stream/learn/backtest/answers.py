"""What a model believes after each row: with truth maintenance, without it, and with no sensors at all."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from stream.learn.backtest.case import Case, Floats, carried, states_of
from stream.learn.backtest.feeds import Advance, feed
from stream.learn.backtest.paging import Pager
from stream.messages.events import BeliefUpdate, RevisedDefault
from stream.model import Model
from stream.model.settings import Alert, Limits

_MESSAGES = 200  # revisions whose words are kept

_Level = tuple[str, str | None, str]


class Aside(NamedTuple):
    """Rows during which a channel, or a declared default, was off its starting level."""

    variable: str
    source: str | None
    """None for a default."""
    level: str
    start: int
    stop: int


@dataclass
class Answers:
    beliefs: Floats
    """A row per row, and a column per state of the target."""
    pager: Pager = field(default_factory=Pager)
    aside: list[Aside] = field(default_factory=list)
    revised_rows: list[int] = field(default_factory=list)
    revisions: list[tuple[int, RevisedDefault]] = field(default_factory=list)
    """The first of them, each with its row."""
    rejected: Counter[str] = field(default_factory=Counter)


def maintained(case: Case, candidates: Sequence[Alert], advance: Advance) -> Answers:
    """The model as it would run, with the `candidates` beside its own alerts."""
    answers = _answers(case, replace(case.model, alerts=(*case.model.alerts, *candidates)), advance)
    return replace(answers, beliefs=_filled(answers.beliefs, case))


def plain(case: Case, advance: Advance) -> Floats:
    """The beliefs of the same network when every reading is believed, and nothing is revised."""
    model = _unmaintained(case.model)
    if case.log or model.timing or not all(model.variables[name].states for name in case.readings):
        return _filled(_answers(case, model, advance).beliefs, case)
    # The answer depends only on the states that stand, so each combination of them is assessed once.
    standing = {name: carried(values, case.subjects) for name, values in case.readings.items()}
    combinations = np.zeros(len(case.times), np.int64)
    for name, values in standing.items():
        variable = model.variables[name]
        combinations = pd.factorize(combinations * (len(variable.states) + 1) + states_of(values, variable) + 1)[0]
    examples = np.unique(combinations, return_index=True)[1]
    readings = {name: values[examples] for name, values in standing.items()}
    subjects = {str(row): range(row, row + 1) for row in range(len(examples))}
    distinct = replace(case, readings=readings, times=case.times[examples], subjects=subjects)
    advance(len(case.times) - len(examples))
    return _filled(_answers(distinct, model, advance).beliefs[combinations], case)


def always_normal(case: Case) -> Floats:
    return np.tile(np.eye(len(case.target.states))[case.normal], (len(case.times), 1))


def _unmaintained(model: Model) -> Model:
    """With steps, a `ttl` says how long a reading holds and when silence counts, so it is part of the network."""
    credulous = {"health": False} if model.timing else {"health": False, "ttl": None}
    return replace(
        model,
        digest=f"{model.digest}-plain",
        sources={name: source.model_copy(update=credulous) for name, source in model.sources.items()},
        defaults={name: ladder[:1] for name, ladder in model.defaults.items()},
        constraints=(),
        alerts=(),
        normal=None,
        limits=Limits(distance=2, conflict=1),  # neither can be exceeded
        close_after=model.close_after if model.timing else None,
    )


def _answers(case: Case, model: Model, advance: Advance) -> Answers:
    """Beliefs are NaN in a row that gave no update."""
    target = case.target.name
    answers = Answers(np.full((len(case.times), len(case.target.states)), np.nan))
    aside_since = defaultdict[str, dict[_Level, int]](dict)
    for subject, row, events in feed(case, replace(model, watch=(target,), publish=None), advance):
        for event in events:
            if event["type"] == "alert":
                answers.pager.note(subject, event)
            elif event["type"] == "rejected-report":
                answers.rejected[event["reason"]] += 1
            elif row is None:
                continue
            elif event["type"] == "belief-update":
                if event["report"] is not None and event["cause"] != "close":
                    answers.beliefs[row] = _belief(event, target)
                if event["revised"] or aside_since[subject]:
                    answers.aside += _restored(event, row, aside_since[subject])
            else:
                answers.revised_rows.append(row)
                if len(answers.revisions) < _MESSAGES:
                    answers.revisions.append((row, event))
    for subject, since in aside_since.items():
        answers.aside += [Aside(*key, start, case.subjects[subject].stop) for key, start in since.items()]
    return answers


def _restored(update: BeliefUpdate, row: int, since: dict[_Level, int]) -> list[Aside]:
    """The spans that end with this update. Those that it begins are added to `since`."""
    now = {(each["variable"], each["source"], each["level"]): row for each in update["revised"]}
    ended = [Aside(*key, since.pop(key), row) for key in list(since) if key not in now]
    since |= now | since
    return ended


def _belief(update: BeliefUpdate, target: str) -> list[float]:
    """Outside the network, the middle of each state's interval."""
    if target in update["probabilities"]:
        return list(update["probabilities"][target].values())
    return [support["belief"] + support["plausibility"] for support in update["support"][target].values()]


def _filled(beliefs: Floats, case: Case) -> Floats:
    """A row that gave no update leaves the last answer standing. Before the first, all states are alike."""
    filled = np.nan_to_num(carried(beliefs, case.subjects), nan=1)
    scaled: Floats = filled / filled.sum(axis=1, keepdims=True)
    return scaled
