"""Ways to share what several players achieve together, so that the shares add up and equal players get equal ones."""

from collections.abc import Sequence
from math import comb

import numpy as np

_NOISE = 1e-9


def shapley(values: Sequence[float]) -> list[float]:
    """What each player adds to those before it, averaged over every order of the players (Shapley's value).

    `values` has an entry for each set of players, in whose index bit i stands for player i.
    """
    count, table, sets = len(values).bit_length() - 1, np.array(values), np.arange(len(values))
    chances = np.array([1 / (count * comb(count - 1, size)) for size in range(count)])
    shares = []
    for player in range(count):
        before = sets[sets >> player & 1 == 0]
        shares.append(float(chances[np.bitwise_count(before)] @ (table[before | 1 << player] - table[before])))
    return shares


def compromise(total: float, first: Sequence[float], last: Sequence[float]) -> list[float]:
    """From what each player adds when it comes `first` and when it comes `last`, the same fraction of the way between.

    The fraction is that at which the shares add up. If players interact only in pairs it is a half, and the shares are
    Shapley's. If no fraction will do, the rest goes to the players in proportion to how much their place matters.
    """
    gaps, missing = np.subtract(first, last), total - sum(last)
    fraction = np.clip(missing / gaps.sum(), 0, 1) if abs(gaps.sum()) > _NOISE else 0.5
    stakes = np.abs(gaps) if np.abs(gaps).sum() > _NOISE else np.ones(len(gaps))
    rest = missing - fraction * gaps.sum()
    return [*map(float, np.add(last, fraction * gaps) + rest * stakes / stakes.sum())]
