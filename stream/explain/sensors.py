"""All that a PIR has observed, divided among its sensors, and its beliefs with any of them left out."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from stream.assess import IGNORED, Channel, Key
from stream.explain.inquiry import Inquiry, latest_first
from stream.explain.types import WeightKind
from stream.explain.wording import channel_text, report_text, silence_text


@dataclass(frozen=True, eq=False)
class Sensor:
    """A channel's reports, the silence of a variable, or all that is older than `rewind`."""

    kind: WeightKind
    text: str
    alike: Hashable
    """Sensors for which this is equal can stand in for one another."""
    variable: str | None = None
    reports: Sequence[Channel] = ()
    """The latest first."""


class Sensors:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self.all = [*self._of_the_past(), *self._channels()]
        channels = {sensor: sensor.reports[0] for sensor in self.all if sensor.reports}
        self._changing = {sensor: each.key for sensor, each in channels.items() if each.address.variable.changes}
        self._fixed = {sensor: each.key for sensor, each in channels.items() if sensor not in self._changing}
        changes = [
            inquiry.change_cost(each.variable) for each in channels.values() if not each.address.variable.gaussian
        ]
        self._change_cost = max(changes, default=inquiry.query_cost)

    @contextmanager
    def without(self, sensors: Collection[Sensor]) -> Iterator[None]:
        """Every level stays as it is."""
        smoother = self._inquiry.smoother
        channels = {self._changing[each] for each in sensors if each in self._changing}
        silences = {each.variable for each in sensors if each.kind == "silence" and each.variable}
        older = any(each.kind == "older" for each in sensors)
        with (
            smoother.without(channels, silences, older)
            if smoother and (channels or silences or older)
            else nullcontext(),
            self._inquiry.pir.beliefs.supposing(
                {self._fixed[each]: IGNORED for each in sensors if each in self._fixed}
            ),
        ):
            yield

    def cost(self, without: Collection[Sensor]) -> float:
        """Of that, where the set that was last left out differs by a sensor or two."""
        inquiry = self._inquiry
        keys: set[Key] = {each.reports[0].key for each in without if each.reports}
        cost = 20 + 2 * len(self.all) + 2 * self._change_cost + inquiry.number_costs.of_steps(keys)
        if smoother := inquiry.smoother:
            left_out = sum(len(each.reports) for each in without if each in self._changing)
            cost += smoother.effort_from(smoother.oldest, left_out) + 10 * len(self._changing)
        return cost

    def _of_the_past(self) -> Iterator[Sensor]:
        if (smoother := self._inquiry.smoother) is None:
            return
        if smoother.has_older:
            yield Sensor("older", "all that was observed", ("older",))
        for name, count in smoother.silences().items():
            yield Sensor("silence", silence_text(self._inquiry.model.names[name], count), ("silence", name), name)

    def _channels(self) -> Iterator[Sensor]:
        """Those with a report that is not ignored, the latest first."""
        inquiry, smoother = self._inquiry, self._inquiry.smoother
        counting = {*inquiry.counting}
        for run in smoother.runs if smoother else ():
            counting.update(run.counting)
        by_channel: dict[Key, list[Channel]] = {}
        for report in latest_first(counting):
            by_channel.setdefault(report.key, []).append(report)
        for own in by_channel.values():
            text = channel_text(own) if len(own) > 1 else report_text(own[0])
            yield Sensor("channel", text, inquiry.likeness(own[0]), own[0].variable, own)
