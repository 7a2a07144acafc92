"""Each channel's latest report."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import orjson
from msgspec import Struct
from msgspec.structs import astuple, replace

from stream.assess.address import DISCOUNTED, IGNORED, RETRACTED, Address, Claim, Key
from stream.assess.health import Monitor
from stream.assess.numeric import Heard
from stream.assess.report import Report
from stream.assess.state.clock import NEVER

_REMEMBERED = 256
"""How many reports with one time on one channel are remembered, to know their duplicates."""
_RECENT = 128
_EMPTY: Mapping[Key, "Channel"] = {}


class Loss(Struct, frozen=True, array_like=True, gc=False):
    """A channel stopped counting: its report expired, it had no reading, or it was found faulty."""

    step: int
    """How many steps the PIR had taken before."""
    content: str
    """Its last sound reading."""


class Channel(Struct, frozen=True, eq=False, gc=False):
    """A channel's latest report. One that no longer stands is kept so that older ones are known to be stale."""

    address: Address
    time: int
    id: str
    content: str
    stands: bool
    earlier: tuple[tuple[str, str], ...] = ()
    """The id and content of others that were accepted with the same date."""
    monitor: Monitor | None = None
    invalid: int = 0
    """How many of its reports in a row have had no measurement. It is 0 again once the last has expired."""
    loss: Loss | None = None
    skew: int | None = None
    """How far a live report was dated after its arrival."""
    ahead: int = 0
    """How far it was dated after `time`, where its arrival was used instead."""

    @classmethod
    def of(cls, report: Report, claim: Claim) -> "Channel":
        """A claim by itself, with nothing of the channel's past."""
        stands, invalid = claim.likelihood is not None, int(claim.invalid is not None)
        ahead = 0 if report.dated is None else report.dated - report.time
        return cls(claim.address, report.time, report.id, claim.content, stands, (), None, invalid, None, None, ahead)

    @property
    def key(self) -> Key:
        return self.address.key

    @property
    def source(self) -> str:
        return self.address.source

    @property
    def variable(self) -> str:
        return self.address.variable.name

    @property
    def likelihood(self) -> Sequence[float]:
        return self.address.likelihood_of(self.content)

    @property
    def value(self) -> float:
        """Of a report that gives one."""
        return float(orjson.loads(self.content)["value"])

    @property
    def original(self) -> str | None:
        """What it is a copy of."""
        return orjson.loads(self.content).get("original") if '"original":' in self.content else None

    @property
    def pattern(self) -> str | None:
        """Of an override that was made for many PIRs."""
        pattern: str | None = orjson.loads(self.content).get("for")
        return pattern

    @property
    def expires(self) -> int:
        ttl = self.address.ttl
        return self.time + ttl if ttl is not None and (self.stands or self.invalid) else NEVER

    @property
    def is_overdue(self) -> bool:
        return not (self.stands or self.invalid or self.content == RETRACTED)

    @property
    def dated(self) -> int:
        return self.time + self.ahead

    def heard_at(self, level: int) -> Heard:
        """Of a report on a number."""
        address = self.address
        trust = round(address.settings.reliability, 9) if level == DISCOUNTED else float(level != IGNORED)
        return Heard(address.key[1], address.source, self.time, self.expires, self.value, trust)

    def lost_at(self, step: int) -> Loss | None:
        return self.loss or (Loss(step, self.content) if self.stands else None)

    def has_accepted(self, report: Report, claim: Claim) -> bool:
        dated = report.time if report.dated is None else report.dated
        return dated == self.time + self.ahead and (report.id, claim.content) in (
            *self.earlier,
            (self.id, self.content),
        )


class StoredChannel(Struct, array_like=True, omit_defaults=True, gc=False):
    """The same by name, so that it outlives the model."""

    key: Key
    time: int
    id: str
    content: str
    stands: bool
    earlier: tuple[tuple[str, str], ...]
    monitor: Monitor | None
    invalid: int = 0
    loss: Loss | None = None
    skew: int | None = None
    ahead: int = 0

    @classmethod
    def of(cls, key: Key, channel: Channel) -> "StoredChannel":
        return cls(key, *astuple(channel)[1:])

    def at(self, address: Address) -> Channel:
        return Channel(address, *astuple(self)[1:])


class Channels(Struct, eq=False):
    """A map from keys to channels, in the order in which they first reported.

    Snapshots share its dicts, so a write must copy one. To keep that cheap on a PIR with thousands of channels, writes
    go to a small dict of recent ones, which is merged into the settled ones now and then.
    """

    _settled: Mapping[Key, Channel] = {}
    _recent: Mapping[Key, Channel] = {}
    size: int = 0

    @classmethod
    def of(cls, channels: Mapping[Key, Channel]) -> "Channels":
        return cls(_EMPTY, channels, len(channels))

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[Channel]:
        return iter(self.by_key().values())

    def __getitem__(self, key: Key) -> Channel:
        return self._recent.get(key) or self._settled[key]

    def get(self, key: Key) -> Channel | None:
        return self._recent.get(key) or self._settled.get(key)

    def by_key(self) -> Mapping[Key, Channel]:
        if self._settled and self._recent:
            self._settle()
        return self._settled or self._recent

    def standing(self) -> Iterator[Channel]:
        return (channel for channel in self.by_key().values() if channel.stands)

    def is_newest(self, key: Key, time: int) -> bool:
        """Whether a report with this time would be the channel's latest."""
        return (latest := self.get(key)) is None or latest.time <= time or latest.content == RETRACTED

    def skew_of(self, claims: Sequence[Claim]) -> int | None:
        """That of the last report from the source of these claims."""
        return latest.skew if claims and (latest := self.get(claims[0].key)) else None

    def record(self, report: Report, claims: Iterable[Claim], step: int) -> None:
        """Put each claim in place of its channel's latest."""
        time, skew, written = report.time, report.skew, {}
        ahead = 0 if report.dated is None else report.dated - time
        for claim in claims:
            earlier: tuple[tuple[str, str], ...] = ()
            monitor, invalid, loss = None, 0 if claim.invalid is None else 1, None
            if (latest := self.get(claim.key)) is None:
                self.size += 1
            else:
                monitor = latest.monitor
                if latest.time + latest.ahead == time + ahead:
                    earlier = (*latest.earlier[-_REMEMBERED:], (latest.id, latest.content))
                if invalid:
                    invalid, loss = latest.invalid + 1, latest.lost_at(step)
                elif monitor and claim.likelihood is not None:
                    loss = latest.loss  # until its health has been judged
            stands = claim.likelihood is not None
            written[claim.key] = Channel(
                claim.address, time, report.id, claim.content, stands, earlier, monitor, invalid, loss, skew, ahead
            )
        self._write(written)

    def withdraw(self, keys: Iterable[Key], step: int) -> None:
        """Their reports have expired, or no longer fit the model."""
        self._write({key: replace(self[key], stands=False, invalid=0, loss=self[key].lost_at(step)) for key in keys})

    def retract(self, keys: Iterable[Key]) -> None:
        """Withdraw their latest reports, which are remembered in case they are delivered again."""
        for key in keys:
            latest = self[key]
            earlier = (*latest.earlier[-_REMEMBERED:], (latest.id, latest.content))
            self._write({key: replace(latest, content=RETRACTED, stands=False, invalid=0, loss=None, earlier=earlier)})

    def reinstate(self, report: Channel) -> None:
        """Make an earlier report its channel's latest again."""
        latest = self[report.key]
        self._write({report.key: replace(report, monitor=latest.monitor, skew=latest.skew)})

    def note_health(self, key: Key, monitor: Monitor | None, loss: Loss | None) -> None:
        self._write({key: replace(self[key], monitor=monitor, loss=loss)})

    def revive(self, claims: Iterable[Claim]) -> None:
        """Let lost channels' last sound readings stand again."""
        self._write({each.key: replace(self[each.key], content=each.content, stands=True) for each in claims})

    def forget(self, keys: Collection[Key]) -> None:
        if keys:
            kept = dict(self.by_key())
            for key in keys:
                del kept[key]
            self._settled, self._recent, self.size = _EMPTY, kept, len(kept)

    def stored(self) -> list[StoredChannel]:
        return [StoredChannel.of(key, channel) for key, channel in self.by_key().items()]

    def _write(self, channels: Mapping[Key, Channel]) -> None:
        if len(self._recent) > _RECENT:
            self._settle()
        self._recent = {**self._recent, **channels}

    def _settle(self) -> None:
        self._settled, self._recent = {**self._settled, **self._recent} if self._settled else self._recent, _EMPTY
