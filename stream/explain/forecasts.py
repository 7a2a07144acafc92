"""What is expected at a later time, if nothing more is observed."""

from collections.abc import Sequence

from stream.assess import Assessor
from stream.explain.inquiry import Inquiry, Unexplainable
from stream.explain.types import Forecast
from stream.messages.times import SECOND, format_time, parse_duration

_END_OF_DATES = 253_402_300_800 * SECOND
"""The year 10000."""


def forecast(assessor: Assessor, pir: str, ahead: str, variables: Sequence[str] | None = None) -> Forecast:
    """These variables, by default the watched ones, a duration such as `2h` after the PIR's clock."""
    return forecast_of(Inquiry(assessor, pir, variables), ahead)


def forecast_of(inquiry: Inquiry, ahead: str) -> Forecast:
    if (timing := inquiry.model.timing) is None:
        raise Unexplainable(f"{inquiry.model.name} has no steps of time to look ahead by. Give it one: `step: 10m`.")
    try:
        time = inquiry.pir.time + parse_duration(ahead)
    except ValueError as error:
        raise Unexplainable(f"Cannot look ahead: {error}.") from None
    if time >= _END_OF_DATES:
        raise Unexplainable("Cannot look ahead past the year 9999.")
    if (smoother := inquiry.smoother) is None:
        raise Unexplainable(f"{inquiry.pir.name} is closed, so there is nothing to look ahead from.")
    with smoother.at(index := timing.slice_of(time)):
        answers = {name: inquiry.numbers(name) for name in inquiry.variables}
        result: Forecast = {"time": format_time(time), "steps": index - smoother.present, "answers": answers}
        if inquiry.estimated:
            result["estimates"] = inquiry.pir.estimates(inquiry.estimated)
    return result
