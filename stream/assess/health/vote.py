"""The detector of an outvoted sensor: one that the others have contradicted for longer than a real change explains."""

from bisect import bisect_right
from collections.abc import Sequence
from operator import mul

from msgspec import Struct

UNLIKELY = 0.15
"""A reading is unexpected when the others make it less than this share as likely as the reading that they expect."""
FORGIVEN = 0.25
"""What each other reading takes off the count, so a channel that is wrong one time in five is never outvoted."""
RECOVERY = 20
"""So many readings in a row that are not contradicted clear the count."""


def is_unexpected(
    expected: Sequence[float], reading: Sequence[float] | float, bins: Sequence[float] | None, tolerance: float
) -> bool:
    """`reading` is a likelihood, or a number. A number stands for the likeliest bin within `tolerance` of it."""
    if isinstance(reading, int | float):
        low, high = (bisect_right(bins or (), reading + shift) for shift in (-tolerance, tolerance))
        support = max(expected[low : high + 1])
    else:
        support = sum(map(mul, expected, reading))
    return support < UNLIKELY * max(expected)


class Dissent(Struct, array_like=True, gc=False):
    count: float = 0.0
    """The readings that the others contradicted, less a share of those that they did not."""
    agreed: int = 0
    """The readings in a row that they did not."""
    before: str | None = None
    """The content of the last reading that came with the count at 0."""
    since: float = 0.0
    """When the next reading came, in seconds."""

    def update(self, contradicted: bool, limit: float, was_outvoted: bool = False) -> bool:
        """Whether it is outvoted now."""
        if contradicted:
            self.count, self.agreed = min(self.count + 1, float(limit)), 0
        elif self.count:
            self.agreed += 1
            self.count = max(self.count - FORGIVEN, 0.0) if self.agreed < RECOVERY else 0.0
        return self.count > 0 if was_outvoted else self.count >= limit

    def describe(self) -> str:
        return f"the other sensors have contradicted at least {self.count:.0f} of its latest readings"
