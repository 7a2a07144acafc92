"""What Kafka Connect's JSON converter writes: keys as JSON, and perhaps a schema in an envelope around each record."""

from base64 import b64decode
from contextlib import suppress
from decimal import Decimal
from typing import Any

from stream.messages.rejection import Rejection
from stream.messages.reports import parse_json

_DECIMAL = "org.apache.kafka.connect.data.Decimal"
_ENVELOPE = {"schema", "payload"}


def unwrapped(data: Any) -> Any:
    """The payload of an envelope. Anything else is left as it is."""
    if isinstance(data, dict) and len(data) == 2 and data.keys() == _ENVELOPE:
        schema = data["schema"]
        if schema is None or (isinstance(schema, dict) and "type" in schema):
            try:
                return _with_decimals(data["payload"], schema or {})
            except (ValueError, TypeError, KeyError, AttributeError, ArithmeticError):
                raise Rejection("malformed", "The envelope's payload does not fit its schema.") from None
    return data


def key_of(key: bytes) -> Any:
    """A key in JSON's quotes or braces is read as JSON, and any other is its text."""
    if key.startswith((b'"', b"{")):
        with suppress(Rejection):
            return unwrapped(parse_json(key))
    return key.decode(errors="backslashreplace")


def _with_decimals(value: Any, schema: dict[str, Any]) -> Any:
    """A decimal, such as a database's NUMERIC, is written as the bytes of its digits in base64."""
    if isinstance(value, str) and schema.get("name") == _DECIMAL:
        digits = int.from_bytes(b64decode(value, validate=True)[:100], signed=True)
        number = Decimal(digits).scaleb(-(scale := int(schema["parameters"]["scale"])))
        return float(number) if scale else digits
    if isinstance(value, dict) and schema.get("type") == "struct":
        fields = {field["field"]: field for field in schema.get("fields", ())}
        return {name: _with_decimals(each, fields.get(name, {})) for name, each in value.items()}
    return value
