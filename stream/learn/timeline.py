"""When each subject's readings came, and how long they stand."""

import numpy as np
from numpy.typing import NDArray

from stream.learn.bins import Codes
from stream.logs.history import History
from stream.messages.times import parse_duration

_ROUND_DURATIONS = [
    *(f"{number}ms" for number in (1, 10, 100, 500)),
    *(f"{number}{unit}" for unit in "sm" for number in (1, 2, 3, 5, 10, 15, 20, 30, 45)),
    *(f"{number}h" for number in (1, 2, 3, 6, 12)),
    *(f"{number}d" for number in (1, 2, 3, 7, 14, 30, 90, 365)),
]


def is_regular(waits: NDArray[np.float64]) -> bool:
    """Whether readings come at a usual step. Gaps make some waits longer, but only events make them shorter."""
    if not len(waits := waits[waits > 0]):
        return False
    usual = np.quantile(waits, 0.5, method="lower")
    short, long = waits < 0.5 * usual, waits > 1.5 * usual
    return bool(short.mean() < 0.05 and long.mean() < 0.3 and (abs(waits - usual) <= usual / 4).mean() > 0.55)


class Timeline:
    def __init__(self, history: History) -> None:
        self._timed = history.timed
        self._times = history.times
        self._subjects = np.zeros(len(history.times), int) if history.subjects is None else history.subjects.codes
        self._order = np.argsort(self._subjects, kind="stable")

    def series(self, present: NDArray[np.bool_]) -> tuple[Codes, NDArray[np.float64]]:
        """The rows that have a reading, subject by subject, and the wait before each: NaN for a subject's first."""
        rows = self._order[present[self._order]]
        waits = np.diff(self._times[rows], prepend=0).astype(float)
        waits[np.diff(self._subjects[rows], prepend=-1) != 0] = np.nan
        return rows, waits

    def is_crowded(self) -> bool:
        """Whether one subject seems to have several rows at each time."""
        return bool((self.series(np.ones(len(self._times), bool))[1] == 0).mean() > 0.4)

    def ttl(self, present: NDArray[np.bool_], sent: NDArray[np.bool_], on_change: bool) -> str | None:
        """Long enough to miss two readings. A sensor that reports only changes may rightly wait as long as it has.

        `sent` also has the rows in which it said that it had no reading. The wait after one of those is an outage.
        """
        rows, waits = self.series(sent)
        waits = waits[1:][present[rows[:-1]] & (waits[1:] > 0)]
        if not self._timed or len(waits) < 10:
            return None
        usual, long = np.quantile(waits, [0.5, 0.99])
        needed = max(2.9 * long, 1.5 * waits.max()) if on_change or long > 5 * usual else 2.9 * long
        return next((text for text in _ROUND_DURATIONS if parse_duration(text) >= needed), None)

    def standing(self, present: NDArray[np.bool_], ttl: int | None) -> Codes:
        """For each row, the row whose reading stands then, as it would in a replay. Itself if none does."""
        order = self._order
        latest = order[np.maximum.accumulate(np.where(present[order], np.arange(len(order)), 0))]
        stands = present[latest] & (self._subjects[latest] == self._subjects[order])
        if ttl is not None:
            stands &= self._times[order] - self._times[latest] <= ttl
        rows = np.empty_like(order)
        rows[order] = np.where(stands, latest, order)
        return rows
