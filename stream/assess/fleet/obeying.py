"""The steps that bring a PIR into line with its fleet's orders. They follow from its state, so none is repeated."""

from collections.abc import Iterator
from contextlib import suppress

import orjson
from msgspec.structs import replace

from stream.assess.address import Claim
from stream.assess.compiled import Compiled
from stream.assess.fleet.link import Orders
from stream.assess.report import Envelope, Report
from stream.assess.state import State
from stream.assess.step import Step
from stream.messages.rejection import Rejection
from stream.messages.spelling import matches

_NO_ORIGIN = Envelope("order", b"", "order")


def pins_due(orders: Orders, compiled: Compiled, name: str, state: State, coming: Report | None) -> Iterator[Step]:
    """An override that was made for this PIR alone, and no earlier, stands."""
    subject = name.partition("/")[2]
    for key, pin in {each.key: each for each in orders.pins if subject and matches(subject, each.pattern)}.items():
        with suppress(Rejection):  # the model may have changed
            claim = compiled.override(key, pin.level)
            content = orjson.dumps(orjson.loads(claim.content) | {"for": pin.pattern}).decode()
            if (latest := state.overrides.get(claim.key)) is None:
                is_due = claim.pin is not None
            elif latest.pattern is not None:
                is_due = (latest.id, latest.content) != (pin.id, content)
            else:
                is_due = latest.time < pin.time
            if is_due:
                time = pin.time if coming is None or state.output.latest else coming.time
                yield _step(compiled, name, pin.id, time, replace(claim, content=content))


def discredits_due(
    orders: Orders, compiled: Compiled, name: str, state: State, coming: Report | None
) -> Iterator[Step]:
    """Only on a PIR that has heard from the channel, or is about to."""
    for key, since in ((each.key, each.since) for each in orders.discredited):
        is_heard = state.channels.get(key) or (coming and any(claim.key == key for claim in coming.claims))
        if is_heard and state.levels.stance(key).fault != "discredited":
            with suppress(Rejection):
                claim = Claim(key, compiled.address(*key), "", discredited=since)
                yield _step(compiled, name, "order", coming.time if coming else since, claim)


def returns_due(orders: Orders, compiled: Compiled, state: State, report: Report) -> Iterator[Step]:
    """A channel returns to a PIR with its next report there, since the one that stands may be from its fault."""
    for claim in report.claims if report.cause == "report" else ():
        is_aside = state.levels.stance(claim.key).fault == "discredited"
        if is_aside and all(each.key != claim.key for each in orders.discredited):
            restored = Claim(claim.key, claim.address, "", discredited=False)
            yield _step(compiled, report.pir, report.id, report.time, restored)


def _step(compiled: Compiled, pir: str, name: str, time: int, claim: Claim) -> Step:
    return Step("override", [claim], Report(_NO_ORIGIN, name, pir, compiled.model, time, "override", [claim]))
