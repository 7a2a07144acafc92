"""What comes out. Events are plain dicts at run time, so they cost little to build and to write."""

from typing import Any, Literal, NotRequired

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

Trigger = Literal["conflict", "impossible", "constraint", "distance", "reinstated", "override", "health"]
Cause = Literal["report", "retraction", "expiry", "timer", "override", "model", "close"]
AlertCause = Literal["threshold", "expiry", "retraction", "override", "health", "model", "close"]
Fault = Literal["stuck", "noisy", "drifting", "outvoted", "invalid", "discredited"]
AlertStatus = Literal["firing", "resolved"]
Reason = Literal[
    "malformed",
    "unknown-pir",
    "unknown-variable",
    "unknown-state",
    "unknown-report",
    "duplicate",
    "stale",
    "future",
    "impossible",
    "too-large",
    "damaged-pir",
]

documented = with_config(ConfigDict(use_attribute_docstrings=True))


@documented
class Stamp(TypedDict):
    """What every event of a PIR carries."""

    id: str
    """The same input, model and run give the same id. Drop repeats by it."""
    pir: str
    report: str | None
    """The id of the report that caused it; null if time or a new model did."""
    time: str
    """The PIR's clock, in UTC."""
    model: str
    """A hash of the model's content."""
    run: int
    sequence: int
    """Counts the PIR's events from 1, across topics."""


# `from` is a keyword, so this one cannot be a class. `source` is null for a declared default.
Change = TypedDict(
    "Change", {"variable": str, "source": str | None, "from": str, "to": str, "fault": NotRequired[Fault]}
)


class Rank(TypedDict):
    variable: str
    source: str | None
    sensitivity: float


class Alternative(TypedDict):
    """A revision that was weighed and not made."""

    changes: list[Change]
    value: float | None
    passes: bool


@documented
class Revision(TypedDict):
    trigger: Trigger
    changes: list[Change]
    checked: str | None
    """The variable that the check was about."""
    limit: float | None
    before: float | None
    """The check's value before the revision."""
    after: float | None
    ranking: list[Rank]
    """The likeliest candidates, most sensitive first."""
    alternatives: list[Alternative]
    nogood: list[str]
    """The ids of the reports in any minimal nogood."""
    fault: NotRequired[Fault]
    message: str


class RevisedDefault(Stamp, Revision):
    """Defaults or channels changed level."""

    type: Literal["revised-default"]


@documented
class Reading(TypedDict):
    source: str
    variable: str
    predicted: dict[str, float] | None
    """The variable's probabilities given every other standing report."""
    distance: float | None
    """How far the reading is from that. For a numeric variable, in standard deviations."""
    surprising: bool
    expected: NotRequired[float]
    """What a numeric variable should read, given every other report. Its `predicted` is null."""
    spread: NotRequired[float]
    """The standard deviation of that."""
    off: NotRequired[float]
    """The reading, less what was expected."""
    invalid: NotRequired[str]
    """What was sent, where it was no measurement. The channel's last reading is then withdrawn."""


class Support(TypedDict):
    belief: float
    plausibility: float


class Estimate(TypedDict):
    mean: float
    sd: float


class Revised(TypedDict):
    variable: str
    source: str | None
    level: str
    pinned: bool


@documented
class Departure(TypedDict):
    """A sensor that is off, in its own unit."""

    source: str
    variable: str
    value: float
    expected: float
    spread: float
    off: float
    """The value, less what was expected."""
    since: str


@documented
class Diagnosis(TypedDict):
    blame: Literal["sensor", "process"]
    since: str
    off: list[Departure]
    """The furthest first."""
    message: str
    """Why the blame went there."""


@documented
class BeliefUpdate(Stamp):
    """The PIR's whole answer after a step."""

    type: Literal["belief-update"]
    cause: Cause
    readings: list[Reading]
    """The channels that the step touched."""
    probabilities: dict[str, dict[str, float]]
    """The watched variables that are in the network."""
    support: dict[str, dict[str, Support]]
    """The watched variables that are outside the network or named in a rule."""
    estimates: NotRequired[dict[str, Estimate]]
    """The watched numeric variables."""
    conflict: float
    revised: list[Revised]
    """Whatever is pinned or off its starting level."""
    firing: list[str]
    no_data: NotRequired[list[str]]
    """Those of them that only lost sensors keep firing: belief has fallen, but not on evidence."""
    diagnosis: NotRequired[Diagnosis]
    """In a model of what is normal, while something is wrong."""
    meta: NotRequired[Any]
    """The report's own `meta`."""


class Standing(TypedDict):
    """A channel, and the report that stands on it."""

    id: str
    source: str
    variable: str
    time: str
    expires: str | None
    content: dict[str, Any]
    level: str
    pinned: bool
    fault: Fault | None
    counted_instead: NotRequired[str]
    """The source whose copy of the same `original` counts in place of this one."""


@documented
class Skew(TypedDict):
    source: str
    seconds: float
    """How far its latest report was dated after its arrival; negative if before."""


class Status(BeliefUpdate):
    """The latest update, with the reports that stand."""

    standing: list[Standing]
    skews: list[Skew]


@documented
class AlertChange(TypedDict):
    name: str
    status: AlertStatus
    cause: AlertCause
    """`threshold` is a real change of belief; the others say how it gained or lost its evidence."""
    variable: str
    state: str | None
    """Set on an alert on belief."""
    source: str | None
    """Set on a health alert."""
    value: float | None
    since: str
    """When its condition began to hold."""
    labels: dict[str, str]
    message: str


class AlertEvent(Stamp, AlertChange):
    """An alert fired or resolved."""

    type: Literal["alert"]
    no_data: NotRequired[bool]
    """On an alert in force that only lost sensors keep firing."""


@documented
class RejectedReport(TypedDict):
    """A report could not be used, and changed nothing."""

    type: Literal["rejected-report"]
    id: str
    pir: str | None
    report: str | None
    time: str | None
    """The PIR's clock, where there is one."""
    model: str | None
    run: int
    sequence: None
    reason: Reason
    message: str
    origin: str
    """Where it stood in the input."""
    payload: str
    """The input as it came, cut short if it is huge."""


Event = RevisedDefault | BeliefUpdate | AlertEvent | RejectedReport
