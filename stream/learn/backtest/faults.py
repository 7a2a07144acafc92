"""Sensors broken on purpose, one at a time, to see what the answers lose."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stream.learn.backtest.case import WITHDRAWN, Case, Floats
from stream.model import Variable

KINDS = ("stuck", "offset", "drift", "noise", "silence")
_NEED_AMOUNTS = ("offset", "drift")
_USUAL_ROWS = 200
_SPREADS = (1.5, 3.0)  # the size of a fault, in the sensor's standard deviations


class InjectedFault(NamedTuple):
    variable: str
    kind: str
    start: int
    stop: int


def inject(case: Case, seed: int, rows: int | None = None) -> tuple[Case, list[InjectedFault]]:
    """Each fault lasts `rows`, with one to two times as long to recover. One that changes nothing is not listed."""
    random = np.random.default_rng(seed)
    readings = {name: values.copy() for name, values in case.readings.items()}
    history = {name: known for name, values in readings.items() if len(known := values[np.isfinite(values)])}
    spreads = {name: float(known.std()) for name, known in history.items()}
    plan = _plan(case, list(history), random)
    faults = []
    for own in case.subjects.values() if history else ():
        length = rows or max(1, min(_USUAL_ROWS, len(own) // 10))
        stop = own.start
        while (start := stop + int(random.integers(length, 2 * length + 1))) + length <= own.stop:
            (name, kind), stop = next(plan), start + length
            real = case.readings[name][start:stop]
            size = spreads[name] * random.uniform(*_SPREADS) * random.choice((-1, 1))
            variable = case.model.variables[name]
            states = None if variable.takes_numbers else len(variable.states)
            broken = np.where(np.isfinite(real), _broken(real, kind, size, history[name], states, random), real)
            broken = broken if states else _as_read(broken, variable)
            if not np.array_equal(broken, real, equal_nan=True):
                readings[name][start:stop] = broken
                faults.append(InjectedFault(name, kind, start, stop))
    return replace(case, readings=readings), faults


def _as_read(values: Floats, variable: Variable) -> Floats:
    """A fault may take a sensor outside its limits."""
    return np.array([each if np.isnan(each) or variable.is_measurement(each) else WITHDRAWN for each in values])


def _plan(case: Case, sensors: list[str], random: np.random.Generator) -> Iterator[tuple[str, str]]:
    """Every fault of every sensor, shuffled, over and over."""
    pairs = [
        (name, kind)
        for name in sensors
        for kind in KINDS
        if case.model.variables[name].takes_numbers or kind not in _NEED_AMOUNTS
    ]
    while True:
        yield from (pairs[index] for index in random.permutation(len(pairs)))


def _broken(
    real: Floats, kind: str, size: float, history: Floats, states: int | None, random: np.random.Generator
) -> Floats:
    match kind:
        case "stuck":
            return np.full_like(real, random.choice(history))
        case "offset":
            return real + size
        case "drift":
            return real + size * np.arange(1, len(real) + 1) / len(real)
        case "noise" if states:
            return random.integers(states, size=len(real)).astype(float)
        case "noise":
            return real + random.normal(0, abs(size), len(real))
    return np.full_like(real, np.nan)
