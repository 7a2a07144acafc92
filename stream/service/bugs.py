"""A bug that one record sets off must not stop the others. The record is rejected, and the traceback is logged."""

import logging

from stream.assess import Arrival, Assessor, Envelope, Report, Unusable
from stream.messages.events import Event
from stream.messages.rejection import Rejection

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
