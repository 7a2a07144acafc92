"""The parts of a model file that are used just as they are written."""

from datetime import tzinfo
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from stream.messages.spelling import matches
from stream.messages.table_options import check_encoding, check_time_format, parse_zone
from stream.messages.times import DateOrder
from stream.model.health import UNCALIBRATED, Checks, Health
from stream.model.section import Duration, Name, Probability, Section

_IN_ANY_CASE = BeforeValidator(lambda word: str(word).lower())
Policy = Annotated[Literal["guarded", "eager"], _IN_ANY_CASE]
Names = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda names: [names] if isinstance(names, str) else names, json_schema_input_type=str | list[str]),
]


class Source(Section):
    """How far a source is believed, and for how long."""

    accuracy: Annotated[float, Field(gt=0, le=1)] | None = None
    """How often it names the true state. In place of `reliability`."""
    reliability: Probability = 0.9
    """How often its report is knowledge, and not a guess."""
    trusted: bool = True
    """Whether it is taken at its word until a conflict. False by default where its errors are stated."""
    ttl: Duration | None = None
    """How long its reports stand, such as 90s, 5m or 1h30m."""
    health: Health = False
    """Whether its channels are ignored while they are faulty."""
    holds: bool = False
    """Whether it reports only changes, so that its report on a changing variable counts in each later step too."""
    time: Literal["report", "arrival"] = "report"
    """With `arrival`, a live report takes the time at which it came. For a source whose clock cannot be trusted."""
    any_source: bool = False
    """On an entry that is named for a variable: it also serves any source of that variable that has no entry."""

    @property
    def checks(self) -> Checks:
        """Those that run, where `health` is on."""
        return UNCALIBRATED if isinstance(self.health, bool) else self.health

    @model_validator(mode="before")
    @classmethod
    def _doubt_a_stated_reliability(cls, data: object) -> object:
        if isinstance(data, dict) and data.get("reliability") is not None:
            if data.get("accuracy") is not None:
                raise ValueError("a source has either accuracy or reliability")
            return {"trusted": False, **data}
        return data


class Constraint(Section):
    """Defaults are revised when belief in this state falls below `at_least`."""

    variable: Name
    state: Name
    at_least: Probability


class Normal(Section):
    """The state in which all is well. When belief in it fails, sensors are blamed if one or two account for that."""

    variable: Name
    state: Name
    over: Annotated[int, Field(ge=1)] = 100
    """After a sure report of this state, each number's new normal level is the mean of this many readings."""


class Limits(Section):
    distance: Annotated[float, Field(ge=0)] = 1.0
    """A reading further than this from its prediction is surprising."""
    deviation: Annotated[float, Field(gt=0)] = 4.0
    """The same for a reading of a numeric variable, in standard deviations."""
    conflict: Probability = 0.5
    """Defaults are revised when a group's conflict exceeds this."""


class Alert(Section):
    """An alert on belief in a state (`variable`, `state`, `above`), or on the `health` of sources."""

    name: str
    variable: Name | None = None
    state: Name | None = None
    above: Probability | None = None
    clear_below: Probability | None = None
    """It resolves below this. By default it resolves as soon as belief is no longer above `above`."""
    health: str | None = None
    """A pattern of sources: one alert per channel that is ignored, or silent past its ttl."""
    wait: Duration = Field(0, alias="for")
    """How long the condition must last before it fires."""
    no_data: Literal["keep", "resolve"] = "keep"
    """Whether it keeps firing when belief has fallen only because sensors were lost."""
    labels: dict[str, Name] = Field(default_factory=dict)

    def holds_at(self, belief: float, firing: bool) -> bool:
        if firing and self.clear_below is not None:
            return belief >= self.clear_below
        return self.above is not None and belief > self.above

    def covers(self, source: str) -> bool:
        """Whether it is an alert on this source's health."""
        return self.health is not None and matches(source, self.health)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        threshold = (self.variable, self.state, self.above)
        if None in threshold if self.health is None else {*threshold, self.clear_below} != {None}:
            raise ValueError("an alert has either variable, state and above, or health")
        if self.above is not None and (self.clear_below or 0) > self.above:
            raise ValueError("clear_below must not exceed above")
        return self


class Publish(Section):
    """Which belief updates are sent, beside those in which a level or an alert changed."""

    change: Probability | None = None
    """Send one when a watched number has moved this far since the last one sent."""
    every: Duration | None = None
    """Send one when this long has passed since the last one sent."""


class Log(Section):
    """The options of the same names, for reading tables. Each is used only on a table that it fits."""

    timezone: Annotated[tzinfo | None, PlainValidator(parse_zone, json_schema_input_type=str)] = None
    date_order: Annotated[DateOrder, _IN_ANY_CASE] | None = None
    time_column: Annotated[Names, Field(max_length=6)] = ()
    time_format: Annotated[str, AfterValidator(check_time_format)] | None = None
    interval: Annotated[Duration, Field(gt=0)] | None = None
    columns: Names = ()
    sheet: str | None = None
    source_column: Name | None = None
    long: Annotated[Names, Field(min_length=2, max_length=3)] = ()
    good_quality: Names = ()
    skip_column: Names = ()
    decimal: Annotated[Literal["point", "comma"], _IN_ANY_CASE] | None = None
    encoding: Annotated[str, AfterValidator(check_encoding)] | None = None


class Input(Section):
    """How a topic's own JSON maps onto reports. Each path is dotted; `$key` is the record's key."""

    topic: str | None = None
    subject: str | None = None
    source: str | None = None
    id: str | None = None
    original: str | None = None
    time: str | None = None
    quality: str | None = None
    """The path of a flag that says whether the readings are good. By default, the field `quality`."""
    readings: str | dict[str, str] | None = None
    """The path of an object of readings, or a path per variable. By default, the message's own fields."""
    variable: str | None = None
    """With `value`, in place of `readings`: the path of the name of the one variable that a message is about."""
    value: str | None = None
    """The path of that variable's reading."""
    names: dict[Name, Name] = Field(default_factory=dict)
    """The variable that each of the feed's names stands for, where it is not the variable's own."""

    @property
    def paths(self) -> list[str]:
        readings = self.readings.values() if isinstance(self.readings, dict) else [self.readings]
        paths = (self.subject, self.source, self.id, self.original, self.time, self.quality, self.variable, self.value)
        return [path for path in (*paths, *readings) if path]

    @property
    def reads_key(self) -> bool:
        return any(path.partition(".")[0] == "$key" for path in self.paths)

    @cached_property
    def reads_envelope(self) -> bool:
        """Whether its paths begin at Kafka Connect's envelope, and not at the payload inside."""
        return any(path.partition(".")[0] == "payload" for path in self.paths)

    @model_validator(mode="after")
    def _has_its_readings_one_way(self) -> Self:
        if (self.variable or self.value or self.names) and (self.readings or not (self.variable and self.value)):
            raise ValueError("an input has either readings, or variable and value, which names may go with")
        return self
