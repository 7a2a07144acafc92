"""Reports, defaults and rules in words."""

from collections.abc import Iterable, Mapping, Sequence
from math import floor, log10

import orjson

from stream.assess import Channel
from stream.atms.pool import members
from stream.messages.spelling import listed
from stream.model import Level, Model, Rule, Variable

_NAMED = 4


def among(name: str, states: Iterable[str]) -> str:
    return f"{name}={'|'.join(states)}"


def amount(value: float, sd: float = 0) -> str:
    """To the second digit of its standard deviation, if it has one."""
    return f"{round(value, 1 - floor(log10(sd))) if sd > 0 else value:z.12g}"


def probability_text(value: float) -> str:
    """Three decimals, but only what is certain shows as 0 or 1."""
    if value in (0, 1):
        return f"{value:g}"
    return "<0.001" if value < 0.001 else ">0.999" if value > 0.999 else f"{value:.3f}"


def says(sources: Sequence[str], variable: str, claim: str) -> str:
    if [*sources] == [variable]:
        return f"report of {claim}"
    return f"{sources[0]} says {claim}" if len(sources) == 1 else f"any of {listed(sources, _NAMED)} says {claim}"


def report_text(channel: Channel) -> str:
    return says([channel.source], channel.variable, _claim(channel))


def channel_text(reports: Sequence[Channel]) -> str:
    """Several of one channel's, together."""
    (source, name), contents = reports[0].key, {report.content for report in reports}
    claim = _claim(reports[0]) if len(contents) == 1 else name
    return f"the {len(reports):,} reports of {claim}" + (f" from {source}" if source != name else "")


def silence_text(variable: Variable, steps: int) -> str:
    assert variable.otherwise is not None
    claim = among(variable.name, [variable.states[variable.otherwise]])
    return f"silence, taken as {claim} in {steps:,} step{'s' * (steps > 1)}"


def _claim(channel: Channel) -> str:
    content, variable = orjson.loads(channel.content), channel.address.variable
    if variable.gaussian:
        return f"{variable.name}={amount(channel.value)}"
    likelihood = channel.likelihood
    claim = among(
        variable.name, (state for state, weight in zip(variable.states, likelihood, strict=True) if weight == 1)
    )
    if "value" in content and variable.bins:
        claim += f" ({content['value']:g})"
    if "confidence" in content:
        claim += f" with confidence {content['confidence']:g}"
    elif "likelihood" in content and not {*likelihood} <= {0, 1}:
        claim += " is likeliest"
    return claim


def default_text(variable: Variable, level: Level) -> str:
    if level.row is None:
        return f"default on {variable.name} at its level {level.name}"
    top = max(level.row)
    claim = among(
        variable.name, (state for state, value in zip(variable.states, level.row, strict=True) if value == top)
    )
    return f"default {claim}" + (f" at {top:.3g}" if top < 1 else "")


def rule_text(model: Model, rule: Rule) -> str:
    def clause(parts: Mapping[str, int]) -> str:
        named = (
            among(name, (model.names[name].states[state] for state in members(bits))) for name, bits in parts.items()
        )
        return " and ".join(named)

    conclusion = "contradiction" if rule.conclusion is None else clause(rule.conclusion)
    condition = f"if {clause(rule.condition)} then " if rule.condition else ""
    return f"{rule.name}: {condition}{conclusion}, with validity {rule.validity:g}"
