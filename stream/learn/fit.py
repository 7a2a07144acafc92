"""A whole model from labelled history: with numbers or with bins, whichever does better, and each source's settings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress

from stream.learn.binned import Binned
from stream.learn.calibrate import Limits
from stream.learn.cleaning import Findings
from stream.learn.leaks import find_leaks
from stream.learn.numeric.assembly import Assembly, Noise
from stream.learn.numeric.rows import Pace
from stream.learn.numeric.search import Progress, search
from stream.learn.sensors import Sensors
from stream.learn.tables import count
from stream.learn.validation import HeldOut
from stream.logs.history import History
from stream.model import Variable

_CLEARLY = 0.1
"""The share of the loss that bins must save. Numbers are otherwise preferred, since their sensors check one another."""


@dataclass(frozen=True)
class Fitted:
    variables: list[Variable]
    """The label first."""
    sources: dict[str, dict[str, object]]
    pace: Pace | None
    noise: Noise | None
    limits: dict[str, float]
    class_rows: list[int]
    class_time: list[float] | None
    """Each class's share of the time, in a log of changes."""
    episodes: list[int]
    """Of each class."""
    findings: dict[str, Findings]
    skipped: dict[str, str]
    leans_on: list[str]
    """The sensors for which the others cannot stand in."""
    leaks: list[list[str]]
    """Each set of sensors from which the label follows, so that it may have been made from them."""
    held_out: HeldOut
    passed_over: HeldOut | None
    """That of the other kind of model, if both were tried."""
    without_leaks: HeldOut | None


def fit(history: History, progress: Progress = lambda done, total: None) -> Fitted:
    """`history` must have a target. Raises LogError if nothing can be learnt from it."""
    sensors = Sensors(history)
    label, names = sensors.label, [each.name for each in sensors.readings]
    binned = Binned(label, sensors.standing)
    rows, pace, counters = sensors.as_numbers(binned.sensors)
    choice = search(rows, progress) if rows.names else None
    by_bins = binned.held_out(choice.trial.folds.layout.rows.origins if choice else None)

    checks: Mapping[str, Limits]
    passed_over: HeldOut | None
    if choice and not by_bins.beats(choice.held_out, _CLEARLY):
        assembly = Assembly(choice, rows, counters, [str(each) for each in history.frame.columns])
        variables, noise, limits = assembly.variables, assembly.noise, assembly.limits()
        checks = {name: {"deviation": limit} for name, limit in assembly.deviations().items() if limit}
        held_out, passed_over = choice.held_out, by_bins
    else:
        votes, distance = binned.votes(sensors.timeline)
        variables, noise, limits, pace = binned.classifier.variables(), None, {"distance": distance}, None
        # Where no other sensor can stand in, a lone opinion is what a real change looks like.
        checks = dict(compress(zip(names, votes, strict=True), ~binned.leans))
        held_out, passed_over = by_bins, choice.held_out if choice else None

    sources: dict[str, dict[str, object]] = {}
    for place, name in enumerate(names):
        health = sensors.own_limits(place, binned) | ({} if sensors.is_counter(name) else checks.get(name, {}))
        if "deviation" in health:  # which sees a slow drift long before it leaves any range
            health.pop("range", None)
        is_held = pace is not None and name not in rows.names and not sensors.history.sent(name).all()
        settings = {"ttl": sensors.ttls[name], "holds": is_held, "health": health}
        sources[name] = {key: value for key, value in settings.items() if value}

    leaks = find_leaks(label, binned.sensors)
    others = [each for each in sensors.standing if not any(each.name in leak for leak in leaks)]
    totals = count([label])
    return Fitted(
        variables=[_bounded(each, sensors.findings.get(each.name, Findings())) for each in variables],
        sources=sources,
        pace=pace,
        noise=noise,
        limits=limits,
        class_rows=count([replace(label, weights=None)]).astype(int).tolist(),
        class_time=None if label.weights is None else (totals / totals.sum()).tolist(),
        episodes=sensors.episodes(),
        findings=sensors.findings,
        skipped=sensors.skipped,
        leans_on=list(compress(names, binned.leans)),
        leaks=leaks,
        held_out=held_out,
        passed_over=passed_over,
        without_leaks=Binned(label, others).held_out() if leaks and others else None,
    )


def _bounded(variable: Variable, found: Findings) -> Variable:
    return replace(variable, limits=found.limits, missing=found.missing)
