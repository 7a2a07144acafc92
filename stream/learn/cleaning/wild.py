"""Wild values: the odd reading that is far from all the others, and over as soon as it came."""

import numpy as np

from stream.learn.cleaning.series import Flags, Series, run_lengths

SHARE = 0.02
"""At most this share of the readings on each side is wild, or else one reading."""
GAP = 3
"""The empty stretch between them and the rest, in widths of the rest."""


def find_wild(series: Series) -> Flags:
    """What lasts, or marks a class, is an event. A long tail has no wide gap in it, and so is kept too."""
    wild = np.zeros(len(series.values), bool)
    outer = max(1, int(SHARE * len(wild)))
    for values in (series.values, -series.values):
        ordered = np.sort(np.clip(values, -1e300, 1e300))
        bulk = ordered[outer:-outer]
        if len(bulk) < 10 or 2 * (bulk == bulk[len(bulk) // 2]).sum() > len(bulk) * 1.5:
            break  # one that nearly always rests, such as a rain gauge, has no usual range to be far from
        inner, beyond = ordered[-outer - 1 : -1], ordered[-outer:]
        # By its level too, since the noise of a steady sensor is no measure of how far it may go.
        far = np.flatnonzero((beyond - inner) / GAP > np.maximum(inner - bulk[0], np.abs(inner) / 2 / GAP))
        for start in beyond[far]:
            if _are_glitches(series, some := values >= start):
                wild |= some
                break
    return wild


def _are_glitches(series: Series, some: Flags) -> bool:
    return bool(np.median(run_lengths(some)) < 2) and not series.marks_a_class(some)
