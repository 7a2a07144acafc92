"""What code outside this package may know of a PIR."""

from collections.abc import Collection, Sequence

from stream.assess.address import Key
from stream.assess.beliefs import Beliefs
from stream.assess.diagnosis import diagnosis_of
from stream.assess.events import estimates_of, firing_of, rejection_of, revised_of, standing_of, support_of
from stream.assess.filtering.smoothing import Smoother
from stream.assess.pir import Pir
from stream.assess.report import Report, Unusable
from stream.assess.revision import Distance
from stream.assess.state import Channel
from stream.messages.events import Diagnosis, Estimate, Event, Revised, RevisedDefault, Standing, Support
from stream.messages.rejection import Rejection
from stream.network import rounded


class View:
    """A copy of a PIR. Nothing that is supposed of it or posted to it reaches the original."""

    def __init__(self, pir: Pir) -> None:
        self._pir = pir
        self.name = pir.name
        self.model = pir.compiled.model
        self.network_size = pir.compiled.network.size
        self.spelling = pir.compiled.spelling
        self.in_logic = pir.compiled.in_logic
        """The names that have belief and plausibility: those in a rule, or outside the network."""

    @property
    def beliefs(self) -> Beliefs:
        return self._pir.context().beliefs

    @property
    def time(self) -> int:
        return self._pir.state.clock.now

    @property
    def sequence(self) -> int:
        return self._pir.state.output.sequence

    @property
    def ruled_groups(self) -> Collection[str]:
        return self._pir.compiled.logic.groups.keys()

    def group(self, name: str) -> str:
        """The first of the names that rules link to this one."""
        return self._pir.compiled.logic.group(name)

    def is_compiled(self, name: str) -> bool:
        """Whether the ATMS can take any report on this name without compiling new diagrams."""
        return self._pir.compiled.logic.is_compiled(name)

    def channels(self) -> list[Channel]:
        """The reports that count now: those that stand on fixed variables, and those of the present slice."""
        return self.beliefs.reports()

    def channel(self, key: Key) -> Channel:
        """The report that counts on it now. Raises KeyError if none does."""
        if (report := self.beliefs.report(key)) is None:
            raise KeyError(key)
        return report

    def time_of(self, report: str) -> int | None:
        """That of the latest report with this id, if it is in the journal."""
        return next((each.time for each in self._pir.state.journal.newest_first() if each.id == report), None)

    def smoother(self) -> Smoother | None:
        """For questions about other slices, until the next `post`. None if the model has no steps, or the PIR none."""
        context = self._pir.context()
        if context.timeline is None or context.state.journal.checkpoint is None:
            return None
        return Smoother(context.compiled, context.state, context.beliefs, context.timeline)

    def level(self, key: Key) -> int:
        return self._pir.context().level(key)

    def distance_check(self, channel: Channel) -> Distance:
        """The check of its report against the prediction, at whatever is being supposed when it is asked."""
        return Distance(self._pir.context(), channel.source, channel.variable)

    # As events give them

    def probabilities(self, name: str) -> dict[str, float] | None:
        """Of any network variable, watched or not."""
        marginal = self.beliefs.probabilities(name)
        return dict(zip(self.model.names[name].states, map(rounded, marginal), strict=True)) if marginal else None

    def estimates(self, names: Sequence[str]) -> dict[str, Estimate]:
        """Of any numeric variables."""
        return estimates_of(self._pir.context(), names)

    def support(self, name: str) -> dict[str, Support]:
        return support_of(self._pir.context(), self.model.names[name])

    def standing(self) -> list[Standing]:
        return standing_of(self._pir.context())

    def revised(self) -> list[Revised]:
        return revised_of(self._pir.context())

    def firing(self) -> list[str]:
        return firing_of(self._pir.state)

    def lacking_data(self) -> list[str]:
        return self._pir.state.alerts.lacking_data()

    def diagnosis(self) -> Diagnosis | None:
        return diagnosis_of(self._pir.context())

    def revisions(self) -> Sequence[RevisedDefault]:
        """The latest, after the earlier ones that are still in force."""
        return self._pir.state.output.revisions

    def post(self, report: Report | Unusable) -> list[Event]:
        """Take a step on the copy."""
        events: list[Event] = []
        rejections = report.rejections
        if isinstance(report, Report) and report.pir == self.name:
            events, rejections = self._pir.post(report)
        elif isinstance(report, Report):
            rejections = [Rejection("unknown-pir", f"This what-if is about {self.name}, not {report.pir}.")]
        return [*(rejection_of(report, each, self._pir.compiled.run, self.time) for each in rejections), *events]
