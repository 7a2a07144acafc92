"""A PIR in one line, for a list of many."""

import msgspec
from msgspec.structs import replace
from typing_extensions import TypedDict

from stream.assess.compiled import Compiled
from stream.assess.events import firing_of
from stream.assess.fleet import fleet, is_fleet
from stream.assess.state import State
from stream.assess.state.storage import Answer, decode
from stream.messages.times import format_time
from stream.network import rounded


class Summary(TypedDict):
    """A PIR in one line."""

    pir: str
    time: str
    sequence: int
    answer: Answer | None
    firing: list[str]
    revised: int
    surprising: bool
    conflict: float
    closed: bool


def summarise(pir: str, stored: bytes) -> Summary:
    """From a PIR's stored state. It needs no model."""
    if is_fleet(pir):
        return summary_of_fleet(pir, fleet.decode(pir, stored))
    document = decode(pir, stored)
    return summary_of(pir, document.state(None), document.answer)


def summary_of(pir: str, state: State, answer: Answer | None) -> Summary:
    latest = state.output.latest
    assert latest is not None
    return {
        "pir": pir,
        "time": format_time(state.clock.now),
        "sequence": state.output.sequence,
        "answer": answer,
        "firing": firing_of(state),
        "revised": len(state.levels.stances),
        "surprising": any(reading["surprising"] for reading in latest.readings),
        "conflict": latest.conflict,
        "closed": not state.output.is_open,
    }


def summary_of_fleet(name: str, state: fleet.StoredFleet) -> Summary:
    return {
        "pir": name,
        "time": format_time(state.time),
        "sequence": state.sequence,
        "answer": None,
        "firing": [*dict.fromkeys(each["name"] for each in state.firing)],
        "revised": len(state.orders.pins) + len(state.orders.discredited),
        "surprising": False,
        "conflict": 0.0,
        "closed": False,
    }


def renumbered(pir: str, stored: bytes, sequence: int) -> bytes:
    """The same state, with its next event after this sequence."""
    if is_fleet(pir):
        return msgspec.json.encode(replace(fleet.decode(pir, stored), sequence=sequence))
    document = decode(pir, stored)
    document.output.skip_to(sequence)
    return msgspec.json.encode(document)


def answer_of(compiled: Compiled, state: State) -> Answer | None:
    """The likeliest state of the first watched variable."""
    lead, latest = compiled.lead, state.output.latest
    if lead is None or latest is None or len(latest.lead) != len(lead.states):
        return None
    top = max(latest.lead)
    return {"variable": lead.name, "state": lead.states[latest.lead.index(top)], "value": rounded(top)}
