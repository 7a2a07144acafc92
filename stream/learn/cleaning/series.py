"""One sensor's readings, subject by subject, beside the label that each had."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]
Flags = NDArray[np.bool_]


class Series(NamedTuple):
    rows: NDArray[np.intp]
    values: Numbers
    classes: NDArray[np.intp]
    """-1 where the row has no label."""
    begins: Flags
    """Whether each is its subject's first."""

    def without(self, some: Flags) -> "Series":
        begins = np.diff(self.begins.cumsum()[~some], prepend=0) > 0
        return Series(self.rows[~some], self.values[~some], self.classes[~some], begins)

    def marks_a_class(self, some: Flags) -> bool:
        """Whether those readings go with some states of the label and hardly any other, too well for chance."""
        labelled = self.classes >= 0
        totals = np.bincount(self.classes[labelled])
        inside = np.bincount(self.classes[labelled & some], minlength=len(totals))
        if not inside.any() or np.count_nonzero(totals) < 2:
            return False
        filled = inside > totals / 2
        if filled.any() and totals[~filled].any() and inside[~filled].sum() < 0.05 * totals[~filled].sum():
            return bool(inside[filled].sum() >= inside.sum() / 2)
        # Part of a class is marked only on repeated occasions: one long outage may lie in any class. The commonest
        # class is never marked so, since rows with no reading are often labelled as normal.
        best, occasions = inside.argmax(), len(run_lengths(some))
        chance = (totals[best] / totals.sum()) ** occasions
        return bool(best != totals.argmax() and inside[best] >= 0.9 * inside.sum() and chance < 0.01)


def run_lengths(flags: Flags) -> NDArray[np.intp]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[1::2] - edges[::2]
