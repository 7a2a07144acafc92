"""The requests that one commit answers."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from stream.assess import Arrival, Assessor, Report, Unusable
from stream.messages.events import Event
from stream.messages.times import SECOND
from stream.service.bugs import assess_safely, read_safely
from stream.service.embedded.store import Receipt

TURN_SECONDS = 0.02

T = TypeVar("T")


@dataclass
class Submission:
    payloads: Sequence[bytes]
    key: str | None
    arrived: int
    answer: asyncio.Future[Receipt]
    receipt: Receipt = field(default_factory=list)


class GroupCommit:
    def __init__(self, submissions: list[Submission]) -> None:
        self._submissions = submissions
        self.keys = {submission.key for submission in submissions if submission.key}
        self.assessed = 0
        self.receipts: dict[str, Receipt] = {}
        """The answers to keep, by key."""

    async def assess(self, assessor: Assessor, known: dict[str, Receipt]) -> AsyncIterator[list[Event]]:
        """Each report's events. Retries are not assessed, and get the answer that is `known` for their key."""
        reports: list[tuple[Report | Unusable, Receipt, int]] = []
        for submission in self._submissions:
            key = submission.key
            if key and (key in known or key in self.receipts):
                submission.receipt = known[key] if key in known else self.receipts[key]
                continue
            if key:
                self.receipts[key] = submission.receipt
            request, arrival = (key or secrets.token_hex(6))[:12], Arrival(submission.arrived)
            async for index, payload in in_turns(enumerate(submission.payloads)):
                origin = f"http:{request}:{index}"
                for report in read_safely(assessor, payload, origin, arrival, origin):
                    reports.append((report, submission.receipt, index))
        self.assessed = len(reports)
        async for report, receipt, index in in_turns(reports):
            events = assess_safely(assessor, report, report.envelope.origin)
            receipt += [(index, event) for event in events if event["type"] == "rejected-report"]
            yield events

    def latency(self) -> float | None:
        """How many seconds the oldest request has waited."""
        return (time.time_ns() - self._submissions[0].arrived) / SECOND if self._submissions else None

    def answer(self) -> None:
        for submission in self._submissions:
            if not submission.answer.done():
                submission.answer.set_result(submission.receipt)

    def fail(self, error: Exception) -> None:
        for submission in self._submissions:
            if not submission.answer.done():
                submission.answer.set_exception(error)


async def in_turns(items: Iterable[T]) -> AsyncIterator[T]:
    """The items, with pauses in which a long batch lets health checks and readers be served."""
    due = time.monotonic() + TURN_SECONDS
    for item in items:
        yield item
        if time.monotonic() > due:
            await asyncio.sleep(0)
            due = time.monotonic() + TURN_SECONDS
