"""What a backtest finds, as it is written in JSON."""

from typing import Literal, NotRequired, TypedDict

from stream.learn.backtest.alert_scores import AlertScores
from stream.learn.backtest.scores import Scores


class SetAside(TypedDict):
    variable: str
    source: str | None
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
    always_normal: Scores
    alerts: list[AlertScores]
    """The model's own."""
    thresholds: list[AlertScores]
    """Alerts that it could have, for choosing `above` and `for`."""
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
    watched_seconds: float | None
    """Summed over the subjects."""
    judged_seconds: float | None
    """The part of that for which the truth is known."""
    recorded: EvaluationFigures
    with_faults: EvaluationFigures | None
    seed: int | None
