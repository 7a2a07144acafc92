"""How much each row counts. In a log of changes a row holds until the next, so it counts for that long.

In a regular log every row counts the same, and a long wait is a gap: a night, or an outage.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stream.learn.cleaning.series import Flags, Numbers
from stream.learn.timeline import Timeline, is_regular
from stream.logs.history import History
from stream.messages.times import SECOND

_LONG_WEEKEND = 4 * 86400 * SECOND
_MISSED_POLLS = 20
_MOST_WEIGHT = 100


def holds(history: History, timeline: Timeline) -> NDArray[np.int64] | None:
    """For how long each row of a log of changes holds, in nanoseconds. None for a regular log."""
    rows, waits = timeline.series(np.ones(len(history.times), bool))
    if not history.timed or not (waits > 0).any():
        return None
    usual, longest = float(np.median(waits[waits > 0])), np.sort(waits[waits > 0])[-3:]
    outage = max(_LONG_WEEKEND, 5 * longest[0])
    if is_regular(waits):
        if not _skips_repeats(history, timeline, rows, waits > 1.5 * usual):
            return None
    else:
        own = {name: timeline.series(history.sent(name))[1] for name in history.frame.columns}
        regular = [name for name in own if is_regular(own[name])]
        if regular and np.logical_or.reduce([history.sent(name) for name in regular]).mean() > 0.95:
            return None  # each sensor is regular, on its own clock
        for name in regular:
            if is_polled(history, timeline, name):  # while that is silent too, the logger is down
                outage = min(outage, _MISSED_POLLS * np.median(own[name][own[name] > 0]))
    after, lasts = np.append(waits[1:], np.nan), np.empty(len(rows), np.int64)
    lasts[rows] = np.where(after <= outage, after, usual)
    return lasts


def is_polled(history: History, timeline: Timeline, name: str) -> bool:
    """Whether a column of a log of changes is a measurement that comes at a usual step all the same."""
    sent = history.sent(name)
    return not sent.all() and history.frame[name].nunique() > 20 and is_regular(timeline.series(sent)[1])


def label_rows(history: History, timeline: Timeline, of_changes: bool) -> NDArray[np.intp]:
    """For each row, the row that gives its label. A label that is written only when it changes stands until then."""
    sent = history.sent(str(history.target))
    stands = history.long
    if of_changes and not stands:
        codes = pd.factorize(history.frame[str(history.target)])[0][timeline.series(sent)[0]]
        stands = bool(2 * np.count_nonzero(np.diff(codes)) > len(codes))
    return timeline.standing(sent, None) if stands else np.arange(len(sent))


def weights_of(lasts: NDArray[np.int64], classes: NDArray[np.intp]) -> Numbers:
    """Scaled so that no class weighs less than its number of rows, or smoothing would drown one that is brief."""
    labelled = classes >= 0
    rows, time = np.bincount(classes[labelled]), np.bincount(classes[labelled], lasts[labelled])
    if not time.any():
        return np.ones(len(lasts))
    briefest = (time[time > 0] / rows[time > 0]).min()
    return np.asarray(lasts / max(briefest, time.sum() / rows.sum() / _MOST_WEIGHT))


def _skips_repeats(history: History, timeline: Timeline, rows: NDArray[np.intp], after_gap: Flags) -> bool:
    """Whether a log with a usual step has left out the rows in which nothing changed, and those are its gaps."""
    if after_gap.sum() < 3:
        return False
    same = {}
    for name, cells in history.frame.items():
        codes = pd.factorize(cells)[0][timeline.standing(history.sent(str(name)), None)][rows]
        same[name] = np.diff(codes, prepend=-2) == 0
    repeats = np.logical_and.reduce(list(same.values())).sum()
    by_chance = len(rows) * np.prod([each.mean() for each in same.values()])
    if by_chance >= 10 or repeats > len(rows) / 100:
        return bool(repeats < by_chance / 10)
    if history.target is None:
        return False
    # Some sensor changes in every row anyway. But the label would not keep changing in the last row before an outage.
    changed = ~same[history.target]
    return bool(changed[:-1][after_gap[1:]].mean() > 0.8 and changed.mean() < 0.25)
