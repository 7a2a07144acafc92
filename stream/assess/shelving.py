"""A change of model can be undone: what it takes from a PIR goes on a shelf, and is offered to each later model."""

from collections.abc import Iterator
from contextlib import suppress
from math import inf

import orjson
from msgspec.structs import replace

from stream.assess.address import RETRACTED, Address, Key
from stream.assess.admission import MAX_CHANNELS
from stream.assess.compiled import Compiled
from stream.assess.migration import migrate
from stream.assess.pir import Pir
from stream.assess.state import Stance
from stream.assess.state.channels import StoredChannel
from stream.assess.state.shelf import Closing, Past, Shelf, Shelved, identity
from stream.assess.state.storage import Stored, spelled
from stream.assess.state.stored_journal import StoredJournal
from stream.messages.events import Event
from stream.messages.rejection import Rejection
from stream.messages.times import format_duration


def carry_over(name: str, document: Stored, compiled: Compiled) -> tuple[Pir, list[Event], list[str]]:
    """The PIR under a changed model, its events, and a phrase for each thing that it loses."""
    if not (document := _reopened(document, compiled)).output.is_open:
        pir = Pir(name, compiled, document.state(compiled))
        return pir, migrate(pir, ()), []
    ttls = zip(document.channels, document.ttls or [None] * len(document.channels), strict=True)
    stood = {spelled(each.key, compiled): ttl for each, ttl in ttls if each.stands}
    offered = _offered(document, compiled)
    restored = _with_shelf(document, offered, compiled)
    pir = Pir(name, compiled, replace(restored, shelf=Shelf()).state(compiled))
    events = migrate(pir, offered.keys() - stood.keys())

    shelved = [each for key, each in offered.items() if _loss(pir, key, each.ttl)]
    is_known = document.ttls is not None  # format 1 has no lifetimes, so any may have been shortened
    losses = [
        f"reports on {key[1]} {loss}"
        for key, ttl in stood.items()
        if key in offered and (is_known or not _stands(pir, key)) and (loss := _loss(pir, key, ttl))
    ]
    closes, closed = compiled.model.close_after, document.close_after
    if is_known and closes is not None and closes < _length(closed):
        losses.append(f"PIRs now close after {_shorter(closes, closed)}")
    longest = max(closed, document.shelf.closing.after, key=_length) if document.shelf.closing else closed
    closing = Closing(longest) if _length(closes) < _length(longest) else None
    overrides = tuple(each for each in restored.overrides if _address(compiled, each.key) is None)
    losses += (f"overrides on {each.key[1]} are set aside" for each in overrides if each in document.overrides)
    past = _past(restored.journal, pir) if restored.journal else None
    if past and not document.shelf.past:
        losses.append("part of what earlier steps showed is set aside")
    pir.state.shelf = Shelf(tuple(shelved[:MAX_CHANNELS]), overrides[:MAX_CHANNELS], past, closing)
    return pir, events, losses


def _reopened(document: Stored, compiled: Compiled) -> Stored:
    """If only the last model's shorter `close_after` has closed it."""
    clock, latest = document.shelf.closing and document.shelf.closing.clock, document.output.latest
    if document.output.is_open or not (clock and latest):
        return document
    if clock.active + _length(compiled.model.close_after) <= document.clock.now:
        return document
    output = replace(document.output, latest=replace(latest, cause="model"))
    return replace(document, clock=replace(document.clock, floor=clock.floor, anchor=clock.anchor), output=output)


def _offered(document: Stored, compiled: Compiled) -> dict[Key, Shelved]:
    """The reports that stand, and those that would if no model had taken them away."""
    stances, now = dict(document.levels.stances), document.clock.standing_from
    ttls = document.ttls or [None] * len(document.channels)
    known = {each.channel.key: each for each in document.shelf.channels}
    for channel, ttl in zip(document.channels, ttls, strict=True):
        if (before := known.get(channel.key)) or channel.stands:
            ttl = max(ttl, before.ttl, key=_length) if before else ttl
            known[channel.key] = Shelved(channel, ttl, stances.get(channel.key, Stance()).fault)
    return {
        spelled(key, compiled): each
        for key, each in sorted(known.items(), key=lambda pair: pair[1].channel.time)
        if _is_a_reading(each.channel) and (each.channel.time + _length(each.ttl) >= now)
    }


def _with_shelf(document: Stored, offered: dict[Key, Shelved], compiled: Compiled) -> Stored:
    channels, stances = {each.key: each for each in document.channels}, dict(document.levels.stances)
    for each in offered.values():
        channel, address = each.channel, _address(compiled, each.channel.key)
        if address and channel.time + _length(address.ttl) >= document.clock.standing_from:
            channels[channel.key] = replace(channel, stands=True, loss=channel.loss if each.fault else None)
            if each.fault:
                stances.setdefault(channel.key, Stance(fault=each.fault))
    overrides = {each.key: each for each in (*document.shelf.overrides, *document.overrides)}
    journal, past = document.journal, document.shelf.past
    if past:
        spans = [each for each in past.journal.spans if each.end is not None] + (journal.spans if journal else [])
        journal = replace(past.with_reports(journal.reports if journal else ()).journal, spans=[*dict.fromkeys(spans)])
    levels = replace(document.levels, stances=[*stances.items()])
    return replace(
        document, channels=[*channels.values()], overrides=[*overrides.values()], levels=levels, journal=journal
    )


def _loss(pir: Pir, key: Key, ttl: int | None) -> str | None:
    if (address := _address(pir.compiled, key)) is None:
        return "are set aside, since it has no such variable"
    if address.ttl is not None and address.ttl < _length(ttl):
        return f"now expire after {_shorter(address.ttl, ttl)}"
    return None if _stands(pir, key) else "are set aside, since it cannot read them or finds them impossible"


def _shorter(new: int, old: int | None) -> str:
    return format_duration(new) + ("" if old is None else f", and not {format_duration(old)}")


def _past(before: StoredJournal, pir: Pir) -> Past | None:
    """None if the PIR's journal has lost nothing."""
    after = pir.compiled.dynamics and StoredJournal.of(pir.state.journal, pir.compiled.dynamics)
    if not after:
        return Past(before, frozenset())
    stood = {identity(each) for each in before.reports if each.stands}
    if [*_summed_up(before)] == [*_summed_up(after)] and stood <= {identity(r) for r in after.reports if r.stands}:
        return None
    return Past(before, frozenset(stood & {identity(each) for each in after.reports if not each.stands}))


def _summed_up(journal: StoredJournal) -> Iterator[object]:
    """What its checkpoint tells of."""
    yield journal.step
    yield journal.message and (journal.fixed, journal.linked)
    yield [identity(each) for each in journal.latest]
    yield {meaning for _, meaning, _ in journal.memory}


def _stands(pir: Pir, key: Key) -> bool:
    return (channel := pir.state.channels.get(key)) is not None and channel.stands


def _is_a_reading(channel: StoredChannel) -> bool:
    return channel.stands or (channel.content != RETRACTED and "invalid" not in orjson.loads(channel.content))


def _address(compiled: Compiled, key: Key) -> Address | None:
    with suppress(Rejection):
        return compiled.address(*key)
    return None


def _length(ttl: int | None) -> float:
    return inf if ttl is None else ttl
