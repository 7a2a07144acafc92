"""The things that have a level, and what a report can claim of one."""

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

from stream.model import Variable
from stream.model.settings import Source
from stream.model.variable import Confusion

Key = tuple[str | None, str]
"""What has a level: a channel (source, variable), or a declared default (None, variable)."""

CHANNEL_LEVELS = ("trusted", "discounted", "ignored")
TRUSTED, DISCOUNTED, IGNORED = range(3)
RETRACTED = '{"retract":true}'


class Address(Struct, frozen=True, eq=False):
    """What the model says of a channel. All PIRs share it."""

    key: Key
    source: str
    variable: Variable
    settings: Source
    start: int
    """The level at which it starts."""
    ttl: int | None
    likelihood_of: Callable[[str], Sequence[float]]
    """Reads a report's content."""
    errors: Confusion | None = None
    """What it counts for when discounted, in place of its source's reliability."""

    @property
    def reliability(self) -> float:
        return self.errors.reliability if self.errors else self.settings.reliability

    @property
    def is_checked_across_pirs(self) -> bool:
        """Not if its entry is for `any_source` of a variable, as `learn` writes them: each subject has its own."""
        return bool(self.settings.health) and not self.settings.any_source

    def counted(self, likelihood: Sequence[float] | None, level: int) -> Sequence[float] | None:
        """What a report with this likelihood counts as, at a level."""
        if likelihood is None or level == IGNORED:
            return None
        if level == DISCOUNTED and self.errors:
            return self.errors.of_truth(likelihood)
        if level == DISCOUNTED:
            reliability = self.settings.reliability
            return [1.0 if weight == 1 else reliability * weight + (1 - reliability) for weight in likelihood]
        return likelihood


class Claim(Struct, frozen=True, gc=False):
    """What a report says on one channel: a likelihood, or else that it has no reading, a retraction or an override."""

    key: Key
    address: Address
    content: str
    """As JSON, by the names of states, so that it keeps its meaning when the model changes."""
    likelihood: Sequence[float] | None = None
    value: float | None = None
    pin: int | None = None
    invalid: str | None = None
    """What was sent in place of a measurement."""
    original: str | None = None
    """What it is a copy of. The content has it too."""
    discredited: int | Literal[False] | None = None
    """In an order from the fleet: since when the channel is set aside, or False once it no longer is."""


def channel_name(source: str, variable: str) -> str:
    return f"the source of {variable}" if source == variable else f"{source} on {variable}"
