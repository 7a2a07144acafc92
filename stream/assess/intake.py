"""From a payload to the reports in it, each with its PIR, time and claims. No PIR's state takes part."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import Any

import orjson

from stream.assess.claims import read_claims
from stream.assess.compiled import Compiled
from stream.assess.mapping import is_report, translate
from stream.assess.report import Arrival, Report
from stream.messages.rejection import Rejection
from stream.messages.reports import ReportFields, Row, near_miss, parse_json, read_fields
from stream.messages.spelling import Spelling, listed
from stream.messages.times import SECOND, format_time
from stream.model.settings import Input

MAX_META_BYTES = 64 << 10
_MAX_WARNINGS = 1000
_log = logging.getLogger(__name__)

Payload = bytes | str | Row | Mapping[str, Any]


class Intake:
    def __init__(self, models: Mapping[str, Compiled], max_ahead: int, read_time: Callable[[str | float], int]) -> None:
        self._models = models
        self._spelling = Spelling(models)
        self._mapped = [(each, each.model.input) for each in models.values() if each.model.input]
        self._max_ahead = max_ahead
        self._read_time = read_time
        self._warned: set[str] = set()
        self._near_miss = lru_cache(maxsize=_MAX_WARNINGS)(near_miss)
        self._routed = lru_cache(maxsize=1 << 12)(self._route)

    def read(self, payload: Payload, origin: str, arrival: Arrival | None) -> list[Report]:
        report = Report(origin, b"", origin)
        try:
            report.payload = payload if isinstance(payload, bytes) else _encoded(payload)
            data = parse_json(report.payload)
            if self._mapped and (translated := self._translate(report, data, arrival)):
                return translated
            self._fill(report, data, arrival)
        except Rejection as rejection:
            report.rejections = (rejection,)
        return [report]

    def _translate(self, record: Report, data: Any, arrival: Arrival | None) -> list[Report]:
        """A report for each model whose feed this belongs to, and for each metric of a Telegraf batch."""
        topic = arrival and arrival.topic
        named = [(compiled, mapping) for compiled, mapping in self._mapped if topic and topic == mapping.topic]
        batch = data.get("metrics") if isinstance(data, dict) and len(data) == 1 else None
        reports = []
        for position, message in enumerate(batch if isinstance(batch, list) else [data]):
            default_id = record.origin if message is data else f"{record.origin}#{position}"
            guessed = [
                (compiled, mapping)
                for compiled, mapping in self._mapped
                if not (named or (topic and mapping.topic) or is_report(message, mapping))
            ]
            read = [
                self._mapped_report(replace(record, id=default_id, compiled=compiled), message, mapping, arrival)
                for compiled, mapping in named or guessed
            ]
            # With no topic to say whose it is, it belongs to the models that can use it.
            usable = [each for each in read if each.claims] or [each for each in read if each.cause][:1] or read[:1]
            reports += read if named else usable
        return reports

    def _mapped_report(self, report: Report, message: object, mapping: Input, arrival: Arrival | None) -> Report:
        assert report.compiled
        name = report.compiled.model.name
        try:
            self._fill(report, translate(message, arrival.key if arrival else None, name, mapping), arrival)
        except Rejection as rejection:
            report.rejections = (rejection,)
        if isinstance(mapping.readings, dict) and report.cause and not report.claims:
            self._warn(f"Some messages have none of the paths in {name}'s input: {listed(mapping.readings.values())}.")
        return report

    def _fill(self, report: Report, data: Any, arrival: Arrival | None) -> None:
        try:
            fields = read_fields(data, self._ignore_field)
        except Rejection:
            self._identify(report, data)
            raise
        if "id" in fields:
            report.id = fields["id"]
        report.pir, compiled = self._routed(fields.get("pir"))
        report.compiled = compiled
        if "subject" in data and "/" not in report.pir:  # ignoring it would merge the subjects
            raise Rejection("malformed", f"A report has no field 'subject'. Write its pir as {report.pir}/SUBJECT.")
        report.time = self._time(fields, arrival)
        if arrival:
            report.heard, report.timed = arrival.now, "time" in fields
        if "meta" in fields:
            report.meta = _checked_meta(fields["meta"])
        read_claims(report, fields, compiled, self._ignore_reading)

    def _identify(self, report: Report, data: object) -> None:
        """Name a malformed report and its PIR, as far as they can be told."""
        if isinstance(data, dict):
            with suppress(Rejection):
                fields = read_fields({name: data.get(name) for name in ("id", "pir")}, self._ignore_field)
                report.id = fields.get("id", report.id)
                report.pir, report.compiled = self._routed(fields.get("pir"))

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

    def _time(self, fields: ReportFields, arrival: Arrival | None) -> int:
        if "time" in fields:
            try:
                time = self._read_time(fields["time"])
            except ValueError as error:
                raise Rejection("malformed", f"Unusable time: {str(error).rstrip('.')}.") from None
        elif arrival:
            time = arrival.now if arrival.stamp is None else arrival.stamp
        else:
            raise Rejection("malformed", "A recorded report needs a time.")
        if arrival and time > arrival.now + self._max_ahead:
            ahead = f"over {self._max_ahead / SECOND:g} s ahead of this service's clock"
            raise Rejection("future", f"The report is dated {format_time(min(time, 2**63))}, {ahead}.")
        return time

    def _ignore_field(self, name: str) -> None:
        if meant := self._near_miss(name[:100]):
            raise Rejection("malformed", f"There is no field {name!r}. Did you mean {meant!r}?")
        self._warn(f"Ignoring the unknown field {name!r:.100}.")

    def _ignore_reading(self, model: str, name: str) -> None:
        self._warn(f"Skipping readings of {name!r:.100}, which is no variable of {model}.")

    def _warn(self, message: str) -> None:
        if message not in self._warned and len(self._warned) < _MAX_WARNINGS:
            self._warned.add(message)
            _log.warning(message)


def _encoded(payload: str | Row | Mapping[str, Any]) -> bytes:
    if isinstance(payload, Row):
        return payload.as_json()
    if isinstance(payload, str):
        return payload.encode(errors="surrogatepass")
    try:
        return orjson.dumps(payload, _plain, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise Rejection("malformed", f"Not JSON: {error}.") from None


def _plain(value: object) -> object:
    """orjson takes a dict and a datetime, but not their kin, such as pandas' Timestamp."""
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError


def _checked_meta(meta: object) -> Any:
    """It must be possible to write it out again."""
    try:
        written = orjson.dumps(meta)
    except TypeError as error:
        raise Rejection("malformed", f"meta cannot be echoed: {error}.") from None
    if len(written) > MAX_META_BYTES:
        raise Rejection("too-large", f"meta may have {MAX_META_BYTES >> 10} KiB.")
    return orjson.loads(written)
