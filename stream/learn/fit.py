"""A whole model from labelled history: with numbers or with bins, whichever does better, and each source's settings."""

from dataclasses import dataclass, replace
from itertools import compress

from stream.learn.binned import Binned
from stream.learn.cleaning import Findings
from stream.learn.leaks import find_leaks
from stream.learn.learned import Learned
from stream.learn.numeric.assembly import Assembly
from stream.learn.numeric.search import Progress, search
from stream.learn.sensors import Sensors
from stream.learn.tables import count
from stream.learn.validation import HeldOut
from stream.logs.history import History
from stream.model import Variable

_CLEARLY = 0.1
"""The share of the loss that bins must save. Numbers are otherwise preferred, since their sensors check one another."""


@dataclass(frozen=True)
class Fitted(Learned):
    class_rows: list[int]
    class_time: list[float] | None
    """Each class's share of the time, in a log of changes."""
    episodes: list[int]
    """Of each class."""
    leans_on: list[str]
    """The sensors for which the others cannot stand in."""
    leaks: list[list[str]]
    """Each set of sensors from which the label follows, so that it may have been made from them."""
    held_out: HeldOut
    passed_over: HeldOut | None
    """That of the other kind of model, if both were tried."""
    without_leaks: HeldOut | None


class _Rivals:
    """A model with bins and one with numbers, scored on the same rows."""

    def __init__(self, sensors: Sensors, progress: Progress) -> None:
        self.binned = Binned(sensors.label, sensors.standing)
        self.rows, self.pace, self.counters = sensors.as_numbers(self.binned.sensors)
        choice = search(self.rows, progress) if self.rows.names else None
        by_bins = self.binned.held_out(choice.trial.folds.layout.rows.origins if choice else None)
        self.choice = None if choice is None or by_bins.beats(choice.held_out, _CLEARLY) else choice
        """None if bins have won."""
        self.held_out = self.choice.held_out if self.choice else by_bins
        self.passed_over = by_bins if self.choice else choice.held_out if choice else None


def fit(history: History, progress: Progress = lambda done, total: None) -> Fitted:
    """`history` must have a target. Raises LogError if nothing can be learnt from it."""
    sensors = Sensors(history)
    rivals = _Rivals(sensors, progress)
    label, names, binned = sensors.label, [each.name for each in sensors.readings], rivals.binned
    leans_on, pace = list(compress(names, binned.leans)), rivals.pace if rivals.choice else None
    if rivals.choice:
        assembly = Assembly(rivals.choice, rivals.rows, rivals.counters, [str(each) for each in history.frame.columns])
        variables, noise, limits = assembly.variables, assembly.noise, assembly.limits()
        checks = assembly.checks(leans_on)
    else:
        votes, distance = binned.votes(sensors.timeline)
        variables, noise, limits = binned.classifier.variables(), None, {"distance": distance}
        # Where no other sensor can stand in, a lone opinion is what a real change looks like.
        checks = {name: vote for name, vote in zip(names, votes, strict=True) if name not in leans_on}

    sources: dict[str, dict[str, object]] = {}
    for place, name in enumerate(names):
        health = sensors.own_limits(place, binned.classifier.response(place), name in leans_on, binned.in_rare)
        health |= {} if sensors.is_counter(name) else checks.get(name, {})
        if "deviation" in health:  # which sees a slow drift long before it leaves any range
            health.pop("range", None)
        is_held = pace is not None and name not in rivals.rows.names and not sensors.history.sent(name).all()
        settings = {"ttl": sensors.ttls[name], "holds": is_held, "health": health}
        sources[name] = {key: value for key, value in settings.items() if value}

    leaks = find_leaks(label, binned.sensors)
    others = sensors.without({name for leak in leaks for name in leak})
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
        leans_on=leans_on,
        leaks=leaks,
        held_out=rivals.held_out,
        passed_over=rivals.passed_over,
        without_leaks=_Rivals(others, progress).held_out if leaks and others.readings else None,
    )


def _bounded(variable: Variable, found: Findings) -> Variable:
    return replace(variable, limits=found.limits, missing=found.missing)
