"""Reports on a variable that have the same `original` are copies of one, and only the most reliable counts."""

from collections.abc import Sequence

from msgspec.structs import replace

from stream.assess.address import IGNORED, TRUSTED, Key
from stream.assess.report import Report
from stream.assess.state import Channel
from stream.assess.state.journal import Journal

_Rank = tuple[float, int, str]
"""The lowest counts: the most reliable, and of equals the first to be made."""


class Copies:
    """Of the reports that count at one moment."""

    __slots__ = ("_originals", "_ranks")

    def __init__(self) -> None:
        self._originals: dict[Key, str] = {}
        self._ranks: dict[tuple[str, str], dict[Key, _Rank]] = {}
        """By variable and original."""

    def note(self, key: Key, report: Channel | None, level: int) -> Sequence[Key]:
        """A channel's report or level has changed. Gives the other channels that may have begun or ceased to count."""
        old, new = self._originals.pop(key, None), report.original if report and level != IGNORED else None
        originals = [each for each in dict.fromkeys((old, new)) if each is not None]
        before = [self._best(key[1], each) for each in originals]
        if old is not None:
            del (ranks := self._ranks[key[1], old])[key]
            if not ranks:
                del self._ranks[key[1], old]
        if report and new is not None:
            rank = -1 if level == TRUSTED else -report.address.reliability, report.time, report.source
            self._originals[key], self._ranks.setdefault((key[1], new), {})[key] = new, rank
        after = [self._best(key[1], each) for each in originals]
        return [each for each in dict.fromkeys(before + after) if each and each != key]

    def counted_instead(self, key: Key) -> Key | None:
        """The channel of a better copy."""
        if (original := self._originals.get(key)) is None:
            return None
        return None if (best := self._best(key[1], original)) == key else best

    def _best(self, variable: str, original: str) -> Key | None:
        ranks = self._ranks.get((variable, original), {})
        return min(ranks, key=ranks.__getitem__, default=None)


def as_of_its_original(report: Report, journal: Journal) -> Report:
    """Reports in different steps all count. So a copy that came later is put at the time of the one that is held."""
    wanted = {(claim.key[1], claim.original) for claim in report.claims if claim.original is not None}
    if not wanted or report.withdraws is not None:
        return report
    held = next((each for each in journal.newest_first() if (each.variable, each.original) in wanted), None)
    return replace(report, time=held.time, dated=held.time) if held else report
