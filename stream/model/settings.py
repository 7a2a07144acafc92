"""The parts of a model file that are used just as they are written."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from stream.messages.spelling import matches
from stream.model.health import UNCALIBRATED, Checks, Health
from stream.model.section import Duration, Name, Probability, Section

Policy = Annotated[Literal["guarded", "eager"], BeforeValidator(lambda word: str(word).lower())]


class Source(Section):
    """How far a source is believed, and for how long."""

    reliability: Probability = 0.9
    trusted: bool = True
    """Whether it is taken at its word until a conflict. False by default where `reliability` is stated."""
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


class Input(Section):
    """How a topic's own JSON maps onto reports. Each path is dotted; `$key` is the record's key."""

    topic: str | None = None
    subject: str | None = None
    source: str | None = None
    id: str | None = None
    time: str | None = None
    quality: str | None = None
    """The path of a flag that says whether the readings are good. By default, the field `quality`."""
    readings: str | dict[str, str] | None = None
    """The path of an object of readings, or a path per variable. By default, the message's own fields."""
