"""Bins for a numeric sensor: the few cuts that say most about the label."""

from math import floor, log10

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
Codes = NDArray[np.intp]
"""A state's index for each row, or -1 where the cell is missing."""

MOST_BINS = 4
"""Or one more than the label has states, if that is more."""
CANDIDATES = 200
SMALLEST_SHARE = 0.02
"""A bin holds at least this share of the rows of some class, so that a rare class can have a bin of its own."""
WORTHWHILE = 0.01
"""After the first, a cut must explain this share of the label's entropy."""


def binned(values: Numbers, edges: tuple[float, ...]) -> Codes:
    return np.where(np.isnan(values), -1, np.searchsorted(edges, values, side="right"))


def choose_bins(values: Numbers, labels: Codes, classes: int, weights: Numbers) -> tuple[float, ...]:
    """Greedy cuts by information gain. No cut at all only if the values do not vary."""
    known = ~np.isnan(values) & (labels >= 0)
    values, labels = values[known], labels[known]
    below, above = _gaps(values, labels)
    if not len(above):
        return ()
    cells = np.searchsorted(above, values, side="right") * classes + labels
    counts = np.bincount(cells, weights[known], minlength=(len(above) + 1) * classes).reshape(-1, classes)
    totals = np.vstack([np.zeros(classes), counts.cumsum(axis=0)])  # row i: the counts under cut i
    enough = np.maximum(totals[-1] * SMALLEST_SHARE, 5)
    cuts, places = [0, len(totals) - 1], np.arange(1, len(totals) - 1)
    while len(cuts) <= max(MOST_BINS, classes + 1):
        after = np.searchsorted(cuts, places)
        left, right = totals[places] - totals[cuts][after - 1], totals[cuts][after] - totals[places]
        gain = _entropy(left + right) - _entropy(left) - _entropy(right)
        gain[~((left >= enough).any(axis=1) & (right >= enough).any(axis=1))] = -1
        if gain.max() <= (WORTHWHILE * _entropy(totals[-1]) if len(cuts) > 2 else -1):
            break
        cuts = sorted([*cuts, int(places[gain.argmax()])])
    return tuple(_plainest(below[cut - 1], above[cut - 1]) for cut in cuts[1:-1] or [len(totals) // 2])


def _gaps(values: Numbers, labels: Codes) -> tuple[Numbers, Numbers]:
    """The values on either side of each candidate cut: the quantiles of all rows, and the tails of each class."""
    distinct = np.unique(values)
    above = distinct[1:]
    if len(distinct) > CANDIDATES:
        marks = [np.quantile(values, np.linspace(0, 1, CANDIDATES), method="lower")]
        marks += [np.quantile(values[labels == c], np.linspace(0, 1, 21), method="lower") for c in np.unique(labels)]
        at = np.searchsorted(distinct, np.concatenate(marks))
        above = distinct[np.unique(np.clip(np.concatenate([at, at + 1]), 1, len(distinct) - 1))]
    return distinct[np.searchsorted(distinct, above) - 1], above


def _entropy(counts: Numbers) -> Numbers:
    """Of the label, summed over the rows that are counted along the last axis."""
    shares = np.maximum(counts, 1e-300) / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    return np.asarray(-(counts * np.log(shares)).sum(axis=-1))


def _plainest(below: float, above: float) -> float:
    """The number with the fewest digits in the middle half of the gap."""
    middle, reach = float(below / 2 + above / 2), float(above / 4 - below / 4)
    coarsest = -floor(log10(max(abs(below), abs(above)))) - 1
    roundings = (round(middle, digits) + 0.0 for digits in range(coarsest, coarsest + 16))
    return next((edge for edge in roundings if abs(edge - middle) <= reach and edge > below), float(above))
