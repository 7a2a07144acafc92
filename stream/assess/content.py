"""What a report says of one variable, as a likelihood scaled to a maximum of 1."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import isfinite, nan
from typing import Any

from stream.messages.rejection import Rejection
from stream.model import Variable

Content = dict[str, Any]
"""A report's `state`, `likelihood` or `value`, with its `confidence` and `original`.

Or `invalid`, for what was no measurement.
"""


def content_of(variable: Variable, reading: object) -> Content:
    """A reading is a number where the variable takes one, and otherwise names a state."""
    if not isinstance(reading, str | int | float):
        raise Rejection("malformed", f"{variable.name}'s reading should be a number or a state, not {reading!r:.80}.")
    is_numeric = variable.takes_numbers and not isinstance(reading, bool)
    if is_numeric:
        try:
            number = float(reading)
        except (ValueError, OverflowError):
            number = nan
        if isfinite(number):
            return {"value": number} if variable.is_measurement(number) else invalid(f"{number:.15g}")
    if variable.spelling.index(reading) is None:
        if variable.means_no_reading(str(reading)):
            return invalid(reading)
        if is_numeric:
            raise Rejection("malformed", f"{variable.name}'s value should be a finite number, not {reading!r:.80}.")
    return {"state": variable.states[_index(variable, reading)]}


def state_content(variable: Variable, state: object) -> Content:
    """Of a report's `state`, which may be a list."""
    if variable.gaussian:
        return content_of(variable, state)
    if isinstance(state, str | int | float) and variable.spelling.index(state) is None:
        return invalid(state) if variable.means_no_reading(str(state)) else {"state": state}
    return {"state": state}


def invalid(sent: object) -> Content:
    return {"invalid": str(sent)[:80]}


def likelihood_of(variable: Variable, content: Content) -> Sequence[float]:
    """A number has no states, so its likelihood is empty. Its cluster works out what it says."""
    if variable.gaussian:
        if content.keys() - {"original"} != {"value"}:
            raise Rejection("malformed", f"{variable.name} is a number, so a report gives its value and nothing else.")
        return ()
    if "likelihood" in content:
        return _scaled(variable, content["likelihood"])
    if "state" in content:
        named = content["state"]
        states = frozenset([_index(variable, each) for each in (named if isinstance(named, list) else [named])])
    elif variable.bins is None:
        states = frozenset([_index(variable, content["value"])])
    else:
        states = frozenset([bisect_right(variable.bins, content["value"])])
    return _shared(states, len(variable.states), content.get("confidence", 1.0))


def _index(variable: Variable, state: str | float) -> int:
    if (index := variable.spelling.index(state)) is None and (index := variable.unlisted) is None:
        raise Rejection("unknown-state", variable.no_such_state(state))
    return index


def _scaled(variable: Variable, weights: Mapping[str, float]) -> list[float]:
    if not weights or not (top := max(weights.values())):
        raise Rejection("malformed", f"A likelihood needs a weight above 0 for some state of {variable.name}.")
    if tuple(weights) != variable.states:
        named = {_index(variable, state): weight for state, weight in weights.items()}
        if len(named) < len(weights):
            raise Rejection("malformed", f"The likelihood gives a state of {variable.name} twice.")
        weights = {state: named.get(index, 0.0) for index, state in enumerate(variable.states)}
    return [weight / top for weight in weights.values()]


@lru_cache(maxsize=4096)
def _shared(states: frozenset[int], size: int, confidence: float) -> tuple[float, ...]:
    """The named states share the confidence, and the others share the rest."""
    named = len(states)
    if named == size:
        return (1.0,) * size
    if confidence < named / size - 1e-9:
        raise Rejection(
            "malformed",
            f"A confidence of {confidence:g} in {named} of {size} states is evidence against them. "
            f"It must be at least {named / size:.4g}; or send a likelihood.",
        )
    other = min(1.0, (1 - confidence) / (size - named) * named / confidence)
    return tuple(1.0 if state in states else other for state in range(size))
