"""A report on its way in: the envelope that it came in, and what is left once it has been bound to a model."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from stream.assess.address import Claim
from stream.messages.events import Cause
from stream.messages.rejection import Rejection
from stream.messages.reports import Row
from stream.model import Model

ContentType = Literal["json", "row", "order"]
"""An order comes from a PIR's fleet, and was never decoded."""


class Arrival(NamedTuple):
    """How a report reached a live service."""

    now: int
    """The wall clock."""
    stamp: int | None = None
    """The record's own time, which a report without one takes."""
    topic: str | None = None
    key: bytes | None = None

    @property
    def time(self) -> int:
        """When it first reached the service or its broker. In a backlog that is long before `now`."""
        return min(self.stamp, self.now) if self.stamp else self.now


class Envelope(Struct, frozen=True, gc=False):
    """One record of input, not yet decoded."""

    origin: str
    """Where it stood in the input."""
    content: Any
    content_type: ContentType = "json"
    arrival: Arrival | None = None
    """None in a recorded log."""

    @property
    def topic(self) -> str | None:
        return self.arrival.topic if self.arrival else None

    @property
    def key(self) -> bytes | None:
        return self.arrival.key if self.arrival else None

    @property
    def payload(self) -> bytes:
        """The content as a rejection shows it."""
        content: bytes | Row = self.content
        return content.as_json() if isinstance(content, Row) else content


class Report(Struct, frozen=True):
    """A report that is ready to be assessed."""

    envelope: Envelope
    id: str
    pir: str
    model: Model
    time: int
    """When it counts as made. That is its arrival if it is dated later, or if its source's clock is not to be used."""
    cause: Cause
    claims: Sequence[Claim]
    rejections: Sequence[Rejection] = ()
    """Of those of its readings that cannot be used."""
    meta: Any = None
    dated: int | None = None
    """The time that it states, if it states one."""
    withdraws: str | None = None
    """The id of the report that it retracts or corrects."""
    skew: int | None = None
    """How far a live report is dated after its arrival."""
    pattern: str | None = None
    """Of subjects, for an override of many PIRs. Its `pir` is then the name of their fleet."""


class Unusable(Struct, frozen=True):
    """A report of which nothing can be used, with as much of its identity as could be told."""

    envelope: Envelope
    id: str
    rejections: Sequence[Rejection]
    pir: str | None = None
    model: Model | None = None
    time: int = 0

    @classmethod
    def instead_of(cls, report: "Report | Unusable", rejection: Rejection) -> "Unusable":
        return cls(report.envelope, report.id, (rejection,), report.pir, report.model, report.time)
