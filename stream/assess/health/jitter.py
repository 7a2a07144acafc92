"""The detector of a noisy sensor: one whose steps between readings are too large on average."""

from msgspec import Struct

JITTER_WINDOW = 32
STEP_CAP = 4
"""A step counts for at most this many times the limit, so a few spikes are not noise."""


class Jitter(Struct, array_like=True, gc=False):
    average: float = 0.0
    """An exponential average of the steps."""
    excess: float = 0.0
    """Page's cumulative sum (Biometrika 41, 1954) of the steps beyond the limit. Noise began when it was last 0."""
    before: float | None = None
    """The number at that time."""
    since: float = 0.0
    """When the next reading came, in seconds."""

    def update(self, value: float, time: float, step: float, limit: float, was_noisy: bool) -> bool:
        """Whether it is noisy now."""
        step = min(step, STEP_CAP * limit)
        if not self.excess:
            self.since = time
        self.excess = max(0.0, min(self.excess + step - limit, JITTER_WINDOW * limit))
        if not self.excess:
            self.before = value
        average = self.average + (step - self.average) / JITTER_WINDOW
        self.average = min(average, 1.5 * limit)  # so that recovery is no slower after very bad noise
        return average > (0.8 * limit if was_noisy else limit)

    def describe(self, limit: float | None) -> str:
        return f"its readings move by {self.average:.3g} on average, and its limit is {limit:g}"
