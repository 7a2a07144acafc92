"""What a channel remembers of its own past: its detectors, and the symptom that they find."""

from msgspec import Struct, field
from msgspec.structs import replace

from stream.assess.address import Claim
from stream.assess.health.drift import Drift
from stream.assess.health.flatline import Flatline
from stream.assess.health.jitter import Jitter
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

    def after(self, time: float, claim: Claim, contradicted: bool, checks: Checks) -> "Monitor":
        """A copy that has taken in one more reading."""
        value, ttl = claim.value, claim.address.ttl
        detectors = replace(self.flatline), replace(self.jitter), replace(self.drift), replace(self.dissent)
        new = Monitor(time, self.pace, *detectors, self.symptom, self.onset, self.excused, self.sound, self.began)
        if ttl is not None and time - self.time > ttl / SECOND:
            new.drift.restart(keep_jump=True)  # the process may have gone anywhere in the silence
        else:
            new.pace += (time - self.time - self.pace) / 8
        symptom = None if value is None else new._examine(max(-LARGEST, min(value, LARGEST)), checks)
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
        return new

    def describe(self, checks: Checks) -> str:
        """Why it has its symptom, as a clause."""
        match self.symptom:
            case "stuck":
                return self.flatline.describe()
            case "noisy":
                return self.jitter.describe(checks.jitter)
            case "outvoted":
                return self.dissent.describe()
        return self.drift.describe(checks)

    def _before(self, symptom: Fault) -> str | None:
        if symptom == "outvoted":
            return self.dissent.before
        value = {"stuck": self.flatline.before, "noisy": self.jitter.before}.get(symptom, self.drift.before)
        return None if value is None else f'{{"value":{value!r}}}'

    def _since(self, symptom: Fault) -> float | None:
        since = {"stuck": self.flatline.since, "noisy": self.jitter.since, "outvoted": self.dissent.since}
        return since.get(symptom, self.drift.since) or None

    def _examine(self, value: float, checks: Checks) -> Fault | None:
        """The symptom that its own numbers show."""
        was, step = self.symptom, self.flatline.step_to(value)
        stuck = self.flatline.update(value, self.time, checks, was == "stuck", self.drift.count > 0 or was == "noisy")
        noisy = checks.jitter is not None and self.jitter.update(value, self.time, step, checks.jitter, was == "noisy")
        if stuck or noisy:
            self.drift.restart()  # its level means nothing now, and its recovery is not a jump
            return "stuck" if stuck else "noisy"
        if not self.drift.update(value, self.time, checks, was == "drifting"):
            return None
        # One that is about to be called stuck waits for that name, which is the better one.
        return None if was != "drifting" and self.flatline.is_freezing(checks) else "drifting"
