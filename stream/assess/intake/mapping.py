"""A model's `input`: a feed's own JSON, turned into a report with `readings`."""

from collections.abc import Callable
from typing import Any

from pydantic_core import to_json

from stream.assess.intake.connect import key_of
from stream.messages.rejection import Rejection
from stream.messages.spelling import Spelling, fold
from stream.model import Model
from stream.model.settings import Input

_KINDS = frozenset({"variable", "readings", "retracts", "close"})


def is_report(message: object, mapping: Input) -> bool:
    """Where no topic tells them apart, whether this is a plain report and not one of the feed's messages."""
    if not isinstance(message, dict) or _KINDS.isdisjoint(message):
        return False
    if mapping.variable == "variable" and mapping.value in message and not isinstance(message.get("pir"), str):
        return False
    paths = [mapping.subject, mapping.time, *([mapping.readings] if isinstance(mapping.readings, str) else [])]
    named = [path for path in paths if path and not path.startswith("$key")]
    return (
        isinstance(message.get("pir"), str)  # anything else is a motion sensor's reading
        or "readings" not in message
        or any(_find(message, path, None) is None for path in named)
        or not named
    )


def lacks_readings(message: object, mapping: Input) -> bool:
    """Whether it has nothing at the path of the object of readings."""
    return isinstance(mapping.readings, str) and _find(message, mapping.readings, None) is None


def translate(
    message: object, key: bytes | None, model: Model, mapping: Input, variables: Spelling
) -> dict[str, Any] | None:
    """None if the message says nothing of any of the model's `variables`."""
    name = model.name
    if not isinstance(message, dict):
        raise Rejection("malformed", "A message is a JSON object.")

    def required(path: str) -> Any:
        if (value := _find(message, path, key)) is None:
            is_keyed = path == mapping.subject and path.startswith("$key")
            remedy = f' Away from Kafka, add "pir": "{name}/SUBJECT" to it.' if is_keyed else ""
            raise Rejection("malformed", f"The message has no {path}, which {name}'s input needs.{remedy}")
        return value

    quality = mapping.quality or (None if _is_a_reading("quality", model, mapping) else "quality")
    flag, has_pir = quality and _find(message, quality, key), str(message.get("pir")).startswith(f"{name}/")
    if isinstance(mapping.readings, dict):
        readings = {variable: _find(message, path, key) for variable, path in mapping.readings.items()}
    elif mapping.readings:
        readings = required(mapping.readings)
    elif mapping.variable and mapping.value:
        written = _find(message, mapping.variable, key)
        readings = {mapping.names.get(str(written), str(written)): _find(message, mapping.value, key)}
    else:
        is_a_sensor = not has_pir and message.get("pir") != name and "pir" in map(fold, model.variables)
        used = (
            None if is_a_sensor else "pir",
            mapping.subject,
            mapping.source,
            mapping.id,
            mapping.time or "time",
            quality,
        )
        readings = {field: value for field, value in message.items() if field not in used}
    if isinstance(readings, dict):
        for field, value in readings.items():
            if (value is not None or flag is not None) and variables.index(field) is not None:
                break
        else:
            return None
    pir = message["pir"] if has_pir else _pir(name, mapping.subject, required) if mapping.subject else name
    return {
        "pir": pir,
        "quality": flag,
        "readings": readings,
        "source": mapping.source and required(mapping.source),
        "time": _find(message, mapping.time or "time", key),
        "id": mapping.id and _find(message, mapping.id, key),
        "original": mapping.original and _find(message, mapping.original, key),
    }


def _pir(model: str, path: str, find: Callable[[str], Any]) -> str:
    if isinstance(subject := find(path), dict | list):
        raise Rejection("malformed", f"{path} should be text or a number, not {subject!r:.80}.")
    return f"{model}/{subject}"


def _is_a_reading(field: str, model: Model, mapping: Input) -> bool:
    if isinstance(mapping.readings, dict):
        return any(path.partition(".")[0] == field for path in mapping.readings.values())
    if mapping.variable:
        return field in (mapping.variable, mapping.value)
    return mapping.readings == field or (not mapping.readings and field in map(fold, model.variables))


def _whole_key(key: Any) -> Any:
    """A key of one field, as a database's usually is, is that field. One of several is its JSON."""
    if isinstance(key, str):
        return key
    if isinstance(key, dict) and len(key) == 1:
        (key,) = key.values()
    return to_json(key).decode() if isinstance(key, dict | list) else key


def _find(node: Any, path: str, key: bytes | None) -> Any:
    """The value at a dotted path, or None. A field's own name may have dots, and a number picks from a list."""
    if path == "$key":
        return _whole_key(key_of(key)) if key else None
    if path.startswith("$key."):
        node, path = key and key_of(key), path.removeprefix("$key.")
    while path:
        step, _, rest = path.partition(".")
        if isinstance(node, dict):
            node, path = (node[path], "") if path in node else (node.get(step), rest)
        elif isinstance(node, list) and step.isdecimal() and int(step) < len(node):
            node, path = node[int(step)], rest
        else:
            return None
    return node
