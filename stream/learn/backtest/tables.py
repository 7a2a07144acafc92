"""A backtest's figures in words and tables, the same for the terminal and for the page."""

from stream.learn.backtest.alert_tables import alert_tables
from stream.learn.backtest.figures import EvaluationFigures, Figures, SetAside
from stream.learn.backtest.scores import Scores
from stream.learn.backtest.wording import Span, Table, duration, in_rows, minute, number, percent

MAINTAINED, PLAIN, ALWAYS_NORMAL = "Maintained", "Plain", "Always normal"


def legend(figures: Figures) -> str:
    return (
        f"{MAINTAINED} is the model as it runs. {PLAIN} is the same network, believing every reading. "
        f"{ALWAYS_NORMAL} answers {figures['normal']}."
    )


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
    span = duration if figures["start"] else in_rows
    found = {
        **alert_tables(figures, evaluation, span),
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
    return {title: table for title, table in found.items() if table.rows}


def f1_name(figures: Figures) -> str:
    others = [state for state in figures["recorded"]["plain"]["states"] if state != figures["normal"]]
    return f"F1 for {figures['target']}={others[0]}" if len(others) == 1 else "F1, mean of states"


def _scores(figures: Figures, evaluation: EvaluationFigures, span: Span) -> Table:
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

    columns = [column(evaluation["maintained"]), column(evaluation["plain"]), column(evaluation["always_normal"])]
    rows = [[name, *(each[name] for each in columns)] for name in columns[0]]
    return Table(["Score", MAINTAINED, PLAIN, ALWAYS_NORMAL], rows)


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


def _set_aside(evaluation: EvaluationFigures, span: Span, whole: str) -> Table:
    rows = [
        [
            _name(entry),
            entry["level"] or "never",
            *([f"{entry['times']:,}", span(entry["seconds"]), percent(entry["share"])] if entry["level"] else "---"),
        ]
        for entry in evaluation["set_aside"]
    ]
    return Table(["Source", "Set aside", "Times", "In all", f"Of {whole}"], rows)


def _name(entry: SetAside) -> str:
    source, variable = entry["source"], entry["variable"]
    return f"{variable} (default)" if source is None else variable if source == variable else f"{source} on {variable}"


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
