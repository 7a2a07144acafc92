"""The detector of a stuck sensor: one that has given the same number too many times in a row."""

from msgspec import Struct

from stream.model.health import Checks


class Flatline(Struct, array_like=True, gc=False):
    value: float = 0.0
    """The latest number."""
    run: int = 0
    """How many readings in a row have had it."""
    since: float = 0.0
    """When the first of them came, in seconds."""
    leap: float = 0.0
    """The step that led to it."""

    # For `stuck_after: auto`, which takes its limit from the runs that have ended.
    runs: int = 0
    longest: int = 0
    """The longest of them that was not a rest."""
    lowest: float = 0.0
    highest: float = 0.0

    before: float | None = None
    """The number before the present run."""

    def step_to(self, value: float) -> float:
        return abs(value - self.value) if self.run else 0.0

    def update(self, value: float, time: float, checks: Checks, was_stuck: bool, continuous: bool) -> bool:
        """Whether it is stuck now. Only between `continuous` readings is a step a leap."""
        step = self.step_to(value)
        if step and checks.stuck_after == "auto":
            self._end_run(was_stuck)
        if step or not self.run:
            self.before = self.value if self.run else None
            self.value, self.run, self.since, self.leap = value, 1, time, step if continuous else 0.0
            return False
        self.run += 1
        return (limit := self._limit(checks)) is not None and self.run >= limit

    def is_freezing(self, checks: Checks) -> bool:
        """Whether it leapt, has not moved since, and so will soon be called stuck."""
        return self.run > 1 and checks.frozen_after is not None and self._limit(checks) == checks.frozen_after

    def describe(self) -> str:
        return f"it has read {self.value:g} for {self.run} readings in a row"

    def _limit(self, checks: Checks) -> int | None:
        """How long the present run may get."""
        for low, high in checks.rests:
            if low <= self.value <= high:
                return None
        if checks.frozen_after is not None and self.leap > (checks.jitter or 0):
            return checks.frozen_after
        if checks.stuck_after != "auto":
            return checks.stuck_after
        return None if self.runs < 50 or self._may_rest() else max(30, 10 * self.longest)

    def _may_rest(self) -> bool:
        """Sensors rest at zero and at the ends of their range: dark, shut, fully open."""
        return not self.value or not self.lowest < self.value < self.highest

    def _end_run(self, was_stuck: bool) -> None:
        if not was_stuck and not self._may_rest():
            self.longest = max(self.longest, self.run)
        self.lowest = min(self.lowest, self.value) if self.runs else self.value
        self.highest = max(self.highest, self.value) if self.runs else self.value
        self.runs += 1
