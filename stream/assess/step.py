"""One change to a PIR, on its way through the checks."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from stream.assess.address import Claim
from stream.assess.report import Report
from stream.assess.state import Channel
from stream.messages.events import Cause


class Step(Struct, frozen=True):
    """It gives one update. Without a report, time or a new model is the cause."""

    cause: Cause
    claims: Sequence[Claim] = ()
    """One for each channel or default that it touches."""
    report: Report | None = None
    withdrawn: Sequence[Channel] = ()
    """The reports that it retracts or corrects."""
    before: Mapping[str, float] | None = None
    """In a model with steps, the belief that each raised alert watches, as it was before this."""
    quiet: bool = False
    """Whether its update is sent only if a level or an alert changes."""
