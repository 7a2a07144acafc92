"""A number's mean, slopes and sd by least squares, apart for each joint state of its parents that have states."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import floor, log10

import numpy as np

from stream.learn.bins import Numbers
from stream.learn.columns import Column
from stream.model.variable import Gaussian

_SPARE_ROWS = 2
"""Beyond those that the mean and the slopes use up. With fewer there is no telling the sd."""
_LARGEST = 1e100
"""Readings are clipped to this, so that their squares stay finite."""


def regress(given: Gaussian, own: Column, parents: Sequence[Column]) -> tuple[Gaussian, np.ndarray]:
    """Also the rows that each joint state was fitted to. Where there are too few that is 0, and `given` is kept."""
    keys = [each for each in parents if each.name not in given.slopes]
    numbers = {each.name: each for each in parents if each.name in given.slopes}
    shape = tuple(len(each.states) for each in keys)
    complete = np.flatnonzero(np.logical_and.reduce([each.codes >= 0 for each in (own, *parents)]))
    cases = np.zeros(len(complete), np.intp)
    for key in keys:
        cases = cases * len(key.states) + key.codes[complete]

    mean, sd, used = given.mean.copy(), given.sd.copy(), np.zeros(shape, int)
    slopes = {name: each.copy() for name, each in given.slopes.items()}
    for case, index in enumerate(np.ndindex(shape)):
        rows = complete[cases == case]
        rows = rows[own.weighed(rows) > 0]
        if len(rows) < 1 + len(slopes) + _SPARE_ROWS:
            continue
        weights, rest = own.weighed(rows), _values(own, rows)
        inputs = {name: _values(numbers[name], rows) for name in slopes}
        rounding = 1e-6 * rest.std() + 1e-14 * np.abs(rest).max()
        typed = [float(each[index]) for each in slopes.values()]
        for name, slope in _slopes(rest, inputs, weights, typed).items():
            slopes[name][index] = slope
            rest = rest - slope * inputs[name]
        centre = float(np.average(rest, weights=weights))
        variance = np.average((rest - centre) ** 2, weights=weights) * len(rows) / (len(rows) - 1 - len(slopes))
        if np.sqrt(variance) > rounding:  # else history shows no noise, and an sd of 0 would rule out all else
            sd[index] = float(f"{np.sqrt(variance):.4g}")
        mean[index], used[index] = round(centre, 3 - floor(log10(sd[index]))) + 0.0, len(rows)
    return replace(given, mean=mean, sd=sd, slopes=slopes), used


def _values(column: Column, rows: np.ndarray) -> Numbers:
    assert column.values is not None
    return np.asarray(np.clip(column.values[rows], -_LARGEST, _LARGEST))


def _slopes(
    readings: Numbers, inputs: Mapping[str, Numbers], weights: Numbers, given: Sequence[float]
) -> dict[str, float]:
    """Of the best fits, the nearest to `given`. So a parent that never moved keeps its slope."""
    if not inputs:
        return {}
    table = np.column_stack([*inputs.values(), readings])
    table -= table[0]  # so that a constant column is exactly 0
    table = (table - np.average(table, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
    scales = np.linalg.norm(table[:, :-1], axis=0)
    scales[scales == 0] = 1
    scaled = table[:, :-1] / scales
    best = np.linalg.lstsq(scaled, table[:, -1])[0]
    _, sizes, directions = np.linalg.svd(scaled, full_matrices=False)
    unseen = directions[sizes <= sizes[0] * len(scaled) * np.finfo(float).eps]
    slopes = (best + unseen.T @ unseen @ (scales * given)) / scales
    return {name: float(f"{slope:.7g}") + 0.0 for name, slope in zip(inputs, slopes, strict=True)}
