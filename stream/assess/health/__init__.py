"""Sensor health: whether a channel is stuck, noisy, drifting or outvoted.

Each of those has a detector, and a channel's `Monitor` holds one of each. What they find is a symptom. `diagnosis`
calls it a fault unless other channels changed along with it: sensors break one at a time, and a process moves several.
"""

from stream.assess.health.diagnosis import diagnose
from stream.assess.health.drift import BASE_WINDOWS, CONFIRM
from stream.assess.health.jitter import JITTER_WINDOW, STEP_CAP
from stream.assess.health.monitor import Monitor
from stream.assess.health.residual import DISTANCE_CAP, RESIDUAL_WINDOW
from stream.assess.health.vote import Dissent, is_unexpected
from stream.assess.health.witnesses import Witnesses, blamable, contrast, unvouched

__all__ = [
    "BASE_WINDOWS",
    "CONFIRM",
    "DISTANCE_CAP",
    "JITTER_WINDOW",
    "RESIDUAL_WINDOW",
    "STEP_CAP",
    "Dissent",
    "Monitor",
    "Witnesses",
    "blamable",
    "contrast",
    "diagnose",
    "is_unexpected",
    "unvouched",
]
