"""A whole backtest, of a labelled table or of a log with its outcomes."""

from dataclasses import dataclass

from stream.learn.backtest.answers import maintained, plain
from stream.learn.backtest.candidates import candidates
from stream.learn.backtest.case import Case, Log
from stream.learn.backtest.evaluation import Evaluation
from stream.learn.backtest.faults import InjectedFault, inject
from stream.learn.backtest.feeds import Advance
from stream.learn.backtest.figures import Figures
from stream.learn.backtest.log_case import case_of_log
from stream.learn.backtest.outcomes import Outcomes
from stream.learn.backtest.table_case import case_of_table
from stream.logs.history import History
from stream.messages.times import SECOND, format_time
from stream.model import Model, Variable


@dataclass(frozen=True)
class Backtest:
    recorded: Evaluation
    with_faults: Evaluation | None
    figures: Figures
    """Ready to be written as JSON."""


def backtest(
    model: Model,
    history: History,
    target: Variable,
    *,
    positive: str | None = None,
    fault_seed: int | None = None,
    fault_rows: int | None = None,
    advance: Advance = lambda rows: None,
) -> Backtest:
    """Score the model on the history as recorded and, given a `fault_seed`, again with sensors broken."""
    case = case_of_table(model, history, target, positive)
    recorded = _evaluate(case, advance)
    if fault_seed is None:
        return _summed_up(recorded)
    broken, faults = inject(case, fault_seed, fault_rows)
    return _summed_up(recorded, _evaluate(broken, advance, faults), fault_seed)


def backtest_log(
    model: Model,
    log: Log,
    outcomes: Outcomes,
    target: Variable,
    *,
    positive: str | None = None,
    advance: Advance = lambda reports: None,
) -> Backtest:
    """Score the model on a log of reports, against outcomes that were recorded apart from it."""
    return _summed_up(_evaluate(case_of_log(model, log, outcomes, target, positive), advance))


def _evaluate(case: Case, advance: Advance, faults: list[InjectedFault] | None = None) -> Evaluation:
    tried = candidates(case)
    return Evaluation(case, maintained(case, tried, advance), plain(case, advance), tried, faults)


def _summed_up(recorded: Evaluation, with_faults: Evaluation | None = None, seed: int | None = None) -> Backtest:
    case = recorded.case
    figures = Figures(
        model=case.model.name,
        digest=case.model.digest,
        target=case.target.name,
        normal=case.target.states[case.normal],
        rows=len(case.times),
        labelled_rows=int((case.truth >= 0).sum()),
        weighed_by="rows" if case.holds is None else "time",
        subjects=len(case.subjects),
        start=format_time(int(case.times.min())) if case.timed else None,
        end=format_time(int(case.times.max())) if case.timed else None,
        watched_seconds=case.watched / SECOND if case.timed else None,
        judged_seconds=case.judged / SECOND if case.timed else None,
        recorded=recorded.figures(),
        with_faults=with_faults.figures() if with_faults else None,
        seed=seed,
    )
    return Backtest(recorded, with_faults, figures)
