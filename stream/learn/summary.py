"""What `learn` tells its user about the model that it wrote."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stream.assess.health import unvouched
from stream.learn.fit import Fitted
from stream.learn.learned import Learned
from stream.learn.normal.fit import CONDITION, Normal
from stream.learn.refit_log import Record
from stream.logs.cells import spelled
from stream.messages.spelling import listed
from stream.messages.times import format_duration, format_time
from stream.model import Model, Variable

FEW_ROWS = 20
FEW_EPISODES = 3
MOST_STRETCHES = 10
_EXTREMES = 5


def summary(fitted: Fitted, model: Model) -> Iterator[str]:
    label = fitted.variables[0]
    classes = dict(zip(label.states, fitted.class_rows, strict=True))
    yield f"{label.name}: " + listed([f"{state} in {rows:,} rows" for state, rows in classes.items()]) + "."
    if fitted.class_time:
        shares = [f"{state} for {share:.1%}" for state, share in zip(label.states, fitted.class_time, strict=True)]
        yield f"This is a log of changes, so each row counts for as long as it held: {listed(shares)} of the time."
    yield from _sensors(fitted)
    if rare := [state for state, rows in classes.items() if rows < FEW_ROWS]:
        yield f"Under {FEW_ROWS} rows show {label.name} as {listed(rare)}, so those numbers are rough."
    if alone := [name for name in unvouched(model) if model.variables[name].parents]:
        yield f"No other sensor can vouch for {listed(alone)}."
    if fitted.leans_on:
        yield f"The answer leans on {listed(fitted.leans_on)}, so a jump there is taken for a real change."
    yield from _accuracy(fitted)
    if fitted.leaks:
        yield from _leaks(fitted)


def normal_summary(normal: Normal) -> Iterator[str]:
    assert normal.pace
    yield f"History is taken as normal. The model watches {CONDITION}, with alerts named abnormal and sensor-broken."
    yield from _sensors(normal)
    if normal.constants:
        yield f"Kept {listed(normal.constants)}, which never changed: any change there is abnormal."
    for subject, start, end, rows in normal.left_out[:MOST_STRETCHES]:
        when = f"from {format_time(start)} to {format_time(end)}"
        yield f"Left out {rows:,} rows{f' of {subject}' if subject else ''} {when}, which are unlike the rest."
    if more := normal.left_out[MOST_STRETCHES:]:
        yield f"Left out {sum(each.rows for each in more):,} more such rows, in {len(more):,} stretches."
    held_out = normal.steps * normal.pace.step
    yield (
        f"Expect a false alarm about every {format_duration(normal.every)} for each subject. Rows that were held out "
        f"raised {normal.alarms:,} in {format_duration(held_out)}. To change that, give --false-alarm-every."
    )
    if held_out < normal.every:
        yield "That is longer than the history, so it is extrapolated. Whatever history never showed will alarm."


def source_summary(record: Record) -> Iterator[str]:
    """The best and the worst of them."""
    ranked = sorted(record.accuracies.items(), key=lambda item: -item[1][0])
    yield f"Learnt how {len(ranked):,} sources err on {record.variable}."
    shown = ranked if len(ranked) <= 2 * _EXTREMES else ranked[:_EXTREMES] + ranked[-_EXTREMES:]
    width = max(len(name) for name, _ in shown)
    for place, (name, (accuracy, reports)) in enumerate(shown):
        if place == _EXTREMES and len(shown) < len(ranked):
            yield f"  and {len(ranked) - len(shown):,} between"
        yield f"  {name:{width}}  right {accuracy:.0%} of the time, from {reports:,} report{'s' * (reports != 1)}"
    yield f"A new source is taken to be right {record.common:.0%} of the time."
    if record.weight < 1:
        yield f"They tend to err together, so each report counts for {record.weight:g} of one."


def _sensors(fitted: Learned) -> Iterator[str]:
    yield from _design(fitted)
    sensors = [each for each in fitted.variables if each.name in fitted.sources]
    width = max(len(sensor.name) for sensor in sensors)
    for sensor in sensors:
        yield f"  {sensor.name:{width}}  {', '.join(_facts(sensor, fitted))}"
    for name, why in fitted.skipped.items():
        yield f"Left out {name}, which {why}."
    yield from _cleaning(fitted)


def _design(fitted: Learned) -> Iterator[str]:
    if fitted.noise is None:
        yield "The sensors are cut into bins."
        return
    pace = f", and beliefs build up in steps of {format_duration(fitted.pace.step)}" if fitted.pace else ""
    yield f"The sensors are numbers that are read together{pace}."
    for summary in dict.fromkeys(replace(each.summary, subject="") for each in fitted.variables if each.summary):
        if summary.is_baseline:
            yield f"Each subject works out its own baseline, from its first {summary.over:,} readings."
        else:
            earlier = f"an average of its last {summary.over} readings" if summary.over > 1 else "its last reading"
            yield f"Each is compared with {earlier}."
    for hidden in fitted.variables[1:]:
        if hidden.states and hidden.name not in fitted.sources:
            yield f"There is a hidden variable, {hidden.name}, with {len(hidden.states)} states."


def _facts(sensor: Variable, fitted: Learned) -> Iterator[str]:
    source = fitted.sources[sensor.name]
    if sensor.gaussian:
        yield "a number"
    else:
        yield f"{len(sensor.states)} {'states' if sensor.bins is None else 'bins'}"
        yield (
            f"depends on {' and '.join(sensor.parents)}"
            if sensor.parents
            else f"says nothing of {fitted.variables[0].name}"
        )
    yield f"ttl {source['ttl']}" if "ttl" in source else "no ttl"
    if sensor.name in fitted.findings and fitted.findings[sensor.name].is_counter:
        yield "a counter"
    if "health" not in source:
        yield "no health checks"


def _accuracy(fitted: Fitted) -> Iterator[str]:
    label, scores = fitted.variables[0], fitted.held_out
    (overall, worst), others = scores.accuracies(), [f"always the commonest state: {scores.commonest():.1%}"]
    if fitted.passed_over:
        others.insert(0, f"with {'bins' if fitted.noise else 'numbers'}: {fitted.passed_over.accuracies()[0]:.1%}")
    yield (
        f"Right on {overall:.1%} of {np.count_nonzero(scores.label.codes >= 0):,} rows that were held out"
        f"{', by time' if fitted.class_time else ''}, and {worst:.1%} in their worst quarter ({'; '.join(others)})."
    )
    if seldom := [state for state, count in zip(label.states, fitted.episodes, strict=True) if count < FEW_EPISODES]:
        yield (
            f"History shows {label.name} as {listed(seldom, 5)} too seldom to tell how it looks on another occasion, "
            "so that may be too hopeful."
        )
    yield "Those rows also chose the model, so backtest it on newer ones."


def _cleaning(fitted: Learned) -> Iterator[str]:
    holders: dict[float, list[str]] = {}
    for name, found in fitted.findings.items():
        for code, rows in found.sentinels.items():
            holders.setdefault(code, []).append(f"{name} ({rows:,} {'row' if rows == 1 else 'rows'})")
    for code, names in holders.items():
        yield f"Took {spelled(code)} for a missing-value code in {listed(names)}, and listed it as missing."
    for name, found in fitted.findings.items():
        if found.wild:
            worst = spelled(max(found.wild, key=abs))
            yield f"Left out wild values of {name}, such as {worst} ({len(found.wild):,} in all)."


def _leaks(fitted: Fitted) -> Iterator[str]:
    label, names = fitted.variables[0].name, [name for leak in fitted.leaks for name in leak]
    alone = [leak[0] for leak in fitted.leaks if len(leak) == 1]
    sources = [f"{'each of ' * (len(alone) > 1)}{', '.join(alone)}"] if alone else []
    sources += [f"{', '.join(leak)} together" for leak in fitted.leaks if len(leak) > 1]
    yield f"Warning: the label follows exactly, or nearly, from {' and from '.join(sources)}."
    yield f"  If {label} was made from such a column, or the column from {label}, the model only repeats the label."
    if scores := fitted.without_leaks:
        yield (
            f"  Without {'them' if len(names) > 1 else 'it'}, it is right on {scores.accuracies()[0]:.1%} of the "
            f"held-out rows (always the commonest state: {scores.commonest():.1%})."
        )
    options = " ".join(f"--skip-column {shlex.quote(name)}" for name in names)
    yield f"  Unless {'they are true sensors' if len(names) > 1 else 'it is a true sensor'}, learn again with {options}"
