"""In a model of what is normal: what is wrong, in the sensors' own units. Nothing here changes anything."""

from collections.abc import Sequence

from stream.assess.context import Context
from stream.assess.numeric import Expectation
from stream.assess.state import Channel
from stream.messages.events import Departure, Diagnosis
from stream.messages.spelling import listed
from stream.messages.times import SECOND, format_time

_LISTED = 5
_FAR = 3
"""In standard deviations."""


def diagnosis_of(context: Context) -> Diagnosis | None:
    """None while all is normal and no sensor is faulty."""
    state = context.state
    if context.model.normal is None:
        return None
    if (since := state.levels.upset) is not None:
        off, changed = _off_their_normal(context, since)
        why = "The process has changed: no one or two sensors that could be broken account for the readings."
        return {"blame": "process", "since": format_time(since), "off": off, "message": _worded(why, off, changed)}
    faulty = [state.channels.get(key) for key, stance in state.levels.stances.items() if stance.fault]
    if not (broken := [each for each in faulty if each]):
        return None
    numbers = [each for each in broken if each.stands and each.address.variable.gaussian]
    expected = context.beliefs.expected({each.variable: each.value for each in numbers}, by_level=True)
    off = [_departure(each, expected[each.variable], _since(each)) for each in numbers if each.variable in expected]
    names, them = listed([each.variable for each in broken]), "it" if len(broken) == 1 else "them"
    why = f"The blame is on {names}: without {them}, the other sensors are as they normally are."
    return {
        "blame": "sensor",
        "since": format_time(min(map(_since, broken))),
        "off": off,
        "message": _worded(why, off, []),
    }


def _off_their_normal(context: Context, since: int) -> tuple[list[Departure], list[str]]:
    """The numbers furthest from their usual level, or else from what was expected; and any word that is new."""
    beliefs = context.beliefs
    numbers = {each.variable: each for each in beliefs.reports() if each.address.variable.gaussian}
    readings = {name: each.value for name, each in numbers.items()}
    found: dict[str, Expectation] = {}
    for by_level, alone in ((True, True), (True, False), (False, False)):
        view = beliefs.expected(readings, by_level, alone=alone, if_normal=True)
        ranked = sorted(view, key=lambda name: -(view[name].distance or 0))
        found = {name: view[name] for name in ranked[:_LISTED] if (view[name].distance or 0) > _FAR} | found
        if found:
            break
    else:
        found = {name: view[name] for name in ranked[:2]}
    new = [each.variable for each in beliefs.reports() if _is_unlisted(each)]
    return [
        _departure(numbers[name], expected, min(since, _since(context.state.channels.get(numbers[name].key), since)))
        for name, expected in found.items()
    ], new


def _is_unlisted(report: Channel) -> bool:
    state = report.address.variable.unlisted
    return state is not None and report.likelihood[state] == 1


def _since(channel: Channel | None, otherwise: int | None = None) -> int:
    """When its readings began to stray. Monitors keep times as floats, in seconds."""
    monitor = channel.monitor if channel else None
    began = monitor and (monitor.residual.since or (monitor.symptom and monitor.onset))
    return round(began * 1000) * (SECOND // 1000) if began else otherwise or (channel.time if channel else 0)


def _departure(report: Channel, expected: Expectation, since: int) -> Departure:
    return {
        "source": report.source,
        "variable": report.variable,
        "value": report.value,
        "expected": expected.mean,
        "spread": expected.sd,
        "off": expected.off or 0.0,
        "since": format_time(since),
    }


def _worded(why: str, off: Sequence[Departure], changed: Sequence[str]) -> str:
    facts = [*(f"{name} is in a state that history never showed" for name in changed), *map(_amount, off)]
    return f"{why} {'; '.join(facts)}." if facts else why


def _amount(each: Departure) -> str:
    gap = f"{abs(each['off']):.3g} {'above' if each['off'] > 0 else 'below'}"
    return f"{each['variable']} reads {each['value']:.6g}, {gap} the {each['expected']:.6g} expected"
