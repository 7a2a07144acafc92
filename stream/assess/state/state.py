"""The parts of a PIR's state, together."""

from collections.abc import Collection

from msgspec import Struct, field
from msgspec.structs import astuple, replace

from stream.assess.address import Key
from stream.assess.dynamics import Dynamics
from stream.assess.report import Report
from stream.assess.state.alerts import Alerts
from stream.assess.state.channels import Channels, StoredChannel
from stream.assess.state.clock import Clock
from stream.assess.state.journal import Checkpoint, Journal
from stream.assess.state.levels import Levels
from stream.assess.state.output import Output
from stream.assess.state.shelf import Shelf, Shelved
from stream.assess.state.stored_journal import StoredJournal


class State(Struct, eq=False):
    clock: Clock = field(default_factory=Clock)
    channels: Channels = field(default_factory=Channels)
    overrides: Channels = field(default_factory=Channels)
    """Kept apart, so that an analyst's report never makes a sensor's stale."""
    levels: Levels = field(default_factory=Levels)
    alerts: Alerts = field(default_factory=Alerts)
    output: Output = field(default_factory=Output)
    journal: Journal = field(default_factory=Journal)
    """Empty unless the model has steps."""
    shelf: Shelf = Shelf()

    def channels_for(self, report: Report) -> Channels:
        return self.overrides if report.cause == "override" else self.channels

    def forget(self, channels: Channels, keys: Collection[Key]) -> None:
        if keys and self.shelf.channels and channels is self.channels:
            self.shelf = self.shelf.after_forgetting(channels[key] for key in keys)
        channels.forget(keys)

    def fold_into(self, checkpoint: Checkpoint) -> None:
        if self.shelf.past:
            self.shelf = self.shelf.after_folding(each for each in self.journal.slices if each.index < checkpoint.index)
        self.journal.fold_into(checkpoint)

    def snapshot(self) -> "State":
        """A copy. Changing either has no effect on the other."""
        return State(
            replace(self.clock),
            replace(self.channels),
            replace(self.overrides),
            replace(self.levels),
            replace(self.alerts),
            replace(self.output),
            replace(self.journal),
            self.shelf,
        )

    def restore(self, snapshot: "State") -> None:
        """Go back to a snapshot, which must not be used again."""
        self.clock, self.channels, self.overrides, self.levels, self.alerts, self.output, self.journal, self.shelf = (
            astuple(snapshot)
        )

    def note_silence(self, until: int) -> None:
        self.shelf = self.shelf.after_silence(until - self.clock.active)

    def shelve_all(self, dynamics: Dynamics | None) -> Shelf:
        """What to keep if a new model's shorter `close_after` closes it now."""
        ttls = {each.channel.key: each.ttl for each in self.shelf.channels}
        channels = (
            Shelved(StoredChannel.of(key, each), ttls.get(key, each.address.ttl), self.levels.stance(key).fault)
            for key, each in self.channels.by_key().items()
            if each.stands or key in ttls
        )
        journal = StoredJournal.of(self.journal, dynamics) if dynamics else None
        return self.shelf.after_closing(self.clock, channels, self.overrides.stored(), journal)

    def close(self, shelf: Shelf | None = None) -> None:
        """Drop all but the clock, the sequence, and the alerts, which have yet to be resolved."""
        # A report at the very time of closing reopens the PIR, unless it could be the last one delivered again.
        reported = self.clock.reported
        self.clock.close(reported + (self.clock.now > reported or any(each.time == reported for each in self.channels)))
        self.restore(State(self.clock, alerts=self.alerts, output=Output(self.output.sequence), shelf=shelf or Shelf()))
