"""All that a PIR must remember. Everything else about it is a cache.

Each part has one owner, and only the owner's methods write it. An owner never changes a value that it holds: it puts a
new one in its place. So a snapshot is a shallow copy of the owners, and costs the same however large the PIR is.
"""

from stream.assess.state.alerts import AlertKey, Alerts, Raised
from stream.assess.state.channels import Channel, Channels, Loss
from stream.assess.state.clock import NEVER, Clock
from stream.assess.state.levels import Ground, Levels, Stance
from stream.assess.state.output import Outcome, Output
from stream.assess.state.state import State

__all__ = [
    "NEVER",
    "AlertKey",
    "Alerts",
    "Channel",
    "Channels",
    "Clock",
    "Ground",
    "Levels",
    "Loss",
    "Outcome",
    "Output",
    "Raised",
    "Stance",
    "State",
]
