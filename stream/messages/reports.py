"""What goes in: a report as it is written, before any model has seen it."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import Annotated, Any, NamedTuple

import orjson
from pydantic import (
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    TypeAdapter,
    ValidationError,
    with_config,
)
from pydantic_core import from_json
from typing_extensions import TypedDict

from stream.messages.rejection import Rejection
from stream.messages.times import format_time

MAX_BYTES = 1 << 20
MAX_NAME = 1024

Text = Annotated[str, Field(min_length=1, max_length=MAX_NAME)]
Scalar = StrictStr | StrictInt | StrictFloat | StrictBool


@with_config(ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False))
class ReportFields(TypedDict, total=False):
    """A report holds exactly one of state, likelihood, value, readings, retract, retracts, level and close."""

    id: Text
    pir: Annotated[Text, Field(description="model, or model/subject. Optional when one model is loaded.")]
    time: Annotated[StrictInt | StrictStr | StrictFloat, Field(description="RFC 3339, or epoch in s, ms, µs or ns.")]
    source: Annotated[Text, Field(description="By default, the variable's name.")]
    variable: Text
    meta: Annotated[Any, Field(description="Your own data, echoed in the belief-update.")]
    state: Scalar | Annotated[list[Scalar], Field(min_length=1)]
    confidence: Annotated[float, Field(ge=0, le=1, description="The share of belief that `state` or `value` gets.")]
    likelihood: Annotated[dict[str, Annotated[float, Field(ge=0)]], Field(description="A weight per state.")]
    value: Annotated[Scalar, Field(description="A number, put into a state by the variable's bins.")]
    readings: Annotated[dict[str, Any], Field(description="A number, a state or null per variable.")]
    quality: Annotated[Scalar, Field(description="Unless it is good, the sensor has no reading now.")]
    retract: bool
    retracts: Annotated[Text, Field(description="The id of a report to withdraw.")]
    corrects: Annotated[Text, Field(description="The id of a report to withdraw, in whose place this one is posted.")]
    original: Annotated[Text, Field(description="Reports on a variable that share this are copies, and count once.")]
    level: Annotated[Text, Field(description="Pins a default or a channel at this level; `auto` releases it.")]
    close: bool


class Row(NamedTuple):
    """A report from a table, which needs no decoding."""

    time: int  # nanoseconds
    fields: dict[str, Any]  # a report's other fields

    def as_json(self) -> bytes:
        return orjson.dumps({"time": format_time(self.time), **self.fields})


KINDS = ("state", "likelihood", "value", "readings", "retract", "retracts", "level", "close")
FIELDS = frozenset(ReportFields.__annotations__)
_validate = TypeAdapter(ReportFields).validator.validate_python


def parse_json(payload: bytes) -> Any:
    if len(payload) > MAX_BYTES:
        raise Rejection("too-large", f"A report may have {MAX_BYTES >> 20} MiB.")
    try:
        return from_json(payload)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise Rejection("too-large", "A report may be nested 200 levels deep.") from None
        raise Rejection("malformed", f"Not JSON: {error}.") from None


def read_fields(data: object, ignore: Callable[[str], None]) -> ReportFields:
    """Check the fields' types. A null field counts as absent, and `ignore` is told of each unknown one."""
    if not isinstance(data, dict):
        raise Rejection("malformed", "A report is a JSON object.")
    if not FIELDS.issuperset(data) or None in data.values():
        data = _known(data, ignore)
    try:
        fields: ReportFields = _validate(data)
    except ValidationError as failure:
        raise _rejection(failure) from None
    return fields


def _known(data: dict[str, object], ignore: Callable[[str], None]) -> dict[str, object]:
    known = {}
    for name, value in data.items():
        field = name.strip().lower()
        if field not in FIELDS:
            ignore(name)
        elif field in known:
            raise Rejection("malformed", f"The field {field!r} is given twice.")
        elif value is not None:
            known[field] = value
    return known


def near_miss(name: str) -> str | None:
    """The field that this is probably a misspelling of. Too many real names are close to those left out."""
    return next(iter(get_close_matches(name.lower(), FIELDS - {"id", "pir", "quality"}, n=1, cutoff=0.8)), None)


def _rejection(failure: ValidationError) -> Rejection:
    error = failure.errors()[0]
    field, *inner = map(str, error["loc"])
    if error["type"] == "string_too_long":
        return Rejection("too-large", f"{field} may have {MAX_NAME} characters.")
    if field in ("time", "state", "value", "quality"):
        return Rejection("malformed", f"{field} should be text or a finite number, not {error['input']!r:.80}.")
    cause = error["msg"].removeprefix("Input ").removeprefix("String ")
    return Rejection("malformed", f"{'.'.join([field, *inner])} {cause}, not {error['input']!r:.80}.")
