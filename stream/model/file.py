"""The shape of a model file. Its names are resolved, and its tables read, when the Model is built."""

import re
from functools import reduce
from operator import truediv
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, WithJsonSchema

from stream.model.document import Cursor
from stream.model.section import Duration, Name, Probability, Section
from stream.model.settings import Alert, Constraint, Input, Limits, Log, Normal, Policy, Publish, Source

Nested = Annotated[Any, WithJsonSchema({"type": ["array", "object"]})]
Durations = Annotated[Any, WithJsonSchema({"type": ["string", "number", "object"]})]
Amounts = Annotated[Any, WithJsonSchema({"type": ["number", "object"]})]
Clause = dict[Name, Name | Annotated[list[Name], Field(min_length=1)]]


class NoisyOr(Section):
    """Each cause that is present brings `state` about on its own, with its probability."""

    state: Name
    causes: dict[Name, dict[Name, Probability]]
    """By parent, then by those of its states that are a cause."""
    leak: Probability = 0
    """The probability of `state` when no cause is present."""


class ThenEntry(Section):
    """The table for each step but the first."""

    previous: list[Name] = Field(default_factory=list)
    """Changing variables, whose copies one step back are further parents."""
    table: Nested
    """Its keys are those of `previous`, then those of `parents`."""


class Happens(Section):
    """An event that comes at random. The variable is in `state` in each step that has one."""

    state: Name
    every: Durations
    """The mean time between events: a duration or `never`, or those by the parents' states."""


class VariableEntry(Section):
    states: list[Name] | None = None
    parents: list[Name] = Field(default_factory=list)
    table: Nested = None
    """One level of keys per parent ("*" is every state not named), then a row: a list, or a map by state."""
    noisy_or: NoisyOr | None = None
    bins: list[float] | None = None
    """The values at which the second and later states begin."""
    limits: tuple[float | None, float | None] | None = None
    """[low, high], of which either may be null. A number outside them is no measurement."""
    missing: list[Name] | None = None
    """The numbers or words that its sensors send when they have no reading, such as -9999."""
    unlisted: Name | None = None
    """The state that any word which is none of its states is read as."""
    then: ThenEntry | None = None
    fresh: bool = False
    """Whether it is drawn anew from its table in each step."""
    otherwise: Name | None = None
    """The state that it is taken to have had in each finished step with no report."""
    lasts: Durations = None
    """In place of `then`: how long each state lasts on average, or `forever`. By state, then by the parents' states."""
    becomes: dict[Name, Any] = Field(default_factory=dict)
    """With `lasts`: the state, or a row of them, that follows each. By default the others are equally likely."""
    happens: Happens | None = None
    """In place of `table`, `fresh` and `otherwise`."""
    mean: Amounts = None
    """With `sd`, in place of states and a table: it is a number. One amount, or those by the parents' states."""
    sd: Amounts = None
    """The standard deviation of its noise."""
    slopes: dict[Name, Amounts] = Field(default_factory=dict)
    """For each parent that is a number, how much one unit of it adds to the mean."""
    angle: Annotated[float, Field(gt=0)] | None = None
    """It goes round, and this is a full turn, such as 360."""
    counter: bool = False
    """Its readings are a running total. The mean and sd are those of its increase in one step."""
    previous: Name | None = None
    """It is never reported, but is that number's latest reading in an earlier step."""
    average: Name | None = None
    """The same, for a moving average of its earlier readings."""
    baseline: Name | None = None
    """The same, for the mean of its first readings."""
    over: Annotated[int, Field(ge=1)] | None = None
    """How many readings go into the average or the baseline."""
    steady: Annotated[int, Field(ge=1)] | None = None
    """With `previous` or `average`: it counts only after this many readings, and only in a step that follows one."""

    @property
    def is_numeric(self) -> bool:
        return bool(self.model_fields_set & {"mean", "sd", "slopes", "previous", "average", "baseline", "over"})

    @property
    def has_table(self) -> bool:
        """Written, or to be worked out."""
        return any(each is not None for each in (self.table, self.noisy_or, self.lasts, self.happens))


class NoiseEntry(Section):
    """How the noise of some numbers goes together, and how much their readings count."""

    of: Annotated[list[Name], Field(min_length=1)]
    parents: list[Name] = Field(default_factory=list)
    """The variables by whose states the correlations are given."""
    correlations: Annotated[Any, WithJsonSchema({"type": ["array", "object", "string"]})] = None
    """A row for each number but the first, with an entry for each one before it. Or a JSON file that holds them."""
    tails: Annotated[float, Field(gt=2, le=1e6)] | None = None
    """The degrees of freedom of Student's t, in place of the Gaussian. The fewer, the less a wild reading says."""
    weight: Annotated[float, Field(ge=0, le=1000)] = 1
    """The power to which their likelihood is raised. Under 1, it allows for errors that last from step to step."""
    level_weight: Annotated[float, Field(ge=0, le=1000)] = 0
    """The same, for their likelihood without `previous` and `average`, which is multiplied in."""


class RuleEntry(Section):
    name: Name | None = None
    condition: Clause = Field(default_factory=dict, alias="if")
    then: Annotated[Clause, Field(min_length=1)] | Literal["contradiction"]
    validity: Probability = 1


class ConfusionEntry(Section):
    """How sources err on one variable."""

    sources: dict[Name, Nested]
    """By name or pattern: for each true state, a row of how often the source names each state."""
    weight: Annotated[float, Field(gt=0, le=1)] = 1
    """How much each such report counts. It is under 1 where sources tend to err together."""


class ModelFile(Section):
    """How to answer one kind of standing question."""

    name: Name | None = None
    """By default, the file's stem."""
    network: str | None = None
    """A network file, relative to this one."""
    step: Duration | None = None
    """The length of a step of time, for variables that change."""
    offset: Duration = 0
    """Steps are counted from this long after the epoch."""
    rewind: Duration | None = None
    """How late a report may come, or be retracted or corrected. By default, 32 steps."""
    variables: dict[Name, VariableEntry] = Field(default_factory=dict)
    noise: list[NoiseEntry] = Field(default_factory=list)
    tokens: dict[Name, Probability | dict[Name, Probability]] = Field(default_factory=dict)
    """Independent sets of exclusive tokens. A number p is short for {yes: p, no: 1 - p}."""
    rules: list[RuleEntry] = Field(default_factory=list)
    defaults: dict[Name, Any] = Field(default_factory=dict)
    """A state, a row, or a ladder of named levels with `held` first."""
    sources: dict[Name, Source] = Field(default_factory=dict)
    """By name, or by a pattern with * and ?."""
    confusion: dict[Name, ConfusionEntry] = Field(default_factory=dict)
    """By variable."""
    constraints: list[Constraint] = Field(default_factory=list)
    normal: Normal | None = None
    limits: Limits = Field(default_factory=Limits)
    policy: Policy = "guarded"
    watch: list[Name] | Name | None = None
    """The variables that events report. By default, all."""
    target: Name | None = None
    """The variable whose column in a table of history is the label, and not a reading."""
    subject_column: Name | None = None
    """The column of a table that says which PIR a row is about."""
    log: Log = Field(default_factory=Log)
    """How its tables are read, where they do not show it themselves."""
    alerts: list[Alert] = Field(default_factory=list)
    publish: Publish | None = None
    close_after: Duration | None = None
    """A PIR that is silent this long is closed."""
    input: Input | None = None


def validate(data: object, at: Cursor) -> ModelFile:
    try:
        return ModelFile.model_validate(data)
    except ValidationError as failure:
        # Of a union's alternatives, the one that got furthest is the one that was meant.
        errors = [(_written(data, error["loc"]), error) for error in failure.errors()]
        first = errors[0][0]
        steps, error = max((pair for pair in errors if pair[0][: len(first)] == first), key=lambda pair: len(pair[0]))
    where = ".".join(map(str, steps)) or "The model"
    if error["type"] == "unknown_key":
        steps.append(error["ctx"]["key"])
        cause = error["msg"]
    elif error["type"] == "missing":
        cause = f"the key {error['loc'][-1]!r} is missing."
    elif error["type"] in ("model_type", "dict_type"):
        cause = "should be a map of keys to values."
    else:
        found = (
            f", not {error['input']!r}" if error["type"] != "value_error" and isinstance(error["input"], str) else ""
        )
        cause = re.sub("^(Value error,|Input|String) ", "", error["msg"]) + f"{found}."
    raise reduce(truediv, steps, at).error(f"{where}: {cause}")


def _written(data: Any, location: tuple[str | int, ...]) -> list[str | int]:
    """The location without the names that pydantic gives to a union's alternatives."""
    steps = []
    for step in location:
        if step in data if isinstance(data, dict) else isinstance(data, list) and isinstance(step, int):
            data = data[step]
            steps.append(step)
    return steps
