"""Decode a record, find the models that it is for, and bind it to each."""

from collections.abc import Callable, Mapping
from typing import Any

from stream.assess.compiled import Compiled
from stream.assess.intake.bind import Binder
from stream.assess.intake.connect import unwrapped
from stream.assess.intake.decode import DECODERS, Message, Payload, envelope_of
from stream.assess.intake.mapping import is_report, lacks_readings, translate
from stream.assess.report import Arrival, Envelope, Report, Unusable
from stream.messages.rejection import Rejection
from stream.messages.spelling import listed
from stream.model.settings import Input


class Reader:
    def __init__(self, models: Mapping[str, Compiled], max_ahead: int, read_time: Callable[[str | float], int]) -> None:
        self._binder = Binder(models, max_ahead, read_time)
        self.warn = self._binder.warn
        self._mapped = [(each, each.model.input) for each in models.values() if each.model.input]

    def read(self, payload: Payload, origin: str, arrival: Arrival | None) -> list[Report | Unusable]:
        envelope = None
        try:
            envelope = envelope_of(payload, origin, arrival)
            message = DECODERS[envelope.content_type](envelope.content)
            data = unwrapped(message.data)
        except Rejection as rejection:
            return [Unusable(envelope or Envelope(origin, b""), origin, (rejection,))]
        if data is not message.data and data is None:  # a tombstone in an envelope
            return []
        if self._mapped and envelope.content_type != "row":
            reports = self._of_a_feed(envelope, data, message.data)
            if reports is not None:
                return reports
        return [self._binder.bind(envelope, message if data is message.data else Message(data), origin)]

    def _of_a_feed(self, envelope: Envelope, data: Any, wrapped: Any) -> list[Report | Unusable] | None:
        """A report for each model whose feed this belongs to, and for each metric of a Telegraf batch.

        None if it belongs to no feed. `wrapped` is the `data` in Kafka Connect's envelope, if it came in one.
        """
        topic = envelope.topic
        named = [each for each in self._mapped if topic and topic == each[1].topic]
        batch = data.get("metrics") if isinstance(data, dict) and len(data) == 1 else None
        reports: list[Report | Unusable] = []
        is_mapped = False
        for position, message in enumerate(batch if isinstance(batch, list) else [data]):
            default_id = envelope.origin if message is data else f"{envelope.origin}#{position}"
            mapped = named or [
                each for each in self._mapped if not ((topic and each[1].topic) or is_report(message, each[1]))
            ]
            read = []
            for compiled, mapping in mapped:
                whole = wrapped if message is data and mapping.reads_envelope else message
                if named or len(mapped) == 1 or not lacks_readings(whole, mapping):
                    read += self._translated(envelope, whole, default_id, compiled, mapping)
            if mapped and not read:
                self._warn_of_nothing(mapped)
            is_mapped |= bool(mapped)
            # With no topic to say whose it is, it belongs to the models that can use it.
            reports += read if named else [each for each in read if isinstance(each, Report)] or read[:1]
        return reports if is_mapped else None

    def _translated(
        self, envelope: Envelope, message: object, default_id: str, compiled: Compiled, mapping: Input
    ) -> list[Report | Unusable]:
        """One report, or none if the message has no reading for this model."""
        try:
            fields = translate(message, envelope.key, compiled.model, mapping, compiled.spelling)
        except Rejection as rejection:
            return [Unusable(envelope, default_id, (rejection,), model=compiled.model)]
        report = fields and self._binder.bind(envelope, Message(fields), default_id, compiled.model)
        return [report] if report and (isinstance(report, Unusable) or report.claims) else []

    def _warn_of_nothing(self, mapped: list[tuple[Compiled, Input]]) -> None:
        for compiled, mapping in mapped:
            name = compiled.model.name
            if isinstance(mapping.readings, dict):
                lack = f"none of the paths in {name}'s input: {listed(mapping.readings.values())}"
            else:
                where = f" in {path}" if (path := mapping.variable or mapping.readings) else ""
                lack = f"no variable of {name}{where}: {listed(compiled.model.variables)}"
            self.warn(f"Some messages are passed over, since they have {lack}.")
