"""One pass through the history, answered both ways and scored."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, NotRequired, TypedDict

import numpy as np

from stream.learn.backtest.answers import Advance, Answers, Aside, maintained, plain
from stream.learn.backtest.case import Case, Flags, Floats, prepare
from stream.learn.backtest.faults import KINDS, InjectedFault, inject
from stream.learn.backtest.scores import Scores, answers_of, ratio, score
from stream.logs.history import History
from stream.messages.times import SECOND, format_time
from stream.model import Model, Variable


class SetAside(TypedDict):
    variable: str
    default: bool
    """Whether it is a declared default, and not a sensor."""
    level: str | None
    times: int
    seconds: float
    share: float
    """Of all rows, or of the time in a log of changes."""


class FaultScores(TypedDict):
    faults: int
    caught: int | None
    """Those during which the sensor was set aside. A silent one has nothing to set aside, so it is not counted."""
    maintained_errors: float | None
    """The share of wrong answers while they lasted."""
    plain_errors: float | None


class EvaluationFigures(TypedDict):
    maintained: Scores
    plain: Scores
    set_aside: list[SetAside]
    revisions: int
    rejected: dict[str, int]
    faults: NotRequired[dict[str, FaultScores]]


class Figures(TypedDict):
    model: str
    digest: str
    target: str
    normal: str
    rows: int
    labelled_rows: int
    weighed_by: Literal["rows", "time"]
    subjects: int
    start: str | None
    end: str | None
    recorded: EvaluationFigures
    with_faults: EvaluationFigures | None
    seed: int | None


@dataclass(frozen=True)
class Evaluation:
    case: Case
    maintained: Answers
    plain: Floats
    faults: list[InjectedFault] | None = None

    def figures(self) -> EvaluationFigures:
        figures = EvaluationFigures(
            maintained=score(self.case, self.maintained.beliefs),
            plain=score(self.case, self.plain),
            set_aside=self._set_aside(),
            revisions=len(self.maintained.revised_rows),
            rejected=dict(self.maintained.rejected),
        )
        if self.faults is not None:
            kinds = {kind: [fault for fault in self.faults if fault.kind == kind] for kind in KINDS}
            caught = self._caught()
            figures["faults"] = {
                kind: self._fault_scores(faults, caught) for kind, faults in (kinds | {"all": self.faults}).items()
            }
        return figures

    def wrong(self, beliefs: Floats) -> Flags:
        wrong: Flags = (answers_of(self.case, beliefs) != self.case.truth) & (self.case.truth >= 0)
        return wrong

    def _set_aside(self) -> list[SetAside]:
        spans: dict[tuple[str, bool, str | None], list[Aside]] = defaultdict(list)
        for span in self.maintained.aside:
            spans[span.variable, span.is_source, span.level].append(span)
        touched = {variable for variable, is_source, _ in spans if is_source}
        spans |= {(name, True, None): [] for name in self.case.readings if name not in touched}
        elapsed = np.append(0, self.case.durations.cumsum(dtype=float)) / SECOND
        weighed = np.append(0, self.case.weights.cumsum())
        entries = [
            SetAside(
                variable=variable,
                default=not is_source,
                level=level,
                times=len(own),
                seconds=float(sum(elapsed[span.stop] - elapsed[span.start] for span in own)),
                share=float(sum(weighed[span.stop] - weighed[span.start] for span in own) / weighed[-1]),
            )
            for (variable, is_source, level), own in spans.items()
        ]
        return sorted(entries, key=lambda entry: -entry["share"])

    def _caught(self) -> set[InjectedFault]:
        aside = defaultdict[str, Flags](lambda: np.zeros(len(self.case.times), bool))
        for span in self.maintained.aside:
            aside[span.variable][span.start : span.stop] |= span.is_source
        return {fault for fault in self.faults or () if aside[fault.variable][fault.start : fault.stop].any()}

    def _fault_scores(self, faults: list[InjectedFault], caught: set[InjectedFault]) -> FaultScores:
        during = np.zeros(len(self.case.times), bool)
        for fault in faults:
            during[fault.start : fault.stop] = True
        weights = self.case.weights * (during & (self.case.truth >= 0))
        audible = [fault for fault in faults if fault.kind != "silence"]
        return FaultScores(
            faults=len(faults),
            caught=len(caught.intersection(audible)) if audible else None,
            maintained_errors=ratio(weights[self.wrong(self.maintained.beliefs)].sum(), weights.sum()),
            plain_errors=ratio(weights[self.wrong(self.plain)].sum(), weights.sum()),
        )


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

    def evaluate(case: Case, faults: list[InjectedFault] | None = None) -> Evaluation:
        return Evaluation(case, maintained(case, advance), plain(case, advance), faults)

    case = prepare(model, history, target, positive)
    recorded, with_faults = (
        evaluate(case),
        None if fault_seed is None else evaluate(*inject(case, fault_seed, fault_rows)),
    )
    figures = Figures(
        model=model.name,
        digest=model.digest,
        target=target.name,
        normal=target.states[case.normal],
        rows=len(case.times),
        labelled_rows=int((case.truth >= 0).sum()),
        weighed_by="rows" if case.holds is None else "time",
        subjects=len(case.subjects),
        start=format_time(int(case.times.min())) if case.timed else None,
        end=format_time(int(case.times.max())) if case.timed else None,
        recorded=recorded.figures(),
        with_faults=with_faults.figures() if with_faults else None,
        seed=fault_seed,
    )
    return Backtest(recorded, with_faults, figures)
