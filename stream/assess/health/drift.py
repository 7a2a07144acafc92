"""The detector of a drifting sensor: one whose level has jumped and stayed, or has left its range."""

from math import copysign

from msgspec import Struct

from stream.model.health import Checks

BASE_WINDOWS = 12
"""The base is an average over this many windows."""
CONFIRM = 5
"""The readings for which a jump must hold: a spike is over by then, and other sensors have had their say."""
_LEAP = 0.1
"""As a share of the range."""


class Drift(Struct, array_like=True, gc=False):
    count: int = 0
    """The readings that `level` and `base` rest on. At 0 they start afresh."""
    level: float = 0.0
    """A short average of the readings."""
    base: float = 0.0
    """A long average of the level."""
    jump: float = 0.0
    """The size of a jump that has not been undone, with its sign; 0 for none."""
    origin: float = 0.0
    """The base before that jump."""
    age: int = 0
    """The readings since that jump."""
    departure: float | None = None
    """The level from which it set out on its present course: where it last leapt, or crossed its base."""
    departed: float = 0.0
    """When it did, in seconds."""
    jumped: float = 0.0
    """When its jump began."""

    @property
    def has_just_jumped(self) -> bool:
        return bool(self.jump) and self.age < CONFIRM

    @property
    def before(self) -> float | None:
        """Where it was before it began to drift."""
        return self.origin if self.jump else self.departure

    @property
    def since(self) -> float | None:
        return (self.jumped if self.jump else self.departed) or None

    def restart(self, keep_jump: bool = False) -> None:
        self.count, self.jump = 0, self.jump if keep_jump else 0.0

    def update(self, value: float, time: float, checks: Checks, was_drifting: bool) -> bool:
        """Whether it is drifting now."""
        window, before, base = checks.window, self.level, self.base
        self.count += 1
        share = 1 / min(self.count, window)
        level = self.level = before * (1 - share) + value * share
        if checks.range and self.count > 1 and checks.range[0] <= before <= checks.range[1]:
            leapt = abs(value - before) > _LEAP * (checks.range[1] - checks.range[0])
            if leapt or (level - base) * (before - base) <= 0:
                self.departure, self.departed = before, time
        if self.count <= window:
            self.base = level
            return was_drifting
        self.base += (level - base) / min(self.count, BASE_WINDOWS * window)
        if checks.jump is not None:
            if not self.jump and abs(before - base) <= checks.jump / 2:
                self.jumped = time
            self._follow_jump(checks.jump, base, abs(level - before))
            if self.jump and self.age <= checks.settles_after:
                return self.age >= CONFIRM or was_drifting
            level = level if self.count else value
        if checks.range is None:
            return False
        low, high = checks.range
        margin = (high - low) / 20 if was_drifting else 0
        return not low + margin <= level <= high - margin

    def describe(self, checks: Checks) -> str:
        if self.jump or checks.range is None:
            return f"its level went from {self.origin:.4g} to {self.level:.4g}, and no other sensor moved like it"
        return f"its level is {self.level:.4g}, outside {checks.range[0]:g} to {checks.range[1]:g}"

    def _follow_jump(self, limit: float, base: float, moved: float) -> None:
        """A jump is undone when the level comes back, or jumps the other way from wherever the process has taken it."""
        level = self.level
        if not self.jump:
            if abs(level - base) > limit:
                self.jump, self.origin, self.age = level - base, base, 1
            return
        direction, confirmed = copysign(1, self.jump), self.age >= CONFIRM
        reversal = max(0.75 * limit, abs(self.jump) / 2)
        if direction * (level - self.origin) >= limit / 2 and direction * (base - level) <= reversal:
            self.age = self.age + 1 if confirmed or moved <= limit else 1
        elif confirmed:
            self.restart()  # or the rest of the way back would be a new jump
        else:
            self.jump, self.base = 0.0, self.origin  # a spike leaves no trace
