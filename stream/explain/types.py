"""What an explanation holds. All of it is plain JSON, in the model's own names."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from stream.messages.events import (
    AlertChange,
    Diagnosis,
    Estimate,
    RejectedReport,
    Revised,
    RevisedDefault,
    Revision,
    Standing,
    Support,
    documented,
)

EffectKind = Literal["report", "default", "channel", "silence", "older"]
WeightKind = Literal["channel", "silence", "older", "others"]


@documented
class Assumption(TypedDict):
    """One member of an environment or a nogood."""

    kind: Literal["report", "default", "token", "rule"]
    name: str
    """Of the variable, the token set or the rule."""
    states: list[str]
    """What it says that the state is among. Empty for a rule."""
    sources: list[str]
    """For a report, the sources that say so. Any one of them is enough."""
    reports: list[str]
    """The ids of their reports."""
    text: str


@documented
class Label(TypedDict):
    """Why a state is believed, or ruled out."""

    state: str
    holds: bool
    """False for the label that rules the state out, which only a variable of over two states has."""
    environments: list[list[Assumption]]
    """Each is enough, with the rules that are certain, and has nothing to spare. The smallest come first."""
    count: int
    """How many were found, of which `environments` may list only the first."""


@documented
class Numbers(TypedDict):
    probabilities: dict[str, float] | None
    """Null outside the network."""
    support: dict[str, Support] | None
    """Null for a network variable in no rule."""


@documented
class Effect(Numbers):
    """A variable's numbers with one thing left out, and every level held as it is."""

    kind: EffectKind
    """With steps there are also: all of a `channel`'s reports within `rewind`, the `silence` that a variable's
    `otherwise` reads there, and all that is `older`."""
    report: str | None
    source: str | None
    variable: str | None
    """Null for `older`."""
    level: str | None
    """Null but for a report or a default."""
    time: NotRequired[str]
    """With steps: a report's time, that of a channel's first report, or that before which all is `older`."""
    text: str
    shift: float
    """How much it adds to the probability of the answer's `state`, or outside the network to belief in it."""
    size: float
    """The most that any of the numbers moves."""


@documented
class Measurement(TypedDict):
    """A reading of a number, in the sensor's own unit."""

    value: float
    expected: Estimate | None
    """What it should read, given every other report. Null for a reading of an earlier step, or a counter's first."""
    if_not: NotRequired[Estimate]
    """In a weight: what it should read were the variable not in the answer's `state`, leaving out the present readings
    of the numbers that tell of that state by themselves."""


@documented
class Weight(TypedDict):
    """A sensor's weight of evidence for the answer's `state`. It is negative if the sensor speaks against it."""

    kind: WeightKind
    """All of a `channel`'s reports within `rewind`, the `silence` that a variable's `otherwise` reads there, all that
    is `older`, or the `others` that there was no time to weigh singly."""
    source: str | None
    variable: str | None
    time: NotRequired[str]
    """That before which all is `older`."""
    text: str
    bits: float | None
    """Its share of the log odds. Null if the answer is certain."""
    certainty: float | None
    """If the answer is certain, its share of making it so."""
    alone: float | None
    """The bits that it adds when no other sensor is known. Null where that leaves the state certain."""
    last: float | None
    """The bits that it adds to all the others. Null if the answer is certain."""
    reading: NotRequired[Measurement]
    """A number's latest."""


@documented
class Evidence(TypedDict):
    """The log odds of the answer's `state`, in bits, shared among the sensors: `start` and the weights add up to it."""

    start: float | None
    """With nothing observed, and the defaults as they are. Null if the state is certain even then."""
    bits: float | None
    """With all that was observed. Null if the state is certain."""
    exact: bool
    """Whether the weights are Shapley values. Otherwise they are worked out from `alone` and `last`."""
    weights: list[Weight]
    """The largest first, whether for or against."""


@documented
class Onset(TypedDict):
    time: str
    """The start of a step."""
    probability: float


@documented
class Began(TypedDict):
    """Given that the variable is in the answer's `state`, the step since which it has been so without a break.

    A step goes by its start, and null stands for any before `horizon`.
    """

    median: str | None
    earliest: str | None
    """The 5th percentile."""
    latest: str | None
    """The 95th."""
    likeliest: str | None
    horizon: str
    """The first step that can be told from those before it."""
    before_horizon: float | None
    """The probability that it began before that. Null if that is the PIR's first step."""
    steps: list[Onset]
    """The rest of the distribution, oldest first. Steps in which it cannot have begun are left out."""


@documented
class Answer(Numbers):
    """Why this belief."""

    variable: str
    state: str
    """The most probable state, or outside the network the most believed."""
    value: float
    """Its probability, or belief in it."""
    effects: list[Effect]
    """The largest first."""
    labels: list[Label]
    evidence: NotRequired[Evidence]
    """For a variable in the network."""
    began: NotRequired[Began]
    """For a variable that changes."""


@documented
class Nogood(TypedDict):
    """Assumptions that cannot all hold, though any fewer can."""

    by: Literal["logic", "tables"]
    """`tables`: the network gives them probability 0, were each taken at its word."""
    assumptions: list[Assumption]


@documented
class Retraction(TypedDict):
    report: str
    source: str
    variable: str
    text: str


@documented
class Surprise(TypedDict):
    """A standing report that is far from what the others predict, at the present levels."""

    report: str
    source: str
    variable: str
    text: str
    predicted: dict[str, float]
    """Empty for a number."""
    reading: NotRequired[Measurement]
    """For a number."""
    distance: float
    limit: float
    retract: list[Retraction] | None
    """The fewest other reports without which it would be ordinary. Null if none were found."""
    distance_after: float | None
    exact: bool
    """Whether every smaller set was tried. With `retract` null, whether every set was."""


@documented
class Question(TypedDict):
    """An unreported variable, and what a sure report on it would be expected to tell."""

    variable: str
    bits: float
    """Its mutual information with each of the other explained variables, summed."""
    about: str
    """The one of which it tells most."""
    outcomes: dict[str, dict[str, float]]
    """For each of its possible states, how likely each state of `about` would then be. For a number, the keys are
    readings such as `about 940`: what it would usually read in each of those states."""


@documented
class Joint(TypedDict):
    """The most probable state of all the network's variables together. With steps, in the present one."""

    states: dict[str, str]
    probability: float | None


@documented
class PresentStep(TypedDict):
    start: str
    reports: list[str]
    """The ids of those that count in it: its own, those that are held, and those on fixed variables."""


@documented
class Forecast(TypedDict):
    """What is expected at a later time, from what has been observed so far."""

    time: str
    steps: int
    """How many after the present one."""
    answers: dict[str, Numbers]
    estimates: NotRequired[dict[str, Estimate]]
    """Of the numeric variables that were asked about."""


@documented
class Explanation(TypedDict):
    pir: str
    model: str
    """A hash of the model's content."""
    time: str
    sequence: int
    conflict: float
    standing: list[Standing]
    revised: list[Revised]
    firing: list[str]
    no_data: list[str]
    """Those of them that only lost sensors keep firing."""
    diagnosis: NotRequired[Diagnosis]
    """In a model of what is normal, while something is wrong."""
    answers: list[Answer]
    """One for each watched variable that has states."""
    estimates: NotRequired[dict[str, Estimate]]
    """Of the watched numbers."""
    revisions: list[RevisedDefault]
    """Those still in force, and the latest: each with its check, its ranking and the alternatives weighed."""
    nogoods: list[Nogood]
    surprises: list[Surprise]
    questions: list[Question]
    """What to find out next, the most telling first."""
    most_probable: Joint | None
    cut_short: list[str]
    """A sentence on each part that was too large to finish."""
    step: NotRequired[PresentStep]
    """In a model with steps."""
    forecast: NotRequired[Forecast]
    """If one was asked for."""


@documented
class Comparison(TypedDict):
    variable: str
    before: Numbers
    after: Numbers
    size: float
    """The most that any of the numbers moves."""


@documented
class EstimateComparison(TypedDict):
    """Null where there is none, as for a counter with no total yet."""

    before: Estimate | None
    after: Estimate | None


@documented
class WhatIf(TypedDict):
    """The answer with some reports or levels added. Nothing of it has happened."""

    pir: str
    time: str
    answers: list[Comparison]
    """One for each watched variable that has states."""
    estimates: NotRequired[dict[str, EstimateComparison]]
    """Of the watched numbers."""
    conflict: float
    revised: list[Revised]
    firing: list[str]
    revisions: list[Revision]
    """The revisions that would be made."""
    alerts: list[AlertChange]
    """The alerts that would fire or resolve."""
    rejected: list[RejectedReport]
    forecast: NotRequired[Forecast]
    """If one was asked for. It starts from the what-if's `time`."""
