"""Decode a record, find the models that it is for, and bind it to each."""

from collections.abc import Callable, Mapping
from typing import Any

from stream.assess.compiled import Compiled
from stream.assess.intake.bind import Binder
from stream.assess.intake.decode import DECODERS, Message, Payload, envelope_of
from stream.assess.intake.mapping import is_report, translate
from stream.assess.report import Arrival, Envelope, Report, Unusable
from stream.messages.rejection import Rejection
from stream.messages.spelling import listed
from stream.model import Model


class Reader:
    def __init__(self, models: Mapping[str, Compiled], max_ahead: int, read_time: Callable[[str | float], int]) -> None:
        self._binder = Binder(models, max_ahead, read_time)
        self.warn = self._binder.warn
        self._mapped = [(each.model, each.model.input) for each in models.values() if each.model.input]

    def read(self, payload: Payload, origin: str, arrival: Arrival | None) -> list[Report | Unusable]:
        envelope = None
        try:
            envelope = envelope_of(payload, origin, arrival)
            message = DECODERS[envelope.content_type](envelope.content)
        except Rejection as rejection:
            return [Unusable(envelope or Envelope(origin, b""), origin, (rejection,))]
        if self._mapped and envelope.content_type != "row" and (reports := self._of_a_feed(envelope, message.data)):
            return reports
        return [self._binder.bind(envelope, message, origin)]

    def _of_a_feed(self, envelope: Envelope, data: Any) -> list[Report | Unusable]:
        """A report for each model whose feed this belongs to, and for each metric of a Telegraf batch."""
        topic = envelope.topic
        named = [model for model, mapping in self._mapped if topic and topic == mapping.topic]
        batch = data.get("metrics") if isinstance(data, dict) and len(data) == 1 else None
        reports: list[Report | Unusable] = []
        for position, message in enumerate(batch if isinstance(batch, list) else [data]):
            default_id = envelope.origin if message is data else f"{envelope.origin}#{position}"
            models = named or [
                model
                for model, mapping in self._mapped
                if not ((topic and mapping.topic) or is_report(message, mapping))
            ]
            read = [self._translated(envelope, message, default_id, model) for model in models]
            # With no topic to say whose it is, it belongs to the models that can use it.
            usable = [each for each in read if isinstance(each, Report)]
            reports += read if named else [each for each in usable if each.claims] or usable[:1] or read[:1]
        return reports

    def _translated(self, envelope: Envelope, message: object, default_id: str, model: Model) -> Report | Unusable:
        assert model.input
        try:
            fields = translate(message, envelope.key, model, model.input)
        except Rejection as rejection:
            return Unusable(envelope, default_id, (rejection,), model=model)
        report = self._binder.bind(envelope, Message(fields), default_id, model)
        if isinstance(paths := model.input.readings, dict) and isinstance(report, Report) and not report.claims:
            self.warn(f"Some messages have none of the paths in {model.name}'s input: {listed(paths.values())}.")
        return report
