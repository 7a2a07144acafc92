"""From a channel's symptom to a verdict: is the sensor broken, or has the process changed?"""

from collections.abc import Iterable

from msgspec.structs import replace

from stream.assess.health.monitor import Monitor
from stream.messages.events import Fault

TOGETHER = 40
"""Symptoms that begin within this many readings of each other have one cause."""


def diagnose(monitor: Monitor, others: Iterable[Monitor], was_faulty: bool) -> tuple[Monitor, Fault | None]:
    """The channel's fault, given the monitors of the PIR's other channels, and its own with any excuse noted."""
    if monitor.residual.is_off:  # the other sensors have already had their say
        return monitor, monitor.symptom
    if monitor.symptom is None or monitor.excused:
        return monitor, None
    others = list(others)
    if _has_company(monitor, others):
        return replace(monitor, excused=True), None
    if not was_faulty and any(other.drift.has_just_jumped for other in others):
        return monitor, None  # wait to see whether that jump holds
    return monitor, monitor.symptom


def _has_company(own: Monitor, others: list[Monitor]) -> bool:
    """Whether another channel began to move strangely when this one did, or most have symptoms or will soon."""

    def is_near(other: Monitor, time: float) -> bool:
        return abs(time - own.onset) <= TOGETHER * max(other.pace, own.pace)

    def is_following(other: Monitor) -> bool:
        if own.symptom == "stuck":
            return other.flatline.run >= 0.75 * own.flatline.run and is_near(other, other.flatline.since)
        return own.symptom == "outvoted" and other.dissent.count >= own.dissent.count / 2

    if any(other.symptom in ("noisy", "drifting") and is_near(other, other.onset) for other in others):
        return True
    return 2 * sum(bool(other.symptom) or is_following(other) for other in others) > len(others)
