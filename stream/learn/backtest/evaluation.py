"""One pass through the history, answered each way and scored."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from stream.learn.backtest.alert_scores import AlertScores, score_alert
from stream.learn.backtest.answers import Answers, Aside, always_normal
from stream.learn.backtest.case import Case, Flags, Floats
from stream.learn.backtest.faults import KINDS, InjectedFault
from stream.learn.backtest.figures import EvaluationFigures, FaultScores, SetAside
from stream.learn.backtest.paging import merged
from stream.learn.backtest.scores import answers_of, ratio, score
from stream.messages.times import SECOND
from stream.model.settings import Alert


@dataclass(frozen=True)
class Evaluation:
    case: Case
    maintained: Answers
    plain: Floats
    candidates: list[Alert]
    faults: list[InjectedFault] | None = None

    def figures(self) -> EvaluationFigures:
        case, pages = self.case, self.maintained.pager.pages
        figures = EvaluationFigures(
            maintained=score(case, self.maintained.beliefs),
            plain=score(case, self.plain),
            always_normal=score(case, always_normal(case)),
            alerts=[score_alert(case, alert, pages(alert.name)) for alert in case.model.alerts] + self._any_alert(),
            thresholds=[score_alert(case, alert, pages(alert.name)) for alert in self.candidates],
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

    def _any_alert(self) -> list[AlertScores]:
        """In a model of what is normal, trouble that moves one sensor alone pages as a broken sensor."""
        case, alerts = self.case, self.case.model.alerts
        on_target = [each for each in alerts if each.variable == case.target.name]
        if not (case.model.normal and on_target and len(alerts) > 1):
            return []
        pages = merged(self.maintained.pager.pages(each.name) for each in alerts)
        return [score_alert(case, on_target[0].model_copy(update={"name": "(any alert)"}), pages)]

    def _set_aside(self) -> list[SetAside]:
        spans: dict[tuple[str, str | None, str | None], list[Aside]] = defaultdict(list)
        for span in self.maintained.aside:
            spans[span.variable, span.source, span.level].append(span)
        touched = {variable for variable, source, _ in spans if source}
        spans |= {(name, name, None): [] for name in self.case.readings if name not in touched}
        elapsed = np.append(0, self.case.durations.cumsum(dtype=float)) / SECOND
        weighed = np.append(0, self.case.weights.cumsum())
        entries = [
            SetAside(
                variable=variable,
                source=source,
                default=source is None,
                level=level,
                times=len(own),
                seconds=float(sum(elapsed[span.stop] - elapsed[span.start] for span in own)),
                share=float(sum(weighed[span.stop] - weighed[span.start] for span in own) / weighed[-1]),
            )
            for (variable, source, level), own in spans.items()
        ]
        return sorted(entries, key=lambda entry: -entry["share"])

    def _caught(self) -> set[InjectedFault]:
        aside = defaultdict[str, Flags](lambda: np.zeros(len(self.case.times), bool))
        for span in self.maintained.aside:
            aside[span.variable][span.start : span.stop] |= span.source is not None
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
