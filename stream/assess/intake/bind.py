"""From a decoded message to a report: its PIR, its time and its claims."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import orjson

from stream.assess.compiled import Compiled
from stream.assess.intake.claims import read_claims
from stream.assess.intake.decode import Message
from stream.assess.report import Arrival, Envelope, Report, Unusable
from stream.messages.rejection import Rejection
from stream.messages.reports import ReportFields, near_miss, read_fields
from stream.messages.spelling import Spelling, listed
from stream.messages.times import SECOND, format_time
from stream.model import Model

MAX_META_BYTES = 64 << 10
_MAX_WARNINGS = 1000
_HARMLESS_SKEW = SECOND
_log = logging.getLogger(__name__)


class Binder:
    def __init__(self, models: Mapping[str, Compiled], max_ahead: int, read_time: Callable[[str | float], int]) -> None:
        self._models = models
        self._spelling = Spelling(models)
        self._max_ahead = max_ahead
        self._read_time = read_time
        self._warned: set[str] = set()
        self._near_miss = lru_cache(maxsize=_MAX_WARNINGS)(near_miss)
        self._routed = lru_cache(maxsize=1 << 12)(self._route)

    def bind(self, envelope: Envelope, message: Message, name: str, model: Model | None = None) -> Report | Unusable:
        """`name` is the report's default id. `model` is the one whose feed it came by, if it did."""
        try:
            fields = read_fields(message.data, self._ignore_field)
        except Rejection as rejection:
            return self._malformed(envelope, message.data, name, model, rejection)
        name, pir, time = fields.get("id", name), None, 0
        try:
            pir, compiled = self._routed(fields.get("pir"))
            model = compiled.model
            if "subject" in message.data and "/" not in pir:  # ignoring it would merge the subjects
                raise Rejection("malformed", f"A report has no field 'subject'. Write its pir as {pir}/SUBJECT.")
            dated = self._dated(fields, envelope.arrival) if message.time is None else message.time
            time = dated or 0
            meta = _checked_meta(fields["meta"]) if "meta" in fields else None
            cause, claims, rejections = read_claims(fields, compiled, self._ignore_reading)
            if arrival := envelope.arrival:
                by_arrival = compiled.takes_arrivals and any(each.address.settings.time == "arrival" for each in claims)
                time = arrival.time if dated is None or by_arrival else self._no_later_than(arrival, dated)
        except Rejection as rejection:
            return Unusable(envelope, name, (rejection,), pir, model, time)
        if rejections and not claims:
            return Unusable(envelope, name, rejections, pir, model, time)
        withdraws = fields.get("retracts") or fields.get("corrects")
        skew = None if arrival is None or dated is None else dated - arrival.time
        pattern = None
        if cause == "override" and "*" in (subject := pir.partition("/")[2]):
            pir, pattern = pir.removesuffix(subject), subject
        return Report(
            envelope, name, pir, model, time, cause, claims, rejections, meta, dated, withdraws, skew, pattern
        )

    def warn(self, message: str) -> None:
        """Once for each message."""
        if message not in self._warned and len(self._warned) < _MAX_WARNINGS:
            self._warned.add(message)
            _log.warning(message)

    def _malformed(self, envelope: Envelope, data: object, name: str, model: Model | None, why: Rejection) -> Unusable:
        """Its id and its PIR may be readable all the same."""
        pir = None
        if isinstance(data, dict):
            with suppress(Rejection):
                fields = read_fields({field: data.get(field) for field in ("id", "pir")}, self._ignore_field)
                name = fields.get("id", name)
                pir, compiled = self._routed(fields.get("pir"))
                model = compiled.model
        return Unusable(envelope, name, (why,), pir, model)

    def _route(self, pir: str | None) -> tuple[str, Compiled]:
        """A PIR's name as its model spells it, and that model."""
        if pir is None and len(self._models) > 1:
            raise Rejection(
                "unknown-pir", f"The report needs a pir, since there are several models: {listed(self._models)}."
            )
        written, slash, subject = (pir or next(iter(self._models))).partition("/")
        if (name := self._spelling.find(written)) is None:
            raise Rejection(
                "unknown-pir",
                f"A pir is model or model/subject, and {written!r} is none of the models: {listed(self._models)}.",
            )
        if slash and not subject:
            raise Rejection("malformed", f"The pir {pir!r} has an empty subject.")
        return name + slash + subject, self._models[name]

    def _dated(self, fields: ReportFields, arrival: Arrival | None) -> int | None:
        if "time" in fields:
            try:
                return self._read_time(fields["time"])
            except ValueError as error:
                raise Rejection("malformed", f"Unusable time: {str(error).rstrip('.')}.") from None
        if arrival is None:
            raise Rejection("malformed", "A recorded report needs a time.")
        return None

    def _no_later_than(self, arrival: Arrival, dated: int) -> int:
        """Nothing is observed after it has arrived. Believing a fast clock would expire the other sensors' reports."""
        if (ahead := dated - arrival.time) > self._max_ahead:
            raise Rejection(
                "future",
                f"The report is dated {format_time(dated)}, over {self._max_ahead / SECOND:g} s after it arrived. "
                "Set its source's clock, or give the source `time: arrival` in the model.",
            )
        return dated if ahead <= _HARMLESS_SKEW else arrival.time

    def _ignore_field(self, name: str) -> None:
        if meant := self._near_miss(name[:100]):
            raise Rejection("malformed", f"There is no field {name!r}. Did you mean {meant!r}?")
        self.warn(f"Ignoring the unknown field {name!r:.100}.")

    def _ignore_reading(self, model: str, name: str) -> None:
        self.warn(f"Skipping readings of {name!r:.100}, which is no variable of {model}.")


def _checked_meta(meta: object) -> Any:
    """It must be possible to write it out again."""
    try:
        written = orjson.dumps(meta)
    except TypeError as error:
        raise Rejection("malformed", f"meta cannot be echoed: {error}.") from None
    if len(written) > MAX_META_BYTES:
        raise Rejection("too-large", f"meta may have {MAX_META_BYTES >> 10} KiB.")
    return orjson.loads(written)
