"""What a change of model took from a PIR, kept so that another change can give it back."""

from collections.abc import Iterable
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from stream.assess.address import Key
from stream.assess.state.channels import Channel, StoredChannel
from stream.assess.state.journal import Slice
from stream.assess.state.stored_journal import StoredJournal
from stream.messages.events import Fault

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


class Shelf(Struct, frozen=True, omit_defaults=True):
    channels: tuple[Shelved, ...] = ()
    overrides: tuple[StoredChannel, ...] = ()
    past: Past | None = None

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
        assert self.past
        reports = chain.from_iterable(reports for each in slices for reports in each.reports.values())
        past = self.past.with_reports(StoredChannel.of(report.key, report) for report in reports)
        return replace(self, past=past if past.room >= 0 else None)
