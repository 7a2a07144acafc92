"""What a channel remembers of its own past: its detectors, and the symptom that they find."""

from math import inf

from msgspec import Struct, field
from msgspec.structs import replace

from stream.assess.address import Claim
from stream.assess.health.drift import Drift
from stream.assess.health.flatline import Flatline
from stream.assess.health.jitter import Jitter
from stream.assess.health.residual import Residual
from stream.assess.health.vote import Dissent
from stream.messages.events import Fault
from stream.messages.times import SECOND
from stream.model.health import Checks

LARGEST = 1e300
"""Readings are clipped to this, so that sums of them stay finite."""


class Monitor(Struct, array_like=True, gc=False):
    """One that a channel holds is never changed, since snapshots share it. `after` gives the next."""

    time: float
    """Of the latest reading, in seconds."""
    pace: float = 0.0
    """The average time between readings."""
    flatline: Flatline = field(default_factory=Flatline)
    jitter: Jitter = field(default_factory=Jitter)
    drift: Drift = field(default_factory=Drift)
    dissent: Dissent = field(default_factory=Dissent)
    symptom: Fault | None = None
    onset: float = 0.0
    """When the symptom began."""
    excused: bool = False
    """Whether other channels changed at the same time."""
    sound: str | None = None
    """The content of the last reading before the symptom's first signs."""
    began: float | None = None
    """When those came."""
    residual: Residual = field(default_factory=Residual)

    def after(
        self, time: float, claim: Claim, contradicted: bool, checks: Checks, implied: tuple[float, float] | None = None
    ) -> "Monitor":
        """A copy that has taken in one more reading. `implied` is its distance from the others' word, and its error."""
        value, ttl = claim.value, claim.address.ttl
        new = replace(self, time=time, flatline=replace(self.flatline), jitter=replace(self.jitter))
        new.drift, new.dissent = replace(self.drift), replace(self.dissent)
        if ttl is not None and time - self.time > ttl / SECOND:
            new.drift.restart(keep_jump=True)  # the process may have gone anywhere in the silence
        else:
            new.pace += (time - self.time - self.pace) / 8
        symptom = None if value is None else new._examine(max(-LARGEST, min(value, LARGEST)), checks, implied)
        if implied and value is not None and checks.deviation:
            new.residual = replace(self.residual)
            new.residual.update(value, time, *implied, checks.deviation)
        if new.residual.is_off and checks.deviation:
            symptom = symptom or self.symptom or ("drifting" if new.residual.is_one_sided else "noisy")
        elif new.residual.is_off:  # the model has changed
            new.residual = Residual()
        if (limit := checks.outvoted_after) and new.dissent.update(contradicted, limit, self.symptom == "outvoted"):
            symptom = symptom or "outvoted"
        if limit and not self.dissent.count:
            new.dissent.since = time
        if limit and not new.dissent.count:
            new.dissent.before = claim.content
        if symptom != self.symptom:
            new.symptom, new.excused = symptom, False
            if symptom:
                new.onset = new.flatline.since if symptom == "stuck" else time
            if symptom and (self.symptom is None or self.excused):
                new.sound, new.began = new._before(symptom), new._since(symptom)
        if new.residual.is_off and self.excused and new.excused:
            new.excused, new.sound, new.began = False, new._before(None), new._since(None)
        return new

    def blamed(self, limit: float, began: float) -> "Monitor":
        """A copy that is off, since its readings from `began` on are all that keeps the process from being normal."""
        new = replace(self, residual=replace(self.residual), onset=self.time, excused=False, began=began)
        new.residual.blame(limit, again=self.onset >= began)
        new.symptom, new.sound = "drifting" if new.residual.is_one_sided else "noisy", new._before(None)
        return new

    def afresh(self) -> "Monitor":
        """A copy that has forgotten how its readings have moved, but not how long they have stood still."""
        residual = replace(self.residual, average=0.0, is_off=False)
        return Monitor(self.time, self.pace, self.flatline, onset=self.onset, residual=residual)

    def describe(self, checks: Checks) -> str:
        """Why it has its symptom, as a clause."""
        if self._is_residual(self.symptom):
            return self.residual.describe()
        match self.symptom:
            case "stuck":
                return self.flatline.describe()
            case "noisy":
                return self.jitter.describe(checks.jitter)
            case "outvoted":
                return self.dissent.describe()
        return self.drift.describe(checks)

    def _is_residual(self, symptom: Fault | None) -> bool:
        return self.residual.is_off and symptom != "stuck"

    def _before(self, symptom: Fault | None) -> str | None:
        if symptom == "outvoted":
            return self.dissent.before
        value = self._detector(symptom).before
        return None if value is None else f'{{"value":{value!r}}}'

    def _since(self, symptom: Fault | None) -> float | None:
        return (self.dissent if symptom == "outvoted" else self._detector(symptom)).since or None

    def _detector(self, symptom: Fault | None) -> Residual | Flatline | Jitter | Drift:
        if self._is_residual(symptom):
            return self.residual
        return self.flatline if symptom == "stuck" else self.jitter if symptom == "noisy" else self.drift

    def _is_put_right(self, distance: float, off: float, checks: Checks) -> bool:
        """Whether it was straying from what the others imply, and has jumped back toward that."""
        before = abs(off - self.drift.jump)
        strayed = max(self.residual.average, distance * before / abs(off) if off else inf)
        return strayed > (checks.deviation or 0) / 2 and abs(off) < before / 2

    def _examine(self, value: float, checks: Checks, implied: tuple[float, float] | None) -> Fault | None:
        """The symptom that its own numbers show."""
        was, step = self.symptom, self.flatline.step_to(value)
        stuck = self.flatline.update(value, self.time, checks, was == "stuck", self.drift.count > 0 or was == "noisy")
        noisy = checks.jitter is not None and self.jitter.update(value, self.time, step, checks.jitter, was == "noisy")
        if stuck or noisy:
            self.drift.restart()  # its level means nothing now, and its recovery is not a jump
            return "stuck" if stuck else "noisy"
        if implied and self.drift.has_just_jumped and self._is_put_right(*implied, checks):
            self.drift.restart()
        if not self.drift.update(value, self.time, checks, was == "drifting"):
            return None
        # One that is about to be called stuck waits for that name, which is the better one.
        return None if was != "drifting" and self.flatline.is_freezing(checks) else "drifting"
