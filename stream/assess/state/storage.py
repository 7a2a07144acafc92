"""A PIR's state as bytes: versioned JSON that names things as the model does, so that it outlives the model."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

import msgspec
from msgspec import Struct
from typing_extensions import TypedDict

from stream.assess.address import Key
from stream.assess.compiled import Compiled
from stream.assess.state import format1
from stream.assess.state.alerts import AlertKey, Alerts, Raised
from stream.assess.state.channels import Channel, Channels, StoredChannel
from stream.assess.state.clock import Clock
from stream.assess.state.journal import Journal
from stream.assess.state.levels import Levels, StoredLevels
from stream.assess.state.output import Output
from stream.assess.state.shelf import Shelf
from stream.assess.state.state import State
from stream.assess.state.stored_journal import StoredJournal
from stream.messages.rejection import Rejection
from stream.messages.times import format_time

FORMAT = 2


class StateError(Exception):
    """Stored state cannot be used."""


class NewerFormat(StateError):
    """It is not damaged: a later release wrote it."""


class Answer(TypedDict):
    variable: str
    state: str
    value: float


class Stored(Struct):
    model: str
    """The hash of the model that it was stored under."""
    run: int
    answer: Answer | None
    """For a list of PIRs, which is made without their models."""
    clock: Clock
    channels: list[StoredChannel]
    overrides: list[StoredChannel]
    levels: StoredLevels
    alerts: list[tuple[AlertKey, Raised]]
    output: Output
    watch: int | None = None
    journal: StoredJournal | None = None
    ttls: list[int | None] | None = None
    """Those of the channels, or none if the model has none. Format 1 does not tell."""
    close_after: int | None = None
    shelf: Shelf = Shelf()
    format: int = FORMAT

    def watched_as(self, compiled: Compiled) -> bool:
        """Whether its numbers are of the variables that are watched now. Format 1 names only the first."""
        if self.watch is not None:
            return self.watch == compiled.watch
        return self.answer is None or (self.answer["variable"],) == compiled.model.watch[:1]

    def state(self, compiled: Compiled | None) -> State:
        """Channels on variables that the model lacks are left out, and with no model all are."""
        channels, overrides = (_channels(each, compiled) for each in (self.channels, self.overrides))
        stances = {spelled(key, compiled): stance for key, stance in self.levels.stances}
        levels = Levels(stances, self.levels.slack, self.levels.unexplained, self.levels.upset)
        journal = Journal()
        if compiled and compiled.dynamics and self.journal:
            journal = self.journal.journal(compiled.dynamics, partial(_on_changing, compiled, self.model))
        alerts = Alerts(dict(self.alerts))
        return State(self.clock, channels, overrides, levels, alerts, self.output, journal, self.shelf)


class _Versioned(Struct):
    format: int


def encode(compiled: Compiled, state: State, answer: Answer | None) -> bytes:
    parts = state.channels.stored(), state.overrides.stored(), state.levels.stored(), state.alerts.stored()
    journal = StoredJournal.of(state.journal, compiled.dynamics) if compiled.dynamics else None
    ttls = [channel.address.ttl for channel in state.channels] if compiled.has_ttls else []
    lifetimes = ttls, compiled.model.close_after
    first = compiled.model.digest, compiled.run, answer, state.clock, *parts
    return msgspec.json.encode(Stored(*first, state.output, compiled.watch, journal, *lifetimes, state.shelf))


def decode(pir: str, stored: bytes) -> Stored:
    try:
        version = msgspec.json.decode(stored, type=_Versioned).format
        if version == FORMAT:
            return _checked(msgspec.json.decode(stored, type=Stored))
        if version == 1:
            return _checked(msgspec.convert(format1.upgraded(msgspec.json.decode(stored)), Stored))
    except (msgspec.DecodeError, RecursionError, OverflowError, LookupError, TypeError, ValueError) as error:
        raise StateError(f"What is stored for {pir} is not the state of a PIR: {error}.") from None
    if version < FORMAT:
        raise StateError(f"What is stored for {pir} is not the state of a PIR: there is no format {version}.")
    raise NewerFormat(f"The state of {pir} has format {version}, and this release reads up to {FORMAT}. Upgrade it.")


def model_for(name: str, stored_run: int, models: Mapping[str, Compiled]) -> Compiled | None:
    """The model under which a stored PIR or fleet is taken up. None if it is an earlier run's, and so is ignored."""
    if (compiled := models.get(name.partition("/")[0])) is None:
        raise StateError(f"The model of {name} is not loaded.")
    if stored_run > compiled.run:
        raise StateError(f"The state of {name} is from run {stored_run}, which is later than run {compiled.run}.")
    return compiled if stored_run == compiled.run else None


def _checked(document: Stored) -> Stored:
    if document.output.latest is None:
        raise ValueError("it has taken no step")
    format_time(document.clock.now)
    return document


def _channels(stored: list[StoredChannel], compiled: Compiled | None) -> Channels:
    """Of two that are now known to be one source's, the later stands."""
    channels: dict[Key, Channel] = {}
    if compiled:
        for each in stored:
            with suppress(Rejection):
                key = spelled(each.key, compiled)
                if key not in channels or channels[key].time <= each.time:
                    channels[key] = each.at(compiled.address(*key))
    return Channels.of(channels)


def _on_changing(compiled: Compiled, digest: str, stored: Sequence[StoredChannel]) -> Iterator[Channel]:
    """Those that the model can still read, on variables that still change."""
    for each in stored:
        with suppress(Rejection):
            report = each.at(compiled.address(*each.key))
            if report.address.variable.changes:
                if report.stands and digest != compiled.model.digest:
                    compiled.claim_again(report.address, report.content)
                yield report


def spelled(key: Key, compiled: Compiled | None) -> Key:
    """As the model spells it now."""
    if compiled is None or compiled.spelling.find(key[1]) is None:
        return key
    address = compiled.address(*key)
    return (None, address.variable.name) if key[0] is None else address.key
