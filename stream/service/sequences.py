"""A PIR that is forgotten and returns must not repeat a sequence, or consumers would drop its events.

So each state file, and each shard on Kafka, keeps a floor: the highest sequence of any PIR that it has forgotten. New
PIRs count on from there.
"""

from contextlib import suppress
from time import time_ns

from stream.assess import StateError, renumbered, summarise
from stream.messages.times import SECOND

KEEP_CLOSED = 24 * 3600 * SECOND


def past_every_sequence() -> int:
    """For when the last one is not known. No PIR has sent an event each microsecond since 1970, and this is < 2**53."""
    return time_ns() // 1000


def last_sequence(pir: str, state: bytes) -> int:
    with suppress(StateError):
        return summarise(pir, state)["sequence"]
    return past_every_sequence()


def resumed(pir: str, backed_up: bytes, floor: int) -> bytes:
    """A state from a backup, past whatever its PIR has sent since. A damaged one stays as it is."""
    with suppress(StateError):
        return renumbered(pir, backed_up, floor)
    return backed_up
