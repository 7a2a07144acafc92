"""What the HTTP API and the delivery of alerts need from either form of the service."""

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, Protocol

from stream.assess import Assessor, SourceRecord, Summary
from stream.messages.events import AlertEvent, Event, RejectedReport
from stream.service.metrics import Metrics

OLDEST = "0"
"""The cursor before the oldest event that is kept."""


class Unavailable(Exception):
    """The service cannot answer now, and the request may be tried again. The message says why."""


class Page(NamedTuple):
    """A stretch of the stream of events. A cursor is one line of ASCII that says where a reader stands."""

    events: list[tuple[str, Event]]
    """Each with the cursor just after it."""
    cursor: str
    """The cursor after the whole stretch, which may hold none of the events that were asked for."""
    lost: bool = False
    """Whether events before these are no longer kept, or the reader's cursor was not one of this stream's."""


class Backend(Protocol):
    """Everything runs on one event loop, and shows only what is durable. Any coroutine may raise Unavailable."""

    metrics: Metrics

    @property
    def ready(self) -> bool:
        """Whether reports are being assessed."""

    async def submit(self, payloads: Sequence[bytes], key: str | None = None) -> list[tuple[int, RejectedReport]]:
        """Make the reports durable. Returns the rejections, each with its report's position in `payloads`.

        A `key` is the same for a request and its retries, and for no other.
        """

    async def view(self, pir: str) -> Assessor | None:
        """An assessor that holds the PIR, to be read before the next `await`; None if there is no such PIR."""

    async def summaries(self) -> list[Summary]:
        """A line for every PIR and fleet, whichever worker serves it."""

    async def sources(self) -> list[SourceRecord]:
        """Of every model."""

    async def history(self, pir: str, limit: int) -> list[Event]:
        """The PIR's latest events, oldest first, as far as they are still kept."""

    def follow(self, after: str | None, pir: str | None = None) -> AsyncGenerator[Page, None]:
        """Events from just after the cursor, or else from now. The first page comes at once."""

    def alerts(self) -> AsyncIterator[list[AlertEvent]]:
        """The `alert` events of the PIRs that this process serves, once they are durable."""

    def firing(self) -> list[AlertEvent]:
        """A `firing` event for each alert in force on the PIRs that this process serves."""


Companions = Callable[[Backend], AbstractAsyncContextManager[object]]
"""What runs beside a backend for as long as it serves: HTTP, and the delivery of alerts."""
