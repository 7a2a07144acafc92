"""Alerts that a model could have, for choosing `above` and `for`.

They are run as real alerts, since beliefs alone do not tell when one fires: it outlasts a lost sensor, and with steps
it may fire in a silence.
"""

from collections import Counter
from itertools import product
from math import log

from stream.learn.backtest.case import Case
from stream.messages.times import SECOND, parse_duration
from stream.model.settings import Alert

_ABOVE = (0.5, 0.7, 0.9, 0.99)
_WAITS = (1, 3, 10)  # `for`, in usual waits between rows
_ROUND_DURATIONS = [
    *(parse_duration(f"{number}ms") for number in (1, 3, 10, 30, 100, 300)),
    *(parse_duration(f"{number}{unit}") for unit in "sm" for number in (1, 2, 3, 5, 10, 15, 20, 30, 45)),
    *(parse_duration(f"{number}h") for number in (1, 2, 3, 6, 12)),
    *(parse_duration(f"{number}d") for number in (1, 2, 3, 7, 14, 30, 90)),
]


def candidates(case: Case) -> list[Alert]:
    return [_alert(case.target.name, *cell) for cell in product(_states(case), _ABOVE, _waits(case))]


def _alert(variable: str, state: str, above: float, wait: int) -> Alert:
    name = f"{variable}={state} above {above} for {wait / SECOND:g}s"
    return Alert.model_validate(
        {"name": name, "variable": variable, "state": state, "above": above, "for": wait / SECOND}
    )


def _states(case: Case) -> list[str]:
    """Those that the model alerts on, or else the one to detect that has most episodes."""
    target = case.target
    if alerted := [alert.state for alert in case.model.alerts if alert.variable == target.name and alert.state]:
        return [*dict.fromkeys(alerted)]
    episodes = Counter(each.state for own in case.episodes.values() for each in own)
    others = [state for state in range(len(target.states)) if state != case.normal]
    return [target.states[max(others, key=episodes.__getitem__)]] if others else []


def _waits(case: Case) -> list[int]:
    if not case.timed or (usual := case.usual_wait) is None:
        return [0]
    return sorted({0, *(_rounded(usual * count) for count in _WAITS)})


def _rounded(duration: int) -> int:
    return min(_ROUND_DURATIONS, key=lambda round_one: abs(log(round_one / duration)))
