"""A source's `health` setting: which checks run on its channels, and their limits."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from stream.model.section import Section


def _rising(band: tuple[float, float]) -> tuple[float, float]:
    if band[0] > band[1]:
        raise ValueError("the lower end comes first")
    return band


Band = Annotated[tuple[float, float], AfterValidator(_rising)]
Readings = Annotated[int, Field(ge=1)]
Amount = Annotated[float, Field(gt=0)]


class Checks(Section):
    """A check runs only where its limit is given. Amounts are in the sensor's own unit."""

    stuck_after: Annotated[int, Field(ge=2)] | Literal["auto"] | None = None
    """It is stuck after this many equal readings in a row. `auto` takes a cautious limit from its own past."""
    frozen_after: Annotated[int, Field(ge=2)] | None = None
    """The same, where it came to that reading by a step larger than `jitter`."""
    rests: tuple[Band, ...] = ()
    """Bands, each [low, high], in which it may stay constant for any length of time."""
    jitter: Amount | None = None
    """It is noisy while its average step between readings is above this."""
    window: Readings = 1
    """How many readings are averaged into its level, for `jump` and `range`."""
    jump: Amount | None = None
    """It is drifting once its level has quickly moved this far, until it moves back."""
    settles_after: Readings = 600
    """After this many readings, the level that it jumped to is accepted."""
    range: Band | None = None
    """It is drifting while its level is outside [low, high]."""
    deviation: Amount | None = None
    """A number is faulty while it is on average this many standard deviations from what the others imply."""
    judged_within: tuple[float | None, float | None] = (None, None)
    """[low, high], of which either may be null. A reading outside is never charged with passing `deviation`."""
    outvoted_after: Readings | None = None
    """It is outvoted after this many readings that the other sensors contradict."""
    tolerance: Annotated[float, Field(ge=0)] = 0
    """A reading this near to a bin that the other sensors allow is not contradicted."""

    def judges(self, value: float) -> bool:
        low, high = self.judged_within
        return (low is None or low <= value) and (high is None or value <= high)


UNCALIBRATED = Checks(stuck_after="auto", outvoted_after=30)
"""What `health: true` stands for. Without history, no number is known to be too rough or too far."""


def _flag_or_checks(value: object) -> object:
    """Choose the union's side here, so that a mistake gets one message and not one for each side."""
    if isinstance(value, dict):
        return Checks.model_validate(value)
    if isinstance(value, Checks) or str(value).lower() in ("true", "false", "yes", "no", "on", "off"):
        return value
    raise ValueError(f"it must be true, false, or a map with any of {', '.join(Checks.model_fields)}")


Health = Annotated[bool | Checks, BeforeValidator(_flag_or_checks)]
