"""What passes between a model's PIRs and its fleet. All of it can be written as JSON."""

from collections.abc import Iterator, Sequence
from math import erfc, sqrt
from zlib import crc32

from msgspec import Struct

from stream.assess.address import Claim, Key
from stream.assess.report import Report
from stream.messages.events import Reading
from stream.model.settings import Limits


class Pin(Struct, frozen=True):
    """An override for every PIR whose subject matches."""

    pattern: str
    key: Key
    level: str
    time: int
    id: str


class Discredit(Struct, frozen=True):
    """A channel that is set aside on every PIR."""

    key: Key
    since: int
    """When it began to be at odds with the others."""


class Orders(Struct, frozen=True):
    pins: tuple[Pin, ...] = ()
    """Oldest first."""
    discredited: tuple[Discredit, ...] = ()


class Tally(Struct, array_like=True, gc=False):
    """Of one channel's reports, on all PIRs."""

    reports: int = 0
    surprises: int = 0
    expected: float = 0.0
    """The surprises that the model's own predictions allow for."""
    time: int = 0
    skew: int | None = None

    def add(self, other: "Tally") -> None:
        self.reports += other.reports
        self.surprises += other.surprises
        self.expected += other.expected
        if other.time >= self.time:
            self.time, self.skew = other.time, other.skew


class Sighting(Struct, frozen=True, array_like=True, gc=False):
    """One report, in a model whose shared sources are checked."""

    key: Key
    pir: int
    """A hash of its name."""
    state: int
    chance: float
    """Of that state, given the PIR's other reports."""
    time: int


class Notes(Struct):
    tallies: dict[str, dict[str, Tally]] = {}
    """By source, and then by variable."""
    sightings: list[Sighting] = []

    def __len__(self) -> int:
        return len(self.tallies) + len(self.sightings)

    def tally(self, source: str, variable: str) -> Tally:
        try:
            return self.tallies[source][variable]
        except KeyError:
            return self.tallies.setdefault(source, {}).setdefault(variable, Tally())

    def count(self, report: Report, readings: Sequence[Reading], limits: Limits) -> None:
        for reading in readings:
            tally = self.tally(reading["source"], reading["variable"])
            tally.reports += 1
            tally.surprises += reading["surprising"]
            if predicted := reading["predicted"]:
                chances = predicted.values()
                # A sure report of a state whose chance is under this is further than the limit.
                least = (sum([each * each for each in chances]) + 1 - limits.distance**2) / 2
                tally.expected += sum([each for each in chances if each < least])
            elif "off" in reading:
                tally.expected += erfc(limits.deviation / sqrt(2))
            if report.time >= tally.time:
                tally.time, tally.skew = report.time, report.skew

    def sight(self, report: Report, readings: Sequence[Reading]) -> None:
        """A variable with `otherwise` is left out: its reports are only the remarkable ones."""
        claims: dict[Key, Claim] = {claim.key: claim for claim in report.claims}
        for reading in readings:
            claim = claims.get((reading["source"], reading["variable"]))
            if claim and claim.likelihood and reading["predicted"] and claim.address.variable.otherwise is None:
                state = claim.likelihood.index(max(claim.likelihood))
                chance = reading["predicted"][claim.address.variable.states[state]]
                self.sightings.append(Sighting(claim.key, crc32(report.pir.encode()), state, chance, report.time))

    def halves(self) -> Iterator["Notes"]:
        """For a message that would be too large."""
        tallies = [(source, name, each) for source, own in self.tallies.items() for name, each in own.items()]
        cut, middle = len(tallies) // 2, (len(self.sightings) + 1) // 2
        for some, sightings in ((tallies[:cut], self.sightings[:middle]), (tallies[cut:], self.sightings[middle:])):
            half = Notes(sightings=sightings)
            for source, name, each in some:
                half.tally(source, name).add(each)
            yield half


class Link(Struct):
    """Both are by model."""

    notes: dict[str, Notes] = {}
    """Those that have not yet gone to the fleet."""
    orders: dict[str, Orders] = {}
