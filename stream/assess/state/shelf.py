"""What a change of model took from a PIR, kept so that another change can give it back."""

from collections.abc import Iterable
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from stream.assess.address import Key
from stream.assess.state.channels import Channel, StoredChannel
from stream.assess.state.clock import Clock
from stream.assess.state.journal import Slice
from stream.assess.state.stored_journal import StoredJournal
from stream.messages.events import Fault

_MOST = 10_000

Identity = tuple[Key, int, str]


def identity(report: StoredChannel) -> Identity:
    return report.key, report.time, report.id


class Shelved(Struct, frozen=True, array_like=True):
    """A channel whose report the new model cannot use, or lets expire sooner."""

    channel: StoredChannel
    """Its latest report, unless the PIR still has the channel."""
    ttl: int | None
    """The one that it had before."""
    fault: Fault | None = None


class Past(Struct, frozen=True):
    """The journal as it was before the change, with the reports that have left the new one since."""

    journal: StoredJournal
    given_up: frozenset[Identity]
    """Those that the new model withdrew, and no analyst."""
    room: int = 256
    """For further reports. A model that outlasts this was no slip."""

    def with_reports(self, reports: Iterable[StoredChannel]) -> "Past":
        known = {identity(each): each for each in self.journal.reports}
        merged = known | {identity(each): each for each in reports if identity(each) not in self.given_up}
        journal = replace(self.journal, reports=[*merged.values()])
        return Past(journal, self.given_up, self.room + len(known) - len(merged))


class Closing(Struct, frozen=True):
    """Of a PIR that the new model closes after a shorter silence."""

    after: int | None
    """The `close_after` that it had before."""
    clock: Clock | None = None
    """As it was just before the PIR was last closed."""


class Shelf(Struct, frozen=True, omit_defaults=True):
    channels: tuple[Shelved, ...] = ()
    overrides: tuple[StoredChannel, ...] = ()
    past: Past | None = None
    closing: Closing | None = None

    def after_closing(
        self, clock: Clock, channels: Iterable[Shelved], overrides: Iterable[StoredChannel], past: StoredJournal | None
    ) -> "Shelf":
        """With all that the PIR holds, since the earlier model would have kept it open."""
        assert self.closing
        return Shelf(
            tuple({each.channel.key: each for each in (*self.channels, *channels)}.values())[-_MOST:],
            tuple({each.key: each for each in (*self.overrides, *overrides)}.values())[-_MOST:],
            self._past_with(past.reports if past else ()) if self.past else Past(past, frozenset()) if past else None,
            replace(self.closing, clock=replace(clock)),
        )

    def after_silence(self, silence: int) -> "Shelf":
        """Nothing is kept of a PIR that the earlier model would have closed too."""
        after = self.closing.after if self.closing else None
        return Shelf(closing=Closing(after)) if after is not None and silence > after else self

    def after_forgetting(self, channels: Iterable[Channel]) -> "Shelf":
        """It takes the last word of those that it has, so that a report which was replaced never comes back."""
        last = {each.key: each for each in channels}
        return replace(
            self,
            channels=tuple(
                replace(each, channel=StoredChannel.of(latest.key, latest))
                if (latest := last.get(each.channel.key))
                else each
                for each in self.channels
            ),
        )

    def after_folding(self, slices: Iterable[Slice]) -> "Shelf":
        reports = chain.from_iterable(reports for each in slices for reports in each.reports.values())
        return replace(self, past=self._past_with(StoredChannel.of(report.key, report) for report in reports))

    def _past_with(self, reports: Iterable[StoredChannel]) -> Past | None:
        assert self.past
        past = self.past.with_reports(reports)
        return past if past.room >= 0 else None
