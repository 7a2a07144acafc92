"""A fault stays with the record or the PIR that it is met on. That is set aside and logged, and the others go on."""

import logging
from collections.abc import Callable
from time import monotonic

from stream.assess import Arrival, Assessor, Envelope, NewerFormat, Report, StateError, Unusable
from stream.messages.events import Event
from stream.messages.rejection import Rejection

_RETRY_SECONDS = 60
_log = logging.getLogger(__name__)


def read_safely(
    assessor: Assessor, payload: bytes, origin: str, arrival: Arrival, place: object
) -> list[Report | Unusable]:
    """`place` tells an operator where to find the record."""
    try:
        return assessor.read(payload, origin, arrival)
    except Exception as error:
        return [Unusable(Envelope(origin, payload), origin, [blame(error, place)])]


def assess_safely(assessor: Assessor, report: Report | Unusable, place: object) -> list[Event]:
    """A step that fails leaves no trace in its PIR, so there is nothing to undo here."""
    try:
        return assessor.assess(report)
    except Exception as error:
        return assessor.assess(Unusable.instead_of(report, blame(error, place)))


def blame(error: Exception, place: object) -> Rejection:
    if isinstance(error, MemoryError):  # no fault of the record's
        raise error
    _log.error("A bug was met on the record at %s, which is rejected.", place, exc_info=error)
    return Rejection("malformed", f"The service failed on this record, through a bug of its own: {error!r:.300}.")


Publish = Callable[[list[Event]], object]


def restore_safely(assessor: Assessor, pir: str, state: bytes, place: object, publish: Publish) -> None:
    """Raises NewerFormat, since rejecting reports is no answer to a release that is too old."""
    try:
        publish(assessor.restore(pir, state))
    except (NewerFormat, MemoryError):
        raise
    except Exception as error:
        set_aside(assessor, pir, place, error)


def set_aside(assessor: Assessor, pir: str, place: object, error: Exception) -> None:
    """What is stored is left as it is, for an operator to look at."""
    is_known = isinstance(error, StateError)
    cause = f"{error!s:.300}" if is_known else f"The state of {pir} cannot be used: {error!r:.300}."
    remedy = "Its reports are rejected until `belief-stream state drop` removes it."
    _log.error("The PIR %r at %s is set aside. %s %s", pir, place, cause, remedy, exc_info=None if is_known else error)
    assessor.set_aside(pir, f"{cause} {remedy}")


class Ticker:
    """Moves PIRs' clocks on. One whose timer fails stays as it was, and is tried again a minute later."""

    def __init__(self, assessor: Assessor) -> None:
        self._assessor = assessor
        self._retry_at: dict[str, float] = {}

    @property
    def troubled(self) -> int:
        """How many PIRs are set aside, or have a timer that fails."""
        return len(self._assessor.damaged) + len(self._retry_at)

    def due(self, now: int) -> list[str]:
        due = self._assessor.due(now)
        if not self._retry_at:
            return due
        self._retry_at = {pir: self._retry_at[pir] for pir in due if pir in self._retry_at}
        return [pir for pir in due if self._retry_at.get(pir, 0) <= monotonic()]

    def tick(self, pir: str, now: int, publish: Publish) -> None:
        try:
            self._assessor.tick_one(pir, now, publish)
            self._retry_at.pop(pir, None)
        except MemoryError:
            raise
        except Exception:
            _log.exception("A timer of the PIR %r failed. The PIR stays as it was, and the others go on.", pir)
            self._retry_at[pir] = monotonic() + _RETRY_SECONDS
