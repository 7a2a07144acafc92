"""The scores of alerts as tables: the model's own, and those that it could have."""

from stream.learn.backtest.alert_scores import AgainstTruth, AlertScores
from stream.learn.backtest.figures import EvaluationFigures, Figures
from stream.learn.backtest.wording import Span, Table, as_in_a_model, duration, percent, rate

_JUDGED = ["Pages", "False", "False a week", "Caught", "Warning", "Time left", "Firing wrongly"]


def alert_tables(figures: Figures, evaluation: EvaluationFigures, span: Span) -> dict[str, Table]:
    alerts, target = evaluation["alerts"], figures["target"]
    per_week = _per_week(figures["judged_seconds"])
    on_target = [([each["name"]], each) for each in alerts if each["against_truth"]]
    others = [
        [each["name"], _watches(each), f"{each['pages']:,}", rate(each["pages_a_week"])]
        for each in alerts
        if not each["against_truth"]
    ]
    found = {
        "Alerts": _judged(["Alert"], on_target, span, f"The model's alerts on {target}.{per_week}"),
        "Other alerts": Table(
            ["Alert", "On", "Pages", "Pages a week"],
            others,
            f"Alerts that the truth cannot judge.{_per_week(figures['watched_seconds'])}",
        ),
    }
    for state in dict.fromkeys(each["state"] for each in evaluation["thresholds"]):
        cells = [
            ([f"{each['above']:g}", as_in_a_model(each["for_seconds"])], each)
            for each in evaluation["thresholds"]
            if each["state"] == state
        ]
        note = f"What an alert on {target}={state} would have done.{per_week}"
        found[f"Choosing above and for: {target}={state}"] = _judged(["above", "for"], cells, span, note)
    return found


def _judged(headings: list[str], alerts: list[tuple[list[str], AlertScores]], span: Span, note: str) -> Table:
    """Each alert comes with the cells that begin its row."""
    scored = [(cells, each["pages"], truth) for cells, each in alerts if (truth := each["against_truth"])]
    unjudged = any(truth["unjudged_pages"] for _, _, truth in scored)
    rows = [
        [*cells, f"{pages:,}", *_cells(truth, span), *[f"{truth['unjudged_pages']:,}"] * unjudged]
        for cells, pages, truth in scored
    ]
    return Table([*headings, *_JUDGED, *["Truth unknown"] * unjudged], rows, note)


def _cells(truth: AgainstTruth, span: Span) -> list[str]:
    return [
        f"{truth['false_pages']:,}",
        rate(truth["false_pages_a_week"]),
        f"{truth['caught']:,} of {truth['episodes']:,}",
        _warning(truth["median_warning_seconds"], span),
        span(truth["median_seconds_left"]),
        percent(truth["firing_wrongly"]),
    ]


def _warning(seconds: float | None, span: Span) -> str:
    if seconds is None:
        return "-"
    return f"{span(abs(seconds))} {'early' if seconds > 0 else 'late'}" if seconds else "at the start"


def _watches(alert: AlertScores) -> str:
    return f"{alert['variable']}={alert['state']}" if alert["health"] is None else f"health of {alert['health']}"


def _per_week(seconds: float | None) -> str:
    return f" A week is one subject watched for a week; this history has {duration(seconds)}." if seconds else ""
