"""What `learn` tells its user about the model that it wrote."""

import shlex
from collections.abc import Iterator

from stream.assess.health import unvouched
from stream.learn.fit import Fitted
from stream.logs.cells import spelled
from stream.messages.spelling import listed
from stream.model import Model

FEW_ROWS = 20


def summary(fitted: Fitted, model: Model) -> Iterator[str]:
    label, *sensors = fitted.variables
    classes = dict(zip(label.states, fitted.class_rows, strict=True))
    yield f"{label.name}: " + listed([f"{state} in {rows:,} rows" for state, rows in classes.items()]) + "."
    if fitted.class_time:
        shares = [f"{state} for {share:.1%}" for state, share in zip(label.states, fitted.class_time, strict=True)]
        yield f"This is a log of changes, so each row counts for as long as it held: {listed(shares)} of the time."
    width = max(len(sensor.name) for sensor in sensors)
    for sensor in sensors:
        source = fitted.sources[sensor.name]
        facts = [
            f"{len(sensor.states)} {'states' if sensor.bins is None else 'bins'}",
            f"depends on {' and '.join(sensor.parents)}" if sensor.parents else f"says nothing of {label.name}",
            f"ttl {source['ttl']}" if "ttl" in source else "no ttl",
            *(("a counter",) if sensor.name in fitted.findings and fitted.findings[sensor.name].is_counter else ()),
            *(() if "health" in source else ("no health checks",)),
        ]
        yield f"  {sensor.name:{width}}  {', '.join(facts)}"
    for name, why in fitted.skipped.items():
        yield f"Left out {name}, which {why}."
    yield from _cleaning(fitted)
    if rare := [state for state, rows in classes.items() if rows < FEW_ROWS]:
        yield f"Under {FEW_ROWS} rows show {label.name} as {listed(rare)}, so those numbers are rough."
    if alone := [name for name in unvouched(model) if model.variables[name].parents]:
        yield f"No other sensor can vouch for {listed(alone)}."
    if fitted.leans_on:
        yield f"The answer leans on {listed(fitted.leans_on)}, so a jump there is taken for a real change."
    if scores := fitted.validation:
        yield (
            f"Right on {scores.accuracy:.1%} of {scores.rows:,} later rows{', by time' if fitted.class_time else ''} "
            f"(naive Bayes: {scores.naive:.1%}; always "
            f"the commonest state: {scores.commonest:.1%}). Those rows chose the structure, so backtest on newer ones."
        )
    else:
        yield f"{label.name} changes too seldom to test anything on later rows, so this is naive Bayes. Backtest it."
    if fitted.leaks:
        yield from _leaks(fitted)


def _cleaning(fitted: Fitted) -> Iterator[str]:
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
            f"  Without {'them' if len(names) > 1 else 'it'}, it is right on {scores.accuracy:.1%} of the later rows "
            f"(always the commonest state: {scores.commonest:.1%})."
        )
    options = " ".join(f"--skip-column {shlex.quote(name)}" for name in names)
    yield f"  Unless {'they are true sensors' if len(names) > 1 else 'it is a true sensor'}, learn again with {options}"
