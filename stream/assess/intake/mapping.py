"""A model's `input`: a feed's own JSON, turned into a report with `readings`."""

from typing import Any

from stream.messages.rejection import Rejection
from stream.messages.spelling import fold
from stream.model import Model
from stream.model.settings import Input

_KINDS = frozenset({"variable", "readings", "retracts", "close"})


def is_report(message: object, mapping: Input) -> bool:
    """Where no topic tells them apart, whether this is a plain report and not one of the feed's messages."""
    if not isinstance(message, dict) or _KINDS.isdisjoint(message):
        return False
    paths = [mapping.subject, mapping.time, *([mapping.readings] if isinstance(mapping.readings, str) else [])]
    named = [path for path in paths if path and path != "$key"]
    return (
        isinstance(message.get("pir"), str)  # anything else is a motion sensor's reading
        or "readings" not in message
        or any(_find(message, path, None) is None for path in named)
        or not named
    )


def translate(message: object, key: bytes | None, model: Model, mapping: Input) -> dict[str, Any]:
    name = model.name
    if not isinstance(message, dict):
        raise Rejection("malformed", "A message is a JSON object.")

    def required(path: str) -> Any:
        if (value := _find(message, path, key)) is None:
            remedy = (
                f' Away from Kafka, add "pir": "{name}/SUBJECT" to it.' if path == mapping.subject == "$key" else ""
            )
            raise Rejection("malformed", f"The message has no {path}, which {name}'s input needs.{remedy}")
        return value

    quality = mapping.quality or (None if _is_a_reading("quality", model, mapping) else "quality")
    report: dict[str, Any] = {"pir": name, "quality": quality and _find(message, quality, key)}
    if str(message.get("pir")).startswith(f"{name}/"):
        report["pir"] = message["pir"]
    elif mapping.subject:
        if isinstance(subject := required(mapping.subject), dict | list):
            raise Rejection("malformed", f"{mapping.subject} should be text or a number, not {subject!r:.80}.")
        report["pir"] = f"{name}/{subject}"
    if isinstance(mapping.readings, dict):
        report["readings"] = {variable: _find(message, path, key) for variable, path in mapping.readings.items()}
    elif mapping.readings:
        report["readings"] = required(mapping.readings)
    else:
        is_a_sensor = report["pir"] != message.get("pir") and "pir" in map(fold, model.variables)
        used = (
            None if is_a_sensor else "pir",
            mapping.subject,
            mapping.source,
            mapping.id,
            mapping.time or "time",
            quality,
        )
        report["readings"] = {field: value for field, value in message.items() if field not in used}
    if mapping.source:
        report["source"] = required(mapping.source)
    report["time"] = _find(message, mapping.time or "time", key)
    report["id"] = mapping.id and _find(message, mapping.id, key)
    return report


def _is_a_reading(field: str, model: Model, mapping: Input) -> bool:
    if isinstance(mapping.readings, dict):
        return any(path.partition(".")[0] == field for path in mapping.readings.values())
    return mapping.readings == field or (not mapping.readings and field in map(fold, model.variables))


def _find(node: Any, path: str, key: bytes | None) -> Any:
    """The value at a dotted path, or None. A field's own name may have dots, and a number picks from a list."""
    if path == "$key":
        return key.decode(errors="backslashreplace") if key else None
    while path:
        step, _, rest = path.partition(".")
        if isinstance(node, dict):
            node, path = (node[path], "") if path in node else (node.get(step), rest)
        elif isinstance(node, list) and step.isdecimal() and int(step) < len(node):
            node, path = node[int(step)], rest
        else:
            return None
    return node
