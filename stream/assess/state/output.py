"""What a PIR has told the world."""

from collections.abc import Collection, Sequence
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from stream.assess.address import Key
from stream.messages.events import Cause, Reading, RevisedDefault
from stream.model.settings import Publish

_KEPT_REVISIONS = 16
_Count = Annotated[int, Meta(ge=0, le=2**53)]
"""Stored state with any other is damaged."""


class Outcome(Struct, frozen=True, array_like=True):
    """What a step's update says that cannot be worked out again."""

    cause: Cause
    report: str | None
    readings: list[Reading]
    meta: Any
    conflict: float
    lead: Sequence[float]
    """The probabilities of the first watched variable, or its beliefs."""


class Sent(Struct, frozen=True, array_like=True, gc=False):
    """An update that was sent."""

    sequence: _Count = 0
    time: int = 0
    numbers: Sequence[float] = ()
    """Under `publish`, every watched number."""
    no_data: Sequence[str] = ()
    """Under `publish`, the alerts that lacked data."""


class Output(Struct):
    sequence: _Count = 0
    """Of the latest event."""
    latest: Outcome | None = None
    """Of the latest step, whether or not its update was sent."""
    sent: Sent = Sent()
    revisions: tuple[RevisedDefault, ...] = ()
    """The latest revision, after the earlier ones that are still in force."""
    steps: int = 0
    """How many it has taken. It orders things that happen at the same time."""

    @property
    def is_open(self) -> bool:
        """False before a PIR's first step, and while it is closed."""
        return self.latest is not None and self.latest.cause != "close"

    def is_news(self, policy: Publish, now: int, numbers: Sequence[float], no_data: Sequence[str]) -> bool:
        sent = self.sent
        if len(sent.numbers) != len(numbers) or not sent.time or [*sent.no_data] != no_data:
            return True
        if policy.every is not None and now - sent.time >= policy.every:
            return True
        if policy.change is None:
            return policy.every is None
        moved = max((abs(new - old) for new, old in zip(numbers, sent.numbers, strict=True)), default=0)
        return moved > 0 and moved >= policy.change - 1e-12

    def note_step(self, outcome: Outcome) -> None:
        self.latest, self.steps = outcome, self.steps + 1

    def next_sequence(self) -> int:
        self.sequence += 1
        return self.sequence

    def skip_to(self, sequence: int) -> None:
        self.sequence = max(self.sequence, sequence)

    def note_update(self, now: int, numbers: Sequence[float], no_data: Sequence[str]) -> None:
        self.sequence += 1
        self.sent = Sent(self.sequence, now, numbers, no_data)

    def note_revision(self, latest: RevisedDefault, revised: Collection[Key]) -> None:
        """Keep it, with the newest revision that accounts for each of the others that are `revised`."""
        kept: list[RevisedDefault] = []
        unexplained = set(revised)
        for revision in (latest, *reversed(self.revisions)):
            keys = [(change["source"], change["variable"]) for change in revision["changes"]]
            if not kept or not unexplained.isdisjoint(keys):
                kept.append(revision)
                unexplained.difference_update(keys)
        self.revisions = tuple(reversed(kept[:_KEPT_REVISIONS]))

    def note_watch(self, lead: Sequence[float]) -> None:
        """Other variables are watched now, so the numbers that were kept are not theirs."""
        self.latest, self.sent = self.latest and replace(self.latest, lead=lead), replace(self.sent, numbers=())

    def forget_revisions(self) -> None:
        self.revisions = ()
