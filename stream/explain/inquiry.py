"""What the parts of an explanation share: a copy of the PIR to try things on, and a bound on their work."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property

from stream.assess import IGNORED, Assessor, Channel
from stream.explain.costs import NumberCosts
from stream.explain.types import Numbers
from stream.messages.spelling import hint, listed
from stream.model import Level
from stream.network import rounded

ALLOWANCE = 1_000_000
"""For each part, in estimated microseconds. Work is counted, not timed, so that a PIR always gets the same answer."""
_BYTES_PER_MICROSECOND = 16_000
_SUPPOSED = ""
"""The source of a supposed report. No real one has this name."""


class Unexplainable(LookupError):
    """There is no such PIR or variable, or no such time to look ahead to."""


class Allowance:
    def __init__(self, share: float = 1.0) -> None:
        self.left = share * ALLOWANCE

    def spend(self, cost: float) -> bool:
        """Whether there was any left. The last piece of work may overdraw it, so that one is always done."""
        had_some = self.left > 0
        self.left -= cost
        return had_some


class Inquiry:
    def __init__(self, assessor: Assessor, name: str, variables: Sequence[str] | None) -> None:
        if name not in assessor.pirs:
            raise Unexplainable(
                f"There is no PIR {name!r}; the PIRs are {listed(assessor.pirs)}.{hint(name, assessor.pirs)}"
            )
        self.pir = assessor.view(name)
        self.model = self.pir.model
        asked = self.model.watch if variables is None else dict.fromkeys(map(self._find, variables))
        self.variables = [each for each in asked if each in self.model.names]
        """Those to explain that have states."""
        self.estimated = [each for each in asked if each in self.model.numbers]
        self.smoother = self.pir.smoother()
        self.cut_short: list[str] = []
        self.query_cost = 10 + self.pir.network_size.bytes_per_pir / _BYTES_PER_MICROSECOND
        """Of taking one change through the network to a few variables."""

    @property
    def standing(self) -> list[Channel]:
        """The latest first. Of changing variables, only those of the present step."""
        return latest_first(self.pir.channels())

    @property
    def counting(self) -> list[Channel]:
        """The standing reports that are not ignored."""
        return [channel for channel in self.standing if self.level(channel) != IGNORED]

    def level(self, channel: Channel) -> int:
        return self.pir.level(channel.key)

    def likeness(self, channel: Channel) -> Hashable:
        """Equal for sources that say the same of a fixed variable's state and are believed as much."""
        address = channel.address
        if address.variable.changes or address.variable.gaussian or channel.original is not None:
            return channel.key
        errors = (address.errors.table.tobytes(), address.errors.weight) if address.errors else address.reliability
        return channel.variable, channel.content, errors, self.level(channel)

    def supposing_states(self, states: Mapping[str, int]) -> AbstractContextManager[None]:
        """A sure report of each, beside any real ones. Questions within it raise Rejection if the ATMS is too small."""
        rows = {
            name: tuple(float(other == state) for other in range(len(self.model.names[name].states)))
            for name, state in states.items()
        }
        return self.pir.beliefs.supposing({(_SUPPOSED, name): Level("", row=row) for name, row in rows.items()})

    def supposing_not(self, name: str, state: int) -> AbstractContextManager[None]:
        """The same for a report that rules one state out."""
        row = tuple(float(other != state) for other in range(len(self.model.names[name].states)))
        return self.pir.beliefs.supposing({(_SUPPOSED, name): Level("", row=row)})

    @cached_property
    def number_costs(self) -> NumberCosts:
        past = (run.counting for run in self.smoother.runs) if self.smoother and self.model.clusters else ()
        return NumberCosts(self.model, ([each.key for each in step] for step in (*past, self.counting)))

    def change_cost(self, name: str) -> float:
        """Of changing what is known of this name, and passing through the network."""
        if name in self.model.numbers:
            return self.query_cost + self.number_costs.of_change(name)
        return self.query_cost + self.pir.beliefs.effort(name)

    def filter_cost(self, index: int) -> float:
        """Of filtering again, from this step to the present one."""
        assert self.smoother
        present, oldest = self.smoother.present, self.smoother.oldest
        fraction = (present - index + 1) / (present - oldest + 1)
        return self.smoother.effort_from(index) + self.number_costs.of_steps(fraction=fraction)

    def read_cost(self, names: Sequence[str]) -> float:
        in_logic, beliefs = self.pir.in_logic, self.pir.beliefs
        return sum(
            4 * len(self.model.names[name].states) + (name in in_logic and beliefs.effort(name)) for name in names
        )

    def numbers(self, name: str) -> Numbers:
        """As an update would give them."""
        return {
            "probabilities": self.pir.probabilities(name) if name in self.model.network else None,
            "support": self.pir.support(name) if name in self.pir.in_logic else None,
        }

    def _find(self, name: str) -> str:
        if (found := self.pir.spelling.find(name)) is None:
            names = {**self.model.variables, **self.model.tokens}
            raise Unexplainable(
                f"{self.model.name} has no variable {name!r}; it has {listed(names)}.{hint(name, names)}"
            )
        return found


def latest_first(reports: Iterable[Channel]) -> list[Channel]:
    return sorted(reports, key=lambda report: (-report.time, report.variable, report.source))


def headline(numbers: Numbers) -> dict[str, float]:
    """What an alert would read: the probabilities, or outside the network the beliefs."""
    return numbers["probabilities"] or {state: each["belief"] for state, each in (numbers["support"] or {}).items()}


def largest_move(before: Numbers, after: Numbers) -> float:
    """It is 1 where the reports have become impossible."""

    def flat(numbers: Numbers) -> list[float]:
        support = (numbers["support"] or {}).values()
        beliefs, plausibilities = [each["belief"] for each in support], [each["plausibility"] for each in support]
        return [*(numbers["probabilities"] or {}).values(), *beliefs, *plausibilities]

    first, second = flat(before), flat(after)
    if len(first) != len(second):
        return 1.0
    return rounded(max(abs(one - other) for one, other in zip(first, second, strict=True)))
