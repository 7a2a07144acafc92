"""The detector of a sensor that is offset or drifting: its readings stay far from what the other sensors imply."""

from msgspec import Struct

RESIDUAL_WINDOW = 8
DISTANCE_CAP = 3
"""A reading counts for at most this many times the limit, so that it takes three to find a fault."""
_RELEASE, _RELEASE_AFTER_BLAME = 0.7, 0.5
"""As shares of the limit."""
_CEILING = 1.3
"""Of the average, as a share of the limit, so that recovery is no slower after a gross fault."""


class Residual(Struct, array_like=True, gc=False):
    average: float = 0.0
    """An exponential average of its readings' distances, in standard deviations."""
    off: float = 0.0
    """The same for how far they were above what was expected, in the sensor's unit,"""
    size: float = 0.0
    """and for how far on either side."""
    before: float | None = None
    """The last number that came while the average was under half the limit."""
    since: float = 0.0
    """When the next reading came, in seconds."""
    is_off: bool = False
    release: float = _RELEASE
    """The share of the limit under which it has recovered."""

    @property
    def is_one_sided(self) -> bool:
        return abs(self.off) > self.size / 2

    def update(self, value: float, time: float, distance: float, off: float, limit: float) -> None:
        was_calm = self.average < limit / 2 and distance < limit
        average = self.average + (min(distance, DISTANCE_CAP * limit) - self.average) / RESIDUAL_WINDOW
        self.average = min(average, _CEILING * limit)
        self.off += (off - self.off) / RESIDUAL_WINDOW
        self.size += (abs(off) - self.size) / RESIDUAL_WINDOW
        if was_calm:
            self.before, self.since = value, 0.0
        elif not self.since:
            self.since = time
        self.is_off = average > (self.release * limit if self.is_off else limit)
        self.release = self.release if self.is_off else _RELEASE

    def blame(self, limit: float, again: bool) -> None:
        """It has been found off by other means, perhaps while under its limit. So it must come well back.

        The first time may have been one spike, and a few ordinary readings will do.
        """
        self.is_off, self.release = True, _RELEASE_AFTER_BLAME
        self.average = (_CEILING if again else 1.2 * _RELEASE_AFTER_BLAME) * limit

    def describe(self) -> str:
        if self.is_one_sided:
            return f"it keeps reading {'above' if self.off > 0 else 'below'} what the other sensors imply"
        return "it keeps reading far from what the other sensors imply, on both sides"
