"""Counters, such as a daily total or an uptime: they move one way, until they are reset."""

import numpy as np

from stream.learn.cleaning.series import Series

LEAST_STEPS = 10


def counting_direction(series: Series) -> int:
    """1 if it counts up, -1 if it counts down, and 0 if it is no counter."""
    for direction in (1, -1):
        values = direction * np.clip(series.values, -1e300, 1e300)
        within = ~series.begins[1:]
        before, after = values[:-1][within], values[1:][within]
        rises, falls = int((after > before).sum()), after < before
        # A reset goes at least half of the way back to where it starts from.
        start = min(values.min(), 0) if direction > 0 else values.min()
        resets = int((falls & (after - start <= (before - start) / 2)).sum())
        if rises >= max(LEAST_STEPS, 3 * resets) and falls.sum() - resets <= rises / 50:
            return direction
    return 0
