"""A backtest's figures in words and tables, the same for the terminal and for the page."""

from collections.abc import Callable
from typing import NamedTuple

from stream.learn.backtest.evaluation import EvaluationFigures, Figures
from stream.learn.backtest.scores import Scores

MAINTAINED, PLAIN = "Maintained", "Plain"
LEGEND = f"{MAINTAINED} is the model as it runs. {PLAIN} is the same network, believing every reading."
_UNITS = (("d", 86400), ("h", 3600), ("min", 60))


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[str]]


def scope(figures: Figures) -> str:
    subjects = f" of {figures['subjects']:,} subjects" if figures["subjects"] > 1 else ""
    unlabelled = figures["rows"] - figures["labelled_rows"]
    period = f", from {minute(figures['start'])} to {minute(figures['end'])}" if figures["start"] else ""
    weighed = " It is a log of changes, so scores are by time." if figures["weighed_by"] == "time" else ""
    return f"{figures['target']} on {figures['rows']:,} rows{subjects}{period}.{weighed}" + (
        f" {unlabelled:,} have no label and are not scored." if unlabelled else ""
    )


def titled_evaluations(figures: Figures) -> dict[str, EvaluationFigures]:
    broken = (
        {f"With faults injected (seed {figures['seed']})": figures["with_faults"]} if figures["with_faults"] else {}
    )
    return {"As recorded": figures["recorded"], **broken}


def tables(figures: Figures, evaluation: EvaluationFigures) -> dict[str, Table]:
    span = duration if figures["start"] else lambda rows: "-" if rows is None else f"{rows:,.0f} rows"
    found = {
        "Scores": _scores(figures, evaluation, span),
        "States": _states(evaluation),
        "Set aside": _set_aside(evaluation, span, figures["weighed_by"]),
    }
    if "faults" in evaluation:
        found["While a fault lasted"] = _faults(evaluation)
    if evaluation["rejected"]:
        found["Rejected"] = Table(
            ["Rejected as", "Reports"], [[why, f"{n:,}"] for why, n in evaluation["rejected"].items()]
        )
    return found


def f1_name(figures: Figures) -> str:
    others = [state for state in figures["recorded"]["plain"]["states"] if state != figures["normal"]]
    return f"F1 for {figures['target']}={others[0]}" if len(others) == 1 else "F1, mean of states"


def _scores(figures: Figures, evaluation: EvaluationFigures, span: Callable[[float | None], str]) -> Table:
    def column(scores: Scores) -> dict[str, str]:
        detection = scores["detection"]
        return {
            "Accuracy": percent(scores["accuracy"]),
            f1_name(figures): number(scores["f1"]),
            "Calibration error": number(scores["calibration_error"]),
            "Brier score": number(scores["brier"]),
            "Log loss": number(scores["log_loss"]),
            "Episodes detected": f"{detection['detected']:,} of {detection['episodes']:,}",
            "Time to detect, median": span(detection["median_seconds"]),
            "Time to detect, worst": span(detection["worst_seconds"]),
            "False alarms": f"{detection['false_alarms']:,}",
        }

    ours, theirs = column(evaluation["maintained"]), column(evaluation["plain"])
    return Table(["Score", MAINTAINED, PLAIN], [[name, ours[name], theirs[name]] for name in ours])


def _states(evaluation: EvaluationFigures) -> Table:
    rows = [
        [
            state,
            f"{ours['rows']:,}",
            *map(number, (ours["precision"], ours["recall"], ours["f1"], evaluation["plain"]["states"][state]["f1"])),
        ]
        for state, ours in evaluation["maintained"]["states"].items()
    ]
    return Table(["State", "Rows", "Precision", "Recall", "F1", f"{PLAIN} F1"], rows)


def _set_aside(evaluation: EvaluationFigures, span: Callable[[float | None], str], whole: str) -> Table:
    rows = [
        [
            entry["variable"] + " (default)" * entry["default"],
            entry["level"] or "never",
            *([f"{entry['times']:,}", span(entry["seconds"]), percent(entry["share"])] if entry["level"] else "---"),
        ]
        for entry in evaluation["set_aside"]
    ]
    return Table(["Source", "Set aside", "Times", "In all", f"Of {whole}"], rows)


def _faults(evaluation: EvaluationFigures) -> Table:
    silent = evaluation["faults"]["silence"]["faults"]
    rows = [
        [
            kind,
            f"{each['faults']:,}",
            "-"
            if each["caught"] is None
            else f"{each['caught']:,} of {each['faults'] - (silent if kind == 'all' else 0):,}",
            percent(each["maintained_errors"]),
            percent(each["plain_errors"]),
        ]
        for kind, each in evaluation["faults"].items()
        if each["faults"] or kind == "all"
    ]
    return Table(["Fault", "Injected", "Caught", f"{MAINTAINED} wrong", f"{PLAIN} wrong"], rows)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def number(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    unit, length = next(((unit, length) for unit, length in _UNITS if seconds >= 2 * length), ("s", 1))
    return f"{seconds / length:,.1f}".removesuffix(".0") + f" {unit}"


def minute(time: str | None) -> str:
    return (time or "")[:16].replace("T", " ")
