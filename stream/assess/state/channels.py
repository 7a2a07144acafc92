"""Each channel's latest report."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from stream.assess.address import Address, Claim, Key
from stream.assess.health import Monitor
from stream.assess.report import Report
from stream.assess.state.clock import NEVER

_REMEMBERED = 256
"""How many reports with one time on one channel are remembered, to know their duplicates."""
_RECENT = 128
_EMPTY: Mapping[Key, "Channel"] = {}


class Channel(Struct, frozen=True, eq=False, gc=False):
    """A channel's latest report. One that no longer stands is kept so that older ones are known to be stale."""

    address: Address
    time: int
    id: str
    content: str
    stands: bool
    earlier: tuple[tuple[str, str], ...] = ()
    """The id and content of others that were accepted at the same time."""
    monitor: Monitor | None = None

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
    def expires(self) -> int:
        return self.time + self.address.ttl if self.stands and self.address.ttl is not None else NEVER

    def has_accepted(self, report: Report, claim: Claim) -> bool:
        return report.time == self.time and (report.id, claim.content) in (*self.earlier, (self.id, self.content))


class StoredChannel(Struct, array_like=True, gc=False):
    """The same by name, so that it outlives the model."""

    key: Key
    time: int
    id: str
    content: str
    stands: bool
    earlier: tuple[tuple[str, str], ...]
    monitor: Monitor | None

    def at(self, address: Address) -> Channel:
        return Channel(address, self.time, self.id, self.content, self.stands, self.earlier, self.monitor)


class Channels(Struct, eq=False):
    """A map from keys to channels, in the order in which they first reported.

    Snapshots share its dicts, so a write must copy one. To keep that cheap on a PIR with thousands of channels, writes
    go to a small dict of recent ones, which is merged into the settled ones now and then.
    """

    _settled: Mapping[Key, Channel] = {}
    _recent: Mapping[Key, Channel] = {}
    _size: int = 0

    @classmethod
    def of(cls, channels: Mapping[Key, Channel]) -> "Channels":
        return cls(_EMPTY, channels, len(channels))

    def __len__(self) -> int:
        return self._size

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

    def record(self, report: Report, claims: Iterable[Claim]) -> None:
        """Put each claim in place of its channel's latest."""
        time, written = report.time, {}
        for claim in claims:
            earlier: tuple[tuple[str, str], ...] = ()
            if (latest := self.get(claim.key)) and latest.time == time:
                earlier = (*latest.earlier[-_REMEMBERED:], (latest.id, latest.content))
            self._size += latest is None
            stands, monitor = claim.likelihood is not None, latest.monitor if latest else None
            written[claim.key] = Channel(claim.address, time, report.id, claim.content, stands, earlier, monitor)
        self._write(written)

    def expire(self, keys: Iterable[Key]) -> None:
        self._write({key: replace(self[key], stands=False) for key in keys})

    def set_monitor(self, key: Key, monitor: Monitor | None) -> None:
        self._write({key: replace(self[key], monitor=monitor)})

    def forget(self, keys: Collection[Key]) -> None:
        if keys:
            kept = dict(self.by_key())
            for key in keys:
                del kept[key]
            self._settled, self._recent, self._size = _EMPTY, kept, len(kept)

    def stored(self) -> list[StoredChannel]:
        return [
            StoredChannel(key, each.time, each.id, each.content, each.stands, each.earlier, each.monitor)
            for key, each in self.by_key().items()
        ]

    def _write(self, channels: Mapping[Key, Channel]) -> None:
        if len(self._recent) > _RECENT:
            self._settle()
        self._recent = {**self._recent, **channels}

    def _settle(self) -> None:
        self._settled, self._recent = {**self._settled, **self._recent} if self._settled else self._recent, _EMPTY
