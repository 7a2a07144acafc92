"""A model's tables and its sources' errors, from a log of reports, with no truth or with some."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stream.assess import Assessor, Report
from stream.learn.backtest.feeds import subject_of
from stream.learn.backtest.log_case import outcomes_by_subject
from stream.learn.backtest.outcomes import Outcomes
from stream.learn.bins import Codes
from stream.learn.em.cases import cases_of_rounds, rounds
from stream.learn.em.fit import MOST_CELLS
from stream.learn.em.sources import Errors
from stream.learn.refit import Refitted, Structure, fitting_of, rewritten
from stream.learn.splice import Keys
from stream.learn.writing import OneLine, nested
from stream.logs import LogError, LogOptions, read_logs
from stream.logs.files import Paths
from stream.model import Model, Variable
from stream.model.variable import Table

logger = logging.getLogger(__name__)


class Truth(NamedTuple):
    variable: Variable
    outcomes: Outcomes


class Record(NamedTuple):
    """What was learnt of the sources of one variable."""

    variable: str
    weight: float
    accuracies: dict[str, tuple[float, int]]
    """By source, with its number of reports."""
    common: float


def refit_log(
    structure: Structure, reports: Sequence[Report], truth: Truth | None, network_name: str, folder: Path
) -> tuple[Refitted, list[Record]]:
    """`reports` are in time order."""
    model = structure.model
    found = [*rounds(model, reports)]
    truths = {truth.variable.name: _truths(model, truth.outcomes, [each[:2] for each in found])} if truth else {}
    cases = cases_of_rounds(model, [each[2] for each in found], truths)
    # A log has only the steps in which these had something to say, so it would show them far too busy.
    quiet = [name for name, each in model.network.items() if each.otherwise is not None]
    fitting = fitting_of(structure, cases.evidence, quiet)
    if fitting.cells > MOST_CELLS:
        raise LogError("The network is too dense to fit from a log of reports. Fit it to a table with no gaps.")
    fitted = fitting.fit(cases, {})
    tables = {name: fitted.tables[name] for name in model.network if name in fitted.tables.keys() - structure.gates}
    if not tables and not fitted.errors:
        raise LogError("Nothing can be fitted: the log has no report on a table, and no variable with two sources.")
    sections = {name: _section(model, name, *each) for name, each in fitted.errors.items()}
    changes: dict[Keys, object] = {("confusion",): _as_they_are(model) | sections} if sections else {}
    refitted = rewritten(structure, tables, dict.fromkeys(tables, len(cases)), changes, network_name, folder)
    return refitted, [_record(name, *each) for name, each in fitted.errors.items()]


def read_reports(paths: Paths, options: LogOptions, model: Model) -> list[Report]:
    """As `replay` would read them, in time order."""
    assessor = Assessor(model, zone=options.clock(), date_order=options.date_order)
    batches = read_logs(paths, model, options)
    read = [each for batch in batches for origin, payload in batch.reports for each in assessor.read(payload, origin)]
    refused = [f"{each.envelope.origin}: {each.rejections[0].message}" for each in read if each.rejections]
    if not (reports := [each for each in read if isinstance(each, Report)]):
        raise LogError(f"The log has no report that the model can use. {''.join(refused[:1])}".strip())
    if refused:
        logger.warning("Left out what cannot be used of %s reports, such as %s", f"{len(refused):,}", refused[0])
    return sorted(reports, key=lambda each: each.time)


def _truths(model: Model, outcomes: Outcomes, ends: Sequence[tuple[str, int]]) -> Codes:
    """For each round, given its PIR and time. An outcome with no time is that of its PIR's last round."""
    if outcomes[0].end is not None:
        raise LogError("learn takes outcomes as a state for each PIR, with a time or without, and not as episodes.")
    subjects = [subject_of(pir) for pir, _ in ends]
    lasts = {subject: place for place, subject in enumerate(subjects)}
    known, truths = outcomes_by_subject(outcomes, model, lasts), np.full(len(ends), -1)
    for place, (subject, (_, time)) in enumerate(zip(subjects, ends, strict=True)):
        begun = [
            each
            for each in known.get(subject, ())
            if (place == lasts[subject] if each.time is None else each.time <= time)
        ]
        if begun:
            truths[place] = max(begun, key=lambda each: each.time or 0).state
    return truths


def _section(model: Model, name: str, errors: Errors, weight: float) -> dict[str, object]:
    """A source that the log does not have keeps its table."""
    tables = {source: each.table for source, each in model.confusion.get(name, {}).items()}
    tables |= {
        "*": errors.common,
        **dict(sorted(zip(errors.votes.names, errors.tables, strict=True), key=lambda each: each[0])),
    }
    return _written(model.variables[name], tables, weight)


def _as_they_are(model: Model) -> dict[str, object]:
    return {
        name: _written(
            model.variables[name], {key: each.table for key, each in own.items()}, next(iter(own.values())).weight
        )
        for name, own in model.confusion.items()
        if own
    }


def _written(variable: Variable, tables: dict[str, Table], weight: float) -> dict[str, object]:
    return {"weight": weight, "sources": {name: OneLine(nested(each, [variable])) for name, each in tables.items()}}


def _record(name: str, errors: Errors, weight: float) -> Record:
    """An accuracy is the mean over the true states."""
    accuracies = np.einsum("sii->s", errors.tables) / len(errors.common)
    pairs = zip(accuracies.tolist(), np.bincount(errors.votes.sources).tolist(), strict=True)
    common = float(errors.common.trace() / len(errors.common))
    return Record(name, weight, dict(zip(errors.votes.names, pairs, strict=True)), common)
